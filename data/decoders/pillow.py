"""Decode with Pillow, whatever the host program has set in it, and without changing that."""

import io
import struct
from contextlib import suppress
from functools import lru_cache
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageFile

from ..support.errors import DataError
from .common import CUT_SHORT, Decoded, from_colours

FORMATS = ("JPEG", "PNG", "GIF", "BMP", "PPM", "WEBP", "AVIF", "JPEG2000")
SIGNATURE_BYTES = 16
Image.init()  # now, so that no thread is inside an import when the process forks


class StrictFile(io.BytesIO):
    """Raises if a decoder asks for more than there is. With `LOAD_TRUNCATED_IMAGES`, Pillow would make up the rest."""

    is_strict = False  # until the header has been read, since some headers are searched to the end of the file

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if self.is_strict and not data and self.tell() >= len(self.getvalue()):  # even if no bytes were asked for
            raise DataError(CUT_SHORT)
        return data


def open_image(file: IO[bytes]) -> Any:
    """The image in a file, with only its header read; None if it is of none of the formats.

    `Image.open` would warn of large images, and silencing that takes a lock on the warning filters of the process.
    """
    signature = file.read(SIGNATURE_BYTES)
    for name in FORMATS:
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(signature) is True:
            file.seek(0)
            with suppress(SyntaxError, IndexError, TypeError, struct.error):  # Pillow's ways of saying "not mine"
                return factory(file, "")
    return None


def open_bytes(data: bytes) -> Any:
    """`open_image` for a file's contents."""
    if not ImageFile.LOAD_TRUNCATED_IMAGES:
        return open_image(io.BytesIO(data))
    file = StrictFile(data)
    image = open_image(file)
    file.is_strict = True
    return image


def decode(image: Any, floor: int | None) -> Decoded:
    """Load an image. A JPEG is reduced, by up to 8, as far as leaves both sides at least `floor` long."""
    area = image.width * image.height
    has_more = image.format != "MPO" and getattr(image, "is_animated", False)  # a phone's second frame is a preview
    if floor:
        image.draft(None, (floor, floor))
    image.load()
    shrink = round((area / (image.width * image.height)) ** 0.5)
    return from_colours(as_shown(image), orientation(image))._replace(shrink=shrink, has_more_pages=has_more)


def as_shown(image: Image.Image) -> np.ndarray:
    """The pixels of an image in any mode, as grey or sRGB, with alpha if it has transparency."""
    if image.mode.startswith(("I", "F")):
        return np.asarray(image)
    colours = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    mode = colours + "A" if image.has_transparency_data else colours
    profile = image.info.get("icc_profile")
    if profile and image.mode in ("RGB", "RGBA", "CMYK") and (transform := _to_srgb(profile, image.mode)):
        image = transform.apply(image)
    return np.asarray(image if image.mode == mode else image.convert(mode))


@lru_cache(maxsize=16)
def _to_srgb(profile: bytes, mode: str) -> Any:
    """The conversion from an embedded colour profile. None if it is sRGB, or is broken, which viewers pass over."""
    from PIL import ImageCms

    with suppress(ImageCms.PyCMSError, OSError):
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if "sRGB" not in ImageCms.getProfileDescription(source):
            return ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, mode.replace("CMYK", "RGB"))
    return None


def orientation(image: Image.Image) -> int:
    """The EXIF orientation of a loaded image."""
    with suppress(Exception):  # viewers pass over damaged EXIF data too
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    return 1
