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

from ...data.split import fold_numbers, spread_sample
from ...features.kernels.fold import fold
from ..engine.labelled import LabelledImages
from ..linear.rows import Rows

WIDTH = 128  # columns that each block is folded to
REFERENCES = 768  # training images that are kept; they cost the model file 256 bytes each for each block
NEIGHBOURS = 12  # whose mean distance is a reference's radius
FOLDS = 4  # of the references, to find how far a new image of the same kind lies
FAMILIAR = 0.985  # the share of held-out training images that lie within distance 1
LIMIT_WITHOUT_FOLDS = 2.0  # twice a reference's radius, for sets too small to hold any image out
LEAST_LIMIT = 0.5  # so that a set of near-copies does not make every new image unfamiliar
USUAL_GRAIN = 0.99  # the quantile of the training images' grain that counts as usual
NOISY_GRAIN = 0.85  # if that is usual, the images are themselves much like noise, and grain is not checked
LARGEST_HALF = 6e4  # float16 ends at 65,504


def _squared_lengths(points: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", points, points)[..., None]


def _lifted(points: np.ndarray) -> np.ndarray:
    """[q, |q|^2, 1], whose dot product with [-2 p, 1, |p|^2] is the squared distance from q to p."""
    return np.concatenate([points, _squared_lengths(points), np.ones_like(points[..., :1])], axis=-1)


def _gauges(points: np.ndarray, radii: np.ndarray | float = 1) -> np.ndarray:
    """[-2 p, 1, |p|^2] / radius: the other side of that dot product, in units of each point's radius."""
    return np.concatenate([-2 * points, np.ones_like(points[..., :1]), _squared_lengths(points)], axis=-1) / radii


def _radii(points: np.ndarray) -> np.ndarray:
    """Each point's mean squared distance to its neighbours, `(blocks, n, 1)`, kept clear of both extremes."""
    squares = np.maximum(_lifted(points) @ _gauges(points).swapaxes(1, 2), 0)
    nearest = np.sort(squares, axis=2)[..., 1 : NEIGHBOURS + 1]
    radii = nearest.sum(axis=2, keepdims=True) / max(nearest.shape[2], 1)
    typical, wide = np.quantile(radii, [0.5, 0.95], axis=1, keepdims=True).astype(np.float32)
    radii = np.minimum(radii, wide)  # an outlier must not excuse everything near it
    # Copies have a radius of zero. Each term covers the case in which the ones before it are zero too.
    return radii + 0.05 * typical + 1e-4 * squares.mean(axis=(1, 2), keepdims=True) + 1e-6


def _distances(sketches: np.ndarray, gauges: np.ndarray) -> np.ndarray:
    nearest = (_lifted(sketches) @ gauges.swapaxes(1, 2)).min(axis=2)
    return (np.maximum(nearest, 0) ** 0.25).mean(axis=0) ** 2  # no one block decides


def _sketches(features: np.ndarray, signs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    out = np.zeros((len(edges) - 1, len(features), WIDTH), np.float32)
    fold(features, signs, edges, out)
    return out


def _distance_limit(points: np.ndarray, folds: np.ndarray) -> float:
    """The distance that few of the references pass when they are measured against the other folds."""
    held_out = []
    for number in np.unique(folds[folds >= 0]):
        kept = points[:, folds != number]
        if kept.size:
            held_out.append(_distances(points[:, folds == number], _gauges(kept, _radii(kept))))
    if not held_out:
        return LIMIT_WITHOUT_FOLDS
    return max(np.quantile(np.concatenate(held_out), FAMILIAR), LEAST_LIMIT)


def _grain_limit(grain: np.ndarray) -> float:
    """Half way from the usual grain to that of pure noise, which is 1."""
    usual = float(np.quantile(grain, USUAL_GRAIN))
    return (usual + 1) / 2 if usual < NOISY_GRAIN else np.inf


@dataclass(frozen=True)
class Familiarity:
    """What a model keeps of its training set in order to measure that distance."""

    signs: np.ndarray  # (features,) for folding
    edges: np.ndarray  # (blocks + 1,) the first column of each block
    points: np.ndarray  # (blocks, references, WIDTH), float16
    radii: np.ndarray  # (blocks, references, 1)
    limits: np.ndarray  # the distance, and the grain, that count as 1

    @classmethod
    def fit(cls, data: LabelledImages, features: Rows, blocks: dict[str, slice], seed: int) -> Self:
        """From a sample of the training images, with their `features` and each block's columns in those."""
        rng = np.random.default_rng(seed)
        sample = spread_sample(data.labels, REFERENCES, rng)
        signs = rng.choice(np.array([-1, 1], np.int8), features.width)
        edges = np.array([0, *(columns.stop for columns in blocks.values())], np.int64)
        sketches = np.concatenate(
            [_sketches(rows, signs, edges) for _, rows in features.subset(sample).blocks()], axis=1
        )
        stored = sketches.clip(-LARGEST_HALF, LARGEST_HALF).astype(np.float16)
        points = stored.astype(np.float32)
        folds = fold_numbers(data.labels[sample], data.units[sample], FOLDS, rng)
        limits = np.array([_distance_limit(points, folds), _grain_limit(data.images.facts["grain"])])
        return cls(signs, edges, stored, _radii(points), limits)

    def check(self, width: int) -> None:
        """Raise unless the arrays fit each other and this many features. The kernel trusts them to."""
        blocks = len(self.edges) - 1
        references = self.points.shape[1]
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
