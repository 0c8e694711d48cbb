"""Colour histograms."""

import math
from typing import ClassVar

import numpy as np

from ..data.support.rules import Rule, one_of, several, whole
from .base import Extractor, PresetContext
from .histogram import PixelHistogram
from .kernels.color import hsv_bins, lab_bins, rgb_bins

DEFAULT_BINS = {"hue": (12, 1, 1), "hsv": (12, 4, 4), "rgb": (6, 6, 6), "lab": (4, 8, 8)}
GREY_BINS = 16
PRESET_BINS = (12, 3, 3)  # coarser than the default, since words carry the finer differences
MOST_BINS = 2**16  # a pixel's bin is a uint16


class ColorHistogram(PixelHistogram):
    """The share of pixels of each colour. Bin edges are fixed, and every pixel counts once.

    A pixel whose channels differ by less than 4 of 255 has no hue. In "hue" and "hsv" it goes to a grey bin, after
    the others, rather than to red. Images with other than three channels get a histogram of brightness for each, in
    every space. Columns are ordered (channel, cell row, cell column, bin).

    Parameters
    ----------
    space : {"hue", "hsv", "rgb", "lab"}, default="hsv"
        "hue" has buckets around the colour circle, from red. The others are joint histograms.
    bins : int or tuple of 3 ints, optional
        Steps along each axis. By default 12 for hue, (12, 4, 4) for HSV, 6 for RGB, (4, 8, 8) for Lab, and 16 for
        brightness.
    grid : int or "auto", default=1
        The image is cut into grid x grid cells, each with a histogram. "auto" is 1 unless validation sets it.
    n_jobs : int, default=1
        Threads; -1 for every core.

    References
    ----------
    .. [1] M. Swain and D. Ballard, "Color indexing", International Journal of Computer Vision, 1991.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import ColorHistogram
    >>> tiles = load("sample", "test").images
    >>> ColorHistogram("rgb", bins=4).fit_transform(tiles).shape
    (400, 64)
    """

    name = "color"
    presets = ("fast", "default", "best")
    rules: ClassVar[dict[str, Rule]] = {
        "space": one_of(*DEFAULT_BINS),
        "bins": whole(1, 256) | several(whole(1, 256), 3) | one_of(None),
        "grid": whole(1) | one_of("auto"),
    }

    def __init__(
        self,
        space: str = "hsv",
        bins: int | tuple[int, int, int] | None = None,
        grid: int | str = 1,
        n_jobs: int | None = 1,
    ) -> None:
        self.space = space
        self.bins = bins
        self.grid = grid
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        return [cls("hsv", PRESET_BINS if context.shape[2] == 3 else None)]

    def _steps(self, channels: int) -> tuple[int, ...]:
        if self.bins is None:
            return DEFAULT_BINS[self.space] if channels == 3 else (GREY_BINS, 1, 1)
        steps = tuple(map(int, np.broadcast_to(self.bins, 3)))
        return steps if channels == 3 and self.space != "hue" else (steps[0], 1, 1)

    def n_bins(self, channels: int) -> int:
        steps = self._steps(channels)
        total = math.prod(steps)
        if channels == 3 and self.space in ("hue", "hsv"):
            total += steps[2]  # the greys
        if total > MOST_BINS:
            raise ValueError(f"ColorHistogram: bins={self.bins} makes {total:,} bins, and the limit is {MOST_BINS:,}.")
        return total

    def bin_pixels(self, batch: np.ndarray) -> np.ndarray:
        steps = self._steps(batch.shape[3])
        if batch.shape[3] == 1:
            bins = np.multiply(batch[..., 0], np.uint16(steps[0]), dtype=np.uint16)
            return np.right_shift(bins, 8, out=bins)
        bins = np.empty(batch.shape[:3], np.uint16)
        kernel = {"hue": hsv_bins, "hsv": hsv_bins, "rgb": rgb_bins, "lab": lab_bins}[self.space]
        kernel(batch.reshape(-1), np.array(steps, np.uint16), bins.reshape(-1))
        return bins
