import colorsys
from fractions import Fraction

import numpy as np
import pytest
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st
from skimage import data
from skimage.color import rgb2lab
from skimage.feature import local_binary_pattern

from visword.features import LBP, ColorHistogram

pytestmark = [pytest.mark.kernel, pytest.mark.filterwarnings("ignore:Applying `local_binary_pattern`")]


def hsv_bin(pixel, hues, saturations, values):
    hue, saturation, _ = (Fraction(x).limit_denominator(1530) for x in colorsys.rgb_to_hsv(*map(float, pixel)))
    tint = int(hue * hues) * saturations + min(int(saturation * saturations), saturations - 1)
    return (tint if max(pixel) - min(pixel) >= 4 else hues * saturations) * values + max(pixel) * values // 256


@given(bins=st.tuples(st.integers(1, 40), st.integers(1, 9), st.integers(1, 9)), step=st.sampled_from([1, 51]))
def test_hsv_and_hue_equal_colorsys(bins, step):
    image = noise(1, 9, 23, 3) // step * step
    for extractor, steps in (ColorHistogram("hsv", bins), bins), (ColorHistogram("hue", bins[0]), (bins[0], 1, 1)):
        row = extractor.transform(image)[0]
        expected = np.bincount([hsv_bin(pixel, *steps) for pixel in image.reshape(-1, 3).tolist()], minlength=len(row))
        np.testing.assert_allclose(row, expected / 207, atol=1e-7)


@given(bins=st.tuples(*[st.integers(1, 12)] * 3), grid=st.integers(1, 4), size=st.tuples(*[st.integers(4, 30)] * 2))
def test_rgb_on_a_grid_equals_histogramdd(bins, grid, size):
    image = noise(*size, 3)
    cuts = [np.floor(np.arange(1, grid) * length / grid + 0.5).astype(int) for length in size]
    cells = [cell.reshape(-1, 3) for band in np.split(image, cuts[0]) for cell in np.split(band, cuts[1], axis=1)]
    expected = [np.histogramdd(cell + 1e-9, bins, [(0, 256)] * 3)[0].ravel() / len(cell) for cell in cells]
    np.testing.assert_allclose(
        ColorHistogram("rgb", bins, grid).transform(image[None])[0], np.ravel(expected), atol=1e-7
    )


def test_lab_equals_scikit_image_away_from_edges():
    image = noise(1, 200, 200, 3)
    places = ((rgb2lab(image[0]) - [0, -64, -64]) / [100, 128, 128] * [4, 8, 8]).reshape(-1, 3)
    clear = (np.abs(places - places.round()) > 2e-3).all(axis=1)
    expected = np.ravel_multi_index(np.floor(places).astype(int).T, (4, 8, 8), mode="clip")
    np.testing.assert_array_equal(ColorHistogram("lab").bin_pixels(image).ravel()[clear], expected[clear])


@pytest.mark.parametrize("space", ["hue", "hsv", "rgb", "lab"])
def test_every_pixel_counts_and_grey_is_not_red(space):
    colours = np.uint8([[255, 0, 0], [255, 255, 255], [0, 0, 0], [128, 128, 128], [129, 128, 128]])
    rows = ColorHistogram(space).transform(np.broadcast_to(colours[:, None, None], (5, 6, 6, 3)))
    np.testing.assert_allclose(rows.sum(axis=1), 1)
    assert not (rows[1:] @ rows[0]).any()


def test_one_channel_gives_brightness():
    image = noise(1, 20, 20)
    np.testing.assert_allclose(ColorHistogram().transform(image)[0], np.histogram(image, 16, (0, 256))[0] / 400)


@given(
    points=st.integers(2, 12),
    radius=st.sampled_from([0.7, 1, 1.5, 2, 3]),
    method=st.sampled_from(["default", "ror", "uniform", "nri_uniform"]),
    size=st.tuples(st.integers(1, 40), st.integers(1, 40)),
    step=st.sampled_from([1, 127]),  # flat regions, where rounding decides
)
def test_lbp_equals_scikit_image(points, radius, method, size, step):
    images = noise(2, *size, 1) // step * step
    for image, row in zip(images, LBP(points, radius, method).transform(images), strict=True):
        labels = local_binary_pattern(image[..., 0], points, radius, method).astype(int).ravel()
        if method == "ror":
            bits = [f"{code:0{points}b}" for code in range(2**points)]
            labels = np.searchsorted(sorted({min(int(b[i:] + b[:i], 2) for i in range(points)) for b in bits}), labels)
        np.testing.assert_allclose(row, np.bincount(labels, minlength=len(row)) / len(labels), atol=1e-7)


def test_lbp_with_24_points_on_a_photograph():
    image = data.camera()[:200, :150]
    expected = local_binary_pattern(image, 24, 3, "uniform")
    np.testing.assert_array_equal(LBP(24, 3, "uniform").bin_pixels(image[None, ..., None].copy())[0], expected)
    with pytest.raises(ValueError, match="at most 16"):
        LBP(24, 3).transform(image[None])
