"""Ways to keep weights `(..., classes, features)` small. Leading axes hold several models side by side."""

from typing import Any

import numpy as np


def l2(weights: Any) -> tuple[Any, np.ndarray]:
    """sum(W ** 2). Of two weight vectors with the same scores, it prefers the more spread.

    Parameters
    ----------
    weights : ndarray of shape (..., n_classes, n_features)

    Returns
    -------
    penalty : float, or ndarray of shape (...)
    gradient : ndarray of the shape of `weights`

    Examples
    --------
    >>> from visword.pipeline.linear import l2
    >>> print(*l2([3.0, -4.0]))
    25.0 [ 6. -8.]
    """
    matrix = np.atleast_2d(weights)
    return np.einsum("...ij,...ij->...", matrix, matrix), 2 * np.asarray(weights)


def l1(weights: Any) -> tuple[Any, np.ndarray]:
    """sum(|W|). Its gradient holds only away from zero, so training uses `soft_threshold` in its place.

    Parameters
    ----------
    weights : ndarray of shape (..., n_classes, n_features)

    Returns
    -------
    penalty : float, or ndarray of shape (...)
    gradient : ndarray of the shape of `weights`

    Examples
    --------
    >>> from visword.pipeline.linear import l1
    >>> print(*l1([3.0, -4.0]))
    7.0 [ 1. -1.]
    """
    return np.abs(np.atleast_2d(weights)).sum(axis=(-2, -1)), np.sign(weights)


def soft_threshold(weights: np.ndarray, amount: Any) -> np.ndarray:
    """The proximal step of L1: move each weight `amount` towards zero, and stop there.

    Parameters
    ----------
    weights : ndarray
    amount : float or ndarray

    Returns
    -------
    weights : ndarray

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import soft_threshold
    >>> soft_threshold(np.array([-3, 0.5, 2]), 1)
    array([-2.,  0.,  1.])
    """
    return weights - np.clip(weights, -amount, amount)


def project_max_norm(weights: np.ndarray, limit: float) -> np.ndarray:
    """Shrink each class's weight vector to length `limit`, if it is longer.

    Parameters
    ----------
    weights : ndarray of shape (..., n_classes, n_features)
    limit : float

    Returns
    -------
    weights : ndarray

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import project_max_norm
    >>> project_max_norm(np.array([3.0, 4.0]), 1)
    array([0.6, 0.8])
    """
    return weights * (limit / np.maximum(np.linalg.norm(weights, axis=-1, keepdims=True), limit))


def dropout(inputs: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Zero each input with probability `rate`, and scale the rest so that the expected value stays the same.

    Parameters
    ----------
    inputs : ndarray
    rate : float
    rng : numpy.random.Generator

    Returns
    -------
    inputs : ndarray

    References
    ----------
    .. [1] N. Srivastava and others, "Dropout: a simple way to prevent neural networks from overfitting", JMLR, 2014.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import dropout
    >>> np.unique(dropout(np.ones(100), 0.5, np.random.default_rng(0)))
    array([0., 2.])
    """
    return inputs * (rng.random(inputs.shape, np.float32) >= rate) / (1 - rate)
