"""What every decoder returns, and the limits and conventions that they share."""

from typing import NamedTuple

import numpy as np

from ..arrays import RGBA, as_picture, in_a_usual_type
from ..support.errors import DataError

MAX_PIXELS = 178_956_970  # Pillow's own limit
OPAQUE = (1, 255, 65535)
CUT_SHORT = "the file ends before the image does."


class Decoded(NamedTuple):
    """An image, upright: as a viewer shows it, and as it is stored."""

    pixels: np.ndarray  # (height, width, 1 or 3)
    bands: np.ndarray  # (height, width, any number), alpha included
    shrink: int = 1  # what its sides were divided by as it was decoded
    has_more_pages: bool = False  # or frames, or planes of a stack
    has_more_bands: bool = False  # than the picture shows
    is_measured: bool = False  # whether the bands are measurements of their own, and not colours and alpha
    n_pages_as_bands: int = 0  # if it has pages that were not read, and could stand for bands

    @property
    def n_bands(self) -> int:
        """How many there are to choose from."""
        return self.n_pages_as_bands or self.bands.shape[2]


def from_colours(samples: np.ndarray, orientation: int = 1) -> Decoded:
    """For a file's grey or RGB, with or without alpha."""
    samples = upright(in_a_usual_type(np.atleast_3d(samples)), orientation)
    return Decoded(as_picture(samples), samples)


def from_array(samples: np.ndarray) -> Decoded:
    """For the result of `as_samples`. Nothing says whether a last channel is alpha, so its values must."""
    channels = samples.shape[2]
    if channels in (1, 3):
        return Decoded(samples, samples)
    last = samples[..., -1]
    is_rgba = channels == RGBA and samples.dtype == np.uint8
    is_alpha = is_rgba or (channels in (2, RGBA) and last.min() == last.max() and last.flat[0] in OPAQUE)
    return Decoded(as_picture(samples), samples, has_more_bands=channels > RGBA, is_measured=not is_alpha)


def check_size(width: int, height: int) -> None:
    """Raise, from a file's header, if its image is too large to decode."""
    if width * height > MAX_PIXELS:
        raise DataError(f"the image has more than the limit of {MAX_PIXELS:,} pixels. Shrink or tile it.")


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo one of EXIF's eight orientations."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels
