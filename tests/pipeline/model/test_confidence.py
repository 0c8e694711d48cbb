"""Probabilities mean what they say."""

import numpy as np
import pytest
from helpers import quick, scenes, shapes
from sklearn.calibration import calibration_curve

from visword import evaluate
from visword.data import Dataset
from visword.pipeline.linear import softmax
from visword.pipeline.linear.validation import fit_temperature


def test_the_temperature_is_recovered():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 2, (20_000, 4))
    labels = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)  # draws from softmax(scores)
    assert fit_temperature(scores * 50, labels, np.full(20_000, 1 / 20_000)) == pytest.approx(50, rel=0.03)
    sure = np.eye(2)[[0, 1, 0, 1]]
    assert softmax(sure / fit_temperature(sure, np.array([0, 1, 0, 1]), np.full(4, 0.25))).max() < 0.95


@pytest.mark.parametrize("classifier", ["softmax", "svm"])
def test_probabilities_are_calibrated_and_keep_the_label(classifier):
    clean, labels = shapes(2000, size=16)
    hits, confidences = [], []
    for seed in range(3):  # the luck of one draw is as large as the error that is allowed
        images = (clean / 8 + np.random.default_rng(seed).normal(100, 40, clean.shape)).clip(0, 255).astype(np.uint8)
        model = quick(classifier=classifier).fit(images[::2], labels[::2])
        chances, predicted = model.predict_proba(images[1::2]), model.predict(images[1::2])
        np.testing.assert_array_equal(model.classes_[chances.argmax(axis=1)], predicted)
        hits.extend(predicted == labels[1::2])
        confidences.extend(chances.max(axis=1))
    right, stated = calibration_curve(hits, confidences, n_bins=5, strategy="quantile")
    assert right.mean() < 0.9 and np.abs(right - stated).mean() < 0.04


def faint(labels, seed):
    """Noise whose brightness differs a little with the class."""
    rng = np.random.default_rng(seed)
    return rng.normal(120 + 3.5 * labels[:, None, None], 30, (len(labels), 16, 16)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("classifier", ["softmax", "svm"])
@pytest.mark.parametrize("class_weight", ["balanced", {1: 50}, None])
def test_probabilities_are_true_at_the_training_mix(classifier, class_weight):
    labels = (np.arange(6000) % 20 == 0).astype(int)
    model = quick(classifier=classifier, class_weight=class_weight).fit(faint(labels[:2000], 0), labels[:2000])
    images = faint(labels, 1)
    chances = model.predict_proba(images)[:, 1]
    called = model.predict(images) == 1
    assert chances.mean() == pytest.approx(0.05, abs=0.012)
    np.testing.assert_array_equal(called, model.decision_function(images) > 0)
    if class_weight:
        assert called[labels == 1].mean() > 0.6  # the labels still follow the weights
        assert chances[called].mean() == pytest.approx(labels[called].mean(), abs=0.05)
        assert evaluate(model, Dataset(images, labels))["calibration_error"] < 0.03
        assert model.explain(images[called][0]).label == 1


@pytest.mark.parametrize("count", [3, 5])
def test_a_few_images_give_little_confidence(count):
    labels = np.arange(3 * count + 100) % 3
    gaps = []
    for seed in range(8):
        images = scenes(len(labels), seed, 24)
        model = quick().fit(images[:-100], labels[:-100])
        gaps.append(model.predict_proba(images[-100:]).max(axis=1).mean() - model.score(images[-100:], labels[-100:]))
    assert np.mean(gaps) < 0.1
