"""Train the linear classifier on a training set's features, and calibrate it."""

from typing import Any

import numpy as np

from ..engine.labelled import LabelledImages
from ..linear.estimators import LinearClassifier
from ..linear.rows import Rows
from ..linear.targets import row_weights

UNCALIBRATED = 4.0  # a cautious temperature, for sets too small to hold any image out


def image_weights(classifier: LinearClassifier, data: LabelledImages, class_weight: Any) -> np.ndarray | None:
    """Each image's weight in the loss. `class_weight` is passed over if the classifier has its own."""
    if classifier.class_weight is not None:
        return data.weights
    return row_weights(data.labels, data.weights, class_weight)


def fit_head(classifier: LinearClassifier, rows: Rows, data: LabelledImages, class_weight: Any) -> float:
    """Fit the classifier in place, and return its temperature."""
    weights = image_weights(classifier, data, class_weight)
    units = data.units
    reads_shards = type(classifier).fit is LinearClassifier.fit  # a user's own `fit` expects an array
    classifier.fit(rows if reads_shards else np.asarray(rows), data.labels, sample_weight=weights, groups=units)
    held_out = classifier.held_out_ or classifier.hold_out(rows, data.labels, sample_weight=weights, groups=units)
    return held_out.temperature if held_out else UNCALIBRATED
