"""Choose what cannot be known beforehand, in one ordered pass over a sample: the grid, the weights, the symmetry."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..data.errors import DataError
from ..features.bag import Bag
from ..features.base import Extractor, Shape
from ..features.stack import FeatureStack, rooted, spread
from ..features.symmetry import SYMMETRIES, view
from .ridge import Judge, Verdict

GRIDS = (1, 2, 3, 4)
PROBE_WORDS = {"words": 128, "phrases": 512}  # small codebooks are enough to compare settings
MINOR_WEIGHT = 1 / 8  # where the other blocks start, beside words
WEIGHT_STEP, WEIGHT_STEPS = 4, 3


class Setting(NamedTuple):
    """One candidate."""

    grid: int
    symmetry: str
    weights: dict[str, float]


def with_grid(extractor: Extractor, grid: int) -> Extractor:
    """A copy with this grid, if its own was left at "auto". Phrases see wide areas, and gain nothing past 2x2."""
    if getattr(extractor, "grid", None) != "auto":
        return clone(extractor)
    return clone(extractor).set_params(grid=min(grid, 2) if extractor.name == "phrases" else grid)


def _fits(stack: FeatureStack, setting: Setting, shape: Shape) -> bool:
    try:
        return bool(_resolved(stack, setting).n_features(shape))
    except DataError:
        return False


def _resolved(stack: FeatureStack, setting: Setting) -> FeatureStack:
    extractors = [with_grid(extractor, setting.grid) for extractor in stack.extractors]
    return FeatureStack(extractors, tuple(setting.weights.get(name, 1.0) for name in stack.names), setting.symmetry)


class _Probe:
    """Cheap versions of a stack's blocks on the sample, and the Gram matrix of any setting of them."""

    def __init__(self, stack: FeatureStack, batch: np.ndarray, n_jobs: int) -> None:
        self.batch, self.blocks, large = batch, {}, batch[0, ..., 0].size > 80**2
        for name, extractor in zip(stack.names, stack.extractors, strict=True):
            block = with_grid(extractor, 1).set_params(n_jobs=n_jobs)
            if isinstance(block, Bag):
                block.set_params(n_words=min(block.size, PROBE_WORDS[block.name]))
            if block.name == "words" and large and min(batch.shape[1:3]) * min(block.scales) >= 24:
                block.set_params(stride=max(block.stride, 2))
            self.blocks[name] = block.fit(batch), extractor
        self.grams: dict[tuple[str, str, str], np.ndarray] = {}
        self.sums: dict[tuple[str, str, str], np.ndarray] = {}

    def _sum(self, name: str, grid: str, symmetry: str) -> np.ndarray:
        """A block's vectors summed over views, starting from the largest such sum that is at hand."""
        views = set(SYMMETRIES[symmetry])
        known = [found for found in SYMMETRIES if (name, grid, found) in self.sums and set(SYMMETRIES[found]) <= views]
        total: Any = self.sums[name, grid, known[-1]] if known else 0
        for number in sorted(views - set(SYMMETRIES[known[-1]] if known else ())):
            total = total + self.blocks[name][0].transform(view(self.batch, number))
        self.sums = {at: value for at, value in self.sums.items() if at[0] != name or at[1] == grid}
        self.sums[name, grid, symmetry] = total
        return total

    def _gram(self, name: str, setting: Setting) -> np.ndarray:
        block, original = self.blocks[name]
        at = name, str(grid := getattr(with_grid(original, setting.grid), "grid", None)), setting.symmetry
        if at not in self.grams:
            if grid:
                block.set_params(grid=grid)
            values = rooted(block, self._sum(*at))
            mean = values.mean(axis=0)
            values = values - mean
            self.grams[at] = values @ values.T / spread(mean, np.einsum("ij,ij->j", values, values) / len(values)) ** 2
        return self.grams[at]

    def gram(self, setting: Setting) -> np.ndarray:
        return np.asarray(sum(self._gram(name, setting) * weight**2 for name, weight in setting.weights.items()))


