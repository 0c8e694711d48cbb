"""Limits on what features hide of an image: its size, its colour and its noise. Beyond them, it is unfamiliar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...data.arrays import writable
from ...data.split import spread_sample
from ...features.kernels.noise import checker_means
from ..engine.labelled import LabelledImages

N_NOISES = 4
SAMPLE = 1536  # training images whose noise is measured
QUIET = 0.3  # of 255; added to each measure of noise, since rounding to 8 bits alone makes about this much
ROUNDING = 1e-9  # of those measures
NOISE_SLACK = 1.15  # a factor beyond the training images, as is the next
SIZE_SLACK = 1.5  # a field of view of twice the size is well beyond it
USUAL = 0.998  # the quantile that a limit starts from, so that one stray image does not set it
DOUBT = 20  # a limit from this many images lies twice as far from their median as their highest value does
FEWEST_IN_CLASS = 8  # for a class to have limits of its own
BLANK = 0.25  # an image with under this share of the least fine detail in training is a blank frame
MOST_LOST_COLOUR = 4  # of 255; compression tints a grey picture by less


def _noises(pixels: np.ndarray) -> np.ndarray:
    """`(n, N_NOISES)` logarithms: the finest detail in brightness and in colour, and each over the next coarser detail.

    Noise raises the first two in a smooth image. It raises the ratios towards 1 in any.
    """
    means = np.zeros((2, len(pixels), 2))
    for pitch in 1, 2:
        if min(pixels.shape[1:3]) > pitch:
            checker_means(writable(pixels), pitch, means[pitch - 1])
    fine, coarse = np.log(means + QUIET)
    return np.hstack([fine, fine - coarse])


def _sides(facts: np.ndarray) -> np.ndarray:
    """`(n, 2)` logarithms of each image's shorter side and its longer one, before it was resized."""
    return np.log(np.sort(np.stack([facts["height"], facts["width"]], axis=1)).clip(1))


def _ceiling(values: np.ndarray, slack: float) -> np.ndarray:
    """For each column of logarithms, a value that few new rows will pass. The fewer the rows, the further out it is."""
    median, high = np.quantile(values, [0.5, USUAL], axis=0)
    return high + (high - median) * DOUBT / len(values) + np.log(slack)


@dataclass(frozen=True)
class Bounds:
    """Limits on those measures. Each is infinite where there is none."""

    sides: np.ndarray  # (2, 2): the least of `_sides`, and the most
    noises: np.ndarray  # (classes, N_NOISES): the most for an image that gets that label
    least_noise: np.ndarray  # (1,) in brightness
    lost_colour: np.ndarray  # (1,)

    @classmethod
    def fit(cls, data: LabelledImages, seed: int) -> Self:
        """From the training images. Their copies add nothing."""
        originals = data.originals()
        sides = _sides(originals.images.facts)
        sample = originals.subset(spread_sample(originals.labels, SAMPLE, np.random.default_rng(seed)))
        noises = np.concatenate(list(map(_noises, sample.images.batches())))

        # Noise makes a smooth class look like a rough one. But it is finer than that class's own roughness.
        classes = np.unique(data.labels)
        ceilings = np.tile(_ceiling(noises, NOISE_SLACK), (len(classes), 1))
        numbers = np.searchsorted(classes, sample.labels)
        for number in np.flatnonzero(np.bincount(numbers) >= FEWEST_IN_CLASS):
            ceilings[number] = _ceiling(noises[numbers == number], NOISE_SLACK)
        if len(sample) < FEWEST_IN_CLASS:
            ceilings[:] = np.inf
        return cls(
            sides=np.stack([-_ceiling(-sides, SIZE_SLACK), _ceiling(sides, SIZE_SLACK)]),
            noises=ceilings,
            least_noise=np.log([BLANK * (np.exp(noises[:, 0].min()) - QUIET) + QUIET - ROUNDING]),
            lost_colour=np.array([MOST_LOST_COLOUR], float),
        )

    def check(self, n_classes: int) -> None:
        """Raise unless the arrays have their shapes."""
        shapes = [array.shape for array in vars(self).values()]
        if shapes != [(2, 2), (n_classes, N_NOISES), (1,), (1,)]:
            raise ValueError("the bounds do not fit the classes")

    def are_passed(self, pixels: np.ndarray, facts: np.ndarray, class_numbers: np.ndarray) -> np.ndarray:
        """Whether each image, with the label that it got, lies beyond any of the limits."""
        sides = _sides(facts)
        has_other_size = ((sides < self.sides[0]) | (sides > self.sides[1])).any(axis=1)
        noises = _noises(pixels)
        is_noisy = (noises > self.noises[class_numbers]).any(axis=1)
        is_blank = noises[:, 0] < self.least_noise
        return has_other_size | is_noisy | is_blank | (facts["lost_colour"] > self.lost_colour)
