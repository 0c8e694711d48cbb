"""Cheap versions of a stack's blocks, run on a sample, so that many settings can be compared for little."""

from typing import Any, NamedTuple

import numpy as np

from ...data.arrays import to_grey
from ...data.support.threads import in_threads, spans
from ...features.stack import FeatureStack, rooted, spread, worth_a_call
from ...features.symmetry import SYMMETRIES, views_of


class Candidate(NamedTuple):
    """One setting of what tuning chooses."""

    grid: int  # for the blocks whose own is open
    symmetry: str
    weights: dict[str, float]  # by block; a block that is not named is left out


class _BlockProbe:
    """One block's cheap version, with what has been computed from it so far."""

    def __init__(self, original: Any, batch: np.ndarray, n_jobs: int) -> None:
        if original.sees_fine_directions:
            batch = to_grey(batch)  # once, and not for each view
        self._original = original
        self._batch = batch
        self._block = original.with_grid(1).for_tuning(batch.shape[1:])
        self._n_jobs = n_jobs
        self._block.fit(batch)
        self._grams: dict[tuple[int | None, str], np.ndarray] = {}  # by grid and symmetry
        self._sums: dict[str, np.ndarray] = {}  # by symmetry, for the latest grid only
        self._latest_grid: int | None = None

    def gram(self, grid: int, symmetry: str) -> np.ndarray:
        """The dot products of the images' features, scaled as a stack would scale them at a weight of 1."""
        own_grid = self._original.with_grid(grid).grid if self._original.grid_is_open else None
        if (own_grid, symmetry) not in self._grams:
            if own_grid != self._latest_grid:
                self._block.set_params(grid=own_grid)  # a grid only pools, so nothing has to be learned again
                self._latest_grid = own_grid
                self._sums = {}
            values = rooted(self._block, self._sum_over_views(symmetry))
            mean = values.mean(axis=0)
            values = values - mean
            variances = np.einsum("ij,ij->j", values, values) / len(values)
            self._grams[own_grid, symmetry] = values @ values.T / spread(mean, variances) ** 2
        return self._grams[own_grid, symmetry]

    def _sum_over_views(self, symmetry: str) -> np.ndarray:
        """The block's vectors summed over a symmetry's views, starting from the largest such sum that is at hand."""
        views = set(SYMMETRIES[symmetry])
        at_hand = [name for name, its_views in SYMMETRIES.items() if name in self._sums and set(its_views) <= views]
        total: Any = 0
        if at_hand:
            total = self._sums[at_hand[-1]]
            views -= set(SYMMETRIES[at_hand[-1]])

        def summed(rows: slice) -> Any:
            vectors = self._block.vectors(views_of(self._batch[rows], tuple(sorted(views))))
            return vectors.reshape(len(views), -1, vectors.shape[1]).sum(axis=0)

        if views:
            shape = self._batch.shape[1:]
            at_a_time = max(self._block.chunk_rows(shape), 2 * worth_a_call(shape))  # one block is lighter than a stack
            chunks = spans(len(self._batch), max(1, at_a_time // len(views)))
            total = total + np.concatenate(list(in_threads(summed, chunks, self._n_jobs)))
        self._sums[symmetry] = total
        return total


class Probe:
    """Gives the Gram matrix of a sample's features under any candidate."""

    def __init__(self, stack: FeatureStack, batch: np.ndarray, n_jobs: int) -> None:
        self._seen = stack.as_seen(batch)
        self._originals = dict(zip(stack.names, stack.extractors, strict=True))
        self._n_jobs = n_jobs
        self._blocks: dict[str, _BlockProbe] = {}

    def _start(self, name: str) -> _BlockProbe:
        block = self._originals[name]
        return _BlockProbe(block, self._seen[block.sees_detail], self._n_jobs)

    def gram(self, candidate: Candidate) -> np.ndarray:
        """`features @ features.T`, which is a weighted sum of the blocks' own."""
        new = [name for name in candidate.weights if name not in self._blocks]
        self._blocks |= zip(new, in_threads(self._start, new, self._n_jobs), strict=True)
        terms = (
            self._blocks[name].gram(candidate.grid, candidate.symmetry) * weight**2
            for name, weight in candidate.weights.items()
        )
        return np.asarray(sum(terms))
