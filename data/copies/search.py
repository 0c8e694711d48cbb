"""Propose pairs of similar outlines, in n log n time, and join those that pass a test.

Each round turns every picture to the view that best fits a random smooth pattern, so that copies mostly end up the same
way round. It halves the set along random directions until the parts are small, and compares all with all inside each.
A pair that one round parts, another is likely to keep together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..split import components
from .outlines import FREQUENCIES, LENGTH, N_VIEWS, relative_views, unit_length, view_matrices

LEAF = 512  # the most pictures that are compared all with all
SMOOTHNESS = 2  # random patterns fall off as this power of the frequency, since shifts disturb coarse waves least
COMMON_LOOK = 0.55  # the length of the mean outline, above which the pictures are much alike
LEAST_SIMILARITY = 0.4  # a cosine; a copy that is shifted by 5% is nearly always above it
# Rounds go on until this many in a row find next to nothing. One round finds most copies, and half of the hardest.
PATIENCE = 5
FEW = 0.004  # pairs, as a share of the pictures
MOST_ROUNDS = 16
# Proposals are tested best first, in batches, for as long as that pays.
BATCHES = 24
SMALLEST_BATCH = 64
WORTHWHILE = 0.05  # the share of a batch that must pass for the next one to be tested


class Pairs(NamedTuple):
    """Each first picture is like this view of the second."""

    first: np.ndarray
    second: np.ndarray
    view: np.ndarray
    similarity: np.ndarray

    def some(self, index: np.ndarray | slice) -> Pairs:
        """The pairs at some positions."""
        return Pairs(*(values[index] for values in self))


class Links(NamedTuple):
    """What a search found."""

    families: np.ndarray  # a number for each picture, which it shares with those that it is joined to
    nearest_other: np.ndarray  # its highest similarity to a picture outside its family


def link(outlines: np.ndarray, passes: Callable[[Pairs], np.ndarray], n_known: int = 0) -> Links:
    """Join pictures through the pairs that pass. The first `n_known` are looked among, and not looked for."""
    outlines = _without_common_look(unit_length(outlines))
    rng = np.random.default_rng(0)
    families = np.arange(len(outlines), dtype=np.int32)
    failed = np.empty(0, np.int64)
    proposed: list[Pairs] = []
    idle_rounds = 0
    while idle_rounds < PATIENCE and len(proposed) < MOST_ROUNDS:
        pairs = _untried(_propose(outlines, families, n_known, rng), failed, len(outlines))
        proposed.append(pairs)
        passed = _test_best_first(pairs, passes, max(SMALLEST_BATCH, (len(outlines) - n_known) // BATCHES))
        tested = pairs.some(slice(len(passed)))
        failed = np.concatenate([failed, _keys(tested.some(~passed), len(outlines))])
        if passed.any():
            families = _joined(families, tested.some(passed))
        idle_rounds = 0 if passed.sum() > FEW * len(outlines) else idle_rounds + 1

    nearest_other = np.zeros(len(outlines), np.float32)
    for first, second, _, similarity in proposed:
        for side in first, second:
            np.maximum.at(nearest_other, side, similarity * (families[first] != families[second]))
    return Links(families, nearest_other)


def have_common_look(outlines: np.ndarray) -> bool:
    """Whether these outlines, of unit length, are many and much alike."""
    return len(outlines) >= LENGTH and bool(np.linalg.norm(outlines.mean(axis=0, dtype=np.float32)) > COMMON_LOOK)


def _without_common_look(outlines: np.ndarray) -> np.ndarray:
    """Whitened outlines, if the pictures all look alike. Those show what is each one's own."""
    if not have_common_look(outlines):
        return outlines
    views = view_matrices()
    moments = (views.swapaxes(1, 2) @ (outlines.T @ outlines) @ views).mean(axis=0)  # so views still work afterwards
    energies, axes = np.linalg.eigh(moments.astype(np.float64))
    floor = max(np.median(energies), 1e-6 * energies.max())  # what lies below is mostly noise
    return unit_length(outlines @ (axes / np.sqrt(np.maximum(energies, floor)) @ axes.T))


def _smooth_pattern(rng: np.random.Generator) -> np.ndarray:
    return (rng.normal(size=LENGTH) / FREQUENCIES**SMOOTHNESS).astype(np.float32)


def _leaves(outlines: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    parts = [np.arange(len(outlines))]
    while len(parts[0]) > LEAF:
        along = outlines @ _smooth_pattern(rng)
        parts = [half for part in parts for half in np.array_split(part[np.argsort(along[part])], 2)]
    return parts


def _propose(outlines: np.ndarray, families: np.ndarray, n_known: int, rng: np.random.Generator) -> Pairs:
    """One round: for each picture, the most similar one in its leaf that is not of its family yet."""
    views = (outlines @ (view_matrices() @ _smooth_pattern(rng)).T).argmax(axis=1)
    turned = np.empty_like(outlines)
    for view in range(N_VIEWS):
        turned[views == view] = outlines[views == view] @ view_matrices()[view]

    second = np.zeros(len(outlines), np.intp)
    similarity = np.zeros(len(outlines), np.float32)
    for leaf in _leaves(turned, rng):
        asked = leaf[leaf >= n_known]
        cosines = turned[asked] @ turned[leaf].T
        np.putmask(cosines, families[asked, None] == families[leaf], 0)
        best = cosines.argmax(axis=1)
        second[asked] = leaf[best]
        similarity[asked] = cosines[np.arange(len(asked)), best]
    first = np.flatnonzero(similarity > LEAST_SIMILARITY)
    return Pairs(first, second[first], relative_views()[views[first], views[second[first]]], similarity[first])


def _keys(pairs: Pairs, count: int) -> np.ndarray:
    """A number for each pair and view. It is the same either way round, unless the view is a quarter turn."""
    lower = np.minimum(pairs.first, pairs.second).astype(np.int64)
    return (lower * count + np.maximum(pairs.first, pairs.second)) * N_VIEWS + pairs.view


def _untried(pairs: Pairs, failed: np.ndarray, count: int) -> Pairs:
    """The pairs that have not failed before, once each, and the most similar first."""
    keys, positions = np.unique(_keys(pairs, count), return_index=True)
    positions = positions[~np.isin(keys, failed, kind="sort")]
    return pairs.some(positions[np.argsort(-pairs.similarity[positions], kind="stable")])


def _test_best_first(pairs: Pairs, passes: Callable[[Pairs], np.ndarray], batch: int) -> np.ndarray:
    """Whether each of the leading pairs passes."""
    results = [np.empty(0, bool)]
    for start in range(0, len(pairs.first), batch):
        results.append(passes(pairs.some(slice(start, start + batch))))
        if results[-1].mean() < WORTHWHILE:
            break
    return np.concatenate(results)


def _joined(families: np.ndarray, pairs: Pairs) -> np.ndarray:
    return components(families[pairs.first], families[pairs.second], len(families))[families]
