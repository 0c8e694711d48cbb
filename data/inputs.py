"""The forms in which images arrive: paths, PIL images, arrays of any sizes, or one array."""

import math
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import cv2
import numpy as np
import xxhash
from PIL import Image

from .arrays import as_picture, check_batch_shape
from .errors import DataError
from .read import Decoded, decode, from_pillow, header_size, read_bytes

Images = Any  # a list, or an array whose first axis counts images
JPEG_FLOOR = 256  # a large JPEG is decoded with at least this many pixels along each side

FACTS = np.dtype(
    [
        ("height", np.int32),
        ("width", np.int32),
        ("colour", bool),  # false also for an RGB file whose channels are equal
        ("bits", np.int8),  # 8, 16, or 32 for floats; 0 if the image cannot be read
        ("peak", np.float32),  # of deep images, apart from lone hot pixels
        ("grain", np.float32),  # near 1 for pure noise, and well below for a picture
        ("picture", np.uint64),  # a digest of the pixels, whatever file held them
    ]
)


class Loaded(NamedTuple):
    """One image. `source` is what `source_digest` gives for the bytes that were really decoded."""

    pixels: np.ndarray | None
    facts: tuple[Any, ...]
    source: bytes
    error: str | None


def is_path(item: Any) -> bool:
    """Whether an image is given by its file's name."""
    return isinstance(item, str | os.PathLike)


def as_images(images: Any) -> Images:
    """Check the outer form, and return a list or a batch array. No image is read."""
    if is_path(images) or isinstance(images, Image.Image) or not isinstance(images, Iterable):
        raise DataError(f"Expected several images, and got one {type(images).__name__}. For one image, pass [image].")
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OUS":
        check_batch_shape(images.shape)
        return images
    return images.tolist() if isinstance(images, np.ndarray) else list(images)


def pick(images: Images, index: np.ndarray) -> Images:
    """The images at some positions."""
    return images[index] if isinstance(images, np.ndarray) else [images[i] for i in index]


def name_of(images: Images, position: int) -> str:
    """What to call an image in a message: its path, or its position."""
    return os.fspath(images[position]) if is_path(images[position]) else f"image {position}"


def picture_digest(pixels: np.ndarray) -> int:
    """64 bits that identify a picture `(height, width, channels)`."""
    return xxhash.xxh3_64_intdigest(np.ascontiguousarray(pixels).data, pixels.shape[1] << 8 | pixels.itemsize)


def fewest_channels(pixels: np.ndarray) -> np.ndarray:
    """A contiguous picture, with one channel if its three are equal."""
    middle = pixels[len(pixels) // 2, pixels.shape[1] // 2].tolist()  # settles most colour pictures at once
    grey = len(middle) == 3 and len(set(middle)) == 1 and (pixels[..., 1:] == pixels[..., :1]).all()
    return np.ascontiguousarray(pixels[..., :1] if grey else pixels)


def facts_of(pixels: np.ndarray, height: int, width: int) -> tuple[Any, ...]:
    """A row of FACTS, for the result of `fewest_channels`."""
    top = 255.0
    if pixels.dtype != np.uint8:
        top, smoothed = pixels.max(), float(cv2.medianBlur(pixels, 3).max())
        if top > 2 * smoothed > 0 and np.mean(pixels > 2 * smoothed) <= 1e-3:
            top = smoothed
    return height, width, pixels.shape[2] == 3, 8 * pixels.itemsize, top, _grain(pixels), picture_digest(pixels)


def _grain(pixels: np.ndarray) -> float:
    """How much averaging squares of pixels lessens their spread, over how much it would in pure noise."""
    side = min(min(pixels.shape[:2]) // 8, 16)
    if side < 2:
        return 0.0
    rows, columns = (min(length // side, 16) for length in pixels.shape[:2])
    corner = pixels[: side * rows, : side * columns]
    means = cv2.resize(corner, (columns, rows), interpolation=cv2.INTER_AREA)
    fine, coarse = (math.hypot(*cv2.meanStdDev(values)[1].flat) for values in (corner, means))
    return fine / (side * coarse) if fine < 2 * side * coarse else 0.0  # far above 1 is a regular pattern


def _open(item: Any) -> bytes | np.ndarray | DataError:
    """A file's bytes, the pixels of anything else, or what is wrong."""
    try:
        if is_path(item):
            return read_bytes(item)
        return from_pillow(item) if isinstance(item, Image.Image) else as_picture(np.asarray(item))
    except (ValueError, OSError) as error:
        return DataError(str(error))


def _digest(content: bytes | np.ndarray | DataError) -> bytes:
    if isinstance(content, np.ndarray):
        return f"{content.shape}{picture_digest(content)}".encode()
    return xxhash.xxh3_128_digest(content if isinstance(content, bytes) else repr(content).encode())


def source_digest(item: Any) -> bytes:
    """A digest of an image's content that needs no decoding."""
    return _digest(_open(item))


def load_one(item: Any, floor: int = JPEG_FLOOR) -> Loaded:
    """Read and describe one image. A bad one gives an error in the result, and raises nothing."""
    content = _open(item)
    try:
        if isinstance(content, DataError):
            raise content
        decoded = decode(content, floor) if isinstance(content, bytes) else Decoded(content, *content.shape[:2])
    except DataError as error:
        return Loaded(None, (0, 0, False, 0, 0, 0, 0), _digest(content), str(error))
    pixels = fewest_channels(decoded.pixels)
    return Loaded(pixels, facts_of(pixels, decoded.height, decoded.width), _digest(content), None)


def pixel_count(item: Any) -> int:
    """About how many pixels an image has, without decoding it; 1 if that cannot be told."""
    size = (
        header_size(item)
        if is_path(item)
        else item.size
        if isinstance(item, Image.Image)
        else getattr(item, "shape", ())
    )
    return max(1, math.prod((size or ())[:2]))
