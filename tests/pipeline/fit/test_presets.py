"""The presets."""

import pytest

from visword import ImageClassifier
from visword.data import load


@pytest.mark.parametrize("preset", ["fast", "default", "best"])
def test_presets_on_the_sample_set(preset):
    train, test = load("sample", "train"), load("sample", "test")
    assert ImageClassifier(preset).fit(train.images[::3], train.labels[::3]).score(test.images, test.labels) > 0.85
