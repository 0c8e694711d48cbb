"""Files give the picture that a viewer shows."""

import io
import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from helpers import noise
from PIL import Image, ImageCms, ImageFile, ImageOps, PngImagePlugin

from visword import DataError
from visword.data import Preparation, read_image
from visword.data.read import decode

pytestmark = pytest.mark.filterwarnings("error")
PICTURE = noise(3, 5, 3).repeat(16, axis=0).repeat(16, axis=1)


def saved(path, image, **options):
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(path, **options)
    return read_image(path)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def upright(pixels, orientation):
    """Pillow's turning, applied to an image of pixel positions."""
    positions = Image.fromarray(np.arange(pixels.shape[0] * pixels.shape[1], dtype=np.int32).reshape(pixels.shape[:2]))
    positions.getexif()[0x0112] = orientation
    return pixels.reshape(-1, 3)[np.asarray(ImageOps.exif_transpose(positions))]


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_exif_rotation(tmp_path, ending, orientation, mode):
    image = Image.fromarray(PICTURE).convert(mode)
    options = {"jpg": {"quality": 100, "subsampling": 0}, "webp": {"lossless": True}}.get(ending, {})
    shown = saved(tmp_path / f"a.{ending}", image, exif=exif(orientation), **options)
    np.testing.assert_allclose(shown, upright(np.asarray(image.convert("RGB")), orientation), atol=3)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_of_deep_colour(tmp_path, orientation):
    deep = PICTURE * np.uint16(16)
    for dtype in np.uint16, np.float32:
        tifffile.imwrite(
            tmp_path / "a.tif", deep.astype(dtype), photometric="rgb", extratags=[(274, "H", 1, orientation)]
        )
        np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), upright(deep, orientation))
    data = cv2.imencode(".png", deep[..., ::-1])[1].tobytes()
    (tmp_path / "a.png").write_bytes(data[:33] + png_chunk(b"eXIf", exif(orientation).tobytes()[6:]) + data[33:])
    np.testing.assert_array_equal(read_image(tmp_path / "a.png"), upright(deep, orientation))


@pytest.mark.parametrize(
    ("name", "kind", "mode", "tolerance"),
    [
        ("a.tif", "TIFF", "CMYK", 0),
        ("a.jpg", "JPEG", "CMYK", 12),
        ("a.png", "PNG", "P", 0),
        ("a.gif", "GIF", "P", 0),
        ("a.bmp", "BMP", "RGB", 0),
        ("a.ppm", "PPM", "RGB", 0),
        ("a.avif", "AVIF", "RGB", 40),
        ("really-a-png.JPG", "PNG", "RGB", 0),
        ("猫 é.png", "PNG", "RGB", 0),
        ("caf\udce9.png", "PNG", "RGB", 0),
    ],
)
def test_formats_modes_and_names(tmp_path, name, kind, mode, tolerance):
    image = Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE)
    shown = saved(tmp_path / name, image, format=kind)
    assert shown.dtype == np.uint8
    np.testing.assert_allclose(shown[8::16, 8::16], PICTURE[8::16, 8::16], atol=tolerance)


def test_one_bit(tmp_path):
    bits = PICTURE[..., 0] > 127
    np.testing.assert_array_equal(saved(tmp_path / "a.png", bits)[..., 1], bits * 255)


def test_transparency_goes_over_white(tmp_path):
    rgba = noise(8, 8, 4)
    expected = Image.alpha_composite(Image.new("RGBA", (8, 8), "white"), Image.fromarray(rgba)).convert("RGB")
    np.testing.assert_allclose(saved(tmp_path / "a.png", rgba), expected, atol=1)
    cv2.imwrite(str(tmp_path / "deep.png"), rgba[..., [2, 1, 0, 3]] * np.uint16(257))
    np.testing.assert_allclose(read_image(tmp_path / "deep.png") / 257, expected, atol=1)
    for mode, clear in ("P", 0), ("L", 0), ("RGB", (0, 0, 0)):
        assert (saved(tmp_path / "b.png", Image.new(mode, (4, 4)), transparency=clear) == 255).all()
    assert (saved(tmp_path / "c.png", Image.new("LA", (4, 4))) == 255).all()


def test_a_colour_profile_is_applied(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed = profile.replace("sRGB".encode("utf-16-be"), "Swap".encode("utf-16-be"))
    swapped = renamed.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    np.testing.assert_allclose(saved(tmp_path / "a.png", PICTURE, icc_profile=swapped), PICTURE[..., ::-1], atol=2)
    np.testing.assert_array_equal(saved(tmp_path / "a.png", PICTURE, icc_profile=b"broken"), PICTURE)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("ending", "dtype"), [("png", "u2"), ("pnm", "u2"), ("tif", "u2"), ("tif", ">u2"), ("tif", "f4"), ("tif", "f8")]
)
def test_deep_values_survive(tmp_path, channels, ending, dtype):
    deep, path = (PICTURE[..., :channels] * 16.0 + 3).astype(dtype), tmp_path / f"a.{ending}"
    if ending == "tif":
        tifffile.imwrite(path, deep.squeeze(), photometric="rgb" if channels == 3 else "minisblack")
    else:
        cv2.imwrite(str(path), deep[..., ::-1])
    np.testing.assert_array_equal(read_image(path), np.broadcast_to(deep, PICTURE.shape))


