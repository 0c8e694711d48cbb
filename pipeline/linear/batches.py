"""Some rows, and the two products with them that training needs."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from ...data.support.team import in_shares
from ...data.support.threads import spans
from ...features.kernels.products import ACROSS, MODELS, READS_HALVES, add_dots, add_weighted

MOST_PARTS = 8  # and so the most threads; beyond that, the rest of a step takes most of its time
NARROWEST_PART = 512  # columns
MOST_MODELS = 120  # for more, BLAS is the quicker, even with its copies
WIDEST_TILE = 64  # columns
KINDS = {np.dtype(dtype): np.empty(0, dtype) for dtype in (np.float32, np.float64)}
if READS_HALVES:
    KINDS[np.dtype(np.float16)] = np.empty(0, np.uint16)


class Batch:
    """Rows that are one matrix of floats. Weights may have further columns, which are left alone."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows
        self._shape = rows.shape

    def dots(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ rows.T`"""
        first, *others = self._by_parts(lambda at: weights[:, at] @ self._rows[:, at].T, weights)
        return sum(others, first)

    def add_weighted(self, shares: np.ndarray, out: np.ndarray) -> None:
        """`out += shares @ rows`"""
        self._by_parts(lambda at: np.add(out[:, at], shares @ self._rows[:, at], out=out[:, at]), out)

    def _by_parts(self, function: Callable[[slice], Any], weights: np.ndarray) -> list[Any]:
        count, width = self._shape
        if weights.shape[1] < width:  # the kernels trust it not to be
            raise ValueError(f"The weights have {weights.shape[1]} columns, and the rows {width}.")
        return in_shares(function, _parts(width), work=count * weights.size)


class BatchInPlace(Batch):
    """The same for rows of one of the `KINDS`, less `centre`, at addresses where `owner` keeps them."""

    def __init__(self, addresses: np.ndarray, dtype: np.dtype, centre: np.ndarray, owner: object) -> None:
        self._where = addresses, KINDS[dtype], centre
        self._shape = len(addresses), len(centre)
        self._dtype = centre.dtype
        self._owner = owner

    def dots(self, weights: np.ndarray) -> np.ndarray:
        weights = np.require(weights, self._dtype, ["C", "W"])
        count = self._shape[0]

        def over(columns: slice) -> np.ndarray:
            sums = np.zeros((_padded(len(weights), MODELS), _padded(count, ACROSS)), self._dtype)
            add_dots(*self._where, weights, sums, (columns.start, columns.stop))
            return sums[: len(weights), :count]

        first, *others = self._by_parts(over, weights)
        return sum(others, first)

    def add_weighted(self, shares: np.ndarray, out: np.ndarray) -> None:
        total = np.require(out, self._dtype, ["C", "W"])
        by_row = np.zeros((self._shape[0], _padded(len(out), MODELS)), self._dtype)
        by_row[:, : len(out)] = shares.T
        self._by_parts(lambda at: add_weighted(*self._where, by_row, total, (at.start, at.stop)), out)
        if total is not out:
            out[:] = total


@lru_cache(maxsize=8)
def _parts(width: int) -> list[slice]:
    """Runs of columns. Each thread keeps to its own, which stay in its cache. Their number depends on the width alone,
    so that no sum depends on the number of threads.
    """
    count = min(2 ** (width // NARROWEST_PART).bit_length() // 2, MOST_PARTS) or 1  # a power of two shares out evenly
    return spans(width, _padded(-(-width // count), WIDEST_TILE))


def addresses_of(matrix: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """Those of its rows, or of some. They are good only while it lives."""
    rows = np.arange(len(matrix), dtype=np.intp) if rows is None else rows.astype(np.intp, copy=False)
    return matrix.ctypes.data + matrix.strides[0] * rows


def is_packed(matrix: np.ndarray) -> bool:
    """Whether each row's values follow each other in memory."""
    return matrix.strides[1] == matrix.itemsize


def _padded(count: int, step: int) -> int:
    return count + -count % step
