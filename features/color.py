"""Colour histograms."""

import math
from typing import ClassVar

import numpy as np

from ..data.rules import Rule, one_of, several, whole
from .histogram import PixelHistogram
from .kernels.color import hsv_bins, lab_bins, rgb_bins

DEFAULT_BINS = {"hue": (12, 1, 1), "hsv": (12, 4, 4), "rgb": (6, 6, 6), "lab": (4, 8, 8)}
GREY_BINS = 16


class ColorHistogram(PixelHistogram):
    """The share of pixels of each colour. Bin edges are fixed, and every pixel counts once.

    A pixel whose channels differ by less than 4 of 255 has no hue. In "hue" and "hsv" it goes to a grey bin, after
    the others, rather than to red. One-channel images get a histogram of brightness in every space.

    Parameters
    ----------
    space : "hue" for buckets around the colour circle, from red, or "hsv", "rgb" or "lab" for a joint histogram.
    bins : steps along each axis, as one number or three. None means 12 for hue, (12, 4, 4) for HSV, 6 for RGB,
        (4, 8, 8) for Lab, and 16 for brightness.
    grid : the image is cut into grid x grid cells, each with a histogram. "auto" is 1 unless validation sets it.
    n_jobs : threads.
    """

    name = "color"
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

    def _steps(self, channels: int) -> tuple[int, ...]:
        if self.bins is None:
            return DEFAULT_BINS[self.space] if channels == 3 else (GREY_BINS, 1, 1)
        steps = tuple(map(int, np.broadcast_to(self.bins, 3)))
        return steps if channels == 3 and self.space != "hue" else (steps[0], 1, 1)

    def n_bins(self, channels: int) -> int:
        steps = self._steps(channels)
        total = math.prod(steps) + (steps[2] if channels == 3 and self.space in ("hue", "hsv") else 0)
        if total > 2**16:
            raise ValueError(f"ColorHistogram: bins={self.bins} makes {total:,} bins, and the limit is 65,536.")
        return total

    def bin_pixels(self, batch: np.ndarray) -> np.ndarray:
        steps = self._steps(batch.shape[3])
        if batch.shape[3] == 1:
            bins = np.multiply(batch[..., 0], np.uint16(steps[0]), dtype=np.uint16)
            return np.right_shift(bins, 8, out=bins)
        bins = np.empty(batch.shape[:3], np.uint16)
        {"rgb": rgb_bins, "lab": lab_bins}.get(self.space, hsv_bins)(batch.reshape(-1), steps, bins.reshape(-1))
        return bins
