"""Decode any TIFF with tifffile, and do what its tags say. tifffile gives the samples as they are stored."""

import io
import logging
import math
import struct
from typing import IO, Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from ..arrays import USUAL_MOST_BANDS, as_picture, first_three, in_a_usual_type, white_level
from ..support.errors import DataError
from .common import CUT_SHORT, MAX_PIXELS, Decoded, check_size, upright
from .pillow import as_shown

MOST_SAMPLES = 4 * MAX_PIXELS  # in all the bands together
COLOUR_BANDS = {  # how many samples make the colour
    PHOTOMETRIC.RGB: 3,
    PHOTOMETRIC.YCBCR: 3,
    PHOTOMETRIC.CIELAB: 3,
    PHOTOMETRIC.SEPARATED: 4,
    PHOTOMETRIC.PALETTE: 1,
}
PILLOW_MODES = {
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.YCBCR: "YCbCr",
    PHOTOMETRIC.CIELAB: "LAB",
    PHOTOMETRIC.SEPARATED: "CMYK",
}
GREYS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
JPEGS = (tifffile.COMPRESSION.JPEG, tifffile.COMPRESSION.OJPEG)  # whose decoder gives RGB itself
DESCRIPTION = 270
ORIENTATION = 274
NO_DATA = 42113  # GDAL's tag
ICC_PROFILE = 34675

logging.getLogger("tifffile").addHandler(logging.NullHandler())  # what is wrong with a file is raised here instead


def header_size(file: IO[bytes]) -> tuple[int, int]:
    """The width and height of the first page."""
    with tifffile.TiffFile(file) as tiff:
        return tiff.pages.first.imagewidth, tiff.pages.first.imagelength


def decode(data: bytes, pages_as_bands: bool) -> Decoded:
    """The first plane, with all its bands. If that has one, `pages_as_bands` takes the other planes as more."""
    # An OME file may name other files, which are not to be opened.
    with tifffile.TiffFile(io.BytesIO(data), _multifile=False) as tiff:
        if _has_lost_its_end(tiff, data):
            raise DataError(CUT_SHORT)
        series = tiff.series[0]
        page = series.keyframe
        bands, n_planes = _first_plane(tiff, series, len(data))
        is_plain_stack = len(series.shape) == 3 and series.axes.endswith("YX") and bands.shape[2] == 1
        is_plain_stack &= page.photometric in GREYS
        if is_plain_stack and (pages_as_bands or _has_rows_for_pages(series)):
            _check_samples(math.prod(series.shape))
            whole = series.asarray(maxworkers=1)
            bands = whole if _has_rows_for_pages(series) else np.moveaxis(whole, 0, 2)
            n_planes = 1
        others = [one for one in tiff.series[1:] if not (one.keyframe.is_reduced or one.keyframe.is_mask)]
        decoded = _with_its_picture(page, _without_gaps(page, bands))
        orientation = page.tags.valueof(ORIENTATION, 1)
    return decoded._replace(
        pixels=upright(decoded.pixels, orientation),
        bands=upright(decoded.bands, orientation),
        has_more_pages=n_planes > 1 or bool(others),
        n_pages_as_bands=n_planes if is_plain_stack and n_planes > 1 else 0,
    )


def _has_rows_for_pages(series: Any) -> bool:
    """Unless it is told otherwise, tifffile writes an array (height, width, bands) as a page for each row."""
    height, width, bands = series.shape
    return series.kind == "shaped" and bands < min(height, width) and (bands <= USUAL_MOST_BANDS or height == width)


def _check_samples(count: int) -> None:
    if count > MOST_SAMPLES:
        raise DataError(f"the image has more than the limit of {MOST_SAMPLES:,} values in its bands. Tile it.")


