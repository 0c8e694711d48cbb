"""Every path that this CPU can run, against the definition in plain numpy."""

import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from helpers import noise, python, shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.distance import cdist

from visword.features import BagOfVisualWords, VisualPhrases
from visword.features.codebooks.learning import round_to_int8
from visword.features.codebooks.patches import Filters, Patches
from visword.features.codebooks.pooling import grid, pooling, unpooled
from visword.features.kernels import cpu
from visword.features.kernels.patches import lay_out
from visword.features.kernels.words import pool_threshold, respond

PATHS = cpu.available()
if os.environ.get("NUMBA_BOUNDSCHECK"):  # checked code is slow to compile, and the widths share their addressing
    PATHS = list({cpu.PATHS[name].arithmetic: name for name in PATHS}.values())


@pytest.fixture(params=PATHS)
def path(request, monkeypatch):
    monkeypatch.setenv("VISWORD_ENCODER", request.param)


def normalised(image, size, stride, floor):
    windows = sliding_window_view(image.astype(float), (size, size, image.shape[2]))[::stride, ::stride]
    patches = windows.reshape(*windows.shape[:2], -1)
    return (patches - patches.mean(axis=2, keepdims=True)) / np.sqrt(patches.var(axis=2, keepdims=True) + floor)


def threshold_codes(z, cut):
    return np.concatenate([np.maximum(z - cut, 0), np.maximum(-z - cut, 0)], axis=-1)


def cell_means(codes, side):
    cuts = [np.floor(np.arange(1, side) * length / side + 0.5).astype(int) for length in codes.shape[:2]]
    return np.ravel(
        [cell.mean((0, 1)) for band in np.split(codes, cuts[0]) for cell in np.split(band, cuts[1], axis=1)]
    )


def random_filters(words, values):
    rows = np.random.default_rng(0).normal(size=(words, values)) / values**0.5
    return round_to_int8(rows - rows.mean(axis=1, keepdims=True))


SHAPES = {
    "words": st.integers(1, 140),
    "size": st.integers(1, 13),
    "stride": st.integers(1, 4),
    "channels": st.integers(1, 5),
    "spare": st.tuples(st.integers(0, 15), st.integers(0, 15)),
    "side": st.integers(1, 3),
}


@pytest.mark.kernel
@given(**SHAPES)
def test_tile_equals_numpy(path, words, size, stride, channels, spare, side):
    batch = noise(2, *(size + stride * (side - 1) + np.array(spare)), channels)
    weights, gains = random_filters(words, size * size * channels)
    responses = [normalised(image, size, stride, 10) @ (weights * gains[:, None]).T for image in batch]
    plan = pooling([grid(*responses[0].shape[:2], side, False)])
    pooled = Patches(batch, size, stride, 10, plan, Filters(weights, gains)).pool_threshold(0.25)
    expected = [cell_means(threshold_codes(z, 0.25), side) for z in responses]
    np.testing.assert_allclose(pooled.reshape(2, -1), expected, atol=2e-5, rtol=1e-5)


