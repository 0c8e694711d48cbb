"""Images that lie far from the training set."""

import numpy as np
from helpers import noise, shapes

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
