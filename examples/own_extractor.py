"""An extractor of your own: the power spectrum, in rings from coarse detail to fine."""

import numpy as np

from visword import ImageClassifier
from visword.data import load
from visword.features import ColorHistogram, Extractor, FeatureStack


class Spectrum(Extractor):
    """The logarithm of the mean power in each ring of spatial frequencies."""

    def __init__(self, n_rings: int = 12) -> None:
        self.n_rings = n_rings

    def n_features(self, shape: tuple[int, ...]) -> int:
        return self.n_rings

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        grey = batch.mean(axis=3)
        power = np.abs(np.fft.fft2(grey)) ** 2
        frequency = np.hypot(np.fft.fftfreq(grey.shape[1])[:, None], np.fft.fftfreq(grey.shape[2]))
        rings = np.ceil(frequency / 0.5 * self.n_rings)  # 0.5 cycles a pixel is the finest detail along an axis
        for ring in range(self.n_rings):
            out[:, ring] = np.log1p(power[:, rings == ring + 1].mean(axis=1))


train = load("sample", "train")
test = load("sample", "test")
choices = {"colour": ColorHistogram(), "colour and spectrum": FeatureStack([ColorHistogram(), Spectrum()])}
accuracies = {}
for name, features in choices.items():
    model = ImageClassifier(features=features).fit(train.images, train.labels)
    accuracies[name] = model.score(test.images, test.labels)
    print(f"{name}: {accuracies[name]:.1%}")
