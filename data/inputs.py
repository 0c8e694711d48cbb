"""The forms in which images arrive: paths, the contents of files, PIL images, arrays of any sizes, or one array."""

import math
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import xxhash
from PIL import Image

from .arrays import RGB, as_samples, check_batch_shape, contiguous, every_band, first_three, swap_red_and_blue
from .decoders.common import Decoded, from_array
from .facts import Facts, facts_of, fewest_channels, picture_digest
from .read import UNUSED, decode, from_pillow, header_size, read_bytes
from .support.errors import DataError, listing
from .support.progress import log
from .support.scratch import as_known

Images = Any  # a list, or an array whose first axis counts images
ONE_IMAGE = (str, os.PathLike, Image.Image, bytes, bytearray, memoryview)
MOST_NAMED = 50  # bad images, in a message or in notes. `check` lists them all
JPEG_FLOOR = 256  # a large JPEG is decoded with at least this many pixels along each side


class Loaded(NamedTuple):
    """One image. `source` is what `source_digest` gives for the bytes that were really decoded."""

    pixels: np.ndarray | None
    facts: Facts
    source: bytes
    error: str | None


def is_path(item: Any) -> bool:
    """Whether an image is given by its file's name."""
    return isinstance(item, str | os.PathLike)


def as_images(images: Any) -> Images:
    """Check the outer form, and return a list or a batch array. Open files are read now, and no others."""
    if isinstance(images, ONE_IMAGE) or hasattr(images, "read") or not isinstance(images, Iterable):
        raise DataError(f"Expected several images, and got one {type(images).__name__}. For one image, pass [image].")
    if hasattr(images, "columns"):
        raise DataError("Expected images, and got a table. Pass its column of images; or pass it to visword.train.")
    if isinstance(images, np.ndarray) and images.dtype.kind not in "OUS":
        check_batch_shape(images.shape)
        return images
    items = images.tolist() if isinstance(images, np.ndarray) else images
    return [_whole_file(item) if hasattr(item, "read") else item for item in items]


def _whole_file(file: Any) -> bytes | DataError:
    """All that an open file holds. It is left where it was, which may well be at its end."""
    try:
        if not getattr(file, "seekable", bool)():
            content = file.read()
        else:
            position = file.tell()
            file.seek(0)
            content = file.read()
            file.seek(position)
    except UnicodeDecodeError:
        content = ""
    except (ValueError, OSError) as error:
        return DataError(f"the file object cannot be read ({error}).")
    return DataError("the file was opened as text. Open it with 'rb'.") if isinstance(content, str) else bytes(content)


def in_rgb_order(images: Images, channel_order: str) -> Images:
    """The images, with any arrays in OpenCV's order put right. Files and PIL images are never in that order."""
    if channel_order == RGB:
        return images
    images = as_images(images)
    if isinstance(images, np.ndarray):
        return swap_red_and_blue(images) if images.ndim == 4 else images
    return [swap_red_and_blue(np.asarray(item)) if getattr(item, "ndim", 0) == 3 else item for item in images]


def pick(images: Images, index: np.ndarray) -> Images:
    """The images at some positions."""
    return images[index] if isinstance(images, np.ndarray) else [images[i] for i in index]


def evenly_spaced(images: Images, count: int) -> Images:
    """Up to `count` of the images, from the first to the last."""
    if len(images) <= count:
        return images
    return pick(images, np.unique(np.linspace(0, len(images) - 1, count).astype(int)))


def name_of(images: Images, position: int) -> str:
    """What to call an image in a message: its path, or its position."""
    return as_known(os.fspath(images[position])) if is_path(images[position]) else f"image {position}"


def content_of(item: Any) -> bytes | np.ndarray | DataError:
    """A file's bytes, the pixels of anything else, or what is wrong."""
    try:
        if is_path(item):
            return read_bytes(item)
        if isinstance(item, bytes | DataError):
            return item
        if isinstance(item, bytearray | memoryview):
            return bytes(item)
        return from_pillow(item) if isinstance(item, Image.Image) else as_samples(np.asarray(item))
    except (ValueError, OSError) as error:
        return DataError(str(error))


