"""Where an image's local descriptors lie: windows of spots, in maps at several scales."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from ...data.arrays import RGBA
from .pooling import cover


class Level(NamedTuple):
    """One scale of an image."""

    size: tuple[int, int]  # in pixels; whole steps
    spots: tuple[int, int]
    rows: np.ndarray  # of the spots at which windows start
    columns: np.ndarray


class Windows:
    """The windows of `side` x `side` spots in images of one size, in the order (level, row, column).

    Spots are `step` pixels apart at their own scale, and each sees `overlap` steps more than that. Windows are about
    `stride` spots apart. They lie symmetrically, so that a mirrored image has the same ones.
    """

    def __init__(
        self, size: tuple[int, int], scales: tuple[float, ...], step: int, overlap: int, side: int, stride: float
    ) -> None:
        self._size = size
        self.side = side
        self._extent = side + overlap
        self._overlap = overlap
        self.levels = []
        for scale in scales:
            down, across = (round(length * scale / step) - overlap for length in size)
            if min(down, across) >= side:
                pixels = (down + overlap) * step, (across + overlap) * step
                starts = (_spread_evenly(count - side + 1, stride) for count in (down, across))
                self.levels.append(Level(pixels, (down, across), *starts))
        self._first_spots = np.cumsum([0, *(level.spots[0] * level.spots[1] for level in self.levels)])
        self.n_spots = int(self._first_spots[-1])

        starts_by_level = [np.empty(0, np.intp)]
        pitches = [np.empty(0, np.intp)]
        places = [np.empty((0, 2))]
        for first, level in zip(self._first_spots, self.levels, strict=False):
            corners = np.stack(np.meshgrid(level.rows, level.columns, indexing="ij"), axis=2).reshape(-1, 2)
            starts_by_level.append(first + corners @ [level.spots[1], 1])
            pitches.append(np.full(len(corners), level.spots[1]))
            places.append((corners + side / 2) / level.spots - 0.5)
        self.starts = np.concatenate(starts_by_level, dtype=np.intp)  # the number of each window's first spot
        self.pitches = np.concatenate(pitches, dtype=np.intp)  # spots from one of its rows to the next
        self.places = np.concatenate(places, dtype=np.float32)  # its centre, down and across, from -0.5 to 0.5

    def __len__(self) -> int:
        return len(self.starts)

    def by_level(self, spots: np.ndarray) -> list[np.ndarray]:
        """Views `(n, rows, columns, depth)` into `spots (n, n_spots, depth)`."""
        parts = np.split(spots, self._first_spots[1:], axis=1)
        return [part.reshape(len(part), *level.spots, -1) for part, level in zip(parts, self.levels, strict=False)]

    def spots_of(self, chosen: np.ndarray | slice) -> np.ndarray:
        """`(windows, side * side)`: the numbers of the spots in some windows."""
        rows, columns = np.divmod(np.arange(self.side**2), self.side)
        return self.starts[chosen, None] + self.pitches[chosen, None] * rows + columns

    def onto_pixels(self, amounts: np.ndarray) -> np.ndarray:
        """Spread each window's amount evenly over the pixels that it sees."""
        total = np.zeros(self._size)
        first = 0
        for level in self.levels:
            covers = []
            for length, count, starts in zip(self._size, level.spots, (level.rows, level.columns), strict=True):
                pitch = length / (count + self._overlap)
                covers.append(cover(length, starts * pitch, self._extent * pitch))
            last = first + len(level.rows) * len(level.columns)
            total += covers[0] @ amounts[first:last].reshape(len(level.rows), -1) @ covers[1].T
            first = last
        return total


windows_for = lru_cache(maxsize=32)(Windows)


def _spread_evenly(length: int, stride: float) -> np.ndarray:
    """Positions in range(length), about `stride` apart, and the same from either end."""
    count = max(round(length / stride), 1)
    if count % 2 > length % 2:  # there is no middle position
        count += 1
    first_half = ((np.arange(count // 2) + 0.5) * length / count).astype(np.intp)
    return np.concatenate([first_half, np.full(count % 2, length // 2), length - 1 - first_half[::-1]])


def pyramid(batch: np.ndarray, sizes: list[tuple[int, int]]) -> list[np.ndarray]:
    """The batch at each size: halved while it is at least twice too large, and then interpolated."""
    octaves = [batch]
    levels = []
    for size in sizes:
        while all(have >= 2 * wanted for have, wanted in zip(octaves[-1].shape[1:3], size, strict=True)):
            octaves.append(_interpolated(octaves[-1], (octaves[-1].shape[1] // 2, octaves[-1].shape[2] // 2)))
        large_enough = [one for one in octaves if one.shape[1] >= size[0] and one.shape[2] >= size[1]]
        levels.append(_interpolated(large_enough[-1] if large_enough else batch, size))
    return levels


def _interpolated(batch: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if batch.shape[1:3] == size:
        return batch
    if batch.shape[3] > RGBA:
        return np.concatenate(
            [_interpolated(batch[..., at : at + RGBA], size) for at in range(0, batch.shape[3], RGBA)], 3
        )
    out = np.empty((len(batch), *size, batch.shape[3]), np.uint8)
    for image, resized in zip(batch, out, strict=True):
        cv2.resize(image, size[::-1], resized, interpolation=cv2.INTER_LINEAR_EXACT)  # the same in every view
    return out
