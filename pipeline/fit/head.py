"""Train the linear classifier on a training set's features, and calibrate it."""

from typing import Any, NamedTuple

import numpy as np

from ...data.split import numbered
from ..engine.labelled import LabelledImages
from ..linear.estimators import LinearClassifier
from ..linear.losses import cross_entropy
from ..linear.rows import Rows
from ..linear.targets import row_weights
from ..linear.validation import fit_temperature
from ..model.calibration import Calibration

UNCALIBRATED = 4.0  # a cautious temperature, for sets too small to hold any image out
EVEN = 1.5  # classes whose weights differ by less than this factor count as evenly weighted
OFFSET_DECIMALS = 9  # so that classes of one size get exactly 0
UNITS_TO_REFINE = 50  # with fewer held out, Bayes' rule alone is the safer
PULL = 2  # of both factors towards 1, as strong as this many held-out images; without it, a few could prove certainty
FACTOR_BOUNDS = ((0.25, 4), (0, 4))


def image_weights(classifier: LinearClassifier, data: LabelledImages, class_weight: Any) -> np.ndarray | None:
    """Each image's weight in the loss. `class_weight` is passed over if the classifier has its own."""
    if classifier.class_weight is not None:
        return data.weights
    return row_weights(data.labels, data.weights, class_weight)


class Head(NamedTuple):
    """What comes with a fitted classifier."""

    calibration: Calibration
    balancing: str  # what the class weights cost and gained, in words; empty if they change next to nothing


def fit_head(classifier: LinearClassifier, rows: Rows, data: LabelledImages, class_weight: Any) -> Head:
    """Fit the classifier in place, and calibrate it."""
    weights = image_weights(classifier, data, class_weight)
    units = data.units
    reads_shards = type(classifier).fit is LinearClassifier.fit  # a user's own `fit` expects an array
    classifier.fit(rows if reads_shards else np.asarray(rows), data.labels, sample_weight=weights, groups=units)
    held_out = classifier.held_out_ or classifier.hold_out(rows, data.labels, sample_weight=weights, groups=units)

    labels = numbered(data.labels)
    own_weights = row_weights(data.labels, data.weights, None)
    loss_weights = row_weights(data.labels, weights, classifier.class_weight)
    offsets = _prior_offsets(labels, own_weights, loss_weights)
    if not held_out:
        return Head(Calibration(UNCALIBRATED, offsets), "")

    held = held_out.rows
    n_units = len(np.unique(units[held]))
    temperature = fit_temperature(held_out.scores, labels[held], loss_weights[held] / loss_weights[held].sum(), n_units)
    calibration = Calibration(temperature, offsets)
    if np.ptp(offsets) < np.log(EVEN):
        return Head(calibration, "")
    if n_units >= UNITS_TO_REFINE:
        calibration = _refined(calibration, held_out.scores, labels[held], own_weights[held])
    return Head(calibration, _balancing(calibration, held_out.scores, labels[held], own_weights[held]))


def _prior_offsets(labels: np.ndarray, own_weights: np.ndarray, loss_weights: np.ndarray) -> np.ndarray:
    """The logarithm of each class's share of the images over its share of the loss. By Bayes' rule, they correct it."""
    in_loss = np.bincount(labels, loss_weights)
    ratios = np.bincount(labels, own_weights) / np.where(in_loss > 0, in_loss, in_loss.max())
    return np.log(ratios / ratios.max()).round(OFFSET_DECIMALS)


def _refined(start: Calibration, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Calibration:
    """Scale the scores and the offsets for the least held-out cross-entropy.

    Bayes' rule alone is not enough: a rare class is fitted more closely than a common one, so new images of it score
    lower than its weight implies.
    """
    from scipy.optimize import minimize

    terms = np.stack(np.broadcast_arrays(scores / start.temperature, start.offsets)).astype(np.float64)

    def loss_and_gradient(factors: np.ndarray) -> tuple[float, np.ndarray]:
        loss, by_score = cross_entropy(np.tensordot(factors, terms, 1), labels, weights / weights.mean())
        pull = PULL / len(labels)
        return loss + pull * np.sum((factors - 1) ** 2), np.tensordot(terms, by_score) + 2 * pull * (factors - 1)

    factors = minimize(loss_and_gradient, np.ones(2), jac=True, bounds=FACTOR_BOUNDS).x
    return Calibration(float(start.temperature / factors[0]), start.offsets * factors[1])


def _balancing(calibration: Calibration, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> str:
    def figures(predicted: np.ndarray) -> tuple[float, float]:
        right = weights * (predicted == labels)
        totals = np.bincount(labels, weights)
        return right.sum() / weights.sum(), float(np.mean(np.bincount(labels, right)[totals > 0] / totals[totals > 0]))

    accuracy, recall = figures(scores.argmax(axis=1))
    plain_accuracy, plain_recall = figures(calibration.probabilities(scores).argmax(axis=1))
    return (
        f"in validation, class weights took accuracy from {plain_accuracy:.1%} to {accuracy:.1%}, "
        f"and mean recall from {plain_recall:.1%} to {recall:.1%} (see --class-weight)"
    )
