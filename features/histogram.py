"""Extractors that put each pixel in one bin and count the bins in each cell of a grid."""

from itertools import pairwise, product

import numpy as np

from .base import GRIDS, Extractor, Shape
from .codebooks.pooling import edges
from .kernels.count import count


class PixelHistogram(Extractor):
    """Columns are ordered (cell row, cell column, bin), and each cell's sum to 1."""

    histogram = True
    finest_grid = max(GRIDS)
    chunk_pixels = 2**18  # the pixels and their bins fit in a core's own cache
    grid: int | str

    def n_bins(self, channels: int) -> int:
        """The number of bins in one cell."""
        raise NotImplementedError

    def bin_pixels(self, batch: np.ndarray) -> np.ndarray:
        """Each pixel's bin, as uint16 `(n, height, width)`."""
        raise NotImplementedError

    @property
    def _side(self) -> int:
        return 1 if isinstance(self.grid, str) else self.grid

    def n_features(self, shape: Shape) -> int:
        self.require_size(shape, self._side, self._side, "a smaller grid")
        return self._side**2 * self.n_bins(shape[2])

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        side = self._side
        rows = edges(batch.shape[1], side)
        columns = edges(batch.shape[2], side)
        count(self.bin_pixels(batch), rows, columns, out.reshape(len(batch), side, side, -1))

    def _spread(self, bins: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Give each pixel its bin's value in its cell, over the cell's area."""
        spread = np.empty(bins.shape)
        cells = product(*(pairwise(edges(length, self._side)) for length in bins.shape))
        for (rows, columns), by_bin in zip(cells, values.reshape(self._side**2, -1), strict=True):
            cell = np.s_[slice(*rows), slice(*columns)]
            spread[cell] = by_bin[bins[cell]] / bins[cell].size
        return spread

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._spread(self.bin_pixels(image[None])[0], weights)

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        return self._spread(np.zeros(shape[:2], int), amounts.reshape(self._side**2, -1).sum(axis=1))
