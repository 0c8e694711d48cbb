"""Histograms of local binary patterns (Ojala, Pietikäinen and Mäenpää, 2002)."""

import math
from functools import cache
from typing import ClassVar

import numpy as np

from ..data.arrays import to_grey
from ..data.support.rules import Rule, number, one_of, whole
from .base import Extractor, PresetContext, Shape, is_tiny
from .histogram import PixelHistogram
from .kernels.lbp import patterns

MOST_TABLED_POINTS = 16  # a table has 2**points entries, and a pixel's bin is a uint16
OFFSET_DECIMALS = 5  # scikit-image rounds the points' places so, which decides ties in flat regions


@cache
def label_table(points: int, method: str) -> np.ndarray:
    """The bin of each of the 2**points patterns. Empty for "uniform", which the kernel works out."""
    if method == "uniform":
        return np.empty(0, np.uint16)
    codes = np.arange(2**points)
    full = 2**points - 1

    def turned(pattern: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        return (pattern >> steps | pattern << (points - steps)) & full

    if method == "ror":
        codes = np.unique(np.min([turned(codes, steps) for steps in range(points)], axis=0), return_inverse=True)[1]
    elif method == "nri_uniform":
        runs = turned(2 ** np.arange(1, points)[:, None] - 1, np.arange(points)).ravel()
        codes = np.full(2**points, len(runs) + 2)
        codes[[0, *runs, full]] = np.arange(len(runs) + 2)
    return codes.astype(np.uint16)


class LBP(PixelHistogram):
    """The share of pixels with each local binary pattern: which points around it are at least as bright.

    The patterns are those of scikit-image's `local_binary_pattern`, which takes pixels outside the image as black.
    Colour is converted to grey first. Columns are ordered (cell row, cell column, bin).

    Parameters
    ----------
    n_points : int, default=8
        Points on the circle.
    radius : float, default=1
        The circle's radius, in pixels.
    method : {"default", "ror", "uniform", "nri_uniform"}, default="nri_uniform"
        "default" has a bin for every pattern, and "ror" one for all rotations of a pattern, in rising order.
        "nri_uniform" has a bin for each pattern with one run of ones and a single bin for the rest; "uniform" also
        merges rotations, and is the only method that takes more than 16 points.
    grid : int or "auto", default=1
        The image is cut into grid x grid cells, each with a histogram. "auto" is 1 unless validation sets it.
    n_jobs : int, default=1
        Threads; -1 for every core.

    References
    ----------
    .. [1] T. Ojala, M. Pietikäinen and T. Mäenpää, "Multiresolution gray-scale and rotation invariant texture
       classification with local binary patterns", IEEE Transactions on Pattern Analysis and Machine Intelligence, 2002.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import LBP
    >>> tiles = load("sample", "test").images
    >>> LBP().fit_transform(tiles).shape
    (400, 59)
    """

    name = "lbp"
    presets = ("fast", "default", "best")
    rules: ClassVar[dict[str, Rule]] = {
        "n_points": whole(2, 30),
        "radius": number(0, 64, "(]"),
        "method": one_of("default", "ror", "uniform", "nri_uniform"),
        "grid": whole(1) | one_of("auto"),
    }

    def __init__(
        self,
        n_points: int = 8,
        radius: float = 1,
        method: str = "nri_uniform",
        grid: int | str = 1,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_points = n_points
        self.radius = radius
        self.method = method
        self.grid = grid
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        return [cls(grid="auto")]

    @classmethod
    def earns_its_time(cls, preset: str, shape: Shape) -> bool:
        return is_tiny(shape)  # in larger images, pooled descriptors tell the same

    def n_bins(self, channels: int) -> int:
        if self.method == "uniform":
            return self.n_points + 2
        if self.n_points > MOST_TABLED_POINTS:
            raise ValueError(
                f"LBP: method={self.method!r} takes at most {MOST_TABLED_POINTS} points. Use fewer, or 'uniform'."
            )
        return int(label_table(self.n_points, self.method).max()) + 1

    def bin_pixels(self, batch: np.ndarray) -> np.ndarray:
        angles = 2 * np.pi * np.arange(self.n_points) / self.n_points
        dy = np.round(-self.radius * np.sin(angles), OFFSET_DECIMALS)
        dx = np.round(self.radius * np.cos(angles), OFFSET_DECIMALS)
        bins = np.empty(batch.shape[:3], np.uint16)
        table = label_table(self.n_points, self.method)
        patterns(to_grey(batch).reshape(bins.shape), dy, dx, math.ceil(self.radius), table, bins)
        return bins
