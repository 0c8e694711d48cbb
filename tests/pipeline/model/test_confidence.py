"""Probabilities mean what they say."""

import numpy as np
import pytest
from helpers import quick, shapes
from sklearn.calibration import calibration_curve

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
    images, labels = shapes(2000, size=16)
    rng = np.random.default_rng(0)
    images = (images / 8 + rng.normal(100, 40, images.shape)).clip(0, 255).astype(np.uint8)
    model = quick(classifier=classifier).fit(images[::2], labels[::2])
    chances, predicted = model.predict_proba(images[1::2]), model.predict(images[1::2])
    np.testing.assert_array_equal(model.classes_[chances.argmax(axis=1)], predicted)
    right, stated = calibration_curve(predicted == labels[1::2], chances.max(axis=1), n_bins=5, strategy="quantile")
    assert right.mean() < 0.9 and np.abs(right - stated).mean() < 0.04
