"""Every kind of TIFF gives the values that were written, or what Pillow shows for it."""

import numpy as np
import pytest
import tifffile
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from visword import DataError
from visword.data import read_image

RGB = noise(20, 33, 3)
GREY = RGB[..., :1]
DEEP = RGB * np.uint16(16)


@pytest.fixture
def written(tmp_path):
    def write_and_read(pixels, **options):
        tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
        return read_image(tmp_path / "a.tif")

    return write_and_read


def assert_shows(found, expected, tolerance=0):
    np.testing.assert_allclose(found, np.broadcast_to(expected, found.shape).astype(float), atol=tolerance)


@given(
    dtype=st.sampled_from(["u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4", "f8"]),
    bands=st.sampled_from([1, 3, 4, 7]),
    as_rgb=st.booleans(),
    planar=st.booleans(),
    byteorder=st.sampled_from("<>"),
    bigtiff=st.booleans(),
    compression=st.sampled_from([None, "zlib", "lzw", "zstd", "packbits"]),
    tile=st.sampled_from([None, (16, 16)]),
)
def test_values_survive_any_layout(written, dtype, bands, as_rgb, planar, byteorder, bigtiff, compression, tile):
    values = noise(20, 33, bands).astype(int) * (1 if dtype[1] == "1" else 8) - (0 if dtype[0] == "u" else 128)
    colours = 3 if as_rgb and bands > 1 else 1
    options = {"byteorder": byteorder, "bigtiff": bigtiff, "compression": compression, "tile": tile}
    if bands > 1:
        options |= {"planarconfig": "separate" if planar else "contig", "extrasamples": [0] * (bands - colours)}
    stored = np.moveaxis(values, 2, 0) if planar else values
    found = written(stored.squeeze().astype(dtype), photometric="rgb" if colours == 3 else "minisblack", **options)
    assert_shows(found, values[..., :3])


@pytest.mark.parametrize("kind", ["imagej", "ome"])
@pytest.mark.parametrize("axes", ["CYX", "ZCYX", "TZCYX", "CZYX", "ZYX"])
def test_channels_of_stacks_are_bands_and_the_rest_is_reported(written, caplog, kind, axes):
    if (kind, axes) == ("imagej", "CZYX"):
        pytest.skip("ImageJ has no such order")
    stack = noise(*(3 if axis == "C" else 2 for axis in axes[:-2]), 20, 33) * np.uint16(16)
    first = stack[tuple(slice(None) if axis in "CYX" else 0 for axis in axes)]
    found = written(stack, photometric="minisblack", metadata={"axes": axes}, **{kind: True})
    assert_shows(found, np.moveaxis(first.reshape(-1, 20, 33), 0, 2))
    assert ("first page" in caplog.text) == (axes != "CYX")


def test_two_channels_are_red_and_green(written):
    assert_shows(written(np.moveaxis(DEEP, 2, 0)[:2], imagej=True, metadata={"axes": "CYX"}), DEEP * [1, 1, 0])


def test_an_imagej_stack_with_one_directory(written):
    assert_shows(written(np.moveaxis(DEEP, 2, 0), imagej=True, truncate=True, metadata={"axes": "CYX"}), DEEP)


def test_a_pyramid_and_a_preview_are_no_further_pages(tmp_path, caplog):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(RGB, metadata=None)
        file.write(RGB[::2, ::2], subfiletype=1, metadata=None)
    assert_shows(read_image(tmp_path / "a.tif"), RGB)
    assert not caplog.text


@pytest.mark.parametrize(("dtype", "white"), [("u1", 255), ("u2", 65535), ("f4", 1)])
def test_white_is_zero_and_both_kinds_of_alpha(written, dtype, white):
    def stored(shares):
        return (shares * white + (0.5 if white > 1 else 0)).astype(dtype)

    colour = RGB / 255
    alpha = noise(20, 33, 1, seed=1) / 255
    assert_shows(written(stored(colour[..., 0]), photometric="miniswhite") / white, 1 - colour[..., :1], 1e-6)
    for kind, factor in ("unassalpha", 1), ("assocalpha", alpha):
        found = written(stored(np.dstack([colour * factor, alpha])), photometric="rgb", extrasamples=[kind])
        assert_shows(found / white, colour * alpha + 1 - alpha, 1.5 / 255)


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        *((mode, {}) for mode in ["1", "L", "P", "LA", "RGBA", "CMYK", "LAB"]),
        ("1", {"compression": "group4"}),
        ("1", {"compression": "group3"}),
        ("RGB", {"compression": "jpeg"}),
        ("L", {"compression": "jpeg"}),
        ("CMYK", {"compression": "jpeg"}),
        ("YCbCr", {"compression": "jpeg"}),
        ("YCbCr", {"compression": "tiff_lzw"}),
    ],
)
def test_what_pillow_writes_reads_as_pillow_shows_it(tmp_path, mode, options):
    Image.fromarray(RGB).convert(mode).save(tmp_path / "a.tif", **options)
    assert_shows(read_image(tmp_path / "a.tif"), np.asarray(Image.open(tmp_path / "a.tif").convert("RGB")), 2)


def test_few_bits_fill_a_byte_and_twelve_stay_as_they_are(written):
    assert_shows(written(GREY[..., 0] >> 4, bitspersample=4), (GREY >> 4) * 17)
    assert_shows(written(DEEP[..., 0], bitspersample=12), DEEP[..., :1])


@pytest.mark.parametrize(
    ("dtype", "tag"), [("f4", "-9999"), ("f4", "nan"), ("f4", "-3.40282e+38"), ("u2", "65535"), ("i2", "-32768")]
)
def test_no_data_is_black(written, dtype, tag):
    values = DEEP[..., 0].astype(dtype)
    values[:5] = float(tag)
    found = written(values, extratags=[(42113, "s", 0, tag)])
    assert_shows(found, DEEP[..., :1] * (np.arange(20) >= 5)[:, None, None])


@pytest.mark.parametrize("options", [{}, {"compression": "lzw"}, {"imagej": True}, {"ome": True}])
@pytest.mark.parametrize("share", [0.01, 0.2, 0.5, 0.9])
def test_a_file_cut_in_any_channel_is_refused(written, tmp_path, options, share):
    is_stack = "imagej" in options or "ome" in options
    written(
        np.moveaxis(DEEP, 2, 0), photometric="minisblack" if is_stack else "rgb", metadata={"axes": "CYX"}, **options
    )
    data = (tmp_path / "a.tif").read_bytes()
    (tmp_path / "a.tif").write_bytes(data[: int(share * len(data))])
    with pytest.raises(DataError, match=r"ends before|damaged"):
        read_image(tmp_path / "a.tif")


def test_the_size_limit_is_read_from_the_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(13_400, 13_400), dtype="u1")  # a sparse file
    with pytest.raises(DataError, match="178,956,970 pixels"):
        read_image(tmp_path / "a.tif")
