"""The pixels themselves: the baseline that features have to beat."""

import math

import numpy as np

from .base import Extractor, Shape


class RawPixels(Extractor):
    """Every pixel value, from 0 to 1, in the order (row, column, channel).

    Parameters
    ----------
    n_jobs : int, default=1
        Threads; -1 for every core.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import RawPixels
    >>> tiles = load("sample", "test").images
    >>> RawPixels().fit_transform(tiles).shape
    (400, 3072)
    """

    name = "raw"

    def __init__(self, n_jobs: int | None = 1) -> None:
        self.n_jobs = n_jobs

    def n_features(self, shape: Shape) -> int:
        return math.prod(shape)

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        np.divide(batch.reshape(out.shape), np.float32(255), out=out)

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.footprint(image.shape, weights * image.ravel() / 255)

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        return amounts.reshape(shape).sum(axis=2)
