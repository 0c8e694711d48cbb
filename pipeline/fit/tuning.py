"""Choose what cannot be known beforehand, in one ordered pass over a sample: the grid, the weights, the symmetry."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from ...data.support.errors import DataError
from ...data.support.rules import is_auto
from ...features.base import GRIDS, Extractor, Shape
from ...features.stack import FeatureStack, small_size
from ...features.symmetry import SYMMETRIES
from .probe import Candidate, Probe
from .ridge import RidgeScore, RidgeScorer

MINOR_WEIGHT = 1 / 8  # where the other blocks start, beside leading ones
LESSER_WEIGHT = 1 / 4  # of the largest; such a block has next to no say in which symmetry does best
NEARLY_WHOLE = 0.85  # of its side; an image that is shrunk any more loses its finest directions
WEIGHT_FACTORS = (4.0, 16.0, 64.0)  # tried on each weight, up and down; finer steps are lost in the noise

Trial = tuple[Candidate, RidgeScore]


class Sample(NamedTuple):
    """The training images that tuning looks at."""

    batch: np.ndarray
    labels: np.ndarray
    units: np.ndarray
    weights: np.ndarray


def tune(
    stack: FeatureStack, sample: Sample, default_grid: int, most_views: int, n_jobs: int
) -> tuple[FeatureStack, list[str]]:
    """An unfitted stack with no grid, symmetry or weight left at "auto", and which of those validation looked at."""
    start = _first_candidate(stack, default_grid, sample.batch.shape[1:])
    open_weights = _open_weights(stack)
    is_open = {
        "grid": any(extractor.grid_is_open for extractor in stack.extractors),
        "symmetry": is_auto(stack.symmetry),
        "weights": bool(open_weights),
    }
    topics = [topic for topic in is_open if is_open[topic]]
    scorer = RidgeScorer(sample.labels, sample.units, sample.weights)
    if not topics or not scorer.has_enough_rows:
        return _resolved(stack, start), []

    search = _Search(stack, sample.batch, scorer, start, n_jobs)
    if is_open["grid"]:
        search.choose_grid()
    for name in open_weights:
        search.choose_weight(name)
    if is_open["symmetry"]:
        search.choose_symmetry(most_views)
    return _resolved(stack, search.best), topics


def first_score(stack: FeatureStack, batch: np.ndarray, scorer: RidgeScorer, n_jobs: int) -> RidgeScore:
    """The score of a stack as it stands, without the blocks that others can stand in for."""
    blocks = [block for block in stack.extractors if not _has_stand_in(block, stack, batch.shape[1:])]
    cheap = FeatureStack(blocks, small_side=stack.small_side)
    return scorer.score(Probe(cheap, batch, n_jobs).gram(_first_candidate(cheap, 1, batch.shape[1:])))


def _leading_blocks(stack: FeatureStack) -> list[str]:
    return [name for name, extractor in zip(stack.names, stack.extractors, strict=True) if extractor.leads]


def _first_candidate(stack: FeatureStack, grid: int, shape: Shape) -> Candidate:
    """The defaults, with a coarser grid if the images are too small for this one."""
    leading = _leading_blocks(stack) or stack.names
    weights = {name: 1.0 if name in leading else MINOR_WEIGHT for name in stack.names} | stack.given_weights()
    candidate = Candidate(grid, "none" if is_auto(stack.symmetry) else stack.symmetry, weights)
    while candidate.grid > 1 and not _fits(stack, candidate, shape):
        candidate = candidate._replace(grid=candidate.grid - 1)
    _resolved(stack, candidate).n_features(shape)  # raises if the images are too small even so
    return candidate


def _open_weights(stack: FeatureStack) -> list[str]:
    """The blocks whose weight is to be chosen. Only the ratios matter, so at least one stays where it is."""
    fixed = list(stack.given_weights()) or (_leading_blocks(stack) or stack.names)[:1]
    return [name for name in stack.names if name not in fixed]


def _resolved(stack: FeatureStack, candidate: Candidate) -> FeatureStack:
    resolved = clone(stack)
    resolved.extractors = [
        extractor.with_grid(candidate.grid).with_symmetry(candidate.symmetry) for extractor in stack.extractors
    ]
    resolved.weights = tuple(candidate.weights.get(name, 1.0) for name in stack.names)
    resolved.symmetry = candidate.symmetry
    return resolved


def _fits(stack: FeatureStack, candidate: Candidate, shape: Shape) -> bool:
    """Whether images of this shape are large enough, and square if they need to be."""
    try:
        return bool(_resolved(stack, candidate).n_features(shape))
    except DataError:
        return False


def _has_stand_in(extractor: Extractor, stack: FeatureStack, shape: Shape) -> bool:
    if extractor.sees_fine_directions and small_size(shape, stack.small_side)[0] < NEARLY_WHOLE * shape[0]:
        return False
    return extractor.stand_in is not None and any(isinstance(other, extractor.stand_in) for other in stack.extractors)


class _Search:
    """Holds the best candidate so far, which a challenger must beat by a standard error."""

    def __init__(
        self, stack: FeatureStack, batch: np.ndarray, scorer: RidgeScorer, start: Candidate, n_jobs: int
    ) -> None:
        self._stack = stack
        self._shape = batch.shape[1:]
        self._probe = Probe(stack, batch, n_jobs)
        self._scorer = scorer
        self.best = start

    @cached_property
    def _best_score(self) -> RidgeScore:
        """Not worked out for the start unless it is needed, since that runs every block."""
        return self._scorer.score(self._probe.gram(self.best))

    def _score(self, candidate: Candidate) -> RidgeScore:
        return self._scorer.score(self._probe.gram(candidate), start=self._best_score.ridge)

    def _challenge(self, trials: list[Trial]) -> None:
        if not trials:
            return
        candidate, score = min(trials, key=lambda trial: trial[1].error)
        if self._scorer.beats(score, self._best_score):
            self.best = candidate
            self._best_score = score

    def _walk_downhill(self, candidates: list[Candidate]) -> list[Trial]:
        """Try candidates in order, for as long as the error falls."""
        trials = []
        error = self._best_score.error
        for candidate in candidates:
            if not _fits(self._stack, candidate, self._shape):
                continue
            score = self._score(candidate)
            trials.append((candidate, score))
            if score.error >= error:
                break
            error = score.error
        return trials

    def choose_grid(self) -> None:
        """Try coarser grids, and finer ones."""
        coarser = [self.best._replace(grid=grid) for grid in reversed(GRIDS) if grid < self.best.grid]
        finer = [self.best._replace(grid=grid) for grid in GRIDS if grid > self.best.grid]
        self._challenge(self._walk_downhill(coarser) + self._walk_downhill(finer))

    def choose_weight(self, name: str) -> None:
        """Try one block heavier, and lighter."""

        def scaled(factor: float) -> Candidate:
            return self.best._replace(weights=self.best.weights | {name: self.best.weights[name] * factor})

        heavier = [scaled(factor) for factor in WEIGHT_FACTORS]
        lighter = [scaled(1 / factor) for factor in WEIGHT_FACTORS]
        self._challenge(self._walk_downhill(heavier) + self._walk_downhill(lighter))

    def choose_symmetry(self, most_views: int) -> None:
        """Try symmetries from few views to many. One that contains a failed one is not worth encoding."""
        all_weights = self.best.weights
        self._leave_out_lesser_blocks()
        without_symmetry = self._best_score
        failed: list[set[int]] = []
        for symmetry, views in SYMMETRIES.items():
            candidate = self.best._replace(symmetry=symmetry)
            contains_a_failure = any(set(views) >= bad for bad in failed)
            if not 1 < len(views) <= most_views or contains_a_failure or not _fits(self._stack, candidate, self._shape):
                continue
            score = self._score(candidate)
            lesser = self._best_score if set(SYMMETRIES[self.best.symmetry]) <= set(views) else without_symmetry
            if self._scorer.beats(lesser, score) or self._scorer.harms_a_class(score, without_symmetry):
                failed.append(set(views))
            else:
                self._challenge([(candidate, score)])
        self.best = self.best._replace(weights=all_weights)

    def _leave_out_lesser_blocks(self) -> None:
        """Those with a stand-in or a minor weight are not worth encoding for every view."""
        kept = {
            name: self.best.weights[name]
            for name, block in zip(self._stack.names, self._stack.extractors, strict=True)
            if not _has_stand_in(block, self._stack, self._shape)
        }
        kept = {name: weight for name, weight in kept.items() if weight > LESSER_WEIGHT * max(kept.values())}
        if kept != self.best.weights:
            self.best = self.best._replace(weights=kept)
            self._best_score = self._scorer.score(self._probe.gram(self.best))