def _has_lost_its_end(tiff: Any, data: bytes) -> bool:
    """Whether pages, or the description that makes channels of them, lie beyond the file. tifffile goes on without."""
    if not len(tiff.pages):
        return True
    layout = tiff.tiff
    if struct.unpack_from(layout.offsetformat, data, tiff.pages.next_page_offset)[0] >= len(data):
        return True
    first = tiff.pages.first
    (n_tags,) = struct.unpack_from(layout.tagnoformat, data, first.offset)
    places = first.offset + layout.tagnosize + layout.tagsize * np.arange(n_tags)
    codes = [struct.unpack_from(layout.byteorder + "H", data, place)[0] for place in places]
    return len(tiff.pages) > 1 and codes.count(DESCRIPTION) > len(first.tags.getall(DESCRIPTION, []))


def _first_plane(tiff: Any, series: Any, file_size: int) -> tuple[np.ndarray, int]:
    """`(height, width, bands)` at the first depth and time, and how many such planes there are."""
    page = series.keyframe
    lengths = dict(zip(series.axes, series.shape, strict=True))
    n_pages = math.prod(series.shape) // max(page.size, 1)
    channels_are_pages = "C" in lengths and n_pages > 1 and page.samplesperpixel == 1
    n_channels = lengths["C"] if channels_are_pages else 1
    check_size(page.imagewidth, page.imagelength)
    _check_samples(max(n_channels * page.size, math.prod(page.chunks)))
    if (tiff.imagej_metadata or {}).get("channels", 1) > n_channels * page.samplesperpixel:
        raise DataError(CUT_SHORT)  # tifffile has fallen back on the pages that are left

    pitch = math.prod(series.shape[series.axes.index("C") + 1 :]) // page.size if channels_are_pages else 1
    if series.is_truncated:  # ImageJ describes only the first page of a large stack
        planes = series.asarray().reshape(-1, *page.shaped)[: n_channels * pitch : pitch]
    else:
        planes = [_samples(series[channel * pitch], file_size) for channel in range(n_channels)]
    # The axes of a page are: separate samples, depth, height, width, interleaved samples.
    bands = [separate[0] for plane in planes for separate in plane]
    return bands[0] if len(bands) == 1 else np.concatenate(bands, axis=2), n_pages // n_channels * page.imagedepth


def _samples(page: Any, file_size: int) -> np.ndarray:
    if page is None:
        raise DataError("some of the image's channels are in other files. Save it as one file.")
    ends = [start + length for start, length in zip(page.dataoffsets, page.databytecounts, strict=True)]
    if not ends or max(ends) > file_size:
        raise DataError(CUT_SHORT)
    return page.asarray(squeeze=False, maxworkers=1)


def _without_gaps(page: Any, bands: np.ndarray) -> np.ndarray:
    """Make the pixels that have no data black: 0, or the lowest value if that is below it."""
    is_tagged = NO_DATA in page.tags and bands.dtype != np.uint8
    if not is_tagged and bands.dtype.kind != "f":
        return bands
    missing = ~np.isfinite(bands)
    if is_tagged:
        with np.errstate(over="ignore"):  # the tag's text may be rounded to just beyond the range of the type
            value = float(str(page.tags.valueof(NO_DATA)).replace(",", "."))
            missing |= np.isclose(bands, value, rtol=1e-5 * (bands.dtype.kind == "f"), atol=0)
    return np.where(missing, bands[~missing].min(initial=0), bands) if missing.any() else bands


