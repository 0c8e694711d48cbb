"""The extra measurements behind a report. Each works on a capped sample, or streams."""

from collections.abc import Callable
from typing import Any, NamedTuple

import cv2
import numpy as np
from sklearn.base import clone

from ...data.arrays import resize
from ...data.inputs import as_images
from ...data.split import spread_sample
from ..classifier import ImageClassifier
from ..evaluation import as_text
from ..fitting import Labelled, balancing_weights
from ..linear.estimators import LinearClassifier
from ..linear.losses import softmax
from ..linear.rows import Rows
from ..pictures import Pictures
from ..streaming import class_scores

SCORED = 500  # images in the robustness table
TRAINED, COMPARED = 2400, 2000  # images to train each block on, and to score it on
MOST_VALUES = 2**26  # in a matrix that is held in memory


def _lit(factor: float) -> Callable[..., np.ndarray]:
    return lambda image, rng: image * factor


CHANGES: dict[str, Callable[..., np.ndarray]] = {  # made at the working size
    "unchanged": lambda image, rng: image,
    "blur": lambda image, rng: cv2.GaussianBlur(image, (0, 0), 1.0),
    "brightness -30%": _lit(0.7),
    "brightness +30%": _lit(1.3),
    "noise": lambda image, rng: image + rng.normal(0, 8, image.shape),
    "mirror": lambda image, rng: image[:, ::-1],
    "quarter turn": lambda image, rng: resize(np.ascontiguousarray(np.rot90(image)), *image.shape[:2]),
}


def _some(total: int, most: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(total)[:most])


def robustness(model: ImageClassifier, data: Any) -> dict[str, float]:
    """The accuracy on up to 500 of a `Dataset`'s images under each change of `CHANGES`."""
    sample = data.subset(_some(len(data.labels), min(SCORED, MOST_VALUES // int(np.prod(model.preparation_.shape)))))
    if isinstance(sample, Labelled):
        batch = sample.pictures.take(slice(None))
    else:
        with model.run() as run:
            pictures = Pictures.read(run, as_images(sample.images), model.preparation_)
            batch = pictures.take(pictures.usable(False, model.darkest_))
    rng, accuracies = np.random.default_rng(0), {}
    for name, change in CHANGES.items():
        changed = [np.clip(change(image, rng), 0, 255).round().astype(np.uint8) for image in batch]
        predicted = model.predict(np.reshape(changed, batch.shape))
        accuracies[name] = float(np.mean(as_text(predicted) == as_text(sample.labels)))
    return accuracies


class Suspect(NamedTuple):
    """A training image whose label a model that had not seen it disagrees with."""

    row: int
    guess: Any
    confidence: float


def likely_wrong_labels(model: ImageClassifier, data: Labelled, rows: Rows, most: int) -> list[Suspect]:
    """The most confident disagreements, by five-fold cross-validation of the classifier on the training features."""
    weights = balancing_weights(model, model.classifier_, data.labels)
    held_out = model.classifier_.hold_out(rows, data.labels, weights, data.units, every_row=True)
    if held_out is None:
        return []
    classes, best = np.unique(data.labels), held_out.scores.argmax(axis=1)
    wrong = np.flatnonzero(classes[best] != data.labels[held_out.rows])
    confidence = softmax(held_out.scores[wrong].astype(float) / held_out.temperature).max(axis=1)
    chosen = [i for i in np.argsort(-confidence)[:most] if confidence[i] > 0.5]
    return [Suspect(held_out.rows[wrong[i]], classes[best[wrong[i]]], confidence[i]) for i in chosen]


def without_each_block(model: ImageClassifier, data: Labelled, rows: Rows) -> dict[str, float]:
    """The model's accuracy when one block is set to the training mean, with no retraining."""
    right, known, labels = dict.fromkeys(model.features_.names, 0), as_text(model.classes_), as_text(data.labels)
    for where, features in rows.blocks():
        for name, columns in model.features_.slices_.items():
            muted = features.copy()
            muted[:, columns] = 0
            right[name] += np.sum(known[class_scores(model, muted).argmax(axis=1)] == labels[where])
    return {name: count / len(rows) for name, count in right.items()}


class Alone(NamedTuple):
    """Raw pixels, each block, and all the blocks, each with a classifier of its own."""

    accuracies: dict[str, float]
    n_train: int
    raw: LinearClassifier


def each_block_alone(
    model: ImageClassifier, train: Labelled, train_rows: Rows, test: Labelled, test_rows: Rows
) -> Alone:
    """Train on one sample of the training set, and score on one sample of the test set."""
    most = max(64, MOST_VALUES // max(train_rows.width, int(np.prod(model.preparation_.shape))))
    fitted = spread_sample(
        np.unique(train.labels, return_inverse=True)[1], min(TRAINED, most), np.random.default_rng(0)
    )
    scored = _some(len(test.labels), min(COMPARED, most))
    labels, sides = train.labels[fitted], [(train, train_rows, fitted), (test, test_rows, scored)]
    pixels = [data.pictures.take(index).reshape(len(index), -1).astype(np.float16) for data, _, index in sides]
    features = [
        np.concatenate([part.astype(np.float16) for _, part in rows.subset(index).blocks()]) for _, rows, index in sides
    ]
    blocks = {name: [part[:, columns] for part in features] for name, columns in model.features_.slices_.items()}
    accuracies, classifiers = {}, {}
    for name, (seen, unseen) in ({"raw": pixels} | blocks | {"all": features}).items():
        classifiers[name] = classifier = clone(model.classifier_).set_params(alpha="auto")
        classifier.fit(seen, labels, balancing_weights(model, classifier, labels), train.units[fitted])
        accuracies[name] = float(np.mean(as_text(classifier.predict(unseen)) == as_text(test.labels[scored])))
    return Alone(accuracies, len(fitted), classifiers["raw"])
