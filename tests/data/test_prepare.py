"""Any image becomes 8-bit pixels of one size."""

import cv2
import numpy as np
import pytest
from helpers import noise
from PIL import Image

from visword.data import Preparation, read_image
from visword.data.read import decode

pytestmark = pytest.mark.filterwarnings("error")
PICTURE = noise(3, 5, 3).repeat(16, axis=0).repeat(16, axis=1)


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def test_large_jpegs_are_decoded_small(tmp_path):
    large = cv2.resize(PICTURE, (3000, 2200))
    Image.fromarray(large).save(tmp_path / "a.jpg", exif=exif(6), quality=95)
    decoded = decode((tmp_path / "a.jpg").read_bytes(), 256)
    assert (decoded.pixels.shape, decoded.shrink) == ((375, 275, 3), 8)
    reduced, full = Preparation(60, 44, 3).read([tmp_path / "a.jpg", read_image(tmp_path / "a.jpg")]).pixels
    np.testing.assert_allclose(reduced, full, atol=4)


def test_a_growing_axis_does_not_make_the_other_alias():
    stripes = np.tile(np.uint8([0, 255]), (4, 256))
    np.testing.assert_allclose(Preparation(16, 16, 1).read([stripes]).pixels, 127.5, atol=1)
