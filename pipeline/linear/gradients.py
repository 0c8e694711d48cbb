"""Check an analytic gradient against finite differences."""

from collections.abc import Callable
from typing import Any

import numpy as np

N_BLOCKS = 32  # runs of coordinates, each of which is tried along a random direction of its own
N_SEARCHED = 3  # the worst of them, which are halved down to one coordinate
KINK = 1e-5  # the two one-sided slopes differ by more than this share of their size only across a kink
SHORTER_STEPS = (1, 30, 900)  # what the step is divided by, in turn, to get clear of a kink
ROUNDING = 10 * np.finfo(float).eps  # of a loss that is a long sum, relative to it
RIGHT = 1e-6  # the error that rounding alone may cause in a right gradient

Function = Callable[[np.ndarray], tuple[Any, Any]]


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


class _Slopes:
    """Compares a gradient with differences along any direction."""

    def __init__(self, function: Function, point: np.ndarray, step: float, rng: np.random.Generator) -> None:
        self._function = function
        self._point = point
        self._step = step
        self._rng = rng
        loss, gradient = function(point.copy())
        self._loss = float(loss)
        self.gradient = np.asarray(gradient, np.float64)

    def miss(self, coordinates: np.ndarray) -> tuple[float, float]:
        """The gradient's error along a random direction in these coordinates: absolute, and relative."""
        direction = np.zeros_like(self._point)
        direction.flat[coordinates] = self._rng.normal(size=len(coordinates))
        direction /= np.linalg.norm(direction)
        claimed = float(np.vdot(self.gradient, direction))
        for divisor in SHORTER_STEPS:
            step = self._step / divisor
            far_left, left, right, far_right = (
                (float(self._function(self._point + times * step * direction)[0]) - self._loss) / (times * step)
                for times in (-2, -1, 1, 2)
            )
            # Each of these is free of the curvature's error. A kink on one side leaves the other side's right.
            slopes = np.array([2 * left - far_left, (left + right) / 2, 2 * right - far_right])
            noise = ROUNDING * abs(self._loss) / step
            size = max(abs(claimed), np.abs(slopes).max(), noise / RIGHT, np.finfo(float).tiny)
            miss = float(np.abs(slopes - claimed).min())
            if not np.ptp(slopes) > KINK * size or miss < RIGHT * size:
                return miss, miss / size
        # The point is on a kink, where anything between the slopes of the two sides is a subgradient.
        miss = float(abs(claimed - np.clip(claimed, min(left, right), max(left, right))))
        return miss, miss / size

    def worst_in(self, coordinates: np.ndarray) -> np.ndarray:
        """The one coordinate that is left after keeping the half that misses by more, again and again."""
        while len(coordinates) > 1:
            coordinates = max(np.array_split(coordinates, 2), key=lambda half: self.miss(half)[0])
        return coordinates


def gradient_check(
    function: Function,
    point: Any,
    n_checks: int = 200,
    step: float = 1e-5,
    random_state: int | None = 0,
) -> float:
    """The worst relative error of the gradient that `function(point) -> (loss, gradient)` returns.

    Below 1e-5 the gradient is right; above 1e-2 it is wrong. Up to `n_checks` coordinates are tried one by one. If
    there are more, random directions cover them all, and the worst directions are narrowed down to one coordinate.
    So a wrong row, or a single wrong value, is found in a gradient of any size.

    A difference across a kink, such as the hinge's, says nothing about the gradient on either side. So the gradient
    may match the slope on the left or on the right instead, and at a kink, any value between those two.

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
    rng = np.random.default_rng(random_state)
    slopes = _Slopes(function, point, step, rng)
    if slopes.gradient.shape != point.shape:
        raise ValueError(f"The gradient has shape {slopes.gradient.shape}, and the point has shape {point.shape}.")
    if not np.isfinite(slopes.gradient).all():
        return np.inf
    singles = list(rng.permutation(point.size)[:n_checks, None])
    if point.size > n_checks:
        blocks = np.array_split(np.arange(point.size), min(N_BLOCKS, point.size))
        blocks.sort(key=lambda block: slopes.miss(block)[0], reverse=True)
        singles += map(slopes.worst_in, blocks[:N_SEARCHED])
    return float(np.max([slopes.miss(single)[1] for single in singles], initial=0))
