"""Decode an image file to the picture that a viewer shows."""

import io
import os
import stat
from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from PIL import Image

from .arrays import first_three
from .decoders import pillow, png
from .decoders.common import CUT_SHORT, Decoded, check_size, from_colours
from .support.errors import DataError
from .support.files import PathLike
from .support.progress import log

FORMAT_NAMES = "JPEG, PNG, TIFF, WebP, AVIF, GIF, BMP, PNM or JPEG 2000"
TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")  # in each byte order, and the same for BigTIFF
UNUSED = {
    "has_more_pages": "Only the first page, frame or plane is used",
    "has_more_bands": "Only the first three bands are used",
}


def read_image(path: PathLike) -> np.ndarray:
    """Read the picture that a viewer shows: upright, in RGB, and with transparency over white.

    Parameters
    ----------
    path : str or path-like
        A JPEG, PNG, TIFF, WebP, AVIF, GIF, BMP, PNM or JPEG 2000 file, whatever its ending.

    Returns
    -------
    pixels : ndarray of shape (height, width, 3)
        uint8, unless the file is deeper: then uint16 where that can hold the values, and else float32. They are
        unchanged, but that pixels with no data become 0, or the lowest value if that is below 0.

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
    decoded = _read(path, as_bands=False)
    return np.array(first_three(decoded.pixels), order="C")


def read_bands(path: PathLike) -> np.ndarray:
    """Read all of an image's bands or channels, upright, with their own values.

    Parameters
    ----------
    path : str or path-like
        Any file that `read_image` takes. In a TIFF, the bands may be interleaved or planar, the channels of an ImageJ
        or OME stack, or the pages of a plain stack.

    Returns
    -------
    bands : ndarray of shape (height, width, bands)
        Of the types that `read_image` gives. A grey file has one band, and alpha is a band like any other. Palette
        and CMYK files give RGB.

    Raises
    ------
    DataError
        If the file is missing, cut short, damaged or too large.

    Examples
    --------
    >>> import numpy as np
    >>> import tifffile
    >>> from visword.data import read_bands
    >>> tifffile.imwrite("tile.tif", np.ones((13, 30, 40), np.uint16), photometric="minisblack", planarconfig=2)
    >>> read_bands("tile.tif").shape
    (30, 40, 13)
    """
    return np.array(_read(path, as_bands=True).bands, order="C")


def _read(path: PathLike, as_bands: bool) -> Decoded:
    try:
        decoded = decode(read_bytes(path), pages_as_bands=as_bands)
    except DataError as error:
        raise DataError(f"{os.fspath(path)}: {error}") from None
    for field, note in UNUSED.items():
        if getattr(decoded, field) and not (as_bands and field == "has_more_bands"):
            log.warning(f"{os.fspath(path)}: {note}.")
    return decoded


def read_bytes(path: PathLike) -> bytes:
    """A file's contents. The error does not repeat its name."""
    try:
        _require_a_file(path)
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise DataError(f"the file cannot be opened ({error.strerror}).") from None


def _require_a_file(path: PathLike) -> None:
    """Opening a pipe would wait for ever, and a device may never end."""
    if not stat.S_ISREG(os.stat(path).st_mode):
        raise DataError("this is a folder, a pipe or a device, and not a file.")


def decode(data: bytes, floor: int | None = None, pages_as_bands: bool = False) -> Decoded:
    """Decode a file's bytes. A JPEG is reduced, by up to 8, as far as leaves both sides at least `floor` long."""
    try:
        return _decode(data, floor, pages_as_bands)
    except DataError:
        raise
    except Exception as error:  # damaged files make decoders raise nearly anything
        if "truncated" in str(error).lower():
            raise DataError(CUT_SHORT) from None
        raise DataError(f"the image is damaged ({error}).") from None


def _decode(data: bytes, floor: int | None, pages_as_bands: bool) -> Decoded:
    if png.is_plain(data):  # OpenCV reads small ones several times faster than Pillow
        check_size(*png.size(data))
        return _with_opencv(data, orientation=1)
    if data.startswith(TIFF_SIGNATURES):
        from .decoders import tiff  # slow to import

        return tiff.decode(data, pages_as_bands)
    try:
        return _decode_from_pillows_header(data, floor)
    except ValueError:
        if not data.startswith(png.SIGNATURE):
            raise
        return _decode_from_pillows_header(png.without_text(data), floor)  # Pillow refuses long notes


def _decode_from_pillows_header(data: bytes, floor: int | None) -> Decoded:
    """Pillow cuts deep colour to 8 bits and rescales deep grey, so deep files go to other decoders."""
    image = pillow.open_bytes(data)
    if image is None:
        raise DataError(_why_unknown(data))
    check_size(*image.size)
    if image.format == "JPEG2000" and image.mode not in ("P", "PA", "CMYK"):
        return _jpeg_2000(data)
    if image.format == "PNG" and png.is_deep(data):
        image.load()  # finds truncation, and any EXIF data that follows the pixels
        return _with_opencv(data, pillow.orientation(image))
    if image.format == "PPM" and _is_deep_pnm(image):
        return _with_opencv(data, orientation=1)
    return pillow.decode(image, floor)


def _is_deep_pnm(image: Any) -> bool:
    decoder, _, _, arguments = image.tile[0]
    return image.mode == "I" or (image.mode == "RGB" and decoder != "raw" and arguments[-1] > 255)


def _jpeg_2000(data: bytes) -> Decoded:
    import imagecodecs

    return from_colours(imagecodecs.jpeg2k_decode(data, numthreads=1))


def _with_opencv(data: bytes, orientation: int) -> Decoded:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise DataError("the image is damaged, or the file ends before it does.")
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB if pixels.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    return from_colours(pixels, orientation)


def _why_unknown(data: bytes) -> str:
    if not data:
        return "the file is empty."
    if data[4:8] == b"ftyp" and data[8:11] in (b"hei", b"hev", b"mif", b"msf"):
        return "the file is HEIC, which cannot be decoded. Convert it to JPEG or PNG."
    return f"the file is damaged, or is not {FORMAT_NAMES}."


def from_pillow(image: Any) -> bytes | np.ndarray:
    """The bytes of the file that a PIL image still shows, or else its picture. Pillow alone may misread the file."""
    content = _file_behind(image)
    return content if content is not None else pillow.decode(image, floor=None).pixels


def _file_behind(image: Any) -> bytes | None:
    if not getattr(image, "format", None) or image.tell():
        return None  # it was made in memory, or is at a later page
    if image.format not in (*pillow.FORMATS, "TIFF", "MPO"):
        return None
    if image.tile and image.fp and image.format not in ("WEBP", "AVIF"):  # not loaded yet, so it cannot have changed
        image.fp.seek(0)
        return image.fp.read()
    with suppress(Exception):  # the file may be gone, or be another by now
        content = read_bytes(image.filename)
        with Image.open(image.filename) as again:
            if (again.tobytes(), again.size, again.getpalette()) == (image.tobytes(), image.size, image.getpalette()):
                return content
    return None


def header_size(source: PathLike | bytes) -> tuple[int, int] | None:
    """The width and height in a file's header, or None if it does not start like an image that can be read."""
    with suppress(Exception):
        if not isinstance(source, bytes):
            _require_a_file(source)
        with io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file:
            is_tiff = file.read(4) in TIFF_SIGNATURES
            file.seek(0)
            if not is_tiff:
                return pillow.open_image(file).size
            from .decoders import tiff

            return tiff.header_size(file)
    return None
