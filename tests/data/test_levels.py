"""One black and one white level for a whole set of deep images."""

import numpy as np
import pytest
from helpers import quick, shapes
from hypothesis import given
from hypothesis import strategies as st

from visword import DataError, ImageClassifier
from visword.data import Preparation

IMAGES, LABELS = shapes(10)


def prepared(images):
    preparation = Preparation.fit(Preparation(1, 1, 1).read(images).facts, side=24)
    return preparation.read(images).pixels


def assert_keeps_contrast(found, kept=np.s_[:]):
    """The result is the 8-bit pictures again, but for one gain, which is not low, and one offset."""
    expected = IMAGES[kept].ravel()
    gain, offset = np.polyfit(expected, found[kept].ravel(), 1)
    assert gain > 0.55 and np.abs(gain * expected + offset - found[kept].ravel()).max() < 2.5


@given(offset=st.sampled_from([0, 1000, 29_300, -20_000, -300]), gain=st.floats(1, 100), as_floats=st.booleans())
def test_any_band_keeps_its_contrast(offset, gain, as_floats):
    if as_floats:
        assert_keeps_contrast(prepared((offset + gain * IMAGES) / 1000))
    else:
        assert_keeps_contrast(prepared(offset + (round(gain) + 1) * IMAGES.astype(int)))


@pytest.mark.parametrize(("offset", "gain"), [(0, 16), (29_300, 2)])
@pytest.mark.parametrize(
    ("where", "value"),
    [
        (np.s_[3, :9, :9], 65535),  # a saturated spot in one image
        (np.s_[:, :6, :6], 65535),  # and in all
        (np.s_[3, :4, :4], 60_000),
        (np.s_[:, 5, 5, 0], 50_000),  # a hot pixel of the sensor
        (np.s_[:, :8], 0),  # a margin with no data
        (np.s_[3], 0),  # a lost frame
    ],
)
def test_spots_and_margins_do_not_set_the_levels(offset, gain, where, value):
    images = offset + gain * IMAGES.astype(np.uint16)
    images[where] = value
    assert_keeps_contrast(prepared(images), images != value)
    assert quick().fit(images, LABELS).score(images, LABELS) > 0.9


def test_a_rare_bright_class_is_not_clipped():
    images = IMAGES * np.uint16(3)
    images[0] *= 8
    assert prepared(images)[0].max() < 255


def test_dim_images_that_were_8_bit_keep_their_scale():
    np.testing.assert_array_equal(prepared(IMAGES // 4 / 255), IMAGES // 4)


def test_a_narrow_band_is_stored_and_other_scales_are_refused(tmp_path):
    thermal = 29_300 + 2 * IMAGES.astype(np.uint16)
    quick().fit(thermal, LABELS).save(tmp_path / "m")
    model = ImageClassifier.load(tmp_path / "m")
    assert model.score(29_300 + 2 * shapes(10, seed=1)[0].astype(np.uint16), LABELS) == 1
    for other in thermal + 2000, thermal - 2000, thermal - 600, IMAGES / 255:
        with pytest.raises(DataError, match="on a scale where white would be"):
            model.predict(other)
    assert model.unfamiliar(IMAGES).all() and not model.unfamiliar(thermal).any()
