"""Images that lie far from the training set."""

import numpy as np
import pytest
from helpers import noise, quick, scenes, shapes
from scipy import ndimage

from visword import ImageClassifier
from visword.data import load


def test_unfamiliar_images():
    data = load("sample", "train")
    own = np.isin(data.labels, ["brick", "grass", "gravel"])
    images, labels = data.images[own], data.labels[own]
    model = ImageClassifier("fast").fit(images[::2], labels[::2])
    assert model.unfamiliar(images[1::2]).mean() < 0.06
    frames = [np.zeros((32, 32), np.uint8), np.full((32, 32), 255, np.uint8), noise(32, 32), noise(300, 300, 3)]
    assert model.unfamiliar(frames).all() and model.unfamiliar(shapes(10, size=32)[0]).all()


@pytest.mark.parametrize("count", [2, 4, 10, 40])
def test_few_good_images_are_flagged_at_any_size(count):
    for seed in range(3):
        assert quick().fit(*shapes(count, seed)).unfamiliar(shapes(60, seed=9)[0]).mean() <= 0.05


def test_noise_colour_and_another_field_of_view():
    def smooth(count, seed, size):
        return ndimage.gaussian_filter(scenes(count, seed, size)[..., 0], (0, 1, 1))

    model = quick().fit(smooth(80, 0, 32), np.arange(80) % 2)
    new = smooth(60, 1, 32)
    noisy = (new + np.random.default_rng(0).normal(0, 4, new.shape)).clip(0, 255).astype(np.uint8)
    tinted = np.stack([new + 12, new, new - 12], axis=3)
    assert model.unfamiliar(new).mean() <= 0.05 and model.unfamiliar(smooth(60, 1, 36)).mean() <= 0.1
    for strange in noisy, tinted, new.repeat(2, axis=1).repeat(2, axis=2), new.repeat(3, axis=2):
        assert model.unfamiliar(strange).all()
