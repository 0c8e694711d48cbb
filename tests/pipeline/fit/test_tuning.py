"""What validation chooses."""

import numpy as np
import pytest
from helpers import noise

from visword import ImageClassifier


def arrows(count, seed, others=0):
    """Left and right arrows, among other classes that mirroring helps."""
    rng, images = np.random.default_rng(seed), []
    patterns = np.random.default_rng(0).integers(0, 2, (others + 1, 4, 4)).repeat(4, axis=1).repeat(4, axis=2)
    patterns[0] = np.abs(np.arange(16) - 7.5)[:, None] < np.arange(16) / 2
    for kind in range(others + 2):
        for _ in range(count):
            pattern = patterns[max(kind - 1, 0)][:, :: -1 if kind == 1 or (kind > 1 and rng.random() < 0.5) else 1]
            top, left = rng.integers(9, size=2)
            images.append(np.pad(pattern, [(top, 8 - top), (left, 8 - left)]) * 70 + rng.normal(90, 35, (24, 24)))
    return np.clip(images, 0, 255).astype(np.uint8), np.arange(others + 2).repeat(count)


@pytest.mark.parametrize("others", [0, 20])
def test_left_and_right_arrows_stay_separable(others):
    model = ImageClassifier("fast").fit(*arrows(20, 0, others))
    assert model.features_.symmetry == "none" and model.score(*arrows(30, 1)) > 0.8


def test_validation_finds_a_symmetry_that_holds():
    images, labels = arrows(4, 0, others=30)
    assert ImageClassifier("fast").fit(images[labels > 1], labels[labels > 1]).features_.symmetry != "none"


def test_validation_finds_a_grid_where_place_matters():
    images, labels = noise(80, 32, 32) // 8, np.arange(80) % 2
    for image, label in zip(images, labels, strict=True):
        image[7 + 14 * label :][:4, 14:18] += 100
    assert ImageClassifier("fast", features="words").fit(images, labels).features_.extractors_[0].grid > 1


def test_the_stack_does_not_lose_to_its_best_block():
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 2
    images = rng.normal(110 + 2.0 * labels[:, None, None], 40, (600, 32, 32)).clip(0, 255).astype(np.uint8)
    alone, stacked = (
        ImageClassifier("fast", features=features).fit(images[:300], labels[:300]).score(images[300:], labels[300:])
        for features in ("color", None)
    )
    assert stacked >= alone - 0.03 > 0.65


def test_straight_and_diagonal_stripes_stay_separable_where_slanted_views_are_tried():
    rng = np.random.default_rng(0)
    labels = np.arange(80) % 2
    angles = (np.pi / 4 * (labels + 2 * rng.integers(4, size=80)))[:, None, None]
    down, across = np.indices((24, 24))
    waves = np.sin(down * np.cos(angles) + across * np.sin(angles) + rng.uniform(0, 7, angles.shape))
    images = rng.normal(128 + 20 * waves, 30).clip(0, 255).astype(np.uint8)
    model = ImageClassifier("best", features="words", n_words=64).fit(images[:40], labels[:40])
    assert model.features_.symmetry != "eighths" and model.score(images[40:], labels[40:]) > 0.9


@pytest.mark.parametrize("side", [56, 128])
def test_the_finest_stripes_that_lean_either_way_stay_separable(side):
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 2
    down, across = np.indices((side, side))
    phases = (down + (2 * labels[:, None, None] - 1) * across) * 2 * np.pi / 3 + rng.uniform(0, 7, (120, 1, 1))
    images = rng.normal(128 + 6 * np.sin(phases), 20).clip(0, 255).astype(np.uint8)
    model = ImageClassifier("fast").fit(images[:60], labels[:60])
    assert model.features_.symmetry == "none" and model.score(images[60:], labels[60:]) > 0.9
