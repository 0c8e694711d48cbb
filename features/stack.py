"""Several extractors side by side, scaled so that they can share one classifier."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..data.arrays import resize
from ..data.bands import NUMBERS
from ..data.support.errors import DataError, listing
from ..data.support.origin import is_built_in
from ..data.support.rules import POSITIVE, Rule, one_of, several, whole
from ..data.support.threads import in_threads, spans
from .base import FLOAT_BYTES, Extractor, Shape, column_names
from .codebooks.pooling import cover
from .symmetry import SLANTED, SYMMETRIES, require_fit, undo, view, views_of

LEAST_VARIANCE = 1e-5  # of a block, as a share of its mean's squared length
CALL_IMAGES = 16  # beyond these, the Python around the kernels is a small share of a call...
MOST_CALL_PIXELS = 2**19  # ...as it is with fewer images that have this many pixels
WEIGHTS = (
    one_of("auto")
    | several(POSITIVE)
    | Rule(lambda value: isinstance(value, Mapping) and all(map(POSITIVE.accepts, value.values())), "a dict of them")
)


def rooted(extractor: Extractor, vectors: np.ndarray) -> np.ndarray:
    """The square root of a histogram, which keeps its few large bins from drowning the rest."""
    if not extractor.histogram:
        return vectors
    if is_built_in(extractor):
        return np.sqrt(vectors)
    return np.copysign(np.sqrt(np.abs(vectors)), vectors)  # a subclass of a histogram may well go below zero


def spread(mean: np.ndarray, variances: np.ndarray) -> float:
    """A block's total standard deviation. One that hardly varies in training is not blown up to look as if it did."""
    return float(np.sqrt(variances.sum() + LEAST_VARIANCE * (mean @ mean))) or 1.0


def some_bands(batch: np.ndarray, numbers: tuple[int, ...] | None) -> np.ndarray:
    """These channels of a batch, counted from 1; for None, all."""
    return batch if numbers is None else batch.take(np.array(numbers) - 1, axis=3)


