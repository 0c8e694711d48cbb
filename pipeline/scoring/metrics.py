"""Scores, from labels and probabilities."""

import math
import warnings

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from ...data.split import numbered
from .wording import PRINTED_DIGITS, Summary

Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations
MOST_CLASSES_IN_MATRIX = 1000  # a million cells
CALIBRATION_BINS = 15  # the usual number in published figures


def _effective_count(right: np.ndarray, groups: np.ndarray) -> float:
    """How many independent images would make the accuracy as uncertain as these grouped ones do."""
    accuracy = float(right.mean())
    surpluses = np.bincount(numbered(groups), right - accuracy)
    n_groups = len(surpluses)
    variance = surpluses @ surpluses / len(right) ** 2 * n_groups / max(n_groups - 1, 1)
    if variance <= 1e-12:  # every group did alike, which says nothing of how far they could differ
        return n_groups
    return float(np.clip(accuracy * (1 - accuracy) / variance, n_groups, len(right)))


def accuracy_interval(right: np.ndarray, groups: np.ndarray | None = None) -> list[float]:
    """Wilson's 95% interval. Images of one group tend to fail together, so together they count as fewer."""
    n = len(right) if groups is None else _effective_count(right, groups)
    accuracy = float(right.mean())
    middle = accuracy + Z**2 / (2 * n)
    half_width = Z * np.sqrt(accuracy * (1 - accuracy) / n + Z**2 / (4 * n**2))
    ends = np.array([middle - half_width, middle + half_width]) / (1 + Z**2 / n)
    return ends.clip(0, 1).tolist()


def calibration_error(right: np.ndarray, confidence: np.ndarray) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in equal steps of confidence."""
    step = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(step, right - confidence)).sum() / len(right))


def summarise(
    truth: np.ndarray,
    predicted: np.ndarray,
    confidence: np.ndarray,
    known: np.ndarray,
    groups: np.ndarray | None = None,
) -> Summary:
    """Everything that `evaluate` reports about some predictions. `known` are the classes that the model has."""
    names = np.unique(np.concatenate([truth, predicted, known]))
    numbers = np.searchsorted(names, truth), np.searchsorted(names, predicted)  # far quicker to count than text
    every_class = np.arange(len(names))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # many small classes are fine here
        precisions, recalls, _, counts = precision_recall_fscore_support(
            *numbers, labels=every_class, average=None, zero_division=np.nan
        )
        has_matrix = len(names) <= MOST_CLASSES_IN_MATRIX
        matrix = confusion_matrix(*numbers, labels=every_class).tolist() if has_matrix else None
    right = truth == predicted
    return {
        "n_images": len(truth),
        "accuracy": float(right.mean()),
        "accuracy_interval": accuracy_interval(right, groups),
        "balanced_accuracy": float(np.mean(recalls[counts > 0])),
        "majority_baseline": float(counts.max() / len(truth)),
        "calibration_error": calibration_error(right, confidence),
        "classes": [
            {"label": name, "n_images": int(count), "recall": _or_none(recall), "precision": _or_none(precision)}
            for name, count, recall, precision in zip(names.tolist(), counts, recalls, precisions, strict=True)
        ],
        "confusion": matrix,
        "unknown_classes": np.setdiff1d(truth, known).tolist(),
    }


def by_group(groups: np.ndarray, right: np.ndarray) -> list[Summary]:
    """Each group's accuracy, in order of name."""
    names, group, counts = np.unique(groups, return_inverse=True, return_counts=True)
    accuracies = np.bincount(group, right) / counts
    return [
        {"group": name, "n_images": count, "accuracy": accuracy}
        for name, count, accuracy in zip(names.tolist(), counts.tolist(), accuracies.tolist(), strict=True)
    ]


def _or_none(share: float) -> float | None:
    """JSON has no NaN."""
    return None if np.isnan(share) else float(share)


def _rounded_down(probability: float) -> float:
    """A little less, in few enough digits that a threshold still holds as it is printed."""
    last_digit = 10.0 ** (np.floor(np.log10(probability)) - (PRINTED_DIGITS - 1))
    lower = probability * (1 - 10.0 ** -(PRINTED_DIGITS - 1))
    return float(f"{np.floor(lower / last_digit) * last_digit:.{PRINTED_DIGITS}g}")


def operating_point(positive: np.ndarray, probability: np.ndarray, recall: float) -> Summary:
    """The highest threshold on a class's probability that catches `recall` of that class, and what else it catches."""
    highest_first = np.sort(probability[positive])[::-1]
    to_catch = max(math.ceil(recall * len(highest_first) - 1e-9), 1)  # 0.95 * 20 must not round up to 20
    threshold = _rounded_down(highest_first[to_catch - 1])
    n_negative = int(np.sum(~positive))
    false_alarms = int(np.sum(probability[~positive] >= threshold))
    return {
        "threshold": threshold,
        "recall": float(np.mean(highest_first >= threshold)),
        "n_positive": len(highest_first),
        "n_negative": n_negative,
        "false_alarms": false_alarms,
        "false_alarm_rate": false_alarms / n_negative if n_negative else 0.0,
    }