class _Search:
    """Holds the best setting so far, which a challenger must beat by a standard error."""

    def __init__(self, stack: FeatureStack, probe: _Probe, judge: Judge, start: Setting) -> None:
        self.stack, self.probe, self.judge = stack, probe, judge
        self.setting, self.verdict = start, judge(probe.gram(start))

    def trial(self, setting: Setting) -> Verdict:
        return self.judge(self.probe.gram(setting), self.verdict.ridge)

    def challenge(self, trials: Iterable[tuple[Setting, Verdict]]) -> None:
        best = min(trials, key=lambda trial: trial[1].error, default=None)
        if best and self.judge.beats(best[1], self.verdict):
            self.setting, self.verdict = best

    def downhill(self, *directions: list[Setting]) -> None:
        """Walk along each list of settings while the error falls, and challenge with the best that is met."""
        trials = []
        for settings in directions:
            error = self.verdict.error
            for setting in (setting for setting in settings if _fits(self.stack, setting, self.probe.batch.shape[1:])):
                trials.append((setting, self.trial(setting)))
                if trials[-1][1].error >= error:
                    break
                error = trials[-1][1].error
        self.challenge(trials)

    def grid(self) -> None:
        coarser, finer = GRIDS[: self.setting.grid - 1][::-1], GRIDS[self.setting.grid :]
        self.downhill(*([self.setting._replace(grid=grid) for grid in grids] for grids in (coarser, finer)))

    def symmetry(self) -> None:
        """Try symmetries from few views to many. One that contains a failed one is not worth encoding."""
        weights = self.setting.weights
        if {"words", "phrases"} <= set(weights):  # phrases cost the most to encode, and words tell the same story
            lighter = {name: weight for name, weight in weights.items() if "phrases" not in name}
            self.setting = self.setting._replace(weights=lighter)
            self.verdict = self.trial(self.setting)
        plain, failed = self.verdict, list[set[int]]()
        for symmetry, views in list(SYMMETRIES.items())[1:]:
            setting = self.setting._replace(symmetry=symmetry)
            if _fits(self.stack, setting, self.probe.batch.shape[1:]) and not any(set(views) >= bad for bad in failed):
                verdict = self.trial(setting)
                if self.judge.harms_a_class(verdict, plain) or self.judge.beats(self.verdict, verdict):
                    failed.append(set(views))
                else:
                    self.challenge([(setting, verdict)])
        self.setting = self.setting._replace(weights=weights)

    def weight(self, name: str) -> None:
        weights, steps = self.setting.weights, WEIGHT_STEP ** np.arange(1.0, WEIGHT_STEPS + 1)
        ladders = (weights[name] * factors for factors in (steps, 1 / steps))
        self.downhill(
            *([self.setting._replace(weights=weights | {name: float(w)}) for w in ladder] for ladder in ladders)
        )


def tune(
    stack: FeatureStack, batch: np.ndarray, labels: np.ndarray, units: np.ndarray, grid: int, n_jobs: int
) -> tuple[FeatureStack, list[str]]:
    """An unfitted stack with no grid, symmetry or weight left at "auto", and which of those validation looked at.

    `grid` is the default. `batch`, `labels` and `units` are a sample of the training set.
    """
    learned = [name for name, block in zip(stack.names, stack.extractors, strict=True) if isinstance(block, Bag)]
    weights = {name: MINOR_WEIGHT if learned and name not in learned else 1.0 for name in stack.names}
    setting = Setting(grid, "none" if stack.symmetry == "auto" else stack.symmetry, weights | stack.given_weights)
    while setting.grid > 1 and not _fits(stack, setting, batch.shape[1:]):
        setting = setting._replace(grid=setting.grid - 1)
    _resolved(stack, setting).n_features(batch.shape[1:])  # raises if the images are too small even so

    # Only the ratios of the weights matter, so one block stays where it is.
    free = [
        name
        for name in stack.names
        if name not in stack.given_weights and (stack.given_weights or name != (learned or stack.names)[0])
    ]
    open_grid = any(getattr(extractor, "grid", None) == "auto" for extractor in stack.extractors)
    topics = {"grid": open_grid, "symmetry": stack.symmetry == "auto", "weights": bool(free)}
    judge = Judge(labels, units)
    if not (judge.can_tell and any(topics.values())):
        return _resolved(stack, setting), []
    search = _Search(stack, _Probe(stack, batch, n_jobs), judge, setting)
    if topics["grid"]:
        search.grid()
    for name in free:
        search.weight(name)
    if topics["symmetry"]:
        search.symmetry()
    return _resolved(stack, search.setting), [topic for topic, tuned in topics.items() if tuned]
