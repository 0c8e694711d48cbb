"""The slanted views."""

import numpy as np
import pytest
from helpers import noise
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage import data

from visword.features import HOG, DenseSIFT, FeatureStack, FisherVector
from visword.features.symmetry import SLANTED, undo, view, views_of


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(2, 40), st.integers(1, 6), st.integers(0, 7))
def test_a_slanted_view_is_an_eighth_of_a_turn(side, channels, number):
    batch = noise(2, side, side, channels)
    turned = ndimage.rotate(batch.astype(float), 45, (1, 2), reshape=False, order=1, mode="reflect")
    found = view(batch, SLANTED + number)
    np.testing.assert_allclose(found, view(np.rint(turned).astype(np.uint8), number), atol=1)
    np.testing.assert_array_equal(views_of(batch, (0, SLANTED + number)), np.concatenate([batch, found]))

    # A map goes back to the pixels that made each of the view's.
    amounts = np.random.default_rng(side).random((side, side))
    back = undo(amounts, SLANTED + number)
    assert back.sum() == pytest.approx(amounts.sum())
    assert np.sum(back * batch[0, ..., 0]) == pytest.approx(np.sum(amounts * found[0, ..., 0]), abs=amounts.sum() / 2)


def test_eighths_bring_a_slanted_texture_near_the_upright_one():
    sheets = [data.brick(), data.grass(), data.gravel()]
    upright, slanted = (
        np.stack([ndimage.rotate(sheet, angle, reshape=False)[224:288, 224:288] for sheet in sheets])[..., None]
        for angle in (0, 45)
    )
    gaps = {}
    for symmetry in "all", "eighths":
        stack = FeatureStack([FisherVector(DenseSIFT(2), 2, 6, 0, symmetry="all"), HOG()], symmetry=symmetry)
        features = stack.fit_transform(np.concatenate([upright, slanted]))
        gaps[symmetry] = np.linalg.norm(features[0] - features[3]) / np.linalg.norm(features[0] - features[1])
    assert gaps["eighths"] < 0.6 * gaps["all"]

    weights = np.random.default_rng(0).normal(size=features.shape[1])
    maps = stack.evidence(upright[0], features[0], weights)
    assert sum(maps.values()).sum() == pytest.approx(weights @ features[0], abs=1e-2)
