"""Check pixel arrays, and bring them to the layout (height, width, channels)."""

from typing import Any

import cv2
import numpy as np

from .support.errors import DataError

RGB = "rgb"
CHANNEL_ORDERS = (RGB, "bgr")
RGBA = 4  # channels; also the most that OpenCV resizes at once
MOST_BANDS = 64  # that a model uses. Whitening a patch costs the square of their number
USUAL_MOST_BANDS = 16
BLEND_ROWS = 256  # transparency is blended this many rows at a time, so that a large image is never all in floats
LEAST_COUNTED_PEAK = 64  # deep data that goes above this is taken for a sensor's counts, and below it for fractions
LEAST_UNIT_PEAK = 1 / 8  # fractions that stay below this would lose 3 of their 8 bits if white were 1
OVERSHOOT = 1.01  # resampling and rounding leave a few values this far above white
ROUNDING = 1.001  # arithmetic in floats can leave white this far above 1


def check_batch_shape(shape: tuple[int, ...]) -> None:
    """Raise unless `shape` is plainly (n, height, width) or (n, height, width, channels)."""
    if len(shape) not in (3, 4) or 0 in shape[1:]:
        raise DataError(
            f"An array of shape {shape} is not a batch of images. Pass (n, height, width) or "
            "(n, height, width, channels); for one image, pass [image]."
        )
    if len(shape) == 3 and shape[2] in (3, 4):
        raise DataError(
            f"An array of shape {shape} could be one colour image or {shape[0]} narrow grey ones. "
            "Pass [image] for one image, or batch[..., None] for grey ones."
        )
    _check_channels(shape[1:])


def _check_channels(shape: tuple[int, ...]) -> None:
    if len(shape) < 3:
        return
    height, width, channels = shape
    is_a_side = height <= RGBA or width == channels or channels > USUAL_MOST_BANDS
    if channels > max(RGBA, height) and height != width and is_a_side:
        raise DataError(f"An image of shape {shape} has its channels first. Use np.moveaxis(images, -3, -1).")


def peak(pixels: np.ndarray) -> float:
    """The largest value, after checking that all are finite numbers."""
    if pixels.dtype.kind not in "buif":
        raise DataError(f"Pixels of type {pixels.dtype} are not numbers. Pass arrays, PIL images or paths.")
    top = float(pixels.max(initial=0))
    if not np.isfinite(top) or (pixels.dtype.kind == "f" and not np.isfinite(pixels.min(initial=0))):
        raise DataError("The pixels include NaN or infinity. Replace those, for example with np.nan_to_num.")
    return top


def as_samples(pixels: np.ndarray) -> np.ndarray:
    """A user's array as `(height, width, channels)` of uint8, uint16 or float32."""
    if pixels.ndim not in (2, 3) or not pixels.size:
        raise DataError(f"An array of shape {pixels.shape} is not an image: (height, width[, channels]) is.")
    _check_channels(pixels.shape)
    return in_a_usual_type(np.atleast_3d(pixels))


def as_picture(samples: np.ndarray) -> np.ndarray:
    """Grey or RGB from samples of a usual type. A second or a fourth and last channel is alpha, over white."""
    return _over_white(samples) if samples.shape[2] in (2, RGBA) else samples[..., :3]


def every_band(count: int) -> tuple[int, ...]:
    """The numbers of this many bands. They are counted from 1, as satellites' and microscopes' are."""
    return tuple(range(1, count + 1))


def first_three(pixels: np.ndarray) -> np.ndarray:
    """`(height, width, 3)` to look at. Grey is repeated, and two bands are red and green."""
    if pixels.shape[2] == 2:
        return np.pad(pixels, [(0, 0), (0, 0), (0, 1)])
    return np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3))


def in_a_usual_type(pixels: np.ndarray) -> np.ndarray:
    """The same values as uint8, uint16 or float32."""
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype == bool:
        return pixels.astype(np.uint8) * np.uint8(255)
    top = peak(pixels)
    is_16_bit = pixels.dtype.kind in "iu" and (255 < top < 2**16 or pixels.dtype.itemsize == 2)
    is_signed = pixels.dtype.kind == "i" and pixels.min() < 0
    return pixels.astype(np.uint16 if is_16_bit and not is_signed else np.float32, copy=False)


def _over_white(pixels: np.ndarray) -> np.ndarray:
    """Blend a picture whose last channel is alpha with a white ground."""
    colour = pixels[..., :-1]
    alpha = pixels[..., -1:]
    white = np.float32(255 if pixels.dtype == np.uint8 else white_level(float(pixels.max())))
    opaque = np.float32(1) if pixels.dtype == np.float32 and alpha.max() <= 1 else white
    if alpha.min() == opaque:
        return colour
    blended = np.empty(colour.shape, pixels.dtype)
    for row in range(0, len(pixels), BLEND_ROWS):
        band = np.s_[row : row + BLEND_ROWS]
        values = np.maximum(white + (colour[band] - white) * (alpha[band] / opaque), 0)
        blended[band] = values if pixels.dtype == np.float32 else np.rint(values)
    return blended


