"""The presets."""

import pytest

from visword import ImageClassifier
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
