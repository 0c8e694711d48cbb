"""The presets: budgets, as plain data. They look at the images' size and number, and at nothing else.

Which blocks a preset has, and their own settings, are on the extractors' classes.
"""

from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from ...data.support.rules import is_auto
from ...features.bag import Bag
from ...features.base import Shape
from ...features.stack import FeatureStack

TILE_WORDS = 64  # the encoder takes words in whole tiles of up to this many, so any fewer would cost the same
LARGE_SET = 60_000  # beyond this many images there is data for more weights...
COLUMN_GROWTH = 0.15  # ...so the columns grow by this power of the images...
MOST_COLUMN_GROWTH = 1.5  # ...up to this factor
IMAGES_FOR_GRID = {2: 5_000, 3: 15_000}  # a large set can afford more cells than a sample of it suggests


class Preset(NamedTuple):
    """What a run may spend."""

    side: int  # the working size is at most side x side pixels
    sample: int  # images that validation looks at
    most_words: int  # in one codebook
    columns: int  # for all the codebooks together
    work: float  # multiply-adds for each image, however many there are...
    total_work: float  # ...or for all the training images together, if that allows more


PRESETS = {
    "fast": Preset(side=64, sample=500, most_words=512, columns=4_000, work=40e6, total_work=2e11),
    "default": Preset(side=128, sample=800, most_words=2048, columns=16_000, work=250e6, total_work=2e12),
    "best": Preset(side=128, sample=2000, most_words=8192, columns=80_000, work=3000e6, total_work=8e12),
}


def default_grid(n_images: int) -> int:
    """The grid that another must beat."""
    return max((grid for grid, needed in IMAGES_FOR_GRID.items() if n_images >= needed), default=1)


def size_codebooks(stack: FeatureStack, preset: Preset, shape: Shape, n_images: int) -> FeatureStack:
    """Give each codebook left at "auto" an equal share of the budget, once the grid and the views are known."""
    stack = clone(stack)
    shape = (*shape[:2], min(shape[2], 3))  # more bands take more time, and not words from the budget
    work_left = max(preset.work, preset.total_work / n_images) / len(stack.views)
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
