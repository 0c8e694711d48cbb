"""Roots of a matrix, from matrix products alone; and signed roots of a vector."""

from functools import cache

import numpy as np

LEAST_ROOT = 0.01  # of the matrix's norm. A smaller root comes out too small, which only keeps noise down
CLOSE = 0.99  # the steps go on until the root of every other eigenvalue is this near


@cache
def _factors(least: float) -> list[float]:
    """For each step, the stretch that brings the least root and the largest equally near to 1."""
    factors = []
    while least < CLOSE:
        factors.append((3 / (1 + least + least**2)) ** 0.5)
        least *= factors[-1] * (3 - (factors[-1] * least) ** 2) / 2
    return factors


def _square_roots(matrices: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The coupled Newton-Schulz steps, stretched as by Chen and Chow (2014) so that half as many are needed."""
    identity = np.eye(matrices.shape[1], dtype=matrices.dtype)
    root = matrices
    inverse = None
    for factor in _factors(least):
        step = (root if inverse is None else inverse @ root) * (-0.5 * factor**3)
        step += identity * (1.5 * factor)
        root = root @ step
        inverse = step if inverse is None else step @ inverse
    assert inverse is not None
    return root, inverse


def roots(matrices: np.ndarray, times: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """For symmetric `(n, d, d)` with eigenvalues in [0, 1], the square root taken so many times.

    Also, for each time, the matrices that multiplied what there was before.
    """
    multipliers = []
    for done in range(times):
        matrices, inverse = _square_roots(matrices, LEAST_ROOT ** (0.5**done))
        multipliers.append(inverse)
    return matrices, multipliers


def signed_roots(plain: np.ndarray) -> np.ndarray:
    """The square root of each value, with its sign, in rows of unit length."""
    sizes = np.abs(plain)
    sizes /= sizes.sum(axis=1, keepdims=True) + np.float32(1e-30)
    return np.copysign(np.sqrt(sizes, out=sizes), plain, out=sizes)
