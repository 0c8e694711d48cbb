"""What every extractor shares: input checks, chunks and threads."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from ..data.arrays import as_batch, writable
from ..data.errors import DataError
from ..data.rules import JOBS, Rule, enforce
from ..data.threads import share_out, spans

Shape = tuple[int, ...]  # height, width, channels


class Extractor(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turns a batch `(n, height, width[, channels])`, of uint8 or of floats in [0, 1], into float32 `(n, n_features)`.

    A row depends on its image alone, not on the batch or the number of threads. Subclasses define `n_features`,
    `encode`, `attribute` and `footprint`, and `learn` if they have state.
    """

    name: ClassVar[str]
    histogram: ClassVar[bool] = True  # never negative, and better for a square root
    rules: ClassVar[dict[str, Rule]] = {}
    state: ClassVar[tuple[str, ...]] = ()  # the fitted arrays: what a model file stores and a cache key covers
    chunk_pixels: ClassVar[int] = 2**19
    n_jobs: int | None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn whatever the extractor needs from a batch of images. Labels are never used."""
        self.validate()
        batch = as_batch(X)
        self.n_features(batch.shape[1:])
        self.learn(batch)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return the feature vectors of a batch of images."""
        self.validate()
        batch = as_batch(X)
        self.check_state(batch.shape[1:])
        out = np.empty((len(batch), self.n_features(batch.shape[1:])), np.float32)
        chunks = spans(len(batch), self.chunk_rows(batch.shape[1:]))
        share_out(lambda rows: self.encode(writable(batch[rows]), out[rows]), chunks, self.n_jobs)
        return out

    def vectors(self, batch: np.ndarray) -> np.ndarray:
        """`transform` in this thread, for a contiguous uint8 batch, parameters and state that have been checked."""
        out = np.empty((len(batch), self.n_features(batch.shape[1:])), np.float32)
        self.encode(batch, out)
        return out

    def chunk_rows(self, shape: Shape) -> int:
        """How many images to encode at a time, so that the work in between stays in the CPU's caches."""
        return max(1, self.chunk_pixels // (shape[0] * shape[1]))

    def validate(self) -> None:
        """Raise a ValueError for an illegal parameter."""
        enforce(self, self.rules | {"n_jobs": JOBS})

    def learn(self, batch: np.ndarray) -> None:
        """Set the attributes named in `state`."""

    def check_state(self, shape: Shape) -> None:
        """Raise unless the fitted state suits the parameters and images of this shape. Kernels trust it to."""

    def n_features(self, shape: Shape) -> int:
        """The length of the vector for images of this shape. Raises if they are too small."""
        raise NotImplementedError

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        """Write the vectors of a contiguous uint8 batch `(n, height, width, channels)` into `out`."""
        raise NotImplementedError

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Spread `weights @ features` over the pixels that made the features: a `(height, width)` map with that sum."""
        raise NotImplementedError

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        """Spread one amount for each feature evenly over the area that the feature looks at."""
        raise NotImplementedError

    def require_size(self, shape: Shape, height: int, width: int, way_out: str) -> None:
        """Raise if images of this shape are smaller than height x width."""
        if shape[0] < height or shape[1] < width:
            raise DataError(
                f"{type(self).__name__} needs images of at least {height}x{width} pixels, and these are "
                f"{shape[0]}x{shape[1]}. Enlarge them, or use {way_out}."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.requires_fit = bool(self.state)
        return tags
