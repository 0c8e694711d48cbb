"""Near-copies are found, and pictures that only look alike are left apart."""

import cv2
import numpy as np
import pytest
from helpers import CHANGES, scenes, shapes
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from visword.data.arrays import resize
from visword.data.copies.align import compare
from visword.data.copies.families import Thumbnails, empty_squares, find_families
from visword.data.copies.outlines import outlines_of, relative_views, thumbnail_side, thumbnails, view_matrices


def families(images, labels=None, n_jobs=1):
    batch = np.stack([resize(np.ascontiguousarray(image), *images[0].shape[:2]) for image in images])
    side = thumbnail_side(*batch.shape[1:3])
    made = Thumbnails.fill(empty_squares(len(batch), side), lambda rows: thumbnails(batch[rows], side), n_jobs)
    return find_families(made, np.zeros(len(batch)) if labels is None else labels, n_jobs).families


def viewed(square, view):
    square = square.T if view & 4 else square
    return square[:: -1 if view & 2 else 1, :: -1 if view & 1 else 1]


@given(first=st.integers(0, 7), second=st.integers(0, 7))
def test_views_of_outlines_are_outlines_of_views(first, second):
    square = scenes(1)[0, ..., 0]
    own, seen = outlines_of(np.stack([square, viewed(square, first)]))
    np.testing.assert_allclose(own @ view_matrices()[first], seen, atol=2e-3)
    np.testing.assert_array_equal(
        viewed(viewed(square, relative_views()[first, second]), first), viewed(square, second)
    )


@pytest.mark.kernel
@given(view=st.integers(0, 7), shift=st.tuples(*[st.floats(-2.5, 2.5)] * 2), zoom=st.floats(0.94, 1.06))
def test_alignment_undoes_a_shift_and_a_zoom(view, shift, zoom):
    square, other = scenes(2)[..., 0]
    moved = ndimage.affine_transform(square, [zoom, zoom], np.add(shift, 31.5 * (1 - zoom)), order=3, mode="nearest")
    squares = np.stack([viewed(moved, view) // 2 + 9, square, other])
    found = compare(squares, np.array([0, 0]), np.array([1, 2]), np.array([view, view]))
    assert found.mismatches[0].max() < 0.04 and found.opposed[0] < 0.1 and found.mismatches[1].min() > 0.45


@pytest.mark.kernel
def test_the_mismatch_is_one_less_the_correlation_of_detail():
    def detail(square):
        taps = np.outer([1, 2, 1], [1, 2, 1]) / 16
        blurred = ndimage.convolve(square.astype(float), taps, mode="nearest")
        return (blurred - ndimage.convolve(blurred, taps, mode="nearest"))[9:-9, 9:-9].ravel()

    square, other = scenes(2)[..., 0]
    mixed = (0.8 * square + 0.2 * other).astype(np.uint8)
    expected = 1 - np.corrcoef(detail(square), detail(mixed))[0, 1]
    found = compare(np.stack([square, mixed]), np.array([0]), np.array([1]), np.array([0]))
    assert found.mismatches[0, 1] == pytest.approx(expected, rel=0.05)


@pytest.mark.kernel
def test_the_residual_is_the_detail_of_what_was_added():
    def detail(values):
        halved = ndimage.correlate(values, np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64, origin=-1)[1::2, 1::2]
        taps = np.outer([1, 2, 1], [1, 2, 1]) / 16
        blurred = ndimage.convolve(halved, taps)
        return (blurred - ndimage.convolve(blurred, taps))[5:-5, 5:-5]

    square = scenes(1)[0, ..., 0] // 2 + 60
    noise = np.random.default_rng(99).normal(0, 4, square.shape).round()
    found = compare(np.stack([square, (square + noise).astype(np.uint8)]), np.array([0]), np.array([1]), np.array([0]))
    assert found.residuals[0] == pytest.approx(detail(noise).std(), rel=0.15)


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("size", [32, 80])
def test_each_kind_of_copy_joins_its_original_and_no_other(change, size):
    originals = scenes(60, size=size)
    found = families([*originals, *map(CHANGES[change], originals)])
    assert len(set(found[:60])) == 60 and np.mean(found[:60] == found[60:]) >= 0.95


def test_a_few_copies_among_thousands_on_any_number_of_threads():
    originals = scenes(3000, size=32)
    images = [*originals, *(change(image) for change, image in zip(CHANGES.values(), originals, strict=False))]
    labels = np.r_[np.arange(3000) % 2, np.arange(len(CHANGES)) % 2]
    found = families(images, labels)
    assert len(set(found)) == 3000 and found[3000:].tolist() == list(range(len(CHANGES)))
    np.testing.assert_array_equal(families(images, labels, n_jobs=2), found)


@pytest.mark.parametrize("count", [12, 100])
def test_different_parts_in_one_fixture_stay_apart_and_their_copies_do_not(count):
    fixture = cv2.circle(scenes(1, seed=7)[0], (25, 30), 18, (250, 250, 250), 3)
    parts = (0.85 * fixture + 0.15 * scenes(count)).astype(np.uint8)
    found = families([*parts, CHANGES["saved again"](parts[0]), parts[1][:, ::-1]])
    assert len(set(found[:count])) == count and found[-1] == found[1]


@pytest.mark.parametrize("count", [3, 10, 100])
def test_stripes_and_discs_are_not_copies_of_each_other(count):
    images, labels = shapes(count)
    assert len(set(families(images, labels))) >= 0.98 * len(images)  # among many, a few discs have the same outline


def test_a_chain_does_not_swallow_a_class():
    frames = [np.roll(scenes(1)[0], step, axis=1) for step in range(64)]
    assert len(set(families(frames))) == 64
    assert len(set(families([*frames[:20], *scenes(100, seed=1)]))) == 101
