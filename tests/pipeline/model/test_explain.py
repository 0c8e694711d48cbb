"""Evidence maps."""

import numpy as np
import pytest
from helpers import noise, shapes

from visword import DataError, ImageClassifier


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
