"""The presets: budgets, as plain data. They look at the images' size and numbers, and at nothing else.

Which blocks a preset has, and their own settings, are on the extractors' classes.
"""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from ...data.support.rules import is_auto
from ...features.bag import Bag
from ...features.base import Shape, is_tiny
from ...features.pooled import Pooled
from ...features.stack import FeatureStack, small_size

TILE_WORDS = 64  # the encoder takes words in whole tiles of up to this many, so any fewer would cost the same
LARGE_SET = 60_000  # beyond this many images there is data for more weights...
COLUMN_GROWTH = 0.15  # ...so the columns grow by this power of the images...
MOST_COLUMN_GROWTH = 1.5  # ...up to this factor
MINOR_SHARE = 0.15  # of the work goes to codebooks where pooled descriptors do most of it
IMAGES_FOR_GRID = {2: 5_000, 3: 15_000}  # a large set can afford more cells than a sample of it suggests
# Label smoothing gains up to a point on large sets. It costs a few on small ones, and does nothing for a rare class.
IMAGES_FOR_SMOOTHING = 5_000
CLASS_SIZE_FOR_SMOOTHING = 400


class Preset(NamedTuple):
    """What a run may spend. The first five decide the cost of a prediction, which no small set can raise."""

    side: int  # the working size is at most side x side pixels...
    small_side: int  # ...and this, for blocks that are encoded once for each view, beside blocks that are not
    plain_side: int  # the working size when there are only blocks of the first kind
    points: int  # that each block of local descriptors pools
    work: float  # multiply-adds for the codebooks of words and phrases, in all views
    least_work: float  # a large set gets less for each image, down to this...
    total_work: float  # ...so as to stay within this for them all
    sample: int  # images that validation looks at
    most_words: int  # in one codebook
    columns: int  # for all the codebooks together
    most_views: int = 8  # in a symmetry that validation tries; more would double the cost of pooled descriptors
    smoothing: float = 0.1  # of a large set's labels; more columns gain from more


PRESETS = {
    "fast": Preset(128, 56, 64, 900, 80e6, 40e6, 2e11, sample=500, most_words=512, columns=4_000),
    "default": Preset(256, 64, 128, 2400, 300e6, 80e6, 2e12, sample=600, most_words=2048, columns=9_000),
    "best": Preset(
        256,
        64,
        128,
        8000,
        1200e6,
        600e6,
        8e12,
        sample=2000,
        most_words=4096,
        columns=22_000,
        most_views=16,
        smoothing=0.3,
    ),
}


def default_grid(n_images: int) -> int:
    """The grid that another must beat."""
    return max((grid for grid, needed in IMAGES_FOR_GRID.items() if n_images >= needed), default=1)


def label_smoothing(preset: Preset, labels: np.ndarray) -> float:
    """That of the softmax classifier, for a training set with these labels."""
    _, class_sizes = np.unique(labels, return_counts=True)
    is_large = len(labels) >= IMAGES_FOR_SMOOTHING and class_sizes.min() >= CLASS_SIZE_FOR_SMOOTHING
    return preset.smoothing if is_large else 0.0


def size_blocks(stack: FeatureStack, preset: Preset, shape: Shape, n_images: int) -> FeatureStack:
    """Fit whatever is left at "auto" to the budget, once the grid and the views are known. Codebooks share alike."""
    stack = clone(stack)
    stack.extractors = [
        block.with_points(shape, preset.points * block.usual_weight**2)
        if isinstance(block, Pooled) and block.stride_is_open
        else block
        for block in stack.extractors
    ]
    has_minor_codebooks = not is_tiny(shape) and any(block.sees_detail for block in stack.extractors)
    shape = (*small_size(shape, stack.small_side), min(shape[2], 3))  # more bands take more time, and not fewer words
    work_left = np.clip(preset.total_work / n_images, preset.least_work, preset.work) / len(stack.views)
    if has_minor_codebooks:
        work_left *= MINOR_SHARE
    columns_left = preset.columns * np.clip((n_images / LARGE_SET) ** COLUMN_GROWTH, 1, MOST_COLUMN_GROWTH)
    bags = [block for block in stack.extractors if isinstance(block, Bag) and is_auto(block.n_words)]
    bags.sort(key=lambda bag: bag.work(shape))  # what a cheap one leaves goes on to the others
    for done, bag in enumerate(bags):
        sharers = len(bags) - done
        columns_per_word = bag.n_features(shape) / bag.size
        words = min(preset.most_words, columns_left / sharers / columns_per_word, work_left / sharers / bag.work(shape))
        bag.n_words = TILE_WORDS * max(1, int(words // TILE_WORDS))
        work_left -= bag.size * bag.work(shape)
        columns_left -= bag.size * columns_per_word
    return stack
