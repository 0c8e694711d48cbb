"""Losses. Each takes scores `(..., n, classes)` and labels `(n,)`, and returns the mean loss and its gradient.

The gradient is with respect to the scores. Leading axes hold several models side by side. `weights (n,)` multiply
each row's loss; the estimators scale them to a mean of 1.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

Loss = Callable[..., tuple[Any, np.ndarray]]


def _floats(scores: Any) -> np.ndarray:
    scores = np.asarray(scores)
    return scores if scores.dtype == np.float32 else scores.astype(np.float64, copy=False)


def _true(labels: Any) -> tuple[Any, ...]:
    """The index of each row's own class."""
    return ..., np.arange(len(labels)), labels


def _mean(losses: np.ndarray, gradient: np.ndarray, weights: Any) -> tuple[Any, np.ndarray]:
    shares = np.ones(losses.shape[-1], losses.dtype) if weights is None else np.asarray(weights, losses.dtype)
    shares = shares / len(shares)
    gradient *= shares[:, None]
    return losses @ shares, gradient


def _violations(scores: Any, labels: Any, margin: float) -> np.ndarray:
    """max(0, s_j - s_y + margin) for each wrong class j, and 0 for the right one."""
    violations = _floats(scores).copy(order="K")
    violations -= violations[_true(labels)][..., None] - margin
    violations[_true(labels)] = 0
    return np.maximum(violations, 0, out=violations)


def hinge(scores: Any, labels: Any, weights: Any = None, margin: float = 1.0) -> tuple[Any, np.ndarray]:
    """The sum over wrong classes j of max(0, s_j - s_y + margin).

    Parameters
    ----------
    scores : array-like of shape (..., n, n_classes)
    labels : array-like of shape (n,)
        Each row's class, from 0.
    weights : array-like of shape (n,), optional
        They multiply the rows' losses.
    margin : float, default=1

    Returns
    -------
    loss : float, or ndarray of shape (...)
        The mean over the rows.
    gradient : ndarray of the shape of `scores`

    Examples
    --------
    >>> from visword.pipeline.linear import hinge
    >>> loss, gradient = hinge([[3.2, 5.1, -1.7]], [0])
    >>> print(f"{loss:.2f}", gradient.round(2))
    2.90 [[-1.  1.  0.]]
    """
    violations = _violations(scores, labels, margin)
    gradient = (violations > 0).astype(violations.dtype)
    gradient[_true(labels)] = -gradient.sum(axis=-1)
    return _mean(violations.sum(axis=-1), gradient, weights)


def squared_hinge(scores: Any, labels: Any, weights: Any = None, margin: float = 1.0) -> tuple[Any, np.ndarray]:
    """The sum over wrong classes j of max(0, s_j - s_y + margin) ** 2.

    Parameters
    ----------
    scores : array-like of shape (..., n, n_classes)
    labels : array-like of shape (n,)
        Each row's class, from 0.
    weights : array-like of shape (n,), optional
        They multiply the rows' losses.
    margin : float, default=1

    Returns
    -------
    loss : float, or ndarray of shape (...)
        The mean over the rows.
    gradient : ndarray of the shape of `scores`

    Examples
    --------
    >>> from visword.pipeline.linear import squared_hinge
    >>> loss, gradient = squared_hinge([[3.2, 5.1, -1.7]], [0])
    >>> print(f"{loss:.2f}", gradient.round(2))
    8.41 [[-5.8  5.8  0. ]]
    """
    violations = _violations(scores, labels, margin)
    gradient = 2 * violations
    gradient[_true(labels)] = -gradient.sum(axis=-1)
    return _mean((violations**2).sum(axis=-1), gradient, weights)


def _shifted_exp(scores: Any) -> tuple[np.ndarray, np.ndarray]:
    """Scores moved so that the largest is 0, which cannot overflow, and their exponentials."""
    shifted = _floats(scores) - np.max(scores, axis=-1, keepdims=True)
    return shifted, np.exp(np.maximum(shifted, -60))  # smaller results would be denormal, and slow all that follows


def softmax(scores: Any) -> np.ndarray:
    """Probabilities in proportion to exp(score).

    Parameters
    ----------
    scores : array-like of shape (..., n_classes)

    Returns
    -------
    probabilities : ndarray of the same shape

    Examples
    --------
    >>> from visword.pipeline.linear import softmax
    >>> softmax([3.2, 5.1, -1.7]).round(2)
    array([0.13, 0.87, 0.  ])
    """
    _, powers = _shifted_exp(scores)
    return powers / powers.sum(axis=-1, keepdims=True)


def cross_entropy(scores: Any, labels: Any, weights: Any = None, smoothing: float = 0.0) -> tuple[Any, np.ndarray]:
    """-log softmax(s)_y, whose gradient is the probabilities less 1 at the right class.

    Parameters
    ----------
    scores : array-like of shape (..., n, n_classes)
    labels : array-like of shape (n,)
        Each row's class, from 0.
    weights : array-like of shape (n,), optional
        They multiply the rows' losses.
    smoothing : float, default=0
        The share of that 1 which is spread evenly over all the classes instead.

    Returns
    -------
    loss : float, or ndarray of shape (...)
        The mean over the rows.
    gradient : ndarray of the shape of `scores`

    Examples
    --------
    >>> from visword.pipeline.linear import cross_entropy
    >>> loss, gradient = cross_entropy([[3.2, 5.1, -1.7]], [0])
    >>> print(f"{loss:.2f}", gradient.round(2))
    2.04 [[-0.87  0.87  0.  ]]
    """
    shifted, gradient = _shifted_exp(scores)
    total = gradient.sum(axis=-1)
    gradient /= total[..., None]
    gradient[_true(labels)] -= 1 - smoothing
    losses = np.log(total) - (1 - smoothing) * shifted[_true(labels)]
    if smoothing:
        gradient -= smoothing / gradient.shape[-1]
        losses -= smoothing * shifted.mean(axis=-1)
    return _mean(losses, gradient, weights)