def _with_its_picture(page: Any, bands: np.ndarray) -> Decoded:
    """The bands, and the picture that the first of them make."""
    photometric = page.photometric
    if photometric == PHOTOMETRIC.YCBCR and page.compression in JPEGS:
        photometric = PHOTOMETRIC.RGB
    if photometric == PHOTOMETRIC.PALETTE and (bands.shape[2] > page.samplesperpixel or bands.itemsize > 1):
        photometric = PHOTOMETRIC.MINISBLACK  # a microscope's measurements, with a table that only tints them
    if photometric not in COLOUR_BANDS and photometric not in GREYS:
        name = getattr(photometric, "name", photometric)
        raise DataError(f"the TIFF's colours are of the kind {name}, which cannot be decoded. Save it as RGB.")

    alpha_band, is_premultiplied = _alpha_band(page, photometric)
    alpha = None if alpha_band is None else bands[..., alpha_band : alpha_band + 1]
    if photometric != PHOTOMETRIC.PALETTE:
        bands = _from_black(page, photometric, bands)
    others = bands if alpha_band is None else np.delete(bands, alpha_band, axis=2)
    n_used = COLOUR_BANDS.get(photometric, 3)
    colour = _colours(page, photometric, others[..., :n_used])
    if alpha is not None:
        colour = np.concatenate([_straight(colour, alpha) if is_premultiplied else colour, alpha], axis=2)
    picture = as_picture(in_a_usual_type(colour))

    has_more_bands = others.shape[2] > n_used
    if photometric not in (*GREYS, PHOTOMETRIC.RGB) or (photometric == PHOTOMETRIC.RGB and bands.shape[2] == 3):
        return Decoded(picture, picture, has_more_bands=has_more_bands)
    is_like_rgb = others.shape[2] == 3 and (photometric == PHOTOMETRIC.RGB or bands.dtype == np.uint8)
    is_measured = others.shape[2] > 1 and not is_like_rgb
    return Decoded(picture, in_a_usual_type(bands), has_more_bands=has_more_bands, is_measured=is_measured)


def _from_black(page: Any, photometric: PHOTOMETRIC, samples: np.ndarray) -> np.ndarray:
    """The samples in at least 8 bits, and rising with brightness."""
    if (bits := int(np.max(page.bitspersample))) < 8:
        samples = samples.astype(np.uint8) * np.uint8(255 // (2**bits - 1))
    if photometric == PHOTOMETRIC.MINISWHITE:
        return ~samples if samples.dtype.kind == "i" else _white(page, samples) - samples
    return samples


def _white(page: Any, samples: np.ndarray) -> int:
    return 1 if samples.dtype.kind == "f" else 2 ** max(int(np.max(page.bitspersample)), 8) - 1


def _alpha_band(page: Any, photometric: PHOTOMETRIC) -> tuple[int | None, bool]:
    """Which band is alpha, if any, and whether the colours have been multiplied by it."""
    first_extra = page.samplesperpixel - len(page.extrasamples)
    for number, kind in enumerate(page.extrasamples):
        if kind != EXTRASAMPLE.UNSPECIFIED:
            return first_extra + number, kind == EXTRASAMPLE.ASSOCALPHA
    is_untagged_rgba = photometric == PHOTOMETRIC.RGB and first_extra == 4 and page.bitspersample == 8
    return 3 if is_untagged_rgba else None, False


def _straight(colour: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Undo a multiplication by alpha."""
    opaque = 255 if alpha.dtype == np.uint8 else white_level(float(alpha.max()))
    straight = colour * (np.float32(opaque) / np.where(alpha > 0, alpha, np.inf))
    return (straight if colour.dtype.kind == "f" else np.rint(straight).clip(0, opaque)).astype(colour.dtype)


def _colours(page: Any, photometric: PHOTOMETRIC, samples: np.ndarray) -> np.ndarray:
    """Grey or RGB from a page's colour samples."""
    if photometric == PHOTOMETRIC.PALETTE:
        table = page.colormap.T
        return (table >> 8 if table.max() > 255 else table).astype(np.uint8)[samples[..., 0].astype(np.uint8)]
    if photometric in GREYS:
        return samples if samples.shape[2] == 1 else first_three(samples)
    profile = page.tags.valueof(ICC_PROFILE)
    if photometric == PHOTOMETRIC.RGB and not (profile and samples.dtype == np.uint8):
        return samples
    if samples.dtype != np.uint8:  # other colour spaces are converted in 8 bits
        samples = np.rint(samples * (255 / _white(page, samples))).clip(0, 255).astype(np.uint8)
    image = Image.frombytes(PILLOW_MODES[photometric], samples.shape[1::-1], samples.tobytes())
    image.info["icc_profile"] = profile
    return as_shown(image)
