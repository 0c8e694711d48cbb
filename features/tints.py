"""Local colour statistics."""

import cv2
import numpy as np

from .base import Shape
from .descriptors import SCALES, Descriptors
from .kernels.spots import cell_moments

OCTAVES = (1, 0.5, 0.25)  # the scales in presets: enough for colour, and quick to make
OPPONENT_GAINS = (1, 2, 2)  # real colours fill little of the range of the two differences


def opponent(batch: np.ndarray) -> np.ndarray:
    """RGB as luma and two colour differences. Other channels stay as they are."""
    if batch.shape[3] != 3:
        return batch
    return cv2.cvtColor(batch.reshape(-1, *batch.shape[2:]), cv2.COLOR_RGB2YCrCb).reshape(batch.shape)


def write_colours(batch: np.ndarray, step: int, out: np.ndarray) -> None:
    """The means and the deviations of each cell, for a batch from `opponent`."""
    gains = OPPONENT_GAINS if batch.shape[3] == 3 else np.ones(batch.shape[3])
    cell_moments(batch, step, np.array(gains, np.float32), out)


class LocalColor(Descriptors):
    """The mean and the root of the standard deviation of each channel, in 3 x 3 cells, after Clinchant et al. [1]_.

    RGB is taken as luma and two colour differences. Pool the descriptors with `FisherVector` or `SecondOrderPooling`,
    or get them from `describe`.

    Parameters
    ----------
    step : int, default=4
        Pixels from one cell to the next, at each scale.
    scales : tuple of floats, default=(1, 0.71, 0.5, 0.35)
        The fractions of its size at which the image is described. Each is rounded to whole steps.
    stride : float or "auto", default=1
        About how many steps lie between descriptors. "auto" is 1 unless a preset's budget sets it.
    n_jobs : int, default=1
        Threads; -1 for every core.

    References
    ----------
    .. [1] S. Clinchant, J.-M. Renders and G. Csurka, "XRCE's participation to ImageCLEFphoto 2007", CLEF, 2007.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import LocalColor
    >>> LocalColor(scales=(1,)).describe(load("sample", "test").images).shape
    (400, 36, 54)
    """

    name = "tints"
    side = 3
    overlap = 0
    importance = 0.7

    def __init__(
        self, step: int = 4, scales: tuple[float, ...] = SCALES, stride: float | str = 1, n_jobs: int | None = 1
    ) -> None:
        self.step = step
        self.scales = scales
        self.stride = stride
        self.n_jobs = n_jobs

    def depth(self, shape: Shape) -> int:
        return 2 * shape[2]

    def source(self, batch: np.ndarray) -> np.ndarray:
        return opponent(batch)

    def write_spots(self, batch: np.ndarray, out: np.ndarray) -> None:
        write_colours(batch, self.step, out)
