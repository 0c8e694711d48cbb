"""Evidence maps, calibration, and unfamiliar images."""

import numpy as np
import pytest
from helpers import noise, quick, shapes
from sklearn.calibration import calibration_curve

from visword import DataError, ImageClassifier
from visword.data import load
from visword.pipeline.linear import softmax
from visword.pipeline.linear.validation import fit_temperature
from visword.pipeline.ridge import RIDGES, Judge


def test_map_plus_constant_is_the_score(model):
    images = [*shapes(1, seed=5)[0], np.zeros((24, 24, 3), np.uint8), noise(40, 31)]
    for number, label in enumerate(model.classes_):
        explanations = [model.explain(image, label) for image in images]
        totals = [found.map.sum() + found.constant for found in explanations]
        np.testing.assert_allclose(totals, model.decision_function(images)[:, number], atol=1e-4)
        assert {found.constant for found in explanations} == {model.classifier_.intercept_[number]}
    features = model.transform(images[-1:])[0]
    for name, columns in model.features_.slices_.items():
        expected = features[columns] @ model.classifier_.coef_[-1, columns]
        assert explanations[-1].blocks[name].sum() == pytest.approx(expected, abs=1e-4)
    assert model.explain(images[0]).label == "bars"
    with pytest.raises(DataError, match="no class 'cat'"):
        model.explain(images[0], "cat")


@pytest.mark.parametrize("features", ["color", "hog", "words", "phrases", None])
@pytest.mark.parametrize("symmetry", ["none", "all"])
def test_map_peaks_on_a_planted_mark(features, symmetry):
    def marked(image, top, left):
        image = image.copy()
        image[top : top + 6, left : left + 6] = (250, 30, 30)
        return image

    rng, plain = np.random.default_rng(0), noise(161, 40, 40, 3) // 12 + 100
    images = [marked(image, *rng.integers(1, 34, 2)) for image in plain[:80]] + list(plain[80:160])
    model = ImageClassifier(features=features, symmetry=symmetry, grid=1, n_words=64)
    model.fit(images, ["marked"] * 80 + ["clean"] * 80)
    found = model.explain(marked(plain[160], 7, 26), "marked")
    row, column = np.unravel_index(found.map.argmax(), found.map.shape)
    assert 5 <= row < 15 and 24 <= column < 34
    assert found.map.sum() + found.constant == pytest.approx(model.decision_function([found.image])[0], abs=1e-3)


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


def test_unfamiliar_images():
    data = load("sample", "train")
    own = np.isin(data.labels, ["brick", "grass", "gravel"])
    images, labels = data.images[own], data.labels[own]
    model = ImageClassifier("fast").fit(images[::2], labels[::2])
    assert model.unfamiliar(images[1::2]).mean() < 0.06
    frames = [np.zeros((32, 32), np.uint8), np.full((32, 32), 255, np.uint8), noise(32, 32), noise(300, 300, 3)]
    assert model.unfamiliar(frames).all() and model.unfamiliar(shapes(10, size=32)[0]).all()


def test_the_judge_equals_refitting_without_each_unit():
    rng = np.random.default_rng(0)
    X, labels, units = rng.normal(size=(40, 6)), np.arange(40) % 2, np.r_[np.arange(20), 20 + np.arange(20) // 4]
    X[:, 0] += labels
    gram, targets = X @ X.T, np.eye(2)[labels] - 0.5
    verdict, size, right = Judge(labels, units)(gram.astype(np.float32)), np.trace(gram) / 40, np.empty(40, bool)
    for unit in np.unique(units):
        kept, kernel = units != unit, gram + size / 20
        duals = np.linalg.solve(
            kernel[kept][:, kept] + size * RIDGES[verdict.ridge] * np.eye(kept.sum()), targets[kept]
        )
        right[~kept] = (kernel[~kept][:, kept] @ duals).argmax(axis=1) == labels[~kept]
    np.testing.assert_array_equal(verdict.right, right)
