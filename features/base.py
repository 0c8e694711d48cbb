"""What every extractor shares: input checks, chunks, threads, and the questions that the pipeline asks of it."""

import math
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import NotFittedError

from ..data.arrays import as_batch, writable
from ..data.support.errors import DataError
from ..data.support.origin import is_built_in
from ..data.support.rules import JOBS, Rule, enforce, is_auto
from ..data.support.threads import share_out, spans

Shape = tuple[int, ...]  # height, width, channels
FLOAT_BYTES = 4
BYTES_PER_VALUE = 4  # for a few 8-bit and 16-bit copies of an image
TINY_IMAGE = 48**2  # pixels; up to this many, an image has few local descriptors to pool, and is cheap to encode
GRIDS = (1, 2, 3, 4)  # the cells along a side that validation can choose


def is_tiny(shape: Shape) -> bool:
    """Whether presets rely on codebooks for such images, and not on pooled descriptors."""
    return shape[0] * shape[1] <= TINY_IMAGE


class PresetContext(NamedTuple):
    """What an extractor is told when it is asked for by name, so that it can size itself."""

    preset: str
    shape: Shape  # of the prepared images
    blocks: tuple[str, ...]  # the names of all the blocks that were asked for
    seed: int


class _NameOfClass:
    """The `name` of an extractor that neither states nor inherits one."""

    def __get__(self, instance: object, owner: type) -> str:
        return owner.__name__.lower()


