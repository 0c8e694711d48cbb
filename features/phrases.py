"""A second layer of K-means, over the pooled codes of a first."""

from functools import lru_cache
from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone

from ..data.support.libraries import single_threaded_libraries
from ..data.support.rules import Rule, whole
from ..data.support.threads import spans
from .bag import DEFAULT_WORDS, Bag, Lattice
from .base import Extractor, PresetContext, Shape, is_tiny
from .codebooks.patches import Filters, Patches
from .codebooks.pooling import Pooling, pooling, sliding
from .words import BagOfVisualWords

FIRST = BagOfVisualWords(patch_size=4, grid=1, contrast_floor=150)  # the first layer's settings
CODES_AT_A_TIME = 2**18  # of the first layer, so that they stay in the cache

# Learning looks at about this many spots, but at enough images to have some variety.
SPOTS_TO_LEARN_FROM = 2**17
FEWEST_IMAGES_TO_LEARN_FROM = 64
# The principal components need fewer.
SPOTS_FOR_COMPONENTS = 2**14
IMAGES_FOR_COMPONENTS = 256
UNCLIPPED_SHARE = 0.9999  # of the projected values that fit in 8 bits

USUAL_SETTINGS: dict[str, Any] = {"n_first_words": 64}
SETTINGS_BY_PRESET: dict[str, dict[str, Any]] = {"best": {"n_components": 64}}
PRESET_SPOTS = 32  # along a typical side...
FEWEST_PRESET_SPOTS = 8  # ...and along the shorter one, at least
PRESET_STEPS = (2, 8)  # the least and the most pixels between spots


@lru_cache(maxsize=8)
def _spots(height: int, width: int, step: int) -> Pooling:
    return pooling([(sliding(height - FIRST.patch_size + 1, step), sliding(width - FIRST.patch_size + 1, step))])


