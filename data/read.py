"""Decode an image file to the picture that a viewer shows."""

import io
import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from threading import RLock
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin, UnidentifiedImageError

from .arrays import as_picture
from .support.errors import DataError

MAX_PIXELS = 178_956_970  # Pillow's own limit
FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000")
PNG = b"\x89PNG\r\n\x1a\n"
TIFF = (b"II*\0", b"MM\0*")
# Places in a PNG file, whose header is always its first chunk.
PNG_SIZE = 16
PNG_DEPTH = 24  # the colour type follows
PNG_SECOND_CHUNK = 33
PNG_CHUNK_FRAME = 12  # a chunk's length, name and checksum
_warning_filters = RLock()


class Decoded(NamedTuple):
    """`pixels (height, width, 1 or 3)`, upright, and the size that they would have if they were not reduced."""

    pixels: np.ndarray
    height: int
    width: int


def read_image(path: str | os.PathLike[str]) -> np.ndarray:
    """Read the picture that a viewer shows: upright, in RGB, and with transparency over white.

    Parameters
    ----------
    path : str or path-like
        A JPEG, PNG, TIFF, WebP, AVIF, GIF, BMP, PNM or JPEG 2000 file, whatever its ending.

    Returns
    -------
    pixels : ndarray of shape (height, width, 3)
        uint8, unless the file is deeper: 16-bit files give uint16, and others float32, with their values unchanged.

    Raises
    ------
    DataError
        If the file is missing, cut short, damaged or too large.

    Examples
    --------
    >>> from PIL import Image
    >>> from visword.data import read_image
    >>> Image.new("L", (40, 30)).save("grey.png")
    >>> read_image("grey.png").shape
    (30, 40, 3)
    """
    try:
        pixels = decode(read_bytes(path)).pixels
    except DataError as error:
        raise DataError(f"{os.fspath(path)}: {error}") from None
    return np.array(np.broadcast_to(pixels, (*pixels.shape[:2], 3)), order="C")


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """A file's contents. The error does not repeat its name."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise DataError(f"the file cannot be opened ({error.strerror}).") from None


def decode(data: bytes, floor: int | None = None) -> Decoded:
    """Decode a file's bytes. A JPEG is reduced, by up to 8, as far as leaves both sides at least `floor` long."""
    try:
        if _is_plain_png(data):
            return _with_opencv(data, 1)
        if data[:4] in TIFF and (tags := _tiff_tags(data)) and _is_beyond_pillow(tags):
            return _deep_tiff(data, tags)
        with _quietly():
            image = Image.open(io.BytesIO(data), formats=FORMATS)  # by path, Pillow scrambles rotated grey TIFFs
        _check_size(*image.size)
        with _quietly() if image.width * image.height > MAX_PIXELS // 2 else nullcontext():
            if (image.format == "PNG" and data[PNG_DEPTH] == 16) or (image.format == "PPM" and _is_deep_ppm(image)):
                image.load()  # Pillow finds truncation, but cuts colour to 8 bits
                return _with_opencv(data, _orientation(image))
            return _with_pillow(image, floor)
    except DataError:
        raise
    except Image.DecompressionBombError:
        raise DataError(f"the image has more than the limit of {MAX_PIXELS:,} pixels. Shrink or tile it.") from None
    except UnidentifiedImageError:
        raise DataError(_why_unknown(data)) from None
    except Exception as error:  # damaged files make decoders raise nearly anything
        if "truncated" in str(error).lower():
            raise DataError("the file ends before the image does.") from None
        raise DataError(f"the image is damaged ({error}).") from None


def from_pillow(image: Image.Image) -> np.ndarray:
    """The picture in an open PIL image, which is left as it is."""
    image.load()
    return _with_pillow(image, None).pixels


def header_size(path: str | os.PathLike[str]) -> tuple[int, int] | None:
    """The width and height in a file's header, or None if it does not start like an image that can be read."""
    with suppress(Exception), _quietly(), Image.open(path, formats=FORMATS) as image:
        return image.size
    return None


@contextmanager
def _quietly() -> Iterator[None]:
    """Pillow warns of large images that are within the limit. Warning filters are shared by all threads."""
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        yield


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Image.DecompressionBombError


