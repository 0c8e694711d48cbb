"""A second layer of K-means, over the pooled codes of a first."""

from functools import lru_cache
from typing import ClassVar

import numpy as np

from ..data.rules import Rule, whole
from ..data.threads import blas_threads, spans
from .bag import DEFAULT_WORDS, Bag, Lattice
from .base import Shape
from .patches import Filters, Patches
from .pooling import Pooling, pooling, sliding
from .words import BagOfVisualWords

FIRST = BagOfVisualWords(patch_size=4, grid=1, contrast_floor=150)  # the first layer's settings
SPOTS_TO_LEARN_FROM = 2**17


@lru_cache(maxsize=8)
def _spots(height: int, width: int, step: int) -> Pooling:
    return pooling([(sliding(height - FIRST.patch_size + 1, step), sliding(width - FIRST.patch_size + 1, step))])


class VisualPhrases(Bag):
    """How strongly each phrase, a common arrangement of small words, appears in each cell of a grid.

    The first layer is threshold codes of 4x4 words. They are averaged over spots 2 * step wide, one every `step`
    pixels, square-rooted, and projected on their main principal components, half whitened. Rounded to 8 bits, that is
    a small image with many channels, and the phrases are its bag of visual words. Nothing here sees a label.

    Parameters
    ----------
    n_words : the number of phrases. "auto" is 512 unless a preset's budget sets it.
    n_first_words : the size of the first layer's codebook.
    n_components : the channels that the first layer is reduced to.
    step : pixels from one spot to the next.
    patch_size : the side of a phrase, in spots.
    threshold, grid, smooth, random_state, n_jobs : as in `BagOfVisualWords`.
    """

    name = "phrases"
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

    def state_shapes(self, shape: Shape) -> list[Shape]:
        words, depth = self.n_first_words, self.depth(shape)
        first: list[Shape] = [(words, FIRST.patch_size**2 * shape[2]), (words,), (depth, 2 * words), (depth,), (1,)]
        return super().state_shapes(shape) + first

    def _rooted_codes(self, batch: np.ndarray, filters: Filters) -> np.ndarray:
        """`(n * spots, 2 * n_first_words)`"""
        patches = Patches(batch, FIRST.patch_size, 1, FIRST.floor, _spots(*batch.shape[1:3], self.step), filters)
        codes = patches.pool_threshold(FIRST.threshold).reshape(-1, 2 * self.n_first_words)
        return np.sqrt(codes, out=codes)

    def maps(self, batch: np.ndarray) -> list[np.ndarray]:
        first, projection = Filters(self.first_filters_, self.first_gains_), Filters(self.projection_)
        out = np.empty((len(batch), *map(self._count, batch.shape[1:3]), len(self.offset_)), np.uint8)
        for rows in spans(len(batch), max(1, 2**18 // (out[0, ..., 0].size * 2 * self.n_first_words))):
            values = projection.apply(self._rooted_codes(batch[rows], first)) + self.offset_
            out[rows] = values.clip(0, 255, out=values).reshape(out[rows].shape)
        return [out]

    def learn(self, batch: np.ndarray) -> None:
        first = BagOfVisualWords(**FIRST.get_params()).set_params(
            n_words=self.n_first_words, random_state=self.random_state
        )
        first.fit(batch)
        self.first_filters_, self.first_gains_ = first.filters_, first.gains_
        spots, rng = self._count(batch.shape[1]) * self._count(batch.shape[2]), np.random.default_rng(self.random_state)
        batch = batch[rng.permutation(len(batch))[: max(SPOTS_TO_LEARN_FROM // spots, 64)]]
        filters, each = Filters(first.filters_, first.gains_), 2**14 // min(len(batch), 256)
        codes = np.vstack(
            [self._rooted_codes(one[None], filters)[rng.permutation(spots)[:each]] for one in batch[:256]]
        )
        with blas_threads(1):
            mean = codes.mean(axis=0)
            codes -= mean
            variances, axes = np.linalg.eigh((codes.T @ codes).astype(np.float64) / len(codes))
            kept = np.arange(len(variances))[::-1][: self.depth(batch.shape[1:])]
            projection = (axes[:, kept] / (np.maximum(variances[kept], 0) + 1e-6) ** 0.25).T.astype(np.float32)
            values = codes @ projection.T
            gain = np.float32(127 / max(np.quantile(np.abs(values), 0.9999), 1e-2))
            self.projection_, self.offset_ = projection * gain, np.float32(128.5) - projection @ mean * gain
        self.floor_ = np.array([max(np.var(values * gain), 1)], np.float32)
        super().learn(batch)
