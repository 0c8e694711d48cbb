"""Check the labels and the weights of rows."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets


def per_row(name: str, values: Any, n: int, dtype: Any = None) -> np.ndarray:
    """`values` as an array, after checking that there is one for each of `n` rows."""
    values = np.asarray(values, dtype)
    if values.shape != (n,):
        raise ValueError(f"{name} has shape {values.shape}, and there are {n} rows. Give one for each row.")
    return values


def check_labels(y: Any) -> None:
    """Raise for labels that are not classes, such as measurements. Many classes of a few rows each are fine."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        check_classification_targets(y)


def check_weights(weights: np.ndarray) -> None:
    """Raise unless these can weigh the rows of a training set."""
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight and class_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one must be positive.")


def row_weights(y: np.ndarray, sample_weight: Any, class_weight: Any) -> np.ndarray:
    """Each row's sample weight times its class's weight. "balanced" gives every class the same total."""
    weights = np.ones(len(y)) if sample_weight is None else per_row("sample_weight", sample_weight, len(y), float)
    check_weights(weights)
    if class_weight == "balanced":
        labels = np.unique(y, return_inverse=True)[1]
        weights = weights / np.maximum(np.bincount(labels, weights), np.finfo(float).tiny)[labels]
    elif class_weight is not None:
        weights = weights * compute_sample_weight(dict(class_weight), y)
    check_weights(weights)
    return weights
