"""The presets."""

import numpy as np
import pytest

from visword import ImageClassifier, Softmax
from visword.data import load


@pytest.mark.parametrize(("preset", "step"), [("fast", 3), ("default", 3), ("best", 6)])
def test_presets_on_the_sample_set(preset, step):
    train, test = load("sample", "train"), load("sample", "test")
    assert (
        ImageClassifier(preset)
        .fit(train.images[::step], train.labels[::step])
        .score(test.images[::2], test.labels[::2])
        > 0.85
    )


def two_greys(sizes, seed=0):
    """Noisy tiles of two classes whose brightness overlaps, their labels, and the true chance of the second class."""
    rng = np.random.default_rng(seed)
    labels = np.repeat([0, 1], sizes)
    levels = rng.normal(2 * labels - 1)
    images = 128 + 20 * levels[:, None, None] + rng.normal(0, 8, (len(labels), 8, 8))
    return images.clip(0, 255).astype(np.uint8), labels, 1 / (1 + np.exp(-2 * levels))


@pytest.mark.parametrize(
    ("sizes", "classifier", "is_smoothed"),
    [
        ((2500, 2500), None, True),
        ((500, 500), None, False),
        ((4900, 100), None, False),
        ((2500, 2500), Softmax(), False),
    ],
)
def test_only_large_sets_without_rare_classes_are_smoothed(sizes, classifier, is_smoothed):
    model = ImageClassifier(features="raw", classifier=classifier, symmetry="none").fit(*two_greys(sizes)[:2])
    assert ("label smoothing" in model.choices_["classifier"]) == is_smoothed


def test_a_smoothed_model_gives_true_probabilities_and_keeps_them(tmp_path):
    model = ImageClassifier("best", features="raw", symmetry="none").fit(*two_greys((2500, 2500))[:2])
    images, _, chances = two_greys((300, 300), seed=1)
    assert np.abs(model.predict_proba(images)[:, 1] - chances).mean() < 0.04  # uncalibrated, it would be 0.1
    model.save(tmp_path / "model")
    loaded = ImageClassifier.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(images), model.predict_proba(images))
