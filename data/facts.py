"""What is noted about each image as it is read: its size, depth, range, grain and identity."""

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import xxhash

from .arrays import RGBA, contiguous, to_grey
from .decoders.common import Decoded

HOT_FACTOR = 2  # a hot pixel is more than this many times as bright as anything that is wider than a pixel
MOST_HOT_SHARE = 1e-3  # if more of the pixels are that bright, they are part of the picture
SATURATED = (1023, 4095, 16383, 32767, 65535)  # the highest counts of sensors, which say nothing of the scene's range
BULK = (0.05, 0.95)  # the quantiles between which most of a picture lies
BULK_SAMPLE = 4096  # values; enough for those quantiles
EIGHT_BIT_WHITES = (1, 255, 65535)  # what people turn 255 into
STEP_ERROR = 1e-5  # relative; what float32 arithmetic leaves
# Grain is measured on squares of pixels. With fewer than 8 along a side their spread is too uncertain, and more or
# larger ones than these only cost time.
FEWEST_SQUARES = 8
MOST_SQUARES = 16
LARGEST_SQUARE = 16
REGULAR_GRAIN = 2  # noise has a grain of 1; far above that is a regular pattern, which averages out exactly


class Range(NamedTuple):
    """Where the values of an image lie. The defaults serve for every 8-bit image."""

    peak: float = 255  # the brightest value, apart from lone hot pixels
    low: float = 0  # the scene's lowest and highest, apart from lone pixels, blank margins and saturated spots
    high: float = 255
    bulk_low: float = 0  # the BULK quantiles of the same
    bulk_high: float = 255
    was_8_bit: bool = True  # whether they are all on the 256 steps of an 8-bit image


EIGHT_BITS = [Range()]  # in an array, numpy repeats it for each band


class Facts(NamedTuple):
    """What is noted. The defaults describe an image that cannot be read."""

    height: int = 0
    width: int = 0
    colour: bool = False  # false also for an RGB file whose channels are equal
    bits: int = 0  # 8, 16, or 32 for floats
    ranges: list[Range] = EIGHT_BITS  # the picture's, or each chosen band's
    grain: float = 0  # near 1 for pure noise, and well below for a picture
    picture: int = 0  # a digest of the pixels, whatever file held them
    has_more_pages: bool = False  # in its file, beside what is used
    has_more_bands: bool = False
    n_bands: int = 0  # in its file, as is the next
    is_measured: bool = False  # see `Decoded`
    lost_colour: float = 0  # how far its channels differed, of 255, if the preparation made it grey


RANGE = np.dtype([(name, bool if name == "was_8_bit" else np.float32) for name in Range._fields])


@cache
def facts_type(n_ranges: int) -> np.dtype:
    """That of an array of `Facts`."""
    return np.dtype(
        [
            ("height", np.int32),
            ("width", np.int32),
            ("colour", bool),
            ("bits", np.int8),
            ("ranges", RANGE, (n_ranges,)),
            ("grain", np.float32),
            ("picture", np.uint64),
            ("has_more_pages", bool),
            ("has_more_bands", bool),
            ("n_bands", np.int32),
            ("is_measured", bool),
            ("lost_colour", np.float32),
        ]
    )


def is_readable(facts: np.ndarray) -> np.ndarray:
    """For each of an array of `Facts`, whether the image could be read."""
    return facts["bits"] > 0


def picture_digest(pixels: np.ndarray) -> int:
    """64 bits that identify a picture `(height, width, channels)`."""
    layout = pixels.shape[1] << 8 | pixels.itemsize  # so that the same bytes in another shape are another picture
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(pixels).data, seed=layout)


def fewest_channels(pixels: np.ndarray) -> np.ndarray:
    """A contiguous picture, with one channel if its three are equal."""
    middle = pixels[len(pixels) // 2, pixels.shape[1] // 2].tolist()  # settles most colour pictures at once
    grey = len(middle) == 3 and len(set(middle)) == 1 and (pixels[..., 1:] == pixels[..., :1]).all()
    return contiguous(pixels[..., :1] if grey else pixels)


def facts_of(pixels: np.ndarray, decoded: Decoded, are_bands: bool = False) -> Facts:
    """Describe a decoded image, given its `fewest_channels` or some bands. Its size is the one before any reduction."""
    ranges = EIGHT_BITS
    if pixels.dtype != np.uint8:
        ranges = list(map(_range, np.ascontiguousarray(np.moveaxis(pixels, 2, 0)) if are_bands else [pixels]))
    return Facts(
        height=pixels.shape[0] * decoded.shrink,
        width=pixels.shape[1] * decoded.shrink,
        colour=pixels.shape[2] > 1,
        bits=8 * pixels.itemsize,
        ranges=ranges,
        grain=_grain(pixels if pixels.shape[2] <= RGBA else to_grey(pixels)),
        picture=picture_digest(pixels),
        has_more_pages=decoded.has_more_pages,
        has_more_bands=decoded.has_more_bands and not are_bands,
        n_bands=decoded.n_bands,
        is_measured=decoded.is_measured,
    )


def _range(pixels: np.ndarray) -> Range:
    values = pixels.reshape(-1)
    smoothed = cv2.medianBlur(pixels, 3).reshape(-1)
    peak = _extreme(values, 0, max(float(smoothed.max()), 0), upwards=True)
    for end in {0, values.max()} & {0, *SATURATED}:
        is_scene = values != end
        if 0.5 <= is_scene.mean() < 1:  # more than half would be the picture's own ground
            smoothed = smoothed[smoothed != end] if (smoothed != end).any() else smoothed
            values = values[is_scene]
    smooth_low = float(smoothed.min())
    smooth_high = float(smoothed.max())
    low = _extreme(values, smooth_high, smooth_low, upwards=False)
    high = _extreme(values, smooth_low, smooth_high, upwards=True)
    pitch = 6 * (len(values) // (6 * BULK_SAMPLE)) + 1  # never a multiple of 3, which would see one channel only
    sample = np.sort(values[::pitch]).astype(float)
    bulk_low, bulk_high = sample[(np.array(BULK) * len(sample)).astype(int)].clip(low, high)
    return Range(peak, low, high, bulk_low, bulk_high, _is_on_8_bit_steps(sample))


def _extreme(values: np.ndarray, origin: float, smoothed: float, upwards: bool) -> float:
    """The highest or the lowest value, but for a few hot pixels that go far beyond the `smoothed` picture's."""
    furthest = float(values.max() if upwards else values.min())
    hot = origin + HOT_FACTOR * (smoothed - origin)
    if smoothed == origin or abs(furthest - origin) <= abs(hot - origin):
        return furthest
    is_hot = values > hot if upwards else values < hot
    if is_hot.mean() > MOST_HOT_SHARE:
        return furthest
    return float(values[~is_hot].max() if upwards else values[~is_hot].min())


def _is_on_8_bit_steps(rising: np.ndarray) -> bool:
    top = float(rising[-1])
    for white in EIGHT_BIT_WHITES:
        top_step = top * 255 / white
        if abs(top_step - min(round(top_step), 255)) > STEP_ERROR * 255:  # which settles most images at once
            continue
        steps = rising * (255 / white)
        whole = steps.round().clip(0, 255)
        if (np.abs(steps - whole) <= STEP_ERROR * whole).all():
            return True
    return False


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
