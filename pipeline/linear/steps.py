"""Step sizes from the data.

Along a direction in which the features have variance v, the objective curves by about `curvature * v + 2 * alpha`,
and the longest safe step is the inverse of that. Stacked features have a few directions with thousands of times the
variance of the rest, so one step for all would crawl. Giving each of the top directions its own is preconditioning.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .batches import MOST_MODELS, Batch
from .objective import Objective
from .rows import Rows

RANK = 256  # directions that get a step of their own
SAMPLED_RANK = 160  # fewer, if they come from a sample of the rows, which shows the weak ones poorly
SAMPLE = 2048  # rows that they are found from...
SAMPLE_VALUES = 2**20  # ...or as many as have this many values, in a narrow matrix
ROUNDING_FLOOR = 50  # a variance below this many roundings of the largest is noise
PROBES = 4  # vectors in the power method
POWER_STEPS = 5  # enough for a step size, which need not be exact
MOMENTUM_HEADROOM = 10  # momentum of 0.9 stays stable at steps this many times longer


@dataclass
class Steps:
    """A step `size` for each weight, less `cuts (alphas, 1, directions)` along some orthonormal `directions`."""

    size: Any
    directions: np.ndarray | None = None  # (directions, features + 1)
    cuts: np.ndarray | None = None

    def times(self, gradient: np.ndarray) -> np.ndarray:
        """The move that this gradient asks for."""
        move = np.multiply(self.size, gradient, order="C")
        if self.directions is not None:
            flat = move.reshape(-1, move.shape[2])
            directions = Batch(self.directions) if len(flat) > MOST_MODELS else self._for_few_models
            along = directions.dots(gradient.reshape(flat.shape)).reshape(*gradient.shape[:2], -1)
            directions.add_weighted(-(along * self.cuts).reshape(len(flat), -1), flat)
        return move

    def spread_out(self, rows: Rows) -> tuple[Rows, Steps]:
        """The rows with a column of their own for each direction, in front, and the steps for those columns.

        Dot products between rows are kept, so under an L2 penalty it is the same problem. It takes a copy of the rows,
        and then a step costs no products with the directions. `gathered` takes the weights back.
        """
        assert self.directions is not None
        directions = self.directions[:, :-1]
        values = np.asarray(rows)
        along = values @ directions.T
        values -= along @ directions
        return Rows(np.hstack([along, values])), Steps(np.concatenate([self.size[..., :1] - self.cuts, self.size], 2))

    def gathered(self, weights: np.ndarray) -> np.ndarray:
        """Weights for the original rows, from those for the rows that were spread out."""
        assert self.directions is not None
        along, rest = np.split(weights, [len(self.directions)], axis=2)
        return rest + (along - rest @ self.directions.T) @ self.directions  # rounding leaves a little of `rest` there

    @cached_property
    def _for_few_models(self) -> Batch:
        directions = Rows(np.ascontiguousarray(self.directions))
        directions.least_in_place = 0  # they are used at every step, and BLAS would copy them each time
        return directions.batch(slice(None), 1)


def principal_directions(rows: Rows, rank: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The `rank` directions of most variance in centred rows, `(rank, features)`, and their variances, rising.

    Narrow matrices are solved exactly. Otherwise this is randomised SVD: random mixtures of rows already lean towards
    the top directions, one multiplication by the covariance leans them further, and the rest is solved in their span.
    """
    if rows.width <= 2 * rank:
        covariance = np.zeros((rows.width, rows.width))
        for _, block in rows.blocks():
            covariance += block.T @ block
        variances, axes = np.linalg.eigh(covariance / len(rows))
        return axes[:, -rank:].T.astype(rows.dtype), variances[-rank:]
    basis = rows.weighted_sums(rng.standard_normal((min(rank, len(rows)), len(rows)), rows.dtype))
    basis = _orthonormal(rows.weighted_sums(_orthonormal(rows.dots(basis))))
    inside = rows.dots(basis).T.astype(np.float64)
    variances, axes = np.linalg.eigh(inside.T @ inside / len(rows))
    return axes.T.astype(rows.dtype) @ basis, variances


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    """Orthonormal rows with the same span, from the small matrix of their dot products: much faster than QR."""
    exact = vectors.astype(np.float64)
    sizes, axes = np.linalg.eigh(exact @ exact.T)
    kept = sizes > sizes[-1] * 1e-13  # the rest is float64's rounding
    return ((axes[:, kept] / np.sqrt(sizes[kept])).T @ exact).astype(vectors.dtype)


