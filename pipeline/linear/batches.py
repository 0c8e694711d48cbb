"""Some rows, and the two products with them that training needs."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ...data.support.team import in_shares
from ...data.support.threads import spans
from ...features.kernels.products import ACROSS, COLUMNS, MODELS, READS_HALVES, add_dots, add_weighted

MOST_PARTS = 8  # and so the most threads; beyond that, the rest of a step takes most of its time
WIDEST_TILE = 64  # columns
KINDS = {np.dtype(dtype): np.empty(0, dtype) for dtype in (np.float32, np.float64)}
if READS_HALVES:
    KINDS[np.dtype(np.float16)] = np.empty(0, np.uint16)


class Batch:
    """The plain way, for rows that are one matrix of floats. Weights may have further columns, which are left alone."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows

    def dots(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ rows.T`"""
        return weights[:, : self._rows.shape[1]] @ self._rows.T

    def add_weighted(self, shares: np.ndarray, out: np.ndarray) -> None:
        """`out += shares @ rows`"""
        out[:, : self._rows.shape[1]] += shares @ self._rows


class BatchInPlace(Batch):
    """The same for rows of one of the `KINDS`, less `centre`, at addresses where `owner` keeps them."""

    def __init__(self, addresses: np.ndarray, dtype: np.dtype, centre: np.ndarray, owner: object) -> None:
        self._where = addresses, KINDS[dtype], centre
        self._count = len(addresses)
        self._centre = centre
        self._owner = owner
        self._parts = _parts(len(centre))

    def _check(self, matrix: np.ndarray) -> None:
        if matrix.shape[1] < len(self._centre):  # the kernels trust it not to be
            raise ValueError(f"The weights have {matrix.shape[1]} columns, and the rows {len(self._centre)}.")

    def dots(self, weights: np.ndarray) -> np.ndarray:
        self._check(weights)
        weights = np.require(weights, self._centre.dtype, ["C", "W"])
        shape = len(self._parts), _padded(len(weights), MODELS), _padded(self._count, ACROSS)
        sums = np.zeros(shape, weights.dtype)
        self._for_each_part(lambda part: add_dots(*self._where, weights, sums[part], self._parts[part]), weights)
        return (sums.sum(axis=0) if len(sums) > 1 else sums[0])[: len(weights), : self._count]

    def add_weighted(self, shares: np.ndarray, out: np.ndarray) -> None:
        self._check(out)
        total = np.require(out, self._centre.dtype, ["C", "W"])
        by_row = np.zeros((self._count, _padded(len(out), MODELS)), total.dtype)
        by_row[:, : len(out)] = shares.T
        self._for_each_part(lambda part: add_weighted(*self._where, by_row, total, self._parts[part]), out)
        if total is not out:
            out[:] = total

    def _for_each_part(self, function: Callable[[int], None], weights: np.ndarray) -> None:
        in_shares(function, len(self._parts), work=self._count * weights.size)


@lru_cache(maxsize=8)
def _parts(width: int) -> list[tuple[int, int]]:
    """Runs of columns. Each thread keeps to its own, which stay in its cache. Their number depends on the width alone,
    so that no sum depends on the number of threads.
    """
    count = min(2 ** (width // COLUMNS).bit_length() // 2, MOST_PARTS) or 1
    return [(part.start, part.stop) for part in spans(width, _padded(-(-width // count), WIDEST_TILE))]


def addresses_of(matrix: np.ndarray) -> np.ndarray:
    """Those of its rows. They are good only while it lives."""
    return matrix.ctypes.data + matrix.strides[0] * np.arange(len(matrix), dtype=np.intp)


def is_packed(matrix: np.ndarray) -> bool:
    """Whether each row's values follow each other in memory."""
    return matrix.strides[1] == matrix.itemsize


def _padded(count: int, step: int) -> int:
    return count + -count % step