def worth_a_call(shape: Shape) -> int:
    """How many images to give light blocks at a time. With fewer, threads wait for each other's Python."""
    return int(np.clip(MOST_CALL_PIXELS // (shape[0] * shape[1]), 1, CALL_IMAGES))


def small_size(shape: Shape, side: int | None) -> tuple[int, int]:
    """The size of an image that is shrunk to about side x side pixels, if it is larger. A thin one keeps more."""
    height, width = shape[:2]
    factor = 1.0 if side is None else min(max(side / (height * width) ** 0.5, side / 2 / min(height, width)), 1)
    return round(height * factor), round(width * factor)


class FeatureStack(Extractor):
    """The blocks of several extractors, concatenated.

    Each block is averaged over the views of `symmetry`, square-rooted if it is a histogram, centred, and divided by
    one number for the whole block, so that its share of the variance follows the square of its weight. Means and
    scales come from the training set alone, and the mean variance of a column is 1.

    Parameters
    ----------
    extractors : list of Extractor
        They are cloned, and run in the stack's threads.
    weights : "auto", list or dict, default="auto"
        One for each block, in order or by name. Those left out, or "auto", are 1 unless validation sets them.
    symmetry : {"none", "mirror", "flips", "turns", "all", "eighths", "auto"}, default="none"
        "mirror" is left to right, "flips" is also upside down, and "turns" is quarter turns. Images that differ only
        so get the same features. "eighths" adds to "all" the same views after an eighth of a turn, so that images at
        any angle get similar ones. "auto" is "none" unless validation sets it.
    n_jobs : int, default=1
        Threads; -1 for every core.
    bands : tuple of ints, optional
        The channels that the extractors see, counted from 1. By default, all.
    small_side : int, optional
        If given, only `FisherVector` and `SecondOrderPooling` see whole images. For the other blocks, which are encoded
        once for each view, they are shrunk to about this many pixels squared.

    Attributes
    ----------
    extractors_ : list of Extractor
        The fitted clones.
    blocks_ : dict
        The same, by name.
    slices_ : dict
        Each block's columns, by name.
    n_features_out_ : int
        The number of columns.
    mean_, scale_ : ndarrays of shape (n_features,)
        A feature is (square-rooted value - mean_) * scale_.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import HOG, LBP, FeatureStack
    >>> FeatureStack([HOG(), LBP()]).fit(load("sample", "test").images).slices_
    {'hog': slice(0, 324, None), 'lbp': slice(324, 383, None)}
    """

    name = "stack"
    state: ClassVar[tuple[str, ...]] = ("shape_", "mean_", "scale_")
    chunk_pixels = 2**15  # as for words, the costliest blocks
    rules: ClassVar[dict[str, Rule]] = {
        "extractors": several(
            Rule(lambda value: isinstance(value, Extractor) and not isinstance(value, FeatureStack), "an extractor")
        ),
        "weights": WEIGHTS,
        "symmetry": one_of("auto", *SYMMETRIES),
        "bands": NUMBERS | one_of(None),
        "small_side": whole(1) | one_of(None),
    }

    def __init__(
        self,
        extractors: Sequence[Extractor],
        weights: str | Sequence[float] | Mapping[str, float] = "auto",
        symmetry: str = "none",
        n_jobs: int | None = 1,
        bands: tuple[int, ...] | None = None,
        small_side: int | None = None,
    ) -> None:
        self.extractors = extractors
        self.weights = weights
        self.symmetry = symmetry
        self.n_jobs = n_jobs
        self.bands = bands
        self.small_side = small_side

    @property
    def names(self) -> list[str]:
        """The name of each block: "hog", and then "hog2" if there is another."""
        names: list[str] = []
        for extractor in self.extractors:
            name = extractor.name
            number = 1
            while name in names:
                number += 1
                name = f"{extractor.name}{number}"
            names.append(name)
        return names

    @property
    def custom_parts(self) -> list[Extractor]:
        """The blocks, and the stack itself, whose class is a user's. No model file or cache can hold those."""
        inner = [part for extractor in self.extractors for part in extractor.parts.values()]
        return [part for part in (self, *self.extractors, *inner) if not is_built_in(part)]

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

    def shape_for(self, block: Extractor, shape: Shape) -> Shape:
        """That of images of this shape, as a block gets them."""
        if self.bands is not None and max(self.bands) > shape[2]:
            raise DataError(f"FeatureStack: bands={self.bands!r}, and the images have {shape[2]} channels.")
        channels = shape[2] if self.bands is None else len(self.bands)
        return *(shape[:2] if block.sees_detail else small_size(shape, self.small_side)), channels

    def as_seen(self, batch: np.ndarray) -> dict[bool, np.ndarray]:
        """The batch as the blocks get it, by their `sees_detail`."""
        batch = some_bands(batch, self.bands)
        size = small_size(batch.shape[1:], self.small_side)
        if size == batch.shape[1:3] or all(block.sees_detail for block in self.extractors):
            return {True: batch, False: batch}
        small = np.empty((len(batch), *size, batch.shape[3]), np.uint8)
        for image, target in zip(batch, small, strict=True):
            target[:] = resize(image, *size)
        return {True: batch, False: small}

    def views_for(self, block: Extractor) -> tuple[int, ...]:
        """The views on which a block has to be run."""
        if {number & ~SLANTED for number in self.views} <= set(block.views):
            return tuple(sorted({number & SLANTED for number in self.views}))
        return self.views

    @property
    def blocks_(self) -> dict[str, Extractor]:
        return dict(zip(self.names, self.extractors_, strict=True))

    @property
    def slices_(self) -> dict[str, slice]:
        slices = {}
        start = 0
        for name, extractor in self.blocks_.items():
            slices[name] = slice(start, start + extractor.n_features(tuple(extractor.shape_.tolist())))
            start = slices[name].stop
        return slices

    @property
    def n_features_out_(self) -> int:
        return len(self.mean_)

    @property
    def has_evidence_maps(self) -> bool:
        encodes_as_usual = type(self).encode is FeatureStack.encode and type(self).transform is FeatureStack.transform
        return encodes_as_usual and all(extractor.has_evidence_maps for extractor in self.extractors)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each column by its block and its number in the block, such as "hog_0"."""
        check_is_fitted(self, "scale_")
        return np.concatenate([column_names(name, at.stop - at.start) for name, at in self.slices_.items()])

    def validate(self) -> None:
        super().validate()
        for extractor in self.extractors:
            extractor.validate()
        self.given_weights()  # raises if they do not fit the blocks

    def n_features(self, shape: Shape) -> int:
        require_fit(self.symmetry, shape)
        return sum(extractor.n_features(self.shape_for(extractor, shape)) for extractor in self.extractors)

    def chunk_rows(self, shape: Shape) -> int:
        usual = super().chunk_rows(shape)
        return max(usual, worth_a_call(shape)) if any(block.sees_detail for block in self.extractors) else usual

    def working_memory(self, shape: Shape) -> float:
        total = 0.0
        for block in self.extractors:
            seen = self.shape_for(block, shape)
            total += len(self.views_for(block)) * (block.working_memory(seen) + FLOAT_BYTES * block.n_features(seen))
        return total

    def learn(self, batch: np.ndarray, for_scale: int | None = None) -> None:
        """Fit the extractors on the batch, and then the means and scales on all of it or on its first `for_scale`."""
        if not len(batch):
            raise DataError("There are no images to fit the stack on.")
        seen = self.as_seen(batch)
        blocks = list(map(clone, self.extractors))
        self.extractors_ = list(in_threads(lambda block: block.fit(seen[block.sees_detail]), blocks, self.n_jobs))
        self.shape_ = np.array(batch.shape[1:], np.int64)

        mean, variances = self._moments(batch[:for_scale])
        given = self.given_weights()
        weights = np.array([given.get(name, 1.0) for name in self.names])
        weights = weights * np.sqrt(len(mean) / (weights @ weights))  # so that the mean variance of a column is 1
        self.mean_ = mean.astype(np.float32)
        self.scale_ = np.empty(len(mean), np.float32)
        for weight, columns in zip(weights, self.slices_.values(), strict=True):
            self.scale_[columns] = weight / spread(mean[columns], variances[columns])

    def _moments(self, batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's mean and variance before scaling."""

        def sums(rows: slice) -> np.ndarray:
            values = np.hstack([rooted(block, means) for block, means in self._means(batch[rows])], dtype=np.float64)
            return np.stack([values.sum(axis=0), (values**2).sum(axis=0)])

        chunks = spans(len(batch), self.chunk_rows(batch.shape[1:]))
        mean, mean_square = np.asarray(sum(in_threads(sums, chunks, self.n_jobs))) / len(batch)
        return mean, np.maximum(mean_square - mean**2, 0)

    def check_state(self, shape: Shape) -> None:
        check_is_fitted(self, "scale_")
        if self.shape_.tolist() != list(shape):
            raise DataError(f"The stack was fitted on images of shape {tuple(self.shape_.tolist())}, not {shape}.")
        if not self.mean_.shape == self.scale_.shape == (self.n_features(shape),):
            raise DataError("The stack's parameters have changed since it was fitted. Fit it again.")
        if not self.mean_.dtype == self.scale_.dtype == np.float32:
            raise DataError("The stack's means and scales must be float32.")
        for extractor in self.extractors_:
            extractor.check_state(self.shape_for(extractor, shape))

    def _means(self, batch: np.ndarray) -> list[tuple[Extractor, np.ndarray]]:
        """Each extractor, with its vectors averaged over the views."""
        seen = self.as_seen(batch)
        batches: dict[Any, np.ndarray] = {}  # all the views as one batch, since a call can take longer than an image
        means = []
        for block in self.extractors_:
            views = self.views_for(block)
            if (block.sees_detail, views) not in batches:
                batches[block.sees_detail, views] = views_of(seen[block.sees_detail], views)
            total, *others = block.vectors(batches[block.sees_detail, views]).reshape(len(views), len(batch), -1)
            for vectors in others:
                total += vectors
            means.append((block, total / np.float32(len(views)) if others else total))
        return means

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        np.concatenate([rooted(extractor, means) for extractor, means in self._means(batch)], axis=1, out=out)
        out -= self.mean_
        out *= self.scale_

    def evidence(self, image: np.ndarray, features: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        """For each block, a `(height, width)` map that sums to its part of `weights @ features`.

        A feature is scale * (root - mean). The root's part goes to the pixels that made the value, in proportion to
        what they gave. The mean's part is what an average image would get, and is taken evenly from the feature's area.
        """
        maps = {}
        weights = weights.astype(np.float64)
        seen = self.as_seen(image[None])
        for (name, at), (extractor, means) in zip(self.slices_.items(), self._means(image[None]), strict=True):
            values = means[0]
            made = values != 0
            scaled_roots = features[at] + self.mean_[at] * self.scale_[at].astype(float)
            earned = np.where(made, weights[at] * scaled_roots, 0)
            per_unit = earned / np.where(made, values, 1)
            batch = seen[extractor.sees_detail]
            usual = extractor.footprint(batch.shape[1:], weights[at] * features[at] - earned)
            parts = [
                undo(extractor.attribute(view(batch, number)[0], per_unit) + usual, number)
                for number in self.views_for(extractor)
            ]
            maps[name] = _enlarged(np.asarray(sum(parts)) / len(parts), image.shape)
        return maps


def _enlarged(amounts: np.ndarray, shape: Shape) -> np.ndarray:
    """A map with the same sum, at the size of an image that it may be smaller than."""
    if amounts.shape == shape[:2]:
        return amounts
    down, across = (
        cover(length, np.arange(count) * length / count, length / count)
        for length, count in zip(shape, amounts.shape, strict=False)
    )
    return down @ amounts @ across.T
