"""Several extractors side by side, scaled so that they can share one classifier."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..data.errors import DataError, listing
from ..data.rules import POSITIVE, Rule, one_of, several
from ..data.threads import in_threads, spans
from .base import Extractor, Shape
from .symmetry import SYMMETRIES, undo, view

WEIGHTS = (
    one_of("auto")
    | several(POSITIVE)
    | Rule(lambda value: isinstance(value, Mapping) and all(map(POSITIVE.accepts, value.values())), "a dict of them")
)


def rooted(extractor: Extractor, vectors: np.ndarray) -> np.ndarray:
    """The square root of a histogram, which keeps its few large bins from drowning the rest."""
    return np.sqrt(vectors) if extractor.histogram else vectors


def spread(mean: np.ndarray, variances: np.ndarray) -> float:
    """A block's total standard deviation. One that hardly varies in training is not blown up to look as if it did."""
    return float(np.sqrt(variances.sum() + 1e-5 * (mean @ mean))) or 1.0


class FeatureStack(Extractor):
    """The blocks of several extractors, concatenated.

    Each block is averaged over the views of `symmetry`, square-rooted (except raw pixels), centred, and divided by one
    number for the whole block, so that its share of the variance follows the square of its weight. Means and scales
    come from the training set alone, and the mean variance of a column is 1.

    Parameters
    ----------
    extractors : they are cloned, and run in the stack's threads.
    weights : one for each block, in order or by name. Those left out, or "auto", are 1 unless validation sets them.
    symmetry : "none", "mirror" (left to right), "flips" (also upside down), "turns" (quarter turns) or "all". Images
        that differ only so get the same features. "auto" is "none" unless validation sets it.
    n_jobs : threads.

    Attributes
    ----------
    extractors_ : the fitted clones.
    slices_ : each block's columns, by name.
    mean_, scale_ : a feature is (square-rooted value - mean_) * scale_.
    """

    name = "stack"
    state: ClassVar[tuple[str, ...]] = ("shape_", "mean_", "scale_")
    chunk_pixels = 2**15
    rules: ClassVar[dict[str, Rule]] = {
        "extractors": several(
            Rule(lambda value: isinstance(value, Extractor) and value.name != "stack", "an extractor")
        ),
        "weights": WEIGHTS,
        "symmetry": one_of("auto", *SYMMETRIES),
    }

    def __init__(
        self,
        extractors: Sequence[Extractor],
        weights: str | Sequence[float] | Mapping[str, float] = "auto",
        symmetry: str = "none",
        n_jobs: int | None = 1,
    ) -> None:
        self.extractors = extractors
        self.weights = weights
        self.symmetry = symmetry
        self.n_jobs = n_jobs

    @property
    def names(self) -> list[str]:
        """The name of each block: "hog", and then "hog2" if there is another."""
        kinds = [extractor.name for extractor in self.extractors]
        return [kind + (str(kinds[:i].count(kind) + 1) if kind in kinds[:i] else "") for i, kind in enumerate(kinds)]

    @property
    def given_weights(self) -> dict[str, float]:
        """The weights that are not left open, by name."""
        if isinstance(self.weights, str):
            return {}
        if isinstance(self.weights, Mapping) and set(self.weights) <= set(self.names):
            return dict(self.weights)
        if isinstance(self.weights, Mapping) or len(self.weights) != len(self.names):
            raise ValueError(f"FeatureStack: weights={self.weights!r} does not fit the blocks {listing(self.names)}.")
        return dict(zip(self.names, self.weights, strict=True))

    @property
    def views(self) -> tuple[int, ...]:
        """The views that features are averaged over."""
        return SYMMETRIES["none" if self.symmetry == "auto" else self.symmetry]

    @property
    def slices_(self) -> dict[str, slice]:
        widths = [extractor.n_features(tuple(self.shape_)) for extractor in self.extractors_]
        return dict(zip(self.names, (slice(*ends) for ends in pairwise(accumulate(widths, initial=0))), strict=True))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each column's block, and its number in the block."""
        return np.array([f"{name}_{i}" for name, at in self.slices_.items() for i in range(at.stop - at.start)], object)

    def validate(self) -> None:
        super().validate()
        for extractor in self.extractors:
            extractor.validate()
        self.given_weights  # noqa: B018

    def n_features(self, shape: Shape) -> int:
        if max(self.views) >= 4 and shape[0] != shape[1]:
            raise DataError(f"symmetry={self.symmetry!r} needs square images, and these are {shape[0]}x{shape[1]}.")
        return sum(extractor.n_features(shape) for extractor in self.extractors)

    def learn(self, batch: np.ndarray, for_scale: int | None = None) -> None:
        """Fit the extractors on the batch, and then the means and scales on all of it or on its first `for_scale`."""
        if not len(batch):
            raise DataError("There are no images to fit the stack on.")
        self.extractors_ = [clone(extractor).fit(batch) for extractor in self.extractors]
        self.shape_ = np.array(batch.shape[1:], np.int64)
        batch = batch[:for_scale]

        def moments(rows: slice) -> np.ndarray:
            values = np.hstack([rooted(block, means) for block, means in self._means(batch[rows])], dtype=np.float64)
            return np.stack([values.sum(axis=0), (values**2).sum(axis=0)])

        chunks = spans(len(batch), self.chunk_rows(batch.shape[1:]))
        mean, squares = np.asarray(sum(in_threads(moments, chunks, self.n_jobs))) / len(batch)
        weights = np.array([self.given_weights.get(name, 1.0) for name in self.names])
        self.mean_, self.scale_ = mean.astype(np.float32), np.empty(len(mean), np.float32)
        for weight, at in zip(weights * np.sqrt(len(mean) / (weights @ weights)), self.slices_.values(), strict=True):
            self.scale_[at] = weight / spread(mean[at], np.maximum(squares[at] - mean[at] ** 2, 0))

    def check_state(self, shape: Shape) -> None:
        check_is_fitted(self, "scale_")
        if self.shape_.tolist() != list(shape):
            raise DataError(f"The stack was fitted on images of shape {tuple(self.shape_.tolist())}, not {shape}.")
        if not self.mean_.shape == self.scale_.shape == (self.n_features(shape),):
            raise DataError("The stack's parameters have changed since it was fitted. Fit it again.")
        for extractor in self.extractors_:
            extractor.check_state(shape)

    def _means(self, batch: np.ndarray) -> list[tuple[Extractor, np.ndarray]]:
        """Each extractor, with its vectors averaged over the views."""
        means = [extractor.vectors(batch) for extractor in self.extractors_]
        for number in self.views[1:]:
            seen = view(batch, number)
            for extractor, total in zip(self.extractors_, means, strict=True):
                total += extractor.vectors(seen)
        for total in means if len(self.views) > 1 else ():
            total /= len(self.views)
        return list(zip(self.extractors_, means, strict=True))

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        np.concatenate([rooted(extractor, means) for extractor, means in self._means(batch)], axis=1, out=out)
        out -= self.mean_
        out *= self.scale_

    def evidence(self, image: np.ndarray, features: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """For each block, a `(height, width)` map that sums to its part of `weights @ features`.

        A feature is scale * (root - mean). The root's part goes to the pixels that made the value, in proportion to
        what they gave. The mean's part is what an average image would get, and is taken evenly from the feature's area.
        """
        maps, weights = {}, weights.astype(np.float64)
        for (name, at), (extractor, means) in zip(self.slices_.items(), self._means(image[None]), strict=True):
            made = means[0] > 0
            earned = np.where(made, weights[at] * (features[at] + self.mean_[at] * self.scale_[at].astype(float)), 0)
            per_unit = earned / np.where(made, means[0], 1)
            usual = extractor.footprint(image.shape, weights[at] * features[at] - earned)
            parts = (undo(extractor.attribute(view(image[None], n)[0], per_unit) + usual, n) for n in self.views)
            maps[name] = np.asarray(sum(parts)) / len(self.views)
        return maps