class Extractor(TransformerMixin, BaseEstimator):
    """The base of all extractors, which turn a batch of images into one float32 vector each.

    A subclass needs only `n_features` and `encode`. If it has parameters, its `__init__` stores each under its own
    name, as in scikit-learn. If it learns from the training images, it defines `learn`. For `ImageClassifier.explain`
    it needs `attribute` and `footprint`.

    Attributes
    ----------
    name : str
        The block's name in a stack. By default it is inherited, or else is the class's name in lower case.
    histogram : bool
        Whether the values are counts or energies. A stack takes the square root of those.
    shape_ : ndarray of shape (3,)
        The height, width and channels of the images that it was fitted on.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.features import Extractor
    >>> class RowMeans(Extractor):
    ...     def n_features(self, shape):
    ...         return shape[0]
    ...
    ...     def encode(self, batch, out):
    ...         out[:] = batch.mean(axis=(2, 3))
    >>> RowMeans().fit_transform(np.zeros((5, 20, 30, 3), np.uint8)).shape
    (5, 20)
    """

    name: ClassVar[Any] = _NameOfClass()
    histogram: ClassVar[bool] = False
    rules: ClassVar[dict[str, Rule]] = {}  # the legal values of each parameter
    state: ClassVar[tuple[str, ...]] = ()  # the fitted arrays: what a model file stores and a cache key covers
    chunk_pixels: ClassVar[int] = 2**19  # encoded at a time, so that the work in between stays in the CPU's caches
    sees_detail: ClassVar[bool] = False  # whether it gets whole images in a stack that shrinks them for the others
    n_jobs: int | None = 1

    # What presets, tuning and the benchmark ask. See also `for_preset` and `for_tuning`.
    presets: ClassVar[tuple[str, ...]] = ()  # those that include this block
    in_benchmark: ClassVar[bool] = True  # whether it gets a row of its own
    leads: ClassVar[bool] = False  # if a stack has leading blocks, the others start with a small weight
    usual_weight: Any = 1 / 8  # in a preset with pooled descriptors, where weights are not validated
    finest_grid: ClassVar[int | None] = None  # the most cells along a side for grid="auto"; None if it has no grid
    stand_in: ClassVar[type | None] = None  # a cheaper extractor that can speak for this one when symmetries are tried
    sees_fine_directions = False  # in the grey image alone, which a stand-in misses if it gets a shrunk one

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn whatever the extractor needs from a batch of images.

        Parameters
        ----------
        X : array-like of shape (n, height, width) or (n, height, width, channels)
            uint8, or floats in [0, 1].
        y : ignored
            Labels are never used.

        Returns
        -------
        self
        """
        self.validate()
        batch = as_batch(X)
        self.n_features(batch.shape[1:])  # raises if the images are too small
        self.learn(batch)
        self.shape_ = np.array(batch.shape[1:], np.int64)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Compute the feature vectors of a batch of images.

        Parameters
        ----------
        X : array-like of shape (n, height, width) or (n, height, width, channels)
            uint8, or floats in [0, 1].

        Returns
        -------
        features : ndarray of shape (n, n_features)
            float32. A row depends on its image alone, and not on the batch or the number of threads.
        """
        self.validate()
        batch = as_batch(X)
        shape = batch.shape[1:]
        self.check_state(shape)
        encode = self.encode if is_built_in(self) else self._encode_with_care
        out = np.empty((len(batch), self.n_features(shape)), np.float32)
        chunks = spans(len(batch), self.chunk_rows(shape))
        share_out(lambda rows: encode(writable(batch[rows]), out[rows]), chunks, self.n_jobs)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns, for images of the size that the extractor was fitted on.

        Parameters
        ----------
        input_features : ignored
            Images have no named columns.

        Returns
        -------
        names : ndarray of shape (n_features,)
            The block's name and the column's number, such as "hog_0".
        """
        if not hasattr(self, "shape_"):
            raise NotFittedError(f"{type(self).__name__} must be fitted first: its columns depend on the images' size.")
        return column_names(self.name, self.n_features(tuple(self.shape_.tolist())))

    def n_features(self, shape: Shape) -> int:
        """The length of the vector for images of shape `(height, width, channels)`. Raises if they are too small."""
        raise NotImplementedError(f"{type(self).__name__} must define n_features(shape).")

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        """Write the vectors of some images. Several threads may call this at once.

        Parameters
        ----------
        batch : ndarray of shape (n, height, width, channels)
            Contiguous uint8: grey, RGB, or any other number of bands.
        out : ndarray of shape (n, n_features)
            float32, to be filled. Row i must depend on image i alone.
        """
        raise NotImplementedError(f"{type(self).__name__} must define encode(batch, out).")

    def learn(self, batch: np.ndarray) -> None:
        """Set fitted attributes from a uint8 batch of training images. Most extractors have none."""

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Spread `weights @ features` over the pixels that made the features: a `(height, width)` map with that sum."""
        raise NotImplementedError

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        """Spread one amount for each feature evenly over the area that the feature looks at."""
        raise NotImplementedError

    @property
    def has_evidence_maps(self) -> bool:
        """Whether `attribute` and `footprint` exist, and were written for the code that makes the features."""
        if type(self).footprint is Extractor.footprint:
            return False
        methods = {"attribute", "encode", "transform"}
        latest = next(kind for kind in type(self).__mro__ if methods & vars(kind).keys())
        return latest is not Extractor and "attribute" in vars(latest)

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        """The blocks that this extractor's name stands for, with "auto" wherever the pipeline is to choose."""
        return [cls()]

    @classmethod
    def earns_its_time(cls, preset: str, shape: Shape) -> bool:
        """Whether one of its `presets` has this block for prepared images of this shape."""
        return True

    def for_tuning(self, shape: Shape) -> Self:
        """An unfitted copy that is cheap, but like enough to this one to compare settings on."""
        return clone(self)

    @property
    def grid_is_open(self) -> bool:
        """Whether the extractor has a grid that is left for validation to choose."""
        return self.finest_grid is not None and is_auto(self.get_params(deep=False).get("grid"))

    def with_grid(self, grid: int) -> Self:
        """An unfitted copy, with this grid or its finest if its own was left open."""
        copy = clone(self)
        return copy.set_params(grid=min(grid, self.finest_grid or grid)) if self.grid_is_open else copy

    @property
    def views(self) -> tuple[int, ...]:
        """The views of an image that all give the same vector."""
        return (0,)

    def with_symmetry(self, symmetry: str) -> Self:
        """An unfitted copy, which sees to this symmetry itself if it has a cheaper way than a stack's."""
        return clone(self)

    @property
    def parts(self) -> dict[str, Extractor]:
        """The unfitted extractors that this one is built on, by parameter. Once fitted, they are in `parameter_`."""
        return {}

    def vectors(self, batch: np.ndarray) -> np.ndarray:
        """`transform` as a plain array, for a contiguous uint8 batch, parameters and state that have been checked."""
        if not is_built_in(self):
            return self.checked_transform(batch.copy())
        out = np.empty((len(batch), self.n_features(batch.shape[1:])), np.float32)
        self.encode(batch, out)
        return out

    def checked_transform(self, batch: np.ndarray) -> np.ndarray:
        """`transform` as a plain, finite array, whatever `set_output` or a user's own version of it returns."""
        vectors = np.require(self.transform(batch), np.float32, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])
        expected = len(batch), self.n_features(batch.shape[1:])
        if vectors.shape != expected:
            raise ValueError(f"{type(self).__name__} gave shape {vectors.shape}, and its n_features means {expected}.")
        self._require_finite(vectors)
        return vectors

    def _encode_with_care(self, batch: np.ndarray, out: np.ndarray) -> None:
        """A user's `encode` may draw on its images, or leave part of `out` as it found it."""
        out.fill(np.nan)
        self.encode(batch.copy(), out)
        self._require_finite(out)

    def _require_finite(self, vectors: np.ndarray) -> None:
        if not np.isfinite(vectors).all():
            raise ValueError(
                f"{type(self).__name__} gave NaN or infinity, or left some features unset. "
                "Its encode(batch, out) must fill all of `out` with finite numbers, as in `out[:] = values`."
            )

    def working_memory(self, shape: Shape) -> float:
        """About the bytes that encoding one image of this shape needs, beside its vector."""
        return BYTES_PER_VALUE * math.prod(shape)

    def chunk_rows(self, shape: Shape) -> int:
        """How many images to encode at a time."""
        return max(1, self.chunk_pixels // (shape[0] * shape[1]))

    def validate(self) -> None:
        """Raise a ValueError for an illegal parameter."""
        enforce(self, self.rules | {"n_jobs": JOBS})
        for part in self.parts.values():
            part.validate()

    def check_state(self, shape: Shape) -> None:
        """Raise unless the fitted state suits the parameters and images of this shape. Kernels trust it to."""

    def require_size(self, shape: Shape, height: int, width: int, way_out: str) -> None:
        """Raise if images of this shape are smaller than height x width."""
        if shape[0] < height or shape[1] < width:
            raise DataError(
                f"{type(self).__name__} needs images of at least {height}x{width} pixels, and these are "
                f"{shape[0]}x{shape[1]}. Enlarge them, or use {way_out}."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.requires_fit = bool(self.state)
        return tags


def column_names(block: str, count: int) -> np.ndarray:
    """ "hog_0", "hog_1" and so on, as scikit-learn wants them."""
    return np.array([f"{block}_{number}" for number in range(count)], object)
