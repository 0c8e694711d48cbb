"""The square root of a matrix, from matrix products alone."""

import numpy as np

LEAST_ROOT = 0.01  # of the matrix's norm. A smaller root comes out too small, which only keeps noise down
CLOSE = 0.99  # the steps go on until the root of every other eigenvalue is this near


def _factors() -> list[float]:
    """For each step, the stretch that brings the least root and the largest equally near to 1."""
    factors = []
    least = LEAST_ROOT
    while least < CLOSE:
        factors.append((3 / (1 + least + least**2)) ** 0.5)
        least *= factors[-1] * (3 - (factors[-1] * least) ** 2) / 2
    return factors


FACTORS = _factors()


def roots(matrices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For symmetric `(n, d, d)` with eigenvalues in [0, 1], their square roots R, and V such that R = V @ matrices.

    These are the coupled Newton-Schulz steps, stretched as by Chen and Chow (2014) so that half as many are needed.
    """
    identity = np.eye(matrices.shape[1], dtype=matrices.dtype)
    root = matrices
    inverse = None
    for factor in FACTORS:
        step = (root if inverse is None else inverse @ root) * (-0.5 * factor**3)
        step += identity * (1.5 * factor)
        root = root @ step
        inverse = step if inverse is None else step @ inverse
    assert inverse is not None
    return root, inverse
