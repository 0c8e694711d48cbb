"""What every decoder returns, and the limits and conventions that they share."""

from typing import NamedTuple

import numpy as np

from ..support.errors import DataError

MAX_PIXELS = 178_956_970  # Pillow's own limit
CUT_SHORT = "the file ends before the image does."


class Decoded(NamedTuple):
    """A picture, upright."""

    pixels: np.ndarray  # (height, width, 1 or 3)
    shrink: int = 1  # what its sides were divided by as it was decoded
    has_more_pages: bool = False  # or frames, or planes of a stack
    has_more_bands: bool = False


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