def white_level(top: float) -> float:
    """The value that stands for white in deep data whose brightest pixel is `top`: 1, or that of 8, 10, 12... bits.

    Floats that fit neither, such as reflectances up to 0.03 or 7.5, get the next power of two.
    """
    if top > LEAST_COUNTED_PEAK:
        bits = np.log2(top + 1) - 0.01  # a hundredth of a bit too much is overshoot, and not a deeper sensor
        even_bits = 2 * np.ceil(bits / 2)
        return float(2**even_bits - 1)
    if top == 0 or LEAST_UNIT_PEAK < top <= OVERSHOOT:
        return 1.0
    return float(2 ** np.ceil(np.log2(top)))


def swap_red_and_blue(pixels: np.ndarray) -> np.ndarray:
    """BGR or BGRA as RGB or RGBA. Three channels are not copied, and any other number is no colour."""
    channels = pixels.shape[-1]
    return pixels[..., ::-1] if channels == 3 else pixels[..., [2, 1, 0, 3]] if channels == 4 else pixels


def contiguous(pixels: np.ndarray) -> np.ndarray:
    """`np.ascontiguousarray`. OpenCV copies what `swap_red_and_blue` gives ten times as fast as numpy does."""
    if pixels.dtype == np.uint8 and pixels.size and pixels.shape[-1] == 3 and pixels.strides[-1] < 0:
        rows = pixels[..., ::-1].reshape(-1, *pixels.shape[-2:])
        return cv2.cvtColor(rows, cv2.COLOR_BGR2RGB).reshape(pixels.shape)
    return np.ascontiguousarray(pixels)


def to_grey(pixels: np.ndarray) -> np.ndarray:
    """`(..., channels)` with one channel: the luma of three, or else the mean."""
    channels = pixels.shape[-1]
    if channels == 1:
        return pixels
    if channels != 3:
        sums = pixels.reshape(-1, channels).astype(np.float32) @ np.ones(channels, np.float32)
        return (sums / channels).astype(pixels.dtype).reshape(*pixels.shape[:-1], 1)
    return cv2.cvtColor(pixels.reshape(-1, *pixels.shape[-2:]), cv2.COLOR_RGB2GRAY).reshape(*pixels.shape[:-1], 1)


def resize(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """Resize `(height, width, channels)`, averaging along an axis that shrinks and interpolating otherwise."""
    if pixels.shape[2] > RGBA and pixels.shape[:2] != (height, width):
        return np.dstack([resize(pixels[..., at : at + RGBA], height, width) for at in range(0, pixels.shape[2], RGBA)])
    # In two steps, because OpenCV's averaging aliases when the other axis grows in the same call.
    shrunk = (min(height, pixels.shape[0]), min(width, pixels.shape[1]))
    channels = pixels.shape[2]
    if pixels.shape[:2] != shrunk:
        pixels = cv2.resize(pixels, shrunk[::-1], interpolation=cv2.INTER_AREA)
    if shrunk != (height, width):
        pixels = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_LINEAR)
    return pixels.reshape(height, width, channels)


def as_batch(images: Any) -> np.ndarray:
    """A batch of uint8, or of floats in [0, 1], as contiguous uint8 `(n, height, width, channels)`."""
    try:
        batch = np.asarray(images)
    except ValueError:
        raise DataError(
            "Extractors take images of one size. Resize them, or use ImageClassifier, which does."
        ) from None
    check_batch_shape(batch.shape)
    if batch.ndim == 4 and batch.shape[3] > MOST_BANDS:
        raise DataError(f"Extractors take at most {MOST_BANDS} channels, not {batch.shape[3]}. Choose some.")
    if batch.dtype != np.uint8:
        top = peak(batch)
        if (low := batch.min(initial=0)) < 0:
            raise DataError(f"The pixels include negative values (down to {low:g}). Shift them to start at 0.")
        white = 255 if batch.dtype.kind in "iu" else 1
        if top > white * ROUNDING:
            raise DataError(
                f"Extractors take uint8, or floats in [0, 1], and this {batch.dtype} batch reaches {top:g}. "
                "Divide by its white level, or use ImageClassifier, which does."
            )
        batch = np.rint(batch * np.float32(255 / white)).astype(np.uint8)
    return np.ascontiguousarray(batch[..., None] if batch.ndim == 3 else batch)


def writable(pixels: np.ndarray) -> np.ndarray:
    """A copy of a read-only array, for which numba would compile every kernel a second time."""
    return pixels if pixels.flags.writeable else pixels.copy()