@pytest.mark.kernel
@pytest.mark.parametrize("is_fine", [False, True])
@settings(max_examples=10)
@given(size=st.integers(2, 7), channels=st.integers(1, 9))
def test_no_sum_overflows_on_the_worst_patches(path, is_fine, size, channels):
    """Each word meets the patches that are white just where it is positive, or negative. Old words have 8 bits."""
    weights, _ = random_filters(20, size * size * channels)
    if is_fine:
        weights = np.roll(weights, 1, axis=1) * (127 // np.abs(weights).max(axis=1, keepdims=True))
    batch = 255 * np.vstack([weights > 0, weights < 0]).astype(np.uint8).reshape(-1, size, size, channels)
    patches = Patches(batch, size, 1, 10, unpooled(np.arange(1)), Filters(weights))
    patches.scales[:, 0] = 1
    above, below = patches.pool_threshold(0)[:, 0].swapaxes(0, 1)
    np.testing.assert_array_equal(above - below, batch.reshape(40, -1).astype(int) @ weights.T)


class Guard:
    """Copies of arrays that lie between canaries. A stray write changes one; a stray read picks up NaN or 255."""

    def __init__(self):
        self.fences = []

    def __call__(self, array):
        memory = np.full(array.nbytes + 2048, 255, np.uint8)
        self.fences += [memory[:1024], memory[-1024:]]
        inside = memory[1024:-1024].view(array.dtype).reshape(array.shape)
        inside[...] = array
        return inside


@pytest.mark.kernel
@settings(max_examples=15)
@given(**SHAPES)
def test_intrinsics_stay_between_canaries(path, words, size, stride, channels, spare, side):
    batch = noise(1, *(size + stride * (side - 1) + np.array(spare)), channels)
    filters, guard = Filters(*random_filters(words, size * size * channels)), Guard()
    plan = pooling([grid(*((length - size) // stride + 1 for length in batch.shape[1:3]), side, False)])
    free = Patches(batch, size, stride, 10, plan, filters)
    strips, scales, out = guard(0 * free.strips), guard(free.scales), guard(0 * free.pool_threshold(0.25))
    bank, gains, offsets = guard(filters.bank), guard(filters.gains), guard(free.offsets)
    responses = guard(np.zeros((len(offsets), len(gains)), np.float32))
    lay_out(guard(batch), size, stride, 10.0, plan.order, strips, scales)
    pool_threshold(strips, scales, (offsets, *free.layout[1:]), bank, gains, 0.25, out)
    respond(strips[0], scales[0], offsets, bank, gains, responses)
    assert all((fence == 255).all() for fence in guard.fences)
    np.testing.assert_array_equal(out, free.pool_threshold(0.25))
    assert np.isfinite(responses).all()


@pytest.mark.kernel
@pytest.mark.parametrize("encoding", ["threshold", "triangle", "hard"])
@pytest.mark.parametrize(("channels", "size", "stride"), [(3, 6, 1), (1, 5, 2)])
def test_encodings_equal_their_definitions(path, encoding, channels, size, stride):
    batch = shapes(2)[0][:, :, :21, :channels]
    words = BagOfVisualWords(37, size, stride, encoding, grid=(1, 3)).fit(batch)
    for image, row in zip(batch, words.transform(batch), strict=True):
        white = normalised(image, size, stride, words.contrast_floor) @ words.whitening_.T
        distances = cdist(white.reshape(-1, white.shape[2]), words.words_).reshape(*white.shape[:2], -1)
        codes = {
            "threshold": threshold_codes(white @ words.words_.T, 0.5),
            "triangle": np.maximum(distances.mean(axis=2, keepdims=True) - distances, 0),
            "hard": np.eye(37)[distances.argmin(axis=2)],
        }[encoding]
        np.testing.assert_allclose(row, np.concatenate([cell_means(codes, 1), cell_means(codes, 3)]), atol=1e-4)


@pytest.mark.kernel
def test_phrases_equal_their_definition(path):
    batch = shapes(3)[0]
    phrases = VisualPhrases(20, n_first_words=24, n_components=10, grid=2, smooth=False).fit(batch)
    first = normalised(batch[0], 4, 1, 150) @ (phrases.first_filters_ * phrases.first_gains_[:, None]).T
    spots = sliding_window_view(threshold_codes(first, 0.5), (4, 4), (0, 1))[:18:2, :18:2].mean(axis=(3, 4))
    exact, rounded = np.sqrt(spots) @ phrases.projection_.T + phrases.offset_ - 0.5, phrases.maps(batch[:1])[0][0]
    np.testing.assert_allclose(rounded, exact.clip(0, 255), atol=0.51)
    z = normalised(rounded, 2, 1, phrases.floor) @ phrases.whitening_.T @ phrases.words_.T
    np.testing.assert_allclose(phrases.transform(batch)[0], cell_means(threshold_codes(z, 1.0), 2), atol=1e-4)


def tents(length, cells):
    """Each cell's weights along one axis: a tent that ends at its neighbours' centres, in four steps to a cell."""
    steps = 4 * cells
    cuts = np.floor(np.arange(steps + 1) * length / steps + 0.5).astype(int)
    middles = np.concatenate([np.full(stop - start, (start + stop) / 2) for start, stop in pairwise(cuts)])
    width = length / cells
    rows = [np.interp(middles, (cell + np.array([-0.5, 0.5, 1.5])) * width, [0, 1, 0]) for cell in range(cells)]
    return np.array([row / row.sum() for row in rows])


@pytest.mark.kernel
def test_smooth_cells_and_large_images():
    batch = noise(1, 150, 70, 3)
    words = BagOfVisualWords(8, 4, grid=3, smooth=True).fit(batch)
    codes = threshold_codes(normalised(batch[0], 4, 1, 50) @ words.whitening_.T @ words.words_.T, 0.5)
    expected = np.einsum("ay,bx,yxk->abk", tents(147, 3), tents(67, 3), codes)
    np.testing.assert_allclose(words.transform(batch)[0], expected.ravel(), atol=1e-5)


@given(words=st.integers(1, 9), values=st.integers(1, 200))
def test_rounded_words_sum_to_zero(words, values):
    rows = np.random.default_rng(values).normal(size=(words, values))
    rows -= rows.mean(axis=1, keepdims=True)
    weights, gains = round_to_int8(rows)
    assert not weights.sum(axis=1).any()
    assert (np.abs(weights * gains[:, None] - rows) <= gains[:, None]).all()


@pytest.mark.parametrize("encoding", ["threshold", "triangle", "hard"])
def test_blank_images_give_finite_rows(encoding):
    blank = np.full((3, 16, 16, 3), 200, np.uint8)
    for training in blank, noise(3, 16, 16, 3):
        assert np.isfinite(BagOfVisualWords(16, encoding=encoding).fit(training).transform(blank)).all()
    assert np.isfinite(VisualPhrases(16).fit_transform(blank)).all()


def test_a_codebook_refuses_other_images_and_parameters():
    words = BagOfVisualWords(8).fit(noise(2, 16, 16, 3))
    with pytest.raises(ValueError, match="1-channel"):
        words.transform(noise(2, 16, 16))
    with pytest.raises(ValueError, match="Fit it again"):
        words.set_params(patch_size=7).transform(noise(2, 16, 16, 3))


def test_kernels_with_bounds_checks():
    checked = os.environ | {"NUMBA_BOUNDSCHECK": "1"}
    probe = "import numba, numpy; from visword.features.kernels.simd import *\n"
    probe += "numba.njit(lambda a: total(load(a, 3, 8)))(numpy.zeros(10, 'f4'))"
    assert "IndexError" in python("-c", probe, env=checked).stderr  # the checks reach the intrinsics
    run = python(
        "-m", "pytest", "-qx", "-m", "kernel", "-p", "no:cacheprovider", Path(__file__).parents[1], env=checked
    )
    assert run.returncode == 0, run.stdout[-3000:]


def test_indices_are_as_wide_as_pointers_where_numpys_default_is_not(monkeypatch):
    for name in "arange", "full":
        real = getattr(np, name)

        def narrow(*arguments, real=real, **options):
            array = real(*arguments, **options)
            is_default = array.dtype == int and "dtype" not in options and np.intp not in arguments
            return array.astype(np.int32) if is_default else array

        monkeypatch.setattr(np, name, narrow)
    filters = Filters(*random_filters(4, 9))
    for plan in pooling([grid(9, 7, 2, False)]), unpooled(np.arange(5)):
        offsets, starts, shares = Patches(noise(1, 11, 9, 1), 3, 1, 10, plan, filters).layout
        assert {array.dtype for array in (offsets, starts, *shares[:2], plan.order)} == {np.dtype(np.intp)}
    vectors = np.eye(9, dtype=np.float32)
    np.testing.assert_array_equal(Filters(vectors).apply(vectors), vectors)
