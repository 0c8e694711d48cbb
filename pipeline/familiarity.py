"""How far an image lies from the training set.

In each block, take the distance to the nearest of some training images, in units of that image's distance to its own
neighbours: so a class that is spread out does not excuse everything else. The blocks count equally, whatever their
weight in the classifier. Blocks are first folded to a few columns, which keeps distances roughly and costs little.

Shrinking an image smooths noise into what looks like a fine texture, so the grain of the pixels is checked as well.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..data.split import fold_numbers, spread_sample
from ..features.kernels.fold import fold
from .linear.rows import Rows

WIDTH, REFERENCES, NEIGHBOURS = 128, 768, 12
FAMILIAR = 0.985  # the share of held-out training images that lie within distance 1


def _squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", points, points)[..., None]


def _lifted(points: np.ndarray) -> np.ndarray:
    """[q, |q|^2, 1], whose dot product with [-2 p, 1, |p|^2] is the squared distance from q to p."""
    return np.concatenate([points, _squared_lengths(points), np.ones_like(points[..., :1])], axis=-1)


def _gauges(points: np.ndarray, radii: np.ndarray | float = 1) -> np.ndarray:
    return np.concatenate([-2 * points, np.ones_like(points[..., :1]), _squared_lengths(points)], axis=-1) / radii


def _radii(points: np.ndarray) -> np.ndarray:
    """Each point's mean squared distance to its neighbours, `(blocks, n, 1)`, kept clear of both extremes."""
    squares = np.maximum(_lifted(points) @ _gauges(points).swapaxes(1, 2), 0)
    nearest = np.sort(squares, axis=2)[..., 1 : NEIGHBOURS + 1]
    radii = nearest.sum(axis=2, keepdims=True) / max(nearest.shape[2], 1)
    typical, wide = np.quantile(radii, [0.5, 0.95], axis=1, keepdims=True).astype(np.float32)
    return np.minimum(radii, wide) + 0.05 * typical + 1e-4 * squares.mean(axis=(1, 2), keepdims=True) + 1e-6


def _distances(sketches: np.ndarray, gauges: np.ndarray) -> np.ndarray:
    nearest = (_lifted(sketches) @ gauges.swapaxes(1, 2)).min(axis=2)
    return (np.maximum(nearest, 0) ** 0.25).mean(axis=0) ** 2  # no one block decides


def _sketches(features: np.ndarray, signs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    out = np.zeros((len(edges) - 1, len(features), WIDTH), np.float32)
    fold(features, signs, edges, out)
    return out


@dataclass(frozen=True)
class Familiarity:
    """What a model keeps of its training set in order to measure that distance."""

    signs: np.ndarray  # (features,) for folding
    edges: np.ndarray  # (blocks + 1,) the first column of each block
    points: np.ndarray  # (blocks, references, WIDTH), float16
    radii: np.ndarray  # (blocks, references, 1)
    limits: np.ndarray  # the distance, and the grain, that count as 1

    @classmethod
    def fit(
        cls, rows: Rows, blocks: dict[str, slice], grain: np.ndarray, labels: np.ndarray, units: np.ndarray, seed: int
    ) -> Self:
        """From a sample of the training features. The limit comes from images held out in turn."""
        rng = np.random.default_rng(seed)
        sample = spread_sample(np.unique(labels, return_inverse=True)[1], REFERENCES, rng)
        signs, edges = (
            rng.choice(np.array([-1, 1], np.int8), rows.width),
            np.array([0, *(at.stop for at in blocks.values())], np.int64),
        )
        points = np.concatenate([_sketches(part, signs, edges) for _, part in rows.subset(sample).blocks()], axis=1)
        points = points.clip(-6e4, 6e4).astype(np.float16).astype(np.float32)
        folds, held_out = fold_numbers(labels[sample], units[sample], 4, rng), []
        for number in np.unique(folds[folds >= 0]):
            if (kept := points[:, folds != number]).size:
                held_out.append(_distances(points[:, folds == number], _gauges(kept, _radii(kept))))
        limit = np.quantile(np.concatenate(held_out), FAMILIAR) if held_out else 2.0
        usual = float(np.quantile(grain, 0.99))
        coarsest = (usual + 1) / 2 if usual < 0.85 else np.inf  # half way to pure noise, unless that is usual
        return cls(signs, edges, points.astype(np.float16), _radii(points), np.array([max(limit, 0.5), coarsest]))

    def check(self, width: int) -> None:
        """Raise unless the arrays fit each other and this many features. The kernel trusts them to."""
        blocks, references = len(self.edges) - 1, self.points.shape[1]
        shapes = [array.shape for array in (self.signs, self.points, self.radii, self.limits)]
        fits = shapes == [(width,), (blocks, references, WIDTH), (blocks, references, 1), (2,)]
        if not fits or self.edges[0] != 0 or self.edges[-1] != width or (np.diff(self.edges) <= 0).any():
            raise ValueError("the reference images do not fit the features")

    @cached_property
    def _gauges(self) -> np.ndarray:
        return _gauges(self.points.astype(np.float32), self.radii)

    def distances(self, features: np.ndarray, grain: np.ndarray) -> np.ndarray:
        """For each image, a distance that is above 1 if it is unfamiliar."""
        far = _distances(_sketches(features, self.signs, self.edges), self._gauges)
        return np.maximum(far / self.limits[0], grain / self.limits[1])