def _digest(content: bytes | np.ndarray | DataError) -> bytes:
    if isinstance(content, np.ndarray):
        return f"{content.shape}{picture_digest(content)}".encode()
    return xxhash.xxh3_128_digest(content if isinstance(content, bytes) else repr(content).encode())


def source_digest(item: Any) -> bytes:
    """A digest of an image's content that needs no decoding."""
    return _digest(content_of(item))


def load_one(item: Any, floor: int = JPEG_FLOOR, bands: tuple[int, ...] | None = ()) -> Loaded:
    """Read and describe one image. A bad one gives an error in the result, and raises nothing.

    The pixels are its picture; or the `bands` with these numbers; or, for None, any measured bands. One that lacks some
    of the bands has neither pixels nor an error, since the training set may yet turn out to be like it.
    """
    content = content_of(item)
    try:
        if isinstance(content, DataError):
            raise content
        decoded = decode(content, floor, bool(bands)) if isinstance(content, bytes) else from_array(content)
    except DataError as error:
        return Loaded(None, Facts(), _digest(content), str(error))
    chosen = _chosen_bands(decoded, bands)
    pixels = fewest_channels(decoded.pixels) if chosen is None else chosen
    facts = facts_of(pixels, decoded, are_bands=chosen is not None)
    return Loaded(None if bands and chosen is None else pixels, facts, _digest(content), None)


def _chosen_bands(decoded: Decoded, numbers: tuple[int, ...] | None) -> np.ndarray | None:
    if not numbers:
        return contiguous(decoded.bands) if numbers is None and decoded.is_measured else None
    bands = first_three(decoded.bands) if decoded.n_bands == 1 else decoded.bands
    if numbers == every_band(bands.shape[2]):
        return contiguous(bands)
    return bands.take(np.array(numbers) - 1, axis=2) if max(numbers) <= bands.shape[2] else None


def pixel_count(item: Any) -> int:
    """About how many pixels an image has, without decoding it; 1 if that cannot be told."""
    if is_path(item) or isinstance(item, bytes):
        sides: tuple[int, ...] = header_size(item) or ()
    elif isinstance(item, Image.Image):
        sides = item.size
    else:
        sides = getattr(item, "shape", ())[:2]
    return max(1, math.prod(sides))


def refuse(images: Images, errors: dict[int, str], way_out: str = "") -> None:
    """If there are any `errors`, which are by position, raise one that names every bad image."""
    if not errors:
        return
    lines = [f"{name_of(images, position)}: {errors[position]}" for position in sorted(errors)[:MOST_NAMED]]
    if len(errors) > 1:
        lines.insert(0, f"{len(errors):,} images cannot be used:")
    if len(errors) > MOST_NAMED:
        lines.append(
            f"...and {len(errors) - MOST_NAMED:,} more. `visword check --json` lists those that cannot be read."
        )
    raise DataError(*lines, *filter(None, [way_out]))


def note_skipped(images: Images, errors: dict[int, str]) -> None:
    """Say which images are left out, and why."""
    for position in sorted(errors)[:MOST_NAMED]:
        log.warning(f"Skipped {name_of(images, position)}: {errors[position]}")
    if len(errors) > MOST_NAMED:
        log.warning(
            f"Skipped {len(errors) - MOST_NAMED:,} more. `visword check --json` lists those that cannot be read."
        )


def with_unused_parts(facts: np.ndarray) -> dict[str, list[int]]:
    """For each key of `UNUSED` that is true of any of the images, their positions."""
    return {field: np.flatnonzero(facts[field]).tolist() for field in UNUSED if any(facts[field].tolist())}


def note_unused_parts(images: Images, positions: dict[str, list[int]]) -> None:
    """Say which files hold more than is used, given the result of `with_unused_parts`."""
    for field, some in positions.items():
        if some:
            log.warning(f"{UNUSED[field]} of: {listing((name_of(images, position) for position in some), 3)}.")