class VisualPhrases(Bag):
    """How strongly each phrase, a common arrangement of small words, appears in each cell of a grid.

    The first layer is threshold codes of 4x4 words. They are averaged over spots 2 * step wide, one every `step`
    pixels, square-rooted, and projected on their main principal components, half whitened. Rounded to 8 bits, that is
    a small image with many channels, and the phrases are its bag of visual words. Nothing here sees a label. Columns
    are ordered (grid level, cell row, cell column, sign, phrase).

    Parameters
    ----------
    n_words : int or "auto", default=512
        The number of phrases. "auto" is 512 unless a preset's budget sets it.
    n_first_words : int, default=128
        The size of the first layer's codebook.
    n_components : int, default=32
        The channels that the first layer is reduced to.
    step : int, default=2
        Pixels from one spot to the next.
    patch_size : int, default=2
        The side of a phrase, in spots.
    threshold : float, default=1.0
        As in `BagOfVisualWords`.
    grid : int, tuple of ints or "auto", default=2
        As in `BagOfVisualWords`.
    smooth : bool, default=True
        Let neighbouring cells overlap and fade into each other.
    random_state : int or None, default=0
        The seed of the patch sample and of K-means.
    n_jobs : int, default=1
        Threads; -1 for every core.

    References
    ----------
    .. [1] A. Coates and A. Ng, "Learning feature representations with K-means", in Neural Networks: Tricks of the
       Trade, 2012. It stacks layers of K-means too, but with groups of channels in place of principal components.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import VisualPhrases
    >>> tiles = load("sample", "test").images
    >>> VisualPhrases(16, n_first_words=16, n_components=8).fit_transform(tiles).shape
    (400, 128)
    """

    name = "phrases"
    presets = ("default", "best")
    in_benchmark = False  # it is a second layer on top of words, and is part of the row for all blocks
    finest_grid = 2  # a phrase sees a wide area, so more cells gain nothing
    stand_in = BagOfVisualWords
    tuning_words = 512
    whitening_floor = 1.0
    state: ClassVar[tuple[str, ...]] = (
        *Bag.state,
        "first_filters_",
        "first_gains_",
        "projection_",
        "offset_",
        "floor_",
    )
    rules: ClassVar[dict[str, Rule]] = Bag.rules | {
        "n_first_words": whole(1, 2**12),
        "n_components": whole(2, 256),
        "step": whole(1),
    }

    def __init__(
        self,
        n_words: int | str = DEFAULT_WORDS,
        n_first_words: int = 128,
        n_components: int = 32,
        step: int = 2,
        patch_size: int = 2,
        threshold: float = 1.0,
        grid: int | tuple[int, ...] | str = 2,
        smooth: bool = True,
        random_state: int | None = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_words = n_words
        self.n_first_words = n_first_words
        self.n_components = n_components
        self.step = step
        self.patch_size = patch_size
        self.threshold = threshold
        self.grid = grid
        self.smooth = smooth
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        height, width, _ = context.shape
        step = min(np.sqrt(height * width) / PRESET_SPOTS, min(height, width) / FEWEST_PRESET_SPOTS)
        step = int(np.clip(round(step), *PRESET_STEPS))
        # Beside words, which say where things are, many phrases with no grid do better than fewer with one. But that is
        # what moments give, if they are there.
        grid: int | str = 1 if "words" in context.blocks and "moments" not in context.blocks else "auto"
        settings = SETTINGS_BY_PRESET.get(context.preset, USUAL_SETTINGS)
        return [cls("auto", step=step, grid=grid, random_state=context.seed, **settings)]

    @classmethod
    def earns_its_time(cls, preset: str, shape: Shape) -> bool:
        return is_tiny(shape)

    @property
    def floor(self) -> float:
        return float(self.floor_[0])

    def depth(self, shape: Shape) -> int:
        return min(self.n_components, 2 * self.n_first_words)

    def _count(self, length: int) -> int:
        return (length - FIRST.patch_size + 1) // self.step - 1

    def lattices(self, shape: Shape) -> list[tuple[Lattice, Lattice]]:
        extent = (self.patch_size + 1) * self.step + FIRST.patch_size - 1
        down, across = (Lattice(self._count(length) - self.patch_size + 1, self.step, extent) for length in shape[:2])
        return [(down, across)]

    def working_memory(self, shape: Shape) -> float:
        spots = self._count(shape[0]) * self._count(shape[1])
        codes = spots * 4 * 2 * (self.n_first_words + self.depth(shape))  # of both signs; and projected, in two copies
        return super().working_memory(shape) + FIRST.working_memory(shape) + codes

    def state_shapes(self, shape: Shape) -> list[Shape]:
        words = self.n_first_words
        depth = self.depth(shape)
        first: list[Shape] = [(words, FIRST.patch_size**2 * shape[2]), (words,), (depth, 2 * words), (depth,), (1,)]
        return super().state_shapes(shape) + first

    def _rooted_codes(self, batch: np.ndarray, filters: Filters) -> np.ndarray:
        """`(n * spots, 2 * n_first_words)`"""
        patches = Patches(batch, FIRST.patch_size, 1, FIRST.floor, _spots(*batch.shape[1:3], self.step), filters)
        codes = patches.pool_threshold(FIRST.threshold).reshape(-1, 2 * self.n_first_words)
        return np.sqrt(codes, out=codes)

    def maps(self, batch: np.ndarray) -> list[np.ndarray]:
        first = Filters(self.first_filters_, self.first_gains_)
        projection = Filters(self.projection_)
        out = np.empty((len(batch), *map(self._count, batch.shape[1:3]), len(self.offset_)), np.uint8)
        for rows in spans(len(batch), max(1, CODES_AT_A_TIME // (out[0, ..., 0].size * 2 * self.n_first_words))):
            values = projection.apply(self._rooted_codes(batch[rows], first)) + self.offset_
            out[rows] = values.clip(0, 255, out=values).reshape(out[rows].shape)
        return [out]

    def learn(self, batch: np.ndarray) -> None:
        first = clone(FIRST).set_params(n_words=self.n_first_words, random_state=self.random_state).fit(batch)
        self.first_filters_ = first.filters_
        self.first_gains_ = first.gains_

        rng = np.random.default_rng(self.random_state)
        spots = self._count(batch.shape[1]) * self._count(batch.shape[2])
        n_images = max(SPOTS_TO_LEARN_FROM // spots, FEWEST_IMAGES_TO_LEARN_FROM)
        batch = batch[rng.permutation(len(batch))[:n_images]]

        filters = Filters(first.filters_, first.gains_)
        images = batch[:IMAGES_FOR_COMPONENTS]
        from_each = SPOTS_FOR_COMPONENTS // len(images)
        codes = [self._rooted_codes(image[None], filters)[rng.permutation(spots)[:from_each]] for image in images]
        with single_threaded_libraries():  # so that the result does not depend on the number of threads
            self._learn_projection(np.vstack(codes), self.depth(batch.shape[1:]))
        super().learn(batch)

    def _learn_projection(self, codes: np.ndarray, depth: int) -> None:
        """Find the map from codes to `depth` half-whitened components that fill the range of a byte."""
        mean = codes.mean(axis=0)
        codes -= mean
        variances, axes = np.linalg.eigh((codes.T @ codes).astype(np.float64) / len(codes))
        largest = np.arange(len(variances))[::-1][:depth]
        projection = (axes[:, largest] / (np.maximum(variances[largest], 0) + 1e-6) ** 0.25).T.astype(np.float32)
        values = codes @ projection.T
        reach = max(np.quantile(np.abs(values), UNCLIPPED_SHARE), 1e-2)  # blank images have none
        gain = np.float32(127 / reach)
        self.projection_ = projection * gain
        self.offset_ = np.float32(128.5) - projection @ mean * gain  # mid-grey, and a half to round by truncating
        self.floor_ = np.array([max(np.var(values * gain), 1)], np.float32)
