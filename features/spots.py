"""Local descriptors made of learned words."""

from functools import lru_cache
from typing import ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..data.support.errors import DataError
from ..data.support.libraries import single_threaded_libraries
from ..data.support.rules import SEED, Rule, one_of, whole
from .base import Extractor, PresetContext, Shape
from .codebooks.learning import learn_symmetric_words, sample_patches
from .codebooks.patches import Filters, Patches, patches_memory
from .codebooks.pooling import in_bands
from .codebooks.windows import pyramid
from .descriptors import SCALES, STEPS_ALONE, Descriptors
from .symmetry import EXACT, order_in_view
from .tints import opponent, write_colours

CONTRAST_FLOOR = 150  # as in the first layer of phrases, as are the next two
WHITENING_FLOOR = 0.1
THRESHOLD = 0.5
PATCH_SIZES = {2: 5, 4: 6}  # for each step, a size that leaves the same margin at both ends of an image
MOST_VIEWS = len(EXACT["all"])
PATCHES_TO_LEARN_FROM = 24_000  # counting each view
IMAGES_TO_LEARN_FROM = 128


@lru_cache(maxsize=32)
def _orders(size: int, channels: int, views: tuple[int, ...]) -> np.ndarray:
    """`(views, values)`: how to rearrange a patch into each view."""
    places = np.array([order_in_view(size, number) for number in views])
    return (places[..., None] * channels + np.arange(channels)).reshape(len(views), -1)


class LearnedDescriptors(Descriptors):
    """How strongly each of a few learned words appears in 2 x 2 overlapping spots, with each spot's colour.

    The words and their threshold codes are those of `BagOfVisualWords`. A patch starts every half step, and a spot has
    the roots of the mean codes of 4 x 4 patches, followed by the values of a cell of `LocalColor`. Pool the descriptors
    with `FisherVector` or `SecondOrderPooling`, or get them from `describe`.

    Parameters
    ----------
    step : {2, 4}, default=4
        Pixels from one spot to the next, at each scale. Patches have 5 x 5 pixels, or 6 x 6.
    scales : tuple of floats, default=(1, 0.71, 0.5, 0.35)
        The fractions of its size at which the image is described. Each is rounded to whole steps.
    stride : float or "auto", default=1
        About how many steps lie between descriptors. "auto" is 1 unless a preset's budget sets it.
    n_words : int, default=64
        A multiple of 8.
    symmetry : {"none", "mirror", "flips", "turns", "all"}, default="none"
        Each of these views of a word is a word too. So a view of an image has the same descriptors, in another order.
    random_state : int or None, default=0
        The seed of the patch sample and of K-means.
    n_jobs : int, default=1
        Threads; -1 for every core.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import LearnedDescriptors
    >>> tiles = load("sample", "test").images
    >>> LearnedDescriptors(scales=(1,), n_words=8).fit(tiles).describe(tiles).shape
    (400, 25, 88)
    """

    name = "spots"
    side = 2
    state: ClassVar[tuple[str, ...]] = ("filters_", "gains_")
    rules: ClassVar[dict[str, Rule]] = Descriptors.rules | {
        "step": whole(2, 2) | whole(4, 4),
        "n_words": Rule(
            lambda value: whole(MOST_VIEWS, 512).accepts(value) and value % MOST_VIEWS == 0,
            "a multiple of 8, up to 512",
        ),
        "symmetry": one_of(*EXACT),
        "random_state": SEED,
    }

    def __init__(
        self,
        step: int = 4,
        scales: tuple[float, ...] = SCALES,
        stride: float | str = 1,
        n_words: int = 64,
        symmetry: str = "none",
        random_state: int | None = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.step = step
        self.scales = scales
        self.stride = stride
        self.n_words = n_words
        self.symmetry = symmetry
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        step = 4 if min(context.shape[:2]) >= 32 else 2
        stride = max(min(context.shape[:2]) / step / STEPS_ALONE, 1)
        return [cls(step, (1,), stride, n_words=16, random_state=context.seed)]

    @property
    def patch_size(self) -> int:
        """The side of a word, in pixels."""
        return PATCH_SIZES[self.step]

    @property
    def overlap(self) -> int:
        return (self.patch_size + 3 * self.step // 2) // self.step - 1

    def depth(self, shape: Shape) -> int:
        return 2 * self.n_words + 2 * shape[2]

    def working_memory(self, shape: Shape) -> float:
        rows, columns = (2 * length // self.step for length in shape[:2])
        return super().working_memory(shape) + patches_memory(rows, columns, self.patch_size, self.step // 2, shape[2])

    def _orders(self, channels: int) -> np.ndarray:
        return _orders(self.patch_size, channels, EXACT[self.symmetry])

    def learn(self, batch: np.ndarray) -> None:
        if not len(batch):
            raise DataError("There are no images to learn words from.")
        rng = np.random.default_rng(self.random_state)
        orders = self._orders(batch.shape[3])
        some = batch[rng.permutation(len(batch))[:IMAGES_TO_LEARN_FROM]]
        levels = pyramid(some, [level.size for level in self.windows(batch.shape[1:]).levels])
        count = PATCHES_TO_LEARN_FROM // len(orders) // len(levels)
        patches = np.vstack([sample_patches(one, self.patch_size, count, CONTRAST_FLOOR, rng) for one in levels])
        with single_threaded_libraries():  # so that the words do not depend on the number of threads
            filters, gains = learn_symmetric_words(
                patches, orders, self.n_words // len(orders), CONTRAST_FLOOR, WHITENING_FLOOR, rng
            )
        self.filters_ = np.vstack([filters[:, order] for order in orders])
        self.gains_ = np.tile(gains, len(orders))

    def check_state(self, shape: Shape) -> None:
        check_is_fitted(self, "filters_")
        found = [(array.shape, array.dtype) for array in (self.filters_, self.gains_)]
        if found != [((self.n_words, self.patch_size**2 * shape[2]), np.int8), ((self.n_words,), np.float32)]:
            raise DataError(f"The words were not fitted for {self!r} on {shape[2]}-channel images. Fit them again.")

    def write_spots(self, batch: np.ndarray, out: np.ndarray) -> None:
        n, rows, columns, _ = out.shape
        plan = in_bands(2 * rows + 2, 2 * columns + 2)
        filters = Filters(self.filters_, self.gains_)
        Patches(batch, self.patch_size, self.step // 2, CONTRAST_FLOOR, plan, filters).write_spots(THRESHOLD, out)

        margin = self.overlap * self.step // 2
        centres = np.ascontiguousarray(batch[:, margin:-margin, margin:-margin])
        colours = np.empty((n, rows, columns, 2 * batch.shape[3]), np.uint8)
        write_colours(opponent(centres), self.step, colours)
        out[..., 2 * self.n_words :] = colours

    def channels_in_view(self, shape: Shape, number: int) -> np.ndarray:
        # A word finds in a view what another word finds in the image: the one that this view turns into it.
        views = EXACT[self.symmetry]
        orders = _orders(2, 1, views)
        turned = orders[:, order_in_view(2, number)]
        sources = (orders[:, None] == turned).all(axis=2).argmax(axis=1)
        words = np.arange(2 * self.n_words).reshape(2, len(views), -1)[:, sources]
        return np.concatenate([words.ravel(), np.arange(2 * self.n_words, self.depth(shape))])