class Spectrum:
    """How the variance of centred rows is spread, as far as step sizes need to know.

    `kind` says which steps are allowed: "directions" for a smooth penalty, "columns" for L1, whose proximal step
    works one weight at a time, and "single" for the max-norm projection and for plain SGD.
    """

    def __init__(self, rows: Rows, variances: np.ndarray, kind: str, rng: np.random.Generator) -> None:
        order = rng.permutation(len(rows))
        size = max(SAMPLE, SAMPLE_VALUES // rows.width)
        self.directions = np.empty((0, rows.width), rows.dtype)
        self.variances = np.empty(0)
        self.level: Any = variances.mean() or 1.0  # the variance assumed outside `directions`
        if kind == "columns":
            self.level = np.where(variances > 0, variances, self.level)
        elif kind == "directions" and variances.any():
            sample = rows.subset(order[:size])
            rank = RANK if len(rows) <= size or rows.width <= RANK else SAMPLED_RANK
            self.directions, found = principal_directions(sample, rank, rng)
            self.level = max(found[0], found[-1] * ROUNDING_FLOOR * np.finfo(rows.dtype).eps)
            self.variances = np.maximum(found, self.level)
        self.top, self.trace = self._measure(rows.subset(order[-size // 2 :]), rng)

    def _measure(self, rows: Rows, rng: np.random.Generator) -> tuple[float, float]:
        """The largest and the total variance that is left after rescaling, on rows other than those it came from."""
        scale = np.asarray(self.level**-0.5, rows.dtype)
        shrink = np.empty(0, rows.dtype)  # the share that is taken off along each of the directions
        if len(self.variances):
            shrink = (1 - np.sqrt(self.level / self.variances)).astype(rows.dtype)

        trace = 0.0
        variance_taken = 1 - (1 - shrink.astype(float)) ** 2
        for _, block in rows.blocks():
            along = block @ self.directions.T * np.mean(scale)
            scaled = block * scale
            trace += np.einsum("ij,ij->", scaled, scaled, dtype=np.float64)
            trace -= np.sum(along.astype(np.float64) ** 2 @ variance_taken)

        def rescaled(vectors: np.ndarray) -> np.ndarray:
            return (vectors - (vectors @ self.directions.T * shrink) @ self.directions) * scale

        probes = rng.standard_normal((PROBES, rows.width), rows.dtype)
        for _ in range(POWER_STEPS):
            probes /= np.maximum(np.linalg.norm(probes, axis=1, keepdims=True), 1e-30)
            probes = rescaled(rows.weighted_sums(rows.dots(rescaled(probes)) / len(rows)))
        top = np.linalg.norm(probes, axis=1).max()
        return max(float(top), 1.0), max(trace / len(rows), 0.0) + 1  # the bias is a feature of variance 1

    def steps(self, objective: Objective, curvature: float, batch_size: int, momentum: bool) -> Steps:
        """Steps that are safe both for the mean gradient and for the noise of a batch."""
        weights = np.ones(1) if objective.sample_weight is None else objective.sample_weight
        noise = np.mean(weights**2) / (1 - objective.dropout) / batch_size - 1 / len(objective)
        curvature *= self.top / (MOMENTUM_HEADROOM if momentum else 1) + self.trace * max(noise, 0)
        size = np.full((len(objective.alpha), 1, objective.rows.width + 1), 1 / curvature, objective.rows.dtype)
        size[..., :-1] = 1 / (curvature * self.level + 2 * objective.ridge)
        if not len(self.variances):
            return Steps(size)
        cuts = size[..., :1] - 1 / (curvature * self.variances + 2 * objective.ridge)
        return Steps(size, np.pad(self.directions, [(0, 0), (0, 1)]), cuts.astype(size.dtype))
