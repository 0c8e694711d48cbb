"""A feature matrix that is read a few rows at a time, so that it may be float16, memory-mapped, or in many shards."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np

from ...data.support.team import in_shares
from ...data.support.threads import spans
from ...features.kernels.half import gather
from .batches import KINDS, MOST_MODELS, Batch, BatchInPlace, addresses_of, is_packed

HALF = np.dtype(np.float16)
BLOCK_VALUES = 2**21  # in a block of rows: 8 MB of floats, which stays in the shared cache
FEWEST_BLOCK_ROWS = 32  # matrix products are slow on fewer
FEW_VALUES = 2048  # numpy widens these in less time than it takes to call the kernel
GRAM_VALUES = 4 * BLOCK_VALUES  # in a block of columns; each one costs a pass over the whole Gram matrix


class _HalfRows:
    """Float16 matrices end to end, with the address of each row, so that one kernel can gather from all of them.

    An address is good only while its matrix lives. So the two stay together here, and a copy finds its own.
    """

    def __init__(self, parts: tuple[np.ndarray, ...]) -> None:
        self._parts = tuple(part if is_packed(part) else np.ascontiguousarray(part) for part in parts)
        self.addresses = np.concatenate([addresses_of(part) for part in self._parts])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._parts,)

    def widen(self, rows: np.ndarray, first_column: int, centre: np.ndarray, out: np.ndarray) -> None:
        """Write `len(centre)` columns of some rows, less `centre`, into `out`."""
        gather(self.addresses[rows] + np.float16().itemsize * first_column, centre, out)


class Rows:
    """The rows of one matrix of any type, or of several float16 matrices, end to end."""

    least_in_place = 2**21  # values; a smaller matrix stays in the cache, and is not worth compiling a kernel for

    def __init__(self, *parts: np.ndarray) -> None:
        self.width = parts[0].shape[1]
        self.dtype: Any = np.dtype(np.float32 if parts[0].dtype in (np.float16, np.float32) else np.float64)
        self.centre = np.zeros(self.width, self.dtype)
        self._is_centred = False
        if all(part.dtype == np.float16 and part.shape[1] == self.width and is_packed(part) for part in parts):
            self._source: _HalfRows | np.ndarray = _HalfRows(parts)
        else:
            (self._source,) = parts
        self._chosen = np.arange(sum(map(len, parts)))  # which of the source's rows these are
        self._buffer = np.empty(0, self.dtype)

    def __len__(self) -> int:
        return len(self._chosen)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        """The whole matrix, in memory."""
        return np.array(self.take(slice(None)), dtype)

    def subset(self, index: np.ndarray) -> Self:
        """Some of the rows, without a copy."""
        some = copy(self)
        some._chosen = self._chosen[index]
        return some

    def centred(self, centre: np.ndarray) -> Self:
        """The same rows, less `centre`."""
        moved = copy(self)
        moved._is_centred = True
        moved.centre = np.asarray(self.centre + centre, self.dtype)
        return moved

    def take(self, index: np.ndarray | slice, columns: slice = slice(None)) -> np.ndarray:
        """Some rows, and a run of their columns, as floats. The result may be overwritten by the next call."""
        chosen = self._chosen[index]
        start, stop, _ = columns.indices(self.width)
        centre = self.centre[start:stop]
        if isinstance(self._source, np.ndarray):
            rows = np.asarray(self._source[chosen, start:stop], self.dtype)
            if self._is_centred:
                rows -= centre
            return rows
        size = len(chosen) * len(centre)
        if self._buffer.size < size:
            self._buffer = np.empty(size, self.dtype)
        rows = self._buffer[:size].reshape(len(chosen), len(centre))
        self._source.widen(chosen, start, centre, rows)
        return rows

    def batch(self, index: np.ndarray | slice, n_models: int) -> Batch:
        """Some rows to multiply by this many vectors of weights. If those are few, large matrices are not copied."""
        source = self._source
        if len(self) * self.width < self.least_in_place or n_models > MOST_MODELS:
            return Batch(self.take(index))
        if isinstance(source, _HalfRows) and HALF in KINDS:
            return BatchInPlace(source.addresses[self._chosen[index]], HALF, self.centre, source)
        if isinstance(source, np.ndarray) and source.dtype == self.dtype and is_packed(source):
            return BatchInPlace(addresses_of(source, self._chosen[index]), source.dtype, self.centre, source)
        return Batch(self.take(index))

    def batches(self, n_models: int) -> Iterator[tuple[slice, Batch]]:
        """All the rows in order, as (where, batch)."""
        return ((where, self.batch(where, n_models)) for where in self._spans())

    def _spans(self) -> list[slice]:
        return spans(len(self), max(FEWEST_BLOCK_ROWS, BLOCK_VALUES // self.width))

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """All the rows in order, as (where, floats)."""
        for where in self._spans():
            yield where, self.take(where)

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """rows @ matrix"""
        return np.concatenate([rows @ matrix for _, rows in self.blocks()])

    def dots(self, weights: np.ndarray) -> np.ndarray:
        """weights @ rows.T, in the rows' own precision"""
        return np.hstack([batch.dots(weights) for _, batch in self.batches(len(weights))])

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """weights @ rows"""
        total = np.zeros((len(weights), self.width), self.dtype)
        for where, batch in self.batches(len(weights)):
            batch.add_weighted(weights[:, where], total)
        return total

    def gram(self) -> np.ndarray:
        """rows @ rows.T"""
        total = np.zeros((len(self), len(self)), self.dtype)
        top, bottom = slice(len(self) // 2), slice(len(self) // 2, None)

        def add(part: np.ndarray, corners: list[tuple[slice, slice]]) -> None:
            for down, across in corners:
                total[down, across] += part[down] @ part[across].T

        for columns in spans(self.width, GRAM_VALUES // len(self) + 1):
            part = self.take(slice(None), columns)
            equal_work = [[(top, top), (bottom, bottom)], [(bottom, top)]]  # BLAS halves the symmetric ones
            in_shares(partial(add, part), equal_work, work=len(self) * part.size / 2)
        total[top, bottom] = total[bottom, top].T
        return total

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and variance. Raises if any value is NaN or infinite."""
        origin = self.take(slice(1))[0].astype(np.float64)  # measured from a real row, so that little cancels
        sums = np.zeros(self.width)
        squares = np.zeros(self.width)
        with np.errstate(invalid="ignore", over="ignore"):
            for _, rows in self.centred(origin).blocks():
                sums += np.ones(len(rows), self.dtype) @ rows
                squares += np.einsum("ij,ij->j", rows, rows)
        if not np.isfinite(squares).all():
            self.refuse_non_finite()
        return origin + sums / len(self), np.maximum(squares / len(self) - (sums / len(self)) ** 2, 0)

    def refuse_non_finite(self) -> None:
        """Raise a ValueError that points at the first value that is not a finite number."""
        for where, rows in self.blocks():
            bad_places = np.argwhere(~np.isfinite(rows))
            if len(bad_places):
                row, column = bad_places[0]
                kind = "NaN" if np.isnan(rows[row, column]) else "infinity"
                raise ValueError(
                    f"X contains {kind}, first in row {where.start + row}, column {column}. Fill or drop it."
                )
        raise ValueError(f"X contains values too large to compute with in {self.dtype}. Scale it down.")


def widened(halves: np.ndarray) -> np.ndarray:
    """A float16 matrix as float32."""
    if halves.size <= FEW_VALUES:
        return halves.astype(np.float32)
    out = np.empty(halves.shape, np.float32)
    gather(addresses_of(halves), np.zeros(halves.shape[1], np.float32), out)
    return out
