"""What all dense local descriptors share: small windows of 8-bit spots, all over an image, at several scales."""

from typing import ClassVar

import numpy as np

from ..data.arrays import as_batch
from ..data.support.errors import DataError
from ..data.support.rules import Rule, number, one_of, several, whole
from .base import Extractor, PresetContext, Shape
from .codebooks.windows import Windows, pyramid, windows_for
from .kernels.patches import SLACK
from .symmetry import order_in_view

SCALES = (1, 0.71, 0.5, 0.35)  # half an octave apart
STEPS_ALONE = 8  # along a side, when descriptors are a block by themselves, with nothing to pool them
LARGEST_SPOT = 255
LARGE_IMAGE = 100**2  # pixels


def preset_step(shape: Shape) -> int:
    """The pixels from one spot to the next that a preset takes for images of this shape."""
    return 4 if shape[0] * shape[1] > LARGE_IMAGE and min(shape[:2]) >= 32 else 2


class Descriptors(Extractor):
    """Subclasses say how an image at one scale becomes a map of spots.

    As an extractor, it gives all of an image's descriptors end to end, in the order (scale, row, column).
    """

    in_benchmark = False  # they are in the rows of the blocks that pool them
    chunk_pixels = 2**15
    rules: ClassVar[dict[str, Rule]] = {
        "step": whole(1, 256),
        "scales": several(number(0, 1, "(]")),
        "stride": number(1) | one_of("auto"),
    }
    side: ClassVar[int]  # of a window, in spots
    floor: ClassVar[float] = 0  # if positive, a descriptor is divided by the root of its squared length plus this
    # In a preset, the weight of a block that pools them. Its square is the block's share of the budget of points.
    importance: ClassVar[float] = 1
    step: int
    scales: tuple[float, ...]
    stride: float | str

    @property
    def overlap(self) -> int:
        """By how many steps a spot is wider than one."""
        raise NotImplementedError

    def depth(self, shape: Shape) -> int:
        """The number of values in a spot."""
        raise NotImplementedError

    def source(self, batch: np.ndarray) -> np.ndarray:
        """The pixels that are resized to each scale."""
        return batch

    def write_spots(self, batch: np.ndarray, out: np.ndarray) -> None:
        """Fill contiguous uint8 `out (n, rows, columns, depth)`, from the source at one scale."""
        raise NotImplementedError

    def channels_in_view(self, shape: Shape, number: int) -> np.ndarray:
        """For each value of a spot in a view of the image, which value of the original spot it is."""
        return np.arange(self.depth(shape))

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        step = 2 * max(min(context.shape[:2]) // (2 * STEPS_ALONE), 1)
        return [cls().set_params(step=step, scales=(1,))]

    def windows(self, shape: Shape) -> Windows:
        """Where the descriptors lie. Scales that are too small for one are left out, and it raises if all are."""
        stride = 1 if isinstance(self.stride, str) else self.stride
        windows = windows_for(shape[:2], tuple(self.scales), self.step, self.overlap, self.side, stride)
        if not len(windows):
            raise DataError(
                f"Images of {shape[0]}x{shape[1]} pixels are too small for {self!r}: not one descriptor fits. "
                "Enlarge them, or use a smaller step."
            )
        return windows

    def n_values(self, shape: Shape) -> int:
        """The length of one descriptor."""
        return self.side**2 * self.depth(shape)

    def n_features(self, shape: Shape) -> int:
        return len(self.windows(shape)) * self.n_values(shape)

    def working_memory(self, shape: Shape) -> float:
        return super().working_memory(shape) * sum(self.scales) + 2 * self.windows(shape).n_spots * self.depth(shape)

    def values_in_view(self, shape: Shape, number: int) -> np.ndarray:
        """For each value of a descriptor in a view of the image, which value of the original descriptor it is."""
        spots = order_in_view(self.side, number)
        return (spots[:, None] * self.depth(shape) + self.channels_in_view(shape, number)).ravel()

    def spots(self, batch: np.ndarray) -> np.ndarray:
        """`(n, spots, depth)` for all the scales, and then some slack for the kernels."""
        windows = self.windows(batch.shape[1:])
        spots = np.empty((len(batch), windows.n_spots + SLACK, self.depth(batch.shape[1:])), np.uint8)
        spots[:, windows.n_spots :] = 0
        images = pyramid(self.source(batch), [level.size for level in windows.levels])
        for pixels, target in zip(images, windows.by_level(spots), strict=True):
            packed = target if target.flags.c_contiguous else np.empty_like(target, order="C")
            self.write_spots(pixels, packed)
            target[:] = packed
        return spots

    def cut(self, batch: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> np.ndarray:
        """`(n, windows, values)`: some descriptors of each image of a checked batch, as projections take them."""
        numbers = self.windows(batch.shape[1:]).spots_of(chosen)
        values = self.spots(batch)[:, numbers].reshape(len(batch), len(numbers), -1).astype(np.float32)
        if self.floor:
            values /= np.sqrt(np.einsum("ijk,ijk->ij", values, values) + np.float32(self.floor))[..., None]
        return values

    def describe(self, X: np.ndarray) -> np.ndarray:
        """The descriptors of a batch of images.

        Parameters
        ----------
        X : array-like of shape (n, height, width) or (n, height, width, channels)
            uint8, or floats in [0, 1].

        Returns
        -------
        descriptors : ndarray of shape (n, n_descriptors, n_values)
            Each is ordered (row, column, value of the spot).
        """
        batch = as_batch(X)
        shape = batch.shape[1:]
        return self.checked_transform(batch).reshape(len(batch), len(self.windows(shape)), self.n_values(shape))

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        out[:] = self.cut(batch).reshape(out.shape)
        if not self.floor:
            out /= LARGEST_SPOT

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.footprint(image.shape, weights * self.vectors(image[None])[0])

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        return self.windows(shape).onto_pixels(amounts.reshape(-1, self.n_values(shape)).sum(axis=1))
