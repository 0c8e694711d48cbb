"""A feature matrix that is read a few rows at a time, so that it may be float16, memory-mapped, or in many shards."""

from collections.abc import Iterator
from copy import copy
from typing import Any, Self

import numpy as np

from ...data.threads import spans
from ...features.kernels.half import gather

BLOCK_VALUES = 2**21


class Rows:
    """The rows of one matrix of any type, or of several contiguous float16 matrices, end to end."""

    def __init__(self, *parts: np.ndarray) -> None:
        self.parts, self.width = parts, parts[0].shape[1]
        self.dtype: Any = np.dtype(np.float32 if parts[0].dtype in (np.float16, np.float32) else np.float64)
        self.centre = np.zeros(self.width, self.dtype)
        self._halves = all(part.dtype == np.float16 and part.strides[1] == 2 for part in parts)
        if self._halves:
            self._places = np.concatenate(list(map(_addresses, parts)))
        else:
            (matrix,) = parts
            self._places = np.arange(len(matrix))
        self._buffer = np.empty(0, self.dtype)

    def __len__(self) -> int:
        return len(self._places)

    def subset(self, index: np.ndarray) -> Self:
        """Some of the rows, without a copy."""
        chosen = copy(self)
        chosen._places = self._places[index]
        return chosen

    def centred(self, centre: np.ndarray) -> Self:
        """The same rows, less `centre`."""
        moved = copy(self)
        moved.centre = np.asarray(self.centre + centre, self.dtype)
        return moved

    def take(self, index: np.ndarray | slice, columns: slice = slice(None)) -> np.ndarray:
        """Some rows as floats. The result may be overwritten by the next call."""
        places, centre = np.ascontiguousarray(self._places[index]), self.centre[columns]
        if not self._halves:
            rows = np.asarray(self.parts[0][places, columns], self.dtype)
            rows -= centre
            return rows
        if self._buffer.size < len(places) * len(centre):
            self._buffer = np.empty(len(places) * len(centre), self.dtype)
        rows = self._buffer[: len(places) * len(centre)].reshape(len(places), len(centre))
        gather(places + 2 * (columns.start or 0), centre, rows)
        return rows

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """All the rows in order, as (where, floats)."""
        for where in spans(len(self), max(32, BLOCK_VALUES // self.width)):
            yield where, self.take(where)

    def times(self, matrix: np.ndarray) -> np.ndarray:
        """rows @ matrix"""
        return np.concatenate([rows @ matrix for _, rows in self.blocks()])

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """weights @ rows"""
        total = np.zeros((len(weights), self.width), self.dtype)
        for where, rows in self.blocks():
            total += weights[:, where] @ rows
        return total

    def gram(self) -> np.ndarray:
        """rows @ rows.T"""
        total = np.zeros((len(self), len(self)), self.dtype)
        for columns in spans(self.width, 4 * BLOCK_VALUES // len(self) + 1):
            part = self.take(slice(None), columns)
            total += part @ part.T
        return total

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and variance. Raises if any value is NaN or infinite."""
        origin = self.take(slice(1))[0].astype(np.float64)  # measured from a real row, so that little cancels
        sums, squares = np.zeros(self.width), np.zeros(self.width)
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
            for row, column in np.argwhere(~np.isfinite(rows))[:1]:
                kind = "NaN" if np.isnan(rows[row, column]) else "infinity"
                raise ValueError(
                    f"X contains {kind}, first in row {where.start + row}, column {column}. Fill or drop it."
                )
        raise ValueError(f"X contains values too large to compute with in {self.dtype}. Scale it down.")


def widened(halves: np.ndarray) -> np.ndarray:
    """A float16 matrix as float32."""
    out = np.empty(halves.shape, np.float32)
    gather(_addresses(halves), np.zeros(halves.shape[1], np.float32), out)
    return out


def _addresses(matrix: np.ndarray) -> np.ndarray:
    return matrix.ctypes.data + matrix.strides[0] * np.arange(len(matrix))
