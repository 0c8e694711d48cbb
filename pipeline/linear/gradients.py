"""Check an analytic gradient against finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _nudged(function: Callable[[np.ndarray], Any], point: np.ndarray, index: int, step: float) -> float:
    moved = point.copy()
    moved.flat[index] += step
    value = function(moved)
    return float(value[0] if isinstance(value, tuple) else value)


def numerical_gradient(function: Callable[[np.ndarray], Any], point: Any, step: float = 1e-5) -> np.ndarray:
    """The gradient by central differences, in float64.

    Parameters
    ----------
    function : callable
        Takes an array, and returns a number or (number, gradient).
    point : array-like
    step : float, default=1e-5

    Returns
    -------
    gradient : ndarray of the shape of `point`

    Examples
    --------
    >>> from visword.pipeline.linear import numerical_gradient
    >>> numerical_gradient(lambda x: (x**2).sum(), [1.0, -2.0]).round(6)
    array([ 2., -4.])
    """
    point = np.array(point, np.float64)
    rises = [_nudged(function, point, i, step) - _nudged(function, point, i, -step) for i in range(point.size)]
    return np.reshape(rises, point.shape) / (2 * step)


def gradient_check(
    function: Callable[[np.ndarray], tuple[Any, Any]],
    point: Any,
    n_checks: int = 200,
    step: float = 1e-5,
    random_state: int | None = 0,
) -> float:
    """The worst relative error of the gradient that `function(point) -> (loss, gradient)` returns.

    Below 1e-5 the gradient is right; above 1e-2 it is wrong. Up to `n_checks` coordinates are tried.

    A difference across a kink, such as the hinge's, says nothing about the gradient on either side. So the central
    difference is not the only judge: the gradient may match the slope on the left or on the right instead, and any
    value between those two is a subgradient. On a smooth stretch all three agree, so a wrong gradient matches none.

    Parameters
    ----------
    function : callable
        Takes an array, and returns (loss, gradient).
    point : array-like
    n_checks : int, default=200
    step : float, default=1e-5
    random_state : int or None, default=0

    Returns
    -------
    error : float

    Examples
    --------
    >>> from visword.pipeline.linear import gradient_check
    >>> gradient_check(lambda x: ((x**2).sum(), 2 * x), [1.0, -2.0]) < 1e-5
    True
    """
    point = np.array(point, np.float64)
    loss, gradient = function(point.copy())
    gradient = np.asarray(gradient, np.float64)
    if gradient.shape != point.shape:
        raise ValueError(f"The gradient has shape {gradient.shape}, and the point has shape {point.shape}.")
    rounding = 100 * np.finfo(float).eps * abs(loss) / step
    errors = [0.0]
    for i in np.random.default_rng(random_state).permutation(point.size)[:n_checks]:
        slopes = [(_nudged(function, point, i, side) - loss) / side for side in (-step, step)]
        miss = abs(gradient.flat[i] - np.clip(gradient.flat[i], min(slopes), max(slopes)))
        size = max(abs(gradient.flat[i]), *np.abs(slopes), np.finfo(float).tiny)
        errors.append(np.maximum(miss - rounding, 0) / size)
    return float(np.max(errors))
