"""Ways to keep weights `(..., classes, features)` small. Leading axes hold several models side by side."""

from typing import Any

import numpy as np


def l2(weights: Any) -> tuple[Any, np.ndarray]:
    """sum(W ** 2), and its gradient. Of two weight vectors with the same scores, it prefers the more spread."""
    matrix = np.atleast_2d(weights)
    return np.einsum("...ij,...ij->...", matrix, matrix), 2 * np.asarray(weights)


def l1(weights: Any) -> tuple[Any, np.ndarray]:
    """sum(|W|), and its gradient away from zero. Training uses `soft_threshold` in place of that gradient."""
    return np.abs(np.atleast_2d(weights)).sum(axis=(-2, -1)), np.sign(weights)


def soft_threshold(weights: np.ndarray, amount: Any) -> np.ndarray:
    """The proximal step of L1: move each weight `amount` towards zero, and stop there."""
    return weights - np.clip(weights, -amount, amount)


def project_max_norm(weights: np.ndarray, limit: float) -> np.ndarray:
    """Shrink each class's weight vector to length `limit`, if it is longer."""
    return weights * (limit / np.maximum(np.linalg.norm(weights, axis=-1, keepdims=True), limit))


def dropout(inputs: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Zero each input with probability `rate`, and scale the rest so that the expected value stays the same."""
    return inputs * (rng.random(inputs.shape, np.float32) >= rate) / (1 - rate)