def _why_unknown(data: bytes) -> str:
    if not data:
        return "the file is empty."
    if data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"hev", b"mif", b"msf"):
        return "the file is HEIC, which cannot be decoded. Convert it to JPEG or PNG."
    return f"the file is damaged, or is not {', '.join(FORMATS[:-1])} or {FORMATS[-1]}."


def _is_plain_png(data: bytes) -> bool:
    """Whole, 8-bit grey or RGB, and nothing but pixels. OpenCV reads small ones several times faster than Pillow."""
    is_whole = data.startswith(PNG) and data.endswith(b"IEND\xaeB`\x82")
    if not is_whole or data[PNG_DEPTH : PNG_DEPTH + 2] not in (b"\x08\0", b"\x08\2"):
        return False
    _check_size(*struct.unpack_from(">II", data, PNG_SIZE))
    at = PNG_SECOND_CHUNK
    while data[at + 4 : at + 8] in (b"IDAT", b"pHYs", b"tIME"):
        at += PNG_CHUNK_FRAME + int.from_bytes(data[at : at + 4])
    return at == len(data) - PNG_CHUNK_FRAME


def _is_deep_ppm(image: Any) -> bool:
    return image.mode == "RGB" and image.tile[0][0] != "raw" and image.tile[0][3][-1] > 255


def _tiff_tags(data: bytes) -> Any:
    """The first directory, which Pillow can read even when it cannot read the pixels."""
    tags = TiffImagePlugin.ImageFileDirectory_v2(data[:8])
    file = io.BytesIO(data)
    file.seek(tags.next)
    with _quietly():
        tags.load(file)
    return tags


def _is_beyond_pillow(tags: Any) -> bool:
    bits = max(tags.get(TiffImagePlugin.BITSPERSAMPLE, (1,)))
    return bits > 32 or (bits > 8 and tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1) > 1)


def _deep_tiff(data: bytes, tags: Any) -> Decoded:
    _check_size(tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
    samples = tags.get(TiffImagePlugin.SAMPLESPERPIXEL, 1)
    planar = tags.get(TiffImagePlugin.PLANAR_CONFIGURATION) == 2
    if samples > 1 and (planar or tags.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) != 2):
        # OpenCV would return a wrong picture for these, without an error.
        raise DataError("the TIFF's deep channels are not interleaved RGB. Save it so, or pass the pixels as an array.")
    return _with_opencv(data, 1)  # its TIFF decoder turns the picture upright


def _with_opencv(data: bytes, orientation: int) -> Decoded:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise DataError("the image is damaged, or the file ends before it does.")
    if pixels.ndim == 3 and pixels.dtype == np.uint8:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    elif pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    pixels = _upright(as_picture(pixels), orientation)
    return Decoded(pixels, *pixels.shape[:2])


def _with_pillow(image: Image.Image, floor: int | None) -> Decoded:
    area = image.width * image.height
    if floor:
        image.draft(None, (floor, floor))
    image.load()
    shrink = round((area / (image.width * image.height)) ** 0.5)
    orientation = _orientation(image)
    profile = image.info.get("icc_profile")
    if not image.mode.startswith(("I", "F")):
        grey = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        mode = grey + "A" if image.has_transparency_data else grey
        if profile and image.mode in ("RGB", "RGBA", "CMYK") and (transform := _to_srgb(profile, image.mode)):
            image = transform.apply(image)
        image = image if image.mode == mode else image.convert(mode)
    pixels = _upright(as_picture(np.asarray(image)), orientation)
    return Decoded(pixels, pixels.shape[0] * shrink, pixels.shape[1] * shrink)


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """The conversion from an embedded colour profile. None if it is sRGB, or is broken, which viewers pass over."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError, OSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" not in ImageCms.getProfileDescription(source):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, mode.replace("CMYK", "RGB"))
    return None


def _orientation(image: Image.Image) -> int:
    """The EXIF orientation of a loaded image. Pillow turns a TIFF as it loads it, and then drops the tag."""
    with suppress(Exception), _quietly():  # viewers pass over damaged EXIF data too
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1


def _upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Undo one of EXIF's eight orientations."""
    if orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels
