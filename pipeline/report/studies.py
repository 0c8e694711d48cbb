"""The extra measurements behind a report. Each works on a capped sample, or streams."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from sklearn.base import clone

from ...data.arrays import resize
from ...data.dataset import Dataset
from ...data.labels import as_text
from ...data.split import spread_sample
from ..classifier import ImageClassifier, fitted_model, images_for, workspace_for
from ..engine.labelled import LabelledImages
from ..fit.head import image_weights
from ..linear.estimators import LinearClassifier
from ..linear.losses import softmax
from ..linear.rows import Rows
from ..model.fitted import FittedModel
from ..model.predict import collect
from ..scoring.outcome import in_blocks

# These caps keep a report to a few seconds, with accuracies that are good to a point or two.
MOST_CHANGED = 500  # images in the robustness table
MOST_TRAINED = 2400  # images to train each block on...
MOST_COMPARED = 2000  # ...and to score it on
MOST_VALUES = 2**26  # in a matrix that is held in memory
FEWEST_COMPARED = 64  # however wide that matrix is
CONFIDENT = 0.5  # a disagreement with a label counts if the other class has most of the probability

CHANGES: dict[str, Callable[..., np.ndarray]] = {  # made at the working size
    "unchanged": lambda image, rng: image,
    "blur": lambda image, rng: cv2.GaussianBlur(image, (0, 0), sigmaX=1.0),
    "brightness -30%": lambda image, rng: image * 0.7,
    "brightness +30%": lambda image, rng: image * 1.3,
    "noise": lambda image, rng: image + rng.normal(0, scale=8, size=image.shape),
    "mirror": lambda image, rng: image[:, ::-1],
    "quarter turn": lambda image, rng: resize(np.ascontiguousarray(np.rot90(image)), *image.shape[:2]),
}


def _some(total: int, most: int) -> np.ndarray:
    """Up to `most` positions, in order, and the same every time."""
    return np.sort(np.random.default_rng(0).permutation(total)[:most])


def _to_change(model: FittedModel, total: int) -> np.ndarray:
    return _some(total, min(MOST_CHANGED, MOST_VALUES // math.prod(model.preparation.shape)))


def robustness(model: ImageClassifier, data: Dataset) -> dict[str, float]:
    """Measure the accuracy under blur, brightness, noise, a mirror and a quarter turn.

    Parameters
    ----------
    model : ImageClassifier
        A fitted one.
    data : Dataset
        Up to 500 of its images are used.

    Returns
    -------
    accuracies : dict
        By the name of the change, from "unchanged" on.

    Examples
    --------
    >>> from visword import ImageClassifier
    >>> from visword.data import load
    >>> from visword.pipeline.report import robustness
    >>> tiles = load("sample", "test")
    >>> accuracies = robustness(ImageClassifier(features="color").fit(tiles.images, tiles.labels), tiles)
    >>> accuracies["mirror"] == accuracies["unchanged"]
    True
    """
    fitted = fitted_model(model)
    some = data.subset(_to_change(fitted, len(data)))
    with workspace_for(model) as workspace:
        sample = LabelledImages.read(
            workspace, replace(some, images=images_for(model, some.images)), fitted.preparation
        )
        return accuracy_under_changes(fitted, sample.usable(skip=False, darkest=fitted.darkest))


def accuracy_under_changes(model: FittedModel, data: LabelledImages) -> dict[str, float]:
    """`robustness`, for images that have been read."""
    sample = data.subset(_to_change(model, len(data)))
    batch = sample.images.take(slice(None))
    rng = np.random.default_rng(0)
    accuracies = {}
    for name, change in CHANGES.items():
        changed = [np.clip(change(image, rng), 0, 255).round().astype(np.uint8) for image in batch]
        predicted = collect(
            model.for_prepared, FittedModel.labels, np.reshape(changed, batch.shape), data.images.workspace.resources
        )
        accuracies[name] = _accuracy(predicted, sample.labels)
    return accuracies


def _accuracy(predicted: np.ndarray, labels: np.ndarray) -> float:
    return float(np.mean(as_text(predicted) == as_text(labels)))


class Suspect(NamedTuple):
    """A training image whose label a model that had not seen it disagrees with."""

    row: int
    guess: Any
    confidence: float


def likely_wrong_labels(model: FittedModel, data: LabelledImages, features: Rows, most: int) -> list[Suspect]:
    """The most confident disagreements, by five-fold cross-validation of the classifier on the training features."""
    weights = image_weights(model.classifier, data, model.parameters["class_weight"])
    held_out = model.classifier.hold_out(features, data.labels, weights, data.units, every_row=True)
    if held_out is None:
        return []
    guesses = np.unique(data.labels)[held_out.scores.argmax(axis=1)]
    wrong = np.flatnonzero(guesses != data.labels[held_out.rows])
    confidence = softmax(held_out.scores[wrong].astype(float) / held_out.temperature).max(axis=1)
    chosen = [i for i in np.argsort(-confidence)[:most] if confidence[i] > CONFIDENT]
    return [Suspect(held_out.rows[wrong[i]], guesses[wrong[i]], confidence[i]) for i in chosen]


def without_each_block(model: FittedModel, data: LabelledImages, features: Rows) -> dict[str, float]:
    """The model's accuracy when one block is set to the training mean, with no retraining."""
    predicted: dict[str, list[np.ndarray]] = {name: [] for name in model.stack.names}
    for _, encoded in in_blocks(data, features):
        for name, columns in model.stack.slices_.items():
            muted = encoded.features.copy()
            muted[:, columns] = 0
            predicted[name].append(model.labels(encoded._replace(features=muted)))
    return {name: _accuracy(np.concatenate(labels), data.labels) for name, labels in predicted.items()}


class BlocksAlone(NamedTuple):
    """Raw pixels, each block, and all the blocks, each with a classifier of its own."""

    accuracies: dict[str, float]
    n_train: int
    raw: LinearClassifier


def _matrices(model: FittedModel, data: LabelledImages, features: Rows) -> dict[str, np.ndarray]:
    """The raw pixels, each block and all the blocks of some images, as float16 in memory."""
    pixels = data.images.take(slice(None)).reshape(len(data), -1).astype(np.float16)
    everything = np.concatenate([block.astype(np.float16) for _, block in features.blocks()])
    blocks = {name: everything[:, columns] for name, columns in model.stack.slices_.items()}
    return {"raw": pixels, **blocks, "all": everything}


def each_block_alone(
    model: FittedModel, train: LabelledImages, train_features: Rows, test: LabelledImages, test_features: Rows
) -> BlocksAlone:
    """Train on one sample of the training set, and score on one sample of the test set."""
    widest = max(train_features.width, math.prod(model.preparation.shape))
    most = max(FEWEST_COMPARED, MOST_VALUES // widest)
    trained = spread_sample(train.labels, min(MOST_TRAINED, most), np.random.default_rng(0))
    scored = _some(len(test), min(MOST_COMPARED, most))
    units = train.units[trained]
    train = train.subset(trained)
    test = test.subset(scored)
    test_matrices = _matrices(model, test, test_features.subset(scored))

    accuracies = {}
    classifiers = {}
    for name, matrix in _matrices(model, train, train_features.subset(trained)).items():
        classifier = clone(model.classifier)
        classifier.alpha = "auto"
        weights = image_weights(classifier, train, model.parameters["class_weight"])
        classifiers[name] = classifier.fit(matrix, train.labels, sample_weight=weights, groups=units)
        accuracies[name] = _accuracy(classifier.predict(test_matrices[name]), test.labels)
    return BlocksAlone(accuracies, len(train), classifiers["raw"])
