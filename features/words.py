"""A bag of visual words, after Coates and Ng (2011)."""

from typing import ClassVar

import numpy as np

from ..data.arrays import resize
from ..data.rules import POSITIVE, Rule, number, one_of, several, whole
from .bag import DEFAULT_GRID, DEFAULT_WORDS, Bag, Lattice
from .base import Shape


class BagOfVisualWords(Bag):
    """How strongly each word of a learned codebook appears in each cell of a grid.

    Each patch p is centred, divided by sqrt(its variance + contrast_floor), and ZCA-whitened to x. The words c are
    K-means centres of a sample of such patches. A patch's codes are one of

    - "threshold": max(0, c . x - threshold) and max(0, -c . x - threshold), with c of unit length;
    - "triangle": max(0, the mean distance from x to all words - its distance to c);
    - "hard": 1 for the nearest word, which gives the textbook counts.

    A feature is the mean of a code over a cell. Columns are ordered (scale, grid level, cell row, cell column, sign,
    word). Unlike in the paper, the words are rounded so that, with the whitening folded in, they are int8 filters.

    Parameters
    ----------
    n_words : the size of the codebook. "auto" is 512 unless a preset's budget sets it.
    patch_size, stride : the side of a patch, and the step between patches, in pixels.
    encoding, threshold : see above.
    grid : cells along each side, or several such numbers for a pyramid. "auto" is 3 unless validation sets it.
    smooth : let neighbouring cells overlap and fade into each other.
    scales : the image is encoded at each of these fractions of its size, against the same codebook.
    contrast_floor : on a scale of 0 to 255, squared.
    random_state : the seed of the patch sample and of K-means.
    n_jobs : threads.

    Attributes
    ----------
    whitening_ : `(values, values)`, for patches flattened in the order (row, column, channel).
    words_ : `(n_words, values)`, in the whitened space.
    filters_, gains_ : `words_ @ whitening_`, as int8 rows and a factor for each.
    """

    name = "words"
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