@pytest.mark.parametrize("ending", ["jpg", "png", "tif", "webp", "gif", "bmp", "avif", "ppm", "jp2"])
@pytest.mark.parametrize("share", [0.02, 0.6, 0.9])
@pytest.mark.parametrize("lenient", [False, True])
def test_truncated_files_are_refused(tmp_path, ending, share, lenient, capfd, monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    path = tmp_path / f"a.{ending}"
    saved(path, noise(64, 64, 3))
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(DataError, match=f"a.{ending}: the (file|image) "):
        read_image(path)
    assert not capfd.readouterr().err and ImageFile.LOAD_TRUNCATED_IMAGES is lenient


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"<html>", "is not JPEG"), (b"\0\0\0\x18ftypheic" + bytes(40), "HEIC")]
)
def test_other_files_are_refused_by_cause(tmp_path, content, cause):
    (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(DataError, match=cause):
        read_image(tmp_path / "a.jpg")


@pytest.mark.parametrize("depth", [1, 8])
def test_the_size_limit_is_read_from_the_header(depth):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 13_400, 13_400, depth, 0, 0, 0, 0))
    with pytest.raises(DataError, match="178,956,970 pixels"):
        decode(b"\x89PNG\r\n\x1a\n" + header + png_chunk(b"IDAT", b"") + png_chunk(b"IEND", b""))


def test_a_large_image_within_the_limit_gets_no_warning(tmp_path):
    Image.new("1", (10_000, 10_000)).save(tmp_path / "a.tif", compression="group4")
    assert decode((tmp_path / "a.tif").read_bytes()).pixels.shape == (10_000, 10_000, 1)


@pytest.mark.parametrize("channels", [1, 3])
def test_twelve_bit_pnm_and_jpeg_2000_keep_their_values(tmp_path, channels):
    deep = PICTURE[..., :channels] * np.uint16(16)
    (tmp_path / "a.pnm").write_bytes(b"P%d 80 48 4095\n" % (6 if channels == 3 else 5) + deep.astype(">u2").tobytes())
    cv2.imwrite(str(tmp_path / "a.jp2"), deep[..., ::-1], [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])
    for name in "a.pnm", "a.jp2":
        np.testing.assert_array_equal(read_image(tmp_path / name), np.broadcast_to(deep, PICTURE.shape))


def test_long_notes_and_a_hosts_pixel_limit_do_not_matter(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    notes = PngImagePlugin.PngInfo()
    notes.add_itxt("XML:com.adobe.xmp", "x" * 1_200_000, zip=True)
    np.testing.assert_array_equal(saved(tmp_path / "a.png", PICTURE, pnginfo=notes), PICTURE)


@pytest.mark.parametrize("ending", ["gif", "png", "webp", "tif"])
def test_further_frames_are_reported(tmp_path, ending, caplog):
    saved(tmp_path / f"a.{ending}", PICTURE)
    assert not caplog.text
    saved(tmp_path / f"a.{ending}", PICTURE, save_all=True, append_images=[Image.fromarray(255 - PICTURE)])
    assert "Only the first page" in caplog.text


def test_an_open_image_gives_what_its_path_gives(tmp_path):
    deep = PICTURE * np.uint16(16)
    cv2.imwrite(str(tmp_path / "deep.png"), deep)
    tifffile.imwrite(tmp_path / "deep.tif", deep, photometric="rgb")
    tifffile.imwrite(tmp_path / "swapped.tif", deep[..., 0].astype("f4"), byteorder=">", compression="zlib")
    Image.fromarray(PICTURE[..., 0]).save(tmp_path / "turned.tif", exif=exif(6))
    Image.fromarray(noise(600, 700, 3)).save(tmp_path / "large.jpg", exif=exif(6))
    Image.fromarray(PICTURE).save(tmp_path / "turned.webp", exif=exif(6))
    preparation = Preparation(24, 24, 3, 4095)
    for path in tmp_path.iterdir():
        with Image.open(path) as opened, Image.open(path) as loaded:
            loaded.load()
            forms = [path, opened, opened, loaded, Image.open(io.BytesIO(path.read_bytes()))]
            expected, *others = preparation.read(forms).pixels
        np.testing.assert_array_equal(others, [expected] * 4, err_msg=path.name)
    (drawn_on := Image.open(tmp_path / "deep.png")).paste((0, 0, 0), (0, 0, 80, 48))
    assert not preparation.read([drawn_on]).pixels.any()
