"""Histograms of oriented gradients (Dalal and Triggs, 2005)."""

import math
from functools import cache
from typing import ClassVar

import cv2
import numpy as np

from ..data.support.rules import FLAG, Rule, one_of, several, whole
from ..data.support.threads import spans
from .base import Extractor, PresetContext, Shape
from .kernels.hog import BINS_AT_A_TIME, NORMS, cell_sums, normalize

ROOTS = np.sqrt(np.arange(256.0))
ROOTED_VALUES = 2**16  # turned to float64 at a time, so that they stay in the cache
PRESET_CELLS = 4  # along each side: HOG gives the coarse layout, and words the detail
SMALLEST_PRESET_CELL = 4  # pixels along a side; fewer give too few votes for a histogram


def _degrees(orientations: int) -> np.ndarray:
    return 180 / orientations * np.arange(orientations + 1)


@cache
def _slope_edges(orientations: int, exact: bool = True) -> np.ndarray:
    """Each bin edge's slope; if `exact`, moved so that it parts 8-bit gradients exactly as comparing their angles does.

    For each gy, only the whole gx on either side of the edge can be nearest to it, so those are tried. The result
    also settles gradients that lie on an edge, at 45, 90 or 135 degrees, the way rounding settles them in the angle.
    """
    degrees = _degrees(orientations)[1:-1, None, None]
    gy = np.arange(1, 256)[:, None]
    if exact:
        gx = np.clip(np.rint(gy / np.tan(np.radians(degrees))) + np.array([-1, 0, 1]), -255, 255)
        past_the_edge = np.degrees(np.arctan2(gy, gx)) >= degrees
        slopes = np.where(past_the_edge, -gx.astype(np.float32) / gy.astype(np.float32), np.inf)
    else:
        slopes = -1 / np.tan(np.radians(degrees))
    beyond = [np.inf] * (1 + -orientations % BINS_AT_A_TIME)
    return np.array([-np.inf, *slopes.min(axis=(1, 2), initial=np.inf), *beyond], np.float32)


