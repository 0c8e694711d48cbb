"""What is noted about each image as it is read: its size, depth, range, grain and identity."""

import math
from typing import NamedTuple

import cv2
import numpy as np
import xxhash

HOT_FACTOR = 2  # a hot pixel is more than this many times as bright as anything that is wider than a pixel
MOST_HOT_SHARE = 1e-3  # if more of the pixels are that bright, they are part of the picture
# Grain is measured on squares of pixels. With fewer than 8 along a side their spread is too uncertain, and more or
# larger ones than these only cost time.
FEWEST_SQUARES = 8
MOST_SQUARES = 16
LARGEST_SQUARE = 16
REGULAR_GRAIN = 2  # noise has a grain of 1; far above that is a regular pattern, which averages out exactly


class Facts(NamedTuple):
    """One row of `FACTS`. The defaults describe an image that cannot be read."""

    height: int = 0
    width: int = 0
    colour: bool = False  # false also for an RGB file whose channels are equal
    bits: int = 0  # 8, 16, or 32 for floats
    peak: float = 0  # the brightest value, apart from lone hot pixels; 255 for every 8-bit image
    grain: float = 0  # near 1 for pure noise, and well below for a picture
    picture: int = 0  # a digest of the pixels, whatever file held them


FACTS = np.dtype(
    [
        ("height", np.int32),
        ("width", np.int32),
        ("colour", bool),
        ("bits", np.int8),
        ("peak", np.float32),
        ("grain", np.float32),
        ("picture", np.uint64),
    ]
)


def is_readable(facts: np.ndarray) -> np.ndarray:
    """For each row of `FACTS`, whether the image could be read."""
    return facts["bits"] > 0


def picture_digest(pixels: np.ndarray) -> int:
    """64 bits that identify a picture `(height, width, channels)`."""
    layout = pixels.shape[1] << 8 | pixels.itemsize  # so that the same bytes in another shape are another picture
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(pixels).data, seed=layout)


def fewest_channels(pixels: np.ndarray) -> np.ndarray:
    """A contiguous picture, with one channel if its three are equal."""
    middle = pixels[len(pixels) // 2, pixels.shape[1] // 2].tolist()  # settles most colour pictures at once
    grey = len(middle) == 3 and len(set(middle)) == 1 and (pixels[..., 1:] == pixels[..., :1]).all()
    return np.ascontiguousarray(pixels[..., :1] if grey else pixels)


def facts_of(pixels: np.ndarray, height: int, width: int) -> Facts:
    """Describe the result of `fewest_channels`. `height` and `width` are its size before any reduction."""
    return Facts(
        height=height,
        width=width,
        colour=pixels.shape[2] == 3,
        bits=8 * pixels.itemsize,
        peak=255.0 if pixels.dtype == np.uint8 else _peak_without_hot_pixels(pixels),
        grain=_grain(pixels),
        picture=picture_digest(pixels),
    )


def _peak_without_hot_pixels(pixels: np.ndarray) -> float:
    top = pixels.max()
    smoothed = float(cv2.medianBlur(pixels, 3).max())
    hot = HOT_FACTOR * smoothed
    return smoothed if top > hot > 0 and np.mean(pixels > hot) <= MOST_HOT_SHARE else top


def _grain(pixels: np.ndarray) -> float:
    """How much averaging squares of pixels lessens their spread, over how much it would in pure noise."""
    height, width = pixels.shape[:2]
    side = min(height // FEWEST_SQUARES, width // FEWEST_SQUARES, LARGEST_SQUARE)
    if side < 2:
        return 0.0
    rows = min(height // side, MOST_SQUARES)
    columns = min(width // side, MOST_SQUARES)
    corner = pixels[: side * rows, : side * columns]
    fine = _spread(corner)
    coarse = _spread(cv2.resize(corner, (columns, rows), interpolation=cv2.INTER_AREA))
    fine_if_noise = side * coarse  # averaging side x side independent values divides their spread by `side`
    return fine / fine_if_noise if fine < REGULAR_GRAIN * fine_if_noise else 0.0


def _spread(pixels: np.ndarray) -> float:
    return math.hypot(*cv2.meanStdDev(pixels)[1].flat)
