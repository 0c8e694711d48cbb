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

from ...data.split import spread_sample
from ...features.kernels.fold import fold
from ..engine.labelled import LabelledImages
from ..linear.rows import Rows

WIDTH = 128  # columns that each block is folded to
REFERENCES = 768  # training images that are kept; they cost the model file 256 bytes each for each block
NEIGHBOURS = 12  # whose mean distance is a reference's radius
FAMILIAR = 0.99  # the quantile of the references' own distances that the limit starts from
# Few references say little of the tail. The limit lies beyond that quantile by its gap from the median, times this over
# the root of their number; and by a share of itself, this over their number.
DOUBT_IN_SPREAD = 3
DOUBT_IN_LEVEL = 2
LEAST_LIMIT = 0.5  # so that a set of very like images does not make every new one unfamiliar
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


def _squares_between_units(points: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Squared distances `(blocks, n, n)`. They are NaN within a unit, whose images are nearer than new ones will be."""
    squares = np.maximum(_lifted(points) @ _gauges(points).swapaxes(1, 2), 0)
    squares[:, units[:, None] == units] = np.nan
    return squares


def _radii(squares: np.ndarray) -> np.ndarray:
    """Each point's mean squared distance to its neighbours, `(blocks, n, 1)`, kept clear of both extremes."""
    radii = np.nanmean(np.sort(squares, axis=2)[..., :NEIGHBOURS], axis=2, keepdims=True)
    typical, wide = np.quantile(radii, [0.5, 0.95], axis=1, keepdims=True).astype(np.float32)
    radii = np.minimum(radii, wide)  # an outlier must not excuse everything near it
    # Like images can have a radius of zero. Each term covers the case in which the ones before it are zero too.
    return radii + 0.05 * typical + 1e-4 * np.nanmean(squares, axis=(1, 2), keepdims=True) + 1e-6


def _over_blocks(nearest: np.ndarray) -> np.ndarray:
    """One distance from each block's squared one. Their roots are averaged, so that no one block decides."""
    return (np.maximum(nearest, 0) ** 0.25).mean(axis=0) ** 2


def _edges(blocks: dict[str, slice]) -> np.ndarray:
    return np.array([0, *(columns.stop for columns in blocks.values())], np.int64)


def _sketches(features: np.ndarray, signs: np.ndarray, edges: np.ndarray) -> np.ndarray:
    out = np.zeros((len(edges) - 1, len(features), WIDTH), np.float32)
    fold(features, signs, edges, out)
    return out


def _distance_limit(squares: np.ndarray, radii: np.ndarray, n_units: int) -> float:
    """A distance that few new images will pass, from each reference's distance to those of the other units."""
    distances = _over_blocks(np.nanmin(squares / radii.swapaxes(1, 2), axis=2))
    median, high = np.quantile(distances, [0.5, FAMILIAR])
    limit = (high + (high - median) * DOUBT_IN_SPREAD / n_units**0.5) * (1 + DOUBT_IN_LEVEL / n_units)
    return max(limit, LEAST_LIMIT)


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
        originals = data.first_of_each_family
        if len(originals) < 2:  # one picture under two labels, joined to all the rest
            originals = np.arange(len(data))
        sample = originals[spread_sample(data.labels[originals], REFERENCES, rng)]
        signs = rng.choice(np.array([-1, 1], np.int8), (features.width,))
        edges = _edges(blocks)
        sketches = np.concatenate(
            [_sketches(rows, signs, edges) for _, rows in features.subset(sample).blocks()], axis=1
        )
        stored = sketches.clip(-LARGEST_HALF, LARGEST_HALF).astype(np.float16)
        units = data.units[sample]
        if len(np.unique(units)) < 2:
            units = np.arange(len(sample))
        squares = _squares_between_units(stored.astype(np.float32), units)
        radii = _radii(squares)
        distance_limit = _distance_limit(squares, radii, len(np.unique(units)))
        return cls(signs, edges, stored, radii, np.array([distance_limit, _grain_limit(data.images.facts["grain"])]))

    def check(self, blocks: dict[str, slice]) -> None:
        """Raise unless the arrays fit each other and these blocks. The kernel trusts them to."""
        edges = _edges(blocks)
        references = self.points.shape[1]
        shapes = [array.shape for array in (self.signs, self.points, self.radii, self.limits)]
        fits = shapes == [(edges[-1],), (len(blocks), references, WIDTH), (len(blocks), references, 1), (2,)]
        has_its_types = (self.signs.dtype, self.edges.dtype) == (np.int8, np.int64)
        if not fits or not references or not has_its_types or not np.array_equal(self.edges, edges):
            raise ValueError("the reference images do not fit the features")
        if not ((self.radii > 0).all() and (self.limits > 0).all()):
            raise ValueError("the radii and the limits of the reference images must be positive")

    @cached_property
    def _gauges(self) -> np.ndarray:
        return _gauges(self.points.astype(np.float32), self.radii)

    def sketches(self, features: np.ndarray) -> np.ndarray:
        """A few columns for each image, between which distances are about those between the features."""
        return np.hstack(list(_sketches(features, self.signs, self.edges)))

    @property
    def references(self) -> np.ndarray:
        """The `sketches` of the training images that are kept."""
        return np.hstack(list(self.points), dtype=np.float32)

    def distances(self, features: np.ndarray, grain: np.ndarray) -> np.ndarray:
        """For each image, a distance that is above 1 if it is unfamiliar."""
        sketches = _sketches(features, self.signs, self.edges)
        far = _over_blocks((_lifted(sketches) @ self._gauges.swapaxes(1, 2)).min(axis=2))
        return np.maximum(far / self.limits[0], grain / self.limits[1])