class HOG(Extractor):
    """How much edge there is in each direction in each small cell, normalised in overlapping blocks of cells.

    Names and values are those of scikit-image's `hog` on 8-bit images, but blocks default to 2x2 cells. Gradients are
    central differences; in colour, each pixel takes its strongest channel's. A pixel votes its magnitude into one bin
    of one cell, where the paper interpolates. Columns are ordered (block row, block column, cell row, cell column,
    orientation).

    Parameters
    ----------
    orientations : int, default=9
        Bins from 0 to 180 degrees.
    pixels_per_cell : (int, int), default=(8, 8)
        Rows and columns.
    cells_per_block : (int, int), default=(2, 2)
        Rows and columns.
    block_norm : {"L1", "L1-sqrt", "L2", "L2-Hys"}, default="L2-Hys"
        "L2-Hys" is L2, clipped at 0.2, and L2 again.
    transform_sqrt : bool, default=False
        Take the square root of the pixels first.
    n_jobs : int, default=1
        Threads; -1 for every core.

    References
    ----------
    .. [1] N. Dalal and B. Triggs, "Histograms of oriented gradients for human detection", CVPR, 2005.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import HOG
    >>> tiles = load("sample", "test").images
    >>> HOG().fit_transform(tiles).shape
    (400, 324)
    """

    name = "hog"
    histogram = True
    presets = ("fast", "default", "best")
    rules: ClassVar[dict[str, Rule]] = {
        "orientations": whole(1, 2**12),
        "pixels_per_cell": several(whole(1), 2),
        "cells_per_block": several(whole(1), 2),
        "block_norm": one_of(*NORMS),
        "transform_sqrt": FLAG,
    }

    def __init__(
        self,
        orientations: int = 9,
        pixels_per_cell: tuple[int, int] = (8, 8),
        cells_per_block: tuple[int, int] = (2, 2),
        block_norm: str = "L2-Hys",
        transform_sqrt: bool = False,
        n_jobs: int | None = 1,
    ) -> None:
        self.orientations = orientations
        self.pixels_per_cell = pixels_per_cell
        self.cells_per_block = cells_per_block
        self.block_norm = block_norm
        self.transform_sqrt = transform_sqrt
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        height, width, _ = context.shape
        cell = max(SMALLEST_PRESET_CELL, int(np.sqrt(height * width)) // PRESET_CELLS)
        cell = min(cell, min(height, width) // 2)  # a block of 2x2 cells must fit
        return [cls(pixels_per_cell=(cell, cell))]

    def _cells(self, shape: Shape) -> tuple[int, int]:
        return shape[0] // self.pixels_per_cell[0], shape[1] // self.pixels_per_cell[1]

    def n_features(self, shape: Shape) -> int:
        rows, columns = self.cells_per_block
        down, across = self._cells(shape)
        self.require_size(
            shape, rows * self.pixels_per_cell[0], columns * self.pixels_per_cell[1], "smaller cells or blocks"
        )
        return (down - rows + 1) * (across - columns + 1) * rows * columns * self.orientations

    def working_memory(self, shape: Shape) -> float:
        strips = shape[1] * (
            6 * 8 * self.pixels_per_cell[0] + 4 * self.orientations
        )  # the kernel's, for a row of cells
        float_copies = 2 * 8 * math.prod(shape) if self.transform_sqrt else 0
        return super().working_memory(shape) + strips + float_copies

    def _votes(self, image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each pixel that lies in a cell, its flat index into (cell row, cell column, bin), and its magnitude."""
        values = image.astype(float) ** (0.5 if self.transform_sqrt else 1)
        gy, gx = np.zeros((2, *image.shape))
        gy[1:-1] = values[2:] - values[:-2]
        gx[:, 1:-1] = values[:, 2:] - values[:, :-2]
        strongest = (gx**2 + gy**2).argmax(axis=2, keepdims=True)
        gy, gx = (np.take_along_axis(gradient, strongest, axis=2)[..., 0] for gradient in (gy, gx))
        sizes = np.hypot(gy, gx)
        angles = np.degrees(np.arctan2(gy, gx)) % 180
        bins = np.digitize(angles, _degrees(self.orientations)[1:-1])
        down, across = self._cells(image.shape)
        rows, columns = self.pixels_per_cell
        inside = np.s_[: down * rows, : across * columns]
        bins[inside] += np.arange(across).repeat(columns) * self.orientations
        bins[inside] += np.arange(down).repeat(rows)[:, None] * across * self.orientations
        return bins[inside], sizes[inside]

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        rows, columns = map(int, self.pixels_per_cell)
        block = tuple(map(int, self.cells_per_block))
        cells = np.empty((len(batch), *self._cells(batch.shape[1:]), self.orientations), np.float32)
        edges = _slope_edges(self.orientations, exact=not self.transform_sqrt)
        if self.transform_sqrt:
            for some in spans(len(batch), max(1, ROOTED_VALUES // batch[0].size)):
                roots = cv2.LUT(batch[some].reshape(-1, batch[0, 0].size), ROOTS).reshape(batch[some].shape)
                cell_sums(roots, (rows, columns), edges, _degrees(self.orientations), cells[some])
        else:
            cell_sums(batch, (rows, columns), edges, None, cells)
        blocks = out.reshape(len(batch), -1, block[0] * block[1] * self.orientations)
        normalize(cells, block, NORMS.index(self.block_norm), rows * columns, blocks)

    def by_cell(self, shape: Shape, values: np.ndarray) -> np.ndarray:
        """Add up one value for each feature over the blocks that share a cell: `(cell row, cell column, bin)`."""
        down, across = self._cells(shape)
        rows, columns = self.cells_per_block
        blocks = values.reshape(down - rows + 1, across - columns + 1, rows, columns, -1)
        cells = np.zeros((down, across, self.orientations))
        for row, column in np.ndindex(rows, columns):
            cells[row : row + blocks.shape[0], column : column + blocks.shape[1]] += blocks[:, :, row, column]
        return cells

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        amounts = self.by_cell(image.shape, weights * self.vectors(image[None])[0]).ravel()
        bins, sizes = self._votes(image)
        totals = np.bincount(bins.ravel(), sizes.ravel(), minlength=len(amounts))
        return _pad_to(image.shape, amounts[bins] * sizes / np.maximum(totals[bins], 1e-30))

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        cell = np.ones(self.pixels_per_cell)
        return _pad_to(shape, np.kron(self.by_cell(shape, amounts).sum(axis=2), cell / cell.size))


def _pad_to(shape: Shape, values: np.ndarray) -> np.ndarray:
    return np.pad(values, [(0, shape[0] - values.shape[0]), (0, shape[1] - values.shape[1])])
