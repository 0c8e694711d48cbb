"""Extractors that put each pixel in one bin and count the bins in each cell of a grid."""

from itertools import pairwise, product

import numpy as np

from .base import GRIDS, Extractor, Shape
from .codebooks.pooling import edges
from .kernels.count import count


class PixelHistogram(Extractor):
    """Columns are ordered (cell row, cell column, bin), and each cell's sum to 1.

    Any number of channels but 3 are bands. Each is taken as a grey image, and their columns follow one another.
    """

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
        return self._side**2 * (self.n_bins(3) if shape[2] == 3 else shape[2] * self.n_bins(1))

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        side = self._side
        batch = _band_by_band(batch)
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
        bins = self.bin_pixels(_band_by_band(image[None]))
        return np.asarray(sum(map(self._spread, bins, np.split(weights, len(bins)), strict=True)))

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        by_cell = amounts.reshape(1 if shape[2] == 3 else shape[2], self._side**2, -1).sum(axis=(0, 2))
        return self._spread(np.zeros(shape[:2], int), by_cell)


def _band_by_band(batch: np.ndarray) -> np.ndarray:
    """RGB as it is; and else each band of each image as one grey image."""
    if batch.shape[3] in (1, 3):
        return batch
    return np.ascontiguousarray(np.moveaxis(batch, 3, 1)).reshape(-1, *batch.shape[1:3], 1)
