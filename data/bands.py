"""Which bands of satellite or microscope images a model takes, where it does not take their pictures."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from .arrays import MOST_BANDS, every_band
from .levels import Levels, fit_levels
from .support.errors import DataError, listing
from .support.rules import Rule, enforce, one_of, several, whole

Wanted = Any  # whatever passes WANTED


def _are_numbers(value: Any) -> bool:
    numbers = list(value) if isinstance(value, range | np.ndarray) and np.ndim(value) == 1 else value
    return several(whole(1)).accepts(numbers) and len(set(numbers)) == len(numbers) <= MOST_BANDS


NUMBERS = Rule(_are_numbers, f"up to {MOST_BANDS} different numbers of bands, counted from 1, such as (4, 3, 2)")
WANTED = one_of(None, "all") | NUMBERS


@dataclass(frozen=True)
class Bands:
    """Some bands, each with its own black and white level."""

    numbers: tuple[int, ...]
    counts: tuple[
        int, ...
    ]  # how many bands the training images had. With another count, a number may mean another band
    levels: tuple[Levels, ...] = ()  # none if the training images were all 8-bit

    def __post_init__(self) -> None:
        enforce(self, {"numbers": NUMBERS, "counts": several(whole(max(self.numbers, default=1)))})
        object.__setattr__(self, "numbers", tuple(map(int, self.numbers)))
        object.__setattr__(self, "counts", tuple(self.counts))
        object.__setattr__(self, "levels", tuple(Levels(*map(float, pair)) for pair in self.levels))
        are_in_order = all(-np.inf < black < white < np.inf for black, white in self.levels)
        if len(self.levels) not in (0, len(self.numbers)) or not are_in_order:
            raise ValueError("Bands: each band needs a black level, and a white one above it.")

    @classmethod
    def fit(cls, facts: np.ndarray, wanted: Wanted, white: float | None) -> Self | None:
        """For a training set; None if its pictures are to be taken.

        The levels are right only if the facts come from reading these very bands. So fit, read, and fit again.
        """
        if wanted is None or isinstance(wanted, str):
            bands = cls._all(facts if wanted else facts[facts["is_measured"]], len(facts))
        else:
            bands = cls._some(facts, tuple(wanted))
        if bands is None or facts["ranges"].shape[1] != len(bands.numbers):
            return bands
        facts = facts[bands.are_in(facts)]
        levels = [fit_levels(facts, white, band) for band in range(len(bands.numbers))]
        return cls(bands.numbers, bands.counts, tuple(filter(None, levels)))

    @classmethod
    def _all(cls, facts: np.ndarray, n_images: int) -> Self | None:
        if 2 * len(facts) <= n_images or (count := int(np.bincount(facts["n_bands"]).argmax())) == 1:
            return None
        if count > MOST_BANDS:
            raise DataError(f"The images have {count} bands, and the limit is {MOST_BANDS}. Choose some with --bands.")
        return cls(every_band(count), (count,))

    @classmethod
    def _some(cls, facts: np.ndarray, numbers: tuple[int, ...]) -> Self:
        counts = np.unique(_n_bands(facts)).tolist()
        if counts[-1] < max(numbers):
            raise DataError(f"Band {max(numbers)} is asked for, and the images have {facts['n_bands'].max()}.")
        return cls(numbers, tuple(count for count in counts if count >= max(numbers)))

    def are_in(self, facts: np.ndarray) -> np.ndarray:
        """Whether each image has as many bands as the training images."""
        return np.isin(_n_bands(facts), self.counts)

    def why_not_in(self, n_bands: int) -> str:
        """The message for an image that has not."""
        return (
            f"it has {n_bands} band{'s' * (n_bands != 1)}, and the training images have {listing(self.counts)}. "
            "To train on the bands that all images share, pass --bands."
        )


def _n_bands(facts: np.ndarray) -> np.ndarray:
    """Grey does for red, green and blue."""
    return np.where(facts["n_bands"] == 1, 3, facts["n_bands"])
