"""Grids of cells, and the order in which the kernels visit the patches in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse

from ..kernels.tile import PATCHES

LONGEST_ATOM = 64  # patches along a side; keeps float32 sums short on large images
Grid = tuple[np.ndarray, np.ndarray]  # (cells, positions) down and across: each position's weight in each cell's mean


@lru_cache(maxsize=256)
def edges(length: int, cells: int) -> np.ndarray:
    """The cells + 1 edges that cut range(length) into near-equal parts."""
    return (2 * np.arange(cells + 1, dtype=np.intp) * length + cells) // (2 * cells)


def _axis(length: int, cells: int, smooth: bool, step: int) -> np.ndarray:
    pieces = min(length // step, 4 * cells)
    if smooth and 1 < cells < pieces:
        cuts = edges(length, pieces)
        distance = np.abs((cuts[1:] + cuts[:-1]) / 2 * cells / length - (np.arange(cells)[:, None] + 0.5))
        weights = np.maximum(1 - distance, 0).repeat(np.diff(cuts), axis=1)
    else:
        weights = np.eye(cells).repeat(np.diff(edges(length, cells)), axis=1)
    return weights / weights.sum(axis=1, keepdims=True)


def grid(rows: int, columns: int, cells: int, smooth: bool) -> Grid:
    """cells x cells over rows x columns of patches.

    A smooth cell fades out towards its neighbours' centres, so that a small shift of the image changes the features
    less. It fades in steps of about 3 rows and 2 columns or more, since the kernels take patches 6 at a time.
    """
    return _axis(rows, cells, smooth, 3), _axis(columns, cells, smooth, 2 if columns < 8 * cells else 4)


def sliding(length: int, step: int) -> np.ndarray:
    """Cells of 2 * step positions, one every `step`, along one axis."""
    offset = np.arange(length) - np.arange(0, length - 2 * step + 1, step)[:, None]
    return ((offset >= 0) & (offset < 2 * step)) / (2 * step)


@dataclass(frozen=True)
class Pooling:
    """Patch positions in the order of their slots. `kernels/words.py` explains slots and atoms.

    The tile reads indices as `np.intp`, which is not numpy's default everywhere.
    """

    order: np.ndarray  # (slots,) flat position in (rows, columns), or -1 for padding
    starts: np.ndarray  # (atoms + 1,)
    shares: sparse.csr_array  # (atoms, cells)
    layouts: dict[Any, Any] = field(default_factory=dict)  # the same as the kernels take it, kept by `Patches`


def pooling(grids: Sequence[Grid]) -> Pooling:
    """Plan the pooling of several grids in one pass."""
    firsts = []
    bands = []
    for weights in map(np.vstack, zip(*grids, strict=True)):
        begins = np.append(True, np.diff(weights).any(axis=0))
        begins[::LONGEST_ATOM] = True
        firsts.append(np.flatnonzero(begins))
        bands.append(np.cumsum(begins) - 1)
    atom = (bands[0][:, None] * len(firsts[1]) + bands[1]).ravel()
    positions = np.argsort(atom, kind="stable")
    sizes = np.bincount(atom)
    padding = np.append(0, np.cumsum(-sizes % PATCHES))
    order = np.full(len(atom) + padding[-1], -1, np.intp)
    order[np.arange(len(atom)) + padding[atom[positions]]] = positions
    by_grid = [
        sparse.kron(sparse.coo_array(down[:, firsts[0]].T), across[:, firsts[1]].T, "csr") for down, across in grids
    ]
    shares = sparse.csr_array(sparse.hstack(by_grid), dtype=np.float32)
    return Pooling(order, (np.append(0, np.cumsum(sizes)) + padding).astype(np.intp), shares)


def unpooled(positions: np.ndarray) -> Pooling:
    """A plan in which each of these patches is a cell of its own."""
    order = np.full(len(positions) * PATCHES, -1, np.intp)
    order[::PATCHES] = positions
    identity = sparse.eye_array(len(positions), dtype=np.float32, format="csr")
    return Pooling(order, np.arange(len(positions) + 1, dtype=np.intp) * PATCHES, identity)


def cover(length: int, starts: np.ndarray, extent: float) -> np.ndarray:
    """`(length, patches)`: each pixel's share of each patch along one axis, given where they start, in pixels."""
    pixels = np.arange(length)[:, None]
    overlap = np.maximum(np.minimum(pixels + 1, starts + extent) - np.maximum(pixels, starts), 0)
    return overlap / overlap.sum(axis=0)


@lru_cache(maxsize=32)
def in_bands(rows: int, columns: int) -> Pooling:
    """A plan that pools nothing, and has each two rows of patches as an atom."""
    order = np.arange(rows * columns, dtype=np.intp).reshape(-1, 2 * columns)
    order = np.pad(order, [(0, 0), (0, -2 * columns % PATCHES)], constant_values=-1)
    starts = np.arange(len(order) + 1, dtype=np.intp) * order.shape[1]
    return Pooling(order.ravel(), starts, sparse.csr_array((len(order), 0), dtype=np.float32))
