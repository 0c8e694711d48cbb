"""Scores, from labels and probabilities."""

from typing import Any

import numpy as np

Z = 1.959964  # 95% of a normal distribution lies within this many standard deviations
MOST_CLASSES_IN_MATRIX = 1000


def accuracy_interval(right: np.ndarray, groups: np.ndarray | None = None) -> list[float]:
    """Wilson's 95% interval. Images of one group tend to fail together, so together they count as fewer."""
    n, accuracy = float(len(right)), float(right.mean())
    if groups is not None:
        surpluses = np.bincount(np.unique(groups, return_inverse=True)[1], right - accuracy)
        variance = surpluses @ surpluses / n**2 * len(surpluses) / max(len(surpluses) - 1, 1)
        n = (
            float(np.clip(accuracy * (1 - accuracy) / variance, len(surpluses), n))
            if variance > 1e-12
            else len(surpluses)
        )
    middle, half = accuracy + Z**2 / (2 * n), Z * np.sqrt(accuracy * (1 - accuracy) / n + Z**2 / (4 * n**2))
    return [float(np.clip((middle + side * half) / (1 + Z**2 / n), 0, 1)) for side in (-1, 1)]


def calibration_error(right: np.ndarray, confidence: np.ndarray, bins: int = 15) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in equal steps of confidence."""
    step = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(step, right - confidence)).sum() / len(right))


def summarise(
    truth: np.ndarray,
    predicted: np.ndarray,
    confidence: np.ndarray,
    known: np.ndarray,
    groups: np.ndarray | None = None,
) -> dict[str, Any]:
    """Everything that `evaluate` reports about some predictions. `known` are the classes that the model has."""
    names, numbers = np.unique(np.concatenate([truth, predicted, known]), return_inverse=True)
    true, said = numbers[: len(truth)], numbers[len(truth) : 2 * len(truth)]
    right = true == said
    counts, calls, hits = (np.bincount(some, minlength=len(names)) for some in (true, said, true[right]))
    matrix = None
    if len(names) <= MOST_CLASSES_IN_MATRIX:
        matrix = np.bincount(true * len(names) + said, minlength=len(names) ** 2).reshape(len(names), -1).tolist()
    return {
        "n_images": len(truth),
        "accuracy": float(right.mean()),
        "accuracy_interval": accuracy_interval(right, groups),
        "balanced_accuracy": float(np.mean(hits[counts > 0] / counts[counts > 0])),
        "majority_baseline": float(counts.max() / len(truth)),
        "calibration_error": calibration_error(right, confidence),
        "classes": [
            {
                "label": name,
                "n_images": n,
                "recall": hit / n if n else None,
                "precision": hit / called if called else None,
            }
            for name, n, called, hit in zip(*(column.tolist() for column in (names, counts, calls, hits)), strict=True)
        ],
        "confusion": matrix,
        "unknown_classes": np.setdiff1d(truth, known).tolist(),
    }


def operating_point(positive: np.ndarray, probability: np.ndarray, recall: float) -> dict[str, Any]:
    """The highest threshold on a class's probability that catches `recall` of that class, and what else it catches."""
    own = np.sort(probability[positive])[::-1]
    exact = own[max(int(np.ceil(recall * len(own) - 1e-9)), 1) - 1]
    unit = 10.0 ** (np.floor(np.log10(exact)) - 5)
    threshold = float(f"{np.floor(exact * (1 - 1e-5) / unit) * unit:.6g}")  # rounded down, so that it holds as printed
    alarms, others = int(np.sum(probability[~positive] >= threshold)), int(np.sum(~positive))
    return {
        "threshold": threshold,
        "recall": float(np.mean(own >= threshold)),
        "n_positive": len(own),
        "n_negative": others,
        "false_alarms": alarms,
        "false_alarm_rate": alarms / others if others else 0.0,
    }
