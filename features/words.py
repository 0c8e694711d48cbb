"""A bag of visual words, after Coates and Ng (2011)."""

from typing import ClassVar, Self

import numpy as np

from ..data.arrays import resize
from ..data.support.rules import POSITIVE, Rule, number, one_of, several, whole
from .bag import DEFAULT_GRID, DEFAULT_WORDS, Bag, Lattice
from .base import Extractor, PresetContext, Shape, is_tiny

PRESET_PATCH_SIZE = 5
PRESET_SCALES = (1, 0.5, 0.25)
SHORTEST_SCALED_SIDE = 24  # pixels; a smaller map has too few patches to pool
LARGE_IMAGE = 48**2  # pixels; beyond this, every other patch is enough to compare settings


class BagOfVisualWords(Bag):
    """How strongly each word of a learned codebook appears in each cell of a grid.

    Each patch p is centred, divided by sqrt(its variance + contrast_floor), and ZCA-whitened to x. The words c are
    K-means centres of a sample of such patches. A patch's codes are one of

    - "threshold": max(0, c . x - threshold) and max(0, -c . x - threshold), with c of unit length [2]_;
    - "triangle": max(0, the mean distance from x to all words - its distance to c) [1]_;
    - "hard": 1 for the nearest word, which gives the textbook counts.

    A feature is the mean of a code over a cell. Columns are ordered (scale, grid level, cell row, cell column, sign,
    word). Unlike in the papers, the words are rounded so that, with the whitening folded in, they are int8 filters.

    Parameters
    ----------
    n_words : int or "auto", default=512
        The size of the codebook. "auto" is 512 unless a preset's budget sets it.
    patch_size : int, default=6
        The side of a patch, in pixels.
    stride : int, default=1
        Pixels from one patch to the next.
    encoding : {"threshold", "triangle", "hard"}, default="threshold"
        See above.
    threshold : float, default=0.5
        See above.
    grid : int, tuple of ints or "auto", default=3
        Cells along each side, or several such numbers for a pyramid. "auto" is 3 unless validation sets it.
    smooth : bool, default=False
        Let neighbouring cells overlap and fade into each other.
    scales : tuple of floats, default=(1,)
        The image is encoded at each of these fractions of its size, against the same codebook.
    contrast_floor : float, default=50
        On a scale of 0 to 255, squared.
    random_state : int or None, default=0
        The seed of the patch sample and of K-means.
    n_jobs : int, default=1
        Threads; -1 for every core.

    Attributes
    ----------
    whitening_ : ndarray of shape (values, values)
        For patches flattened in the order (row, column, channel).
    words_ : ndarray of shape (n_words, values)
        In the whitened space.
    filters_, gains_ : ndarrays of shapes (n_words, values) and (n_words,)
        `words_ @ whitening_`, as int8 rows and a factor for each.

    References
    ----------
    .. [1] A. Coates, H. Lee and A. Ng, "An analysis of single-layer networks in unsupervised feature learning",
       AISTATS, 2011.
    .. [2] A. Coates and A. Ng, "The importance of encoding versus training with sparse coding and vector
       quantization", ICML, 2011.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import BagOfVisualWords
    >>> tiles = load("sample", "test").images
    >>> BagOfVisualWords(16, grid=2).fit_transform(tiles).shape
    (400, 128)
    """

    name = "words"
    presets = ("fast", "default", "best")
    tuning_words = 128
    whitening_floor = 0.1
    rules: ClassVar[dict[str, Rule]] = Bag.rules | {
        "stride": whole(1),
        "encoding": one_of("threshold", "triangle", "hard"),
        "scales": several(number(0, 1, "(]")),
        "contrast_floor": POSITIVE,
    }

    def __init__(
        self,
        n_words: int | str = DEFAULT_WORDS,
        patch_size: int = 6,
        stride: int = 1,
        encoding: str = "threshold",
        threshold: float = 0.5,
        grid: int | tuple[int, ...] | str = DEFAULT_GRID,
        smooth: bool = False,
        scales: tuple[float, ...] = (1,),
        contrast_floor: float = 50,
        random_state: int | None = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.n_words = n_words
        self.patch_size = patch_size
        self.stride = stride
        self.encoding = encoding
        self.threshold = threshold
        self.grid = grid
        self.smooth = smooth
        self.scales = scales
        self.contrast_floor = contrast_floor
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        short_side = min(context.shape[:2])
        scales = tuple(scale for scale in PRESET_SCALES if scale == 1 or short_side * scale >= SHORTEST_SCALED_SIDE)
        words = cls("auto", PRESET_PATCH_SIZE, grid="auto", smooth=True, scales=scales, random_state=context.seed)
        is_minor = "fisher" in context.blocks and not is_tiny(context.shape)
        return [words.set_params(stride=2) if is_minor else words]

    def for_tuning(self, shape: Shape) -> Self:
        cheap = super().for_tuning(shape)
        height, width, _ = shape
        if height * width > LARGE_IMAGE and min(height, width) * min(self.scales) >= SHORTEST_SCALED_SIDE:
            cheap.stride = max(self.stride, 2)
        return cheap

    @property
    def floor(self) -> float:
        return self.contrast_floor

    def depth(self, shape: Shape) -> int:
        return shape[2]

    def _sizes(self, shape: Shape) -> list[tuple[int, int]]:
        return [(max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))) for scale in self.scales]

    def maps(self, batch: np.ndarray) -> list[np.ndarray]:
        return [
            batch if size == batch.shape[1:3] else np.stack([resize(image, *size) for image in batch])
            for size in self._sizes(batch.shape[1:])
        ]

    def lattices(self, shape: Shape) -> list[tuple[Lattice, Lattice]]:
        def along(full: int, length: int) -> Lattice:
            zoom = full / length
            return Lattice((length - self.patch_size) // self.stride + 1, self.stride * zoom, self.patch_size * zoom)

        return [(along(shape[0], height), along(shape[1], width)) for height, width in self._sizes(shape)]
