import numpy as np
import pytest
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from skimage.feature import hog

from visword.features import HOG

pytestmark = pytest.mark.kernel
NORMS = ["L1", "L1-sqrt", "L2", "L2-Hys"]


def assert_matches(image, **parameters):
    colour = image.shape[2] == 3
    parameters = {"cells_per_block": (2, 2)} | parameters
    expected = hog(image if colour else image[..., 0], channel_axis=-1 if colour else None, **parameters)
    np.testing.assert_allclose(HOG(**parameters).fit_transform(image[None])[0], expected, atol=1e-5, rtol=0)


@given(
    cell=st.tuples(st.integers(1, 19), st.integers(1, 19)),
    block=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    spare=st.tuples(st.integers(0, 21), st.integers(0, 21)),
    orientations=st.integers(1, 40),
    norm=st.sampled_from(NORMS),
    channels=st.sampled_from([1, 3]),
    levels=st.sampled_from([2, 4, 256]),  # few levels put many gradients exactly on bin edges
    root=st.booleans(),
)
def test_equals_scikit_image(cell, block, spare, orientations, norm, channels, levels, root):
    size = np.multiply(cell, block) + spare
    image = (noise(*size, 1 if root else channels).astype(int) % levels).astype(np.uint8)
    assert_matches(
        image,
        pixels_per_cell=cell,
        cells_per_block=block,
        orientations=orientations,
        block_norm=norm,
        transform_sqrt=root,
    )


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("root", [False, True])
def test_photographs(norm, root):
    assert_matches(data.camera()[:301, :263, None], block_norm=norm, transform_sqrt=root)
    assert_matches(data.astronaut()[:150, 100:283], block_norm=norm, transform_sqrt=root)


@pytest.mark.parametrize("orientations", [1, 4, 6, 9, 12, 28, 44, 52, 156, 180, 360])
def test_every_8_bit_gradient_lands_in_its_bin(orientations):
    from visword.features.hog import _slope_edges

    gy, gx = (axis.ravel() for axis in np.mgrid[-255:256, -255:256].astype(np.float32))
    angles = np.degrees(np.arctan2(gy.astype(float), gx.astype(float))) % 180
    expected = np.searchsorted(180 / orientations * np.arange(orientations), angles, "right")
    slopes = np.divide(-gx, gy, out=np.full_like(gx, -1e9), where=gy != 0)
    np.testing.assert_array_equal(np.searchsorted(_slope_edges(orientations), slopes, "right"), expected)


def test_one_pixel_high_and_blank():
    assert_matches(noise(1, 9, 1), pixels_per_cell=(1, 3), cells_per_block=(1, 2))
    assert_matches(noise(9, 1, 3), pixels_per_cell=(3, 1), cells_per_block=(2, 1))
    assert not HOG().transform(np.full((1, 16, 16), 9, np.uint8)).any()


def test_too_small():
    with pytest.raises(ValueError, match="at least 16x16"):
        HOG().transform(noise(1, 15, 20))
