"""Dense RootSIFT."""

import numpy as np

from ..data.arrays import to_grey
from .base import Shape
from .descriptors import SCALES, Descriptors
from .kernels.sift import DIRECTIONS, direction_cells
from .symmetry import vectors_in_view

COMPASS = np.array([(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)])  # down and across


class DenseSIFT(Descriptors):
    """SIFT descriptors [1]_ on a grid: histograms of 8 gradient directions, in 4 x 4 cells of the grey image.

    Each is square-rooted and has unit length, which makes it RootSIFT [2]_. Pool them with `FisherVector` or
    `SecondOrderPooling`, or get them from `describe`. As in other dense versions, descriptors are upright and have no
    Gaussian window, so that neighbours share their cells. Unlike in the paper, a gradient is split between its two
    directions by the parallelogram rule, values are not clipped at 0.2, cells are rounded to 8 bits, and the
    descriptors of nearly flat regions fade to zero.

    Parameters
    ----------
    step : int, default=4
        Pixels from one cell to the next, at each scale. A cell fades out over twice that width.
    scales : tuple of floats, default=(1, 0.71, 0.5, 0.35)
        The fractions of its size at which the image is described. Each is rounded to whole steps.
    stride : float or "auto", default=1
        About how many steps lie between descriptors. "auto" is 1 unless a preset's budget sets it.
    n_jobs : int, default=1
        Threads; -1 for every core.

    References
    ----------
    .. [1] D. Lowe, "Distinctive image features from scale-invariant keypoints", IJCV, 2004.
    .. [2] R. Arandjelovic and A. Zisserman, "Three things everyone should know to improve object retrieval",
       CVPR, 2012.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import DenseSIFT
    >>> DenseSIFT(scales=(1,)).describe(load("sample", "test").images).shape
    (400, 16, 128)
    """

    name = "sift"
    side = 4
    overlap = 1
    floor = 12_800  # the squared length that gradients of about 3 grey levels give

    def __init__(
        self, step: int = 4, scales: tuple[float, ...] = SCALES, stride: float | str = 1, n_jobs: int | None = 1
    ) -> None:
        self.step = step
        self.scales = scales
        self.stride = stride
        self.n_jobs = n_jobs

    def depth(self, shape: Shape) -> int:
        return DIRECTIONS

    def source(self, batch: np.ndarray) -> np.ndarray:
        return to_grey(batch)

    def write_spots(self, batch: np.ndarray, out: np.ndarray) -> None:
        rising = np.arange(1, 2 * self.step, 2, dtype=np.float32)
        padded = np.pad(batch[..., 0], [(0, 0), (1, 1), (1, 1)], "edge")
        direction_cells(padded, np.concatenate([rising, rising[::-1]]), out)

    def channels_in_view(self, shape: Shape, number: int) -> np.ndarray:
        return (COMPASS[:, None] == vectors_in_view(COMPASS, number)).all(axis=2).argmax(axis=1)
