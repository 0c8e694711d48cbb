"""The presets: budgets, as plain data, and the features that fit them. They look at the images alone."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..features import BLOCKS
from ..features.bag import Bag
from ..features.base import Extractor, Shape
from ..features.color import ColorHistogram
from ..features.hog import HOG
from ..features.lbp import LBP
from ..features.phrases import VisualPhrases
from ..features.raw import RawPixels
from ..features.stack import FeatureStack
from ..features.words import BagOfVisualWords


class Preset(NamedTuple):
    """What a run may spend."""

    blocks: tuple[str, ...]
    side: int  # the working size is at most side x side pixels
    sample: int  # images that validation looks at
    phrases: tuple[dict[str, Any], ...]  # the parameters of each block of phrases
    most_words: int  # in a codebook
    columns: int  # for all the codebooks together
    work: float  # multiply-adds for each image, however many there are...
    total_work: float  # ...or for all the training images together, if that allows more


# Beside words, which say where things are, many phrases with no grid do better than fewer with one.
NEAR, WIDE = {"n_components": 64, "grid": 1}, {"n_components": 48, "patch_size": 3, "grid": "auto"}
PRESETS = {
    "fast": Preset(BLOCKS[1:5], 64, 500, ({"n_first_words": 64, "grid": 1},), 512, 4_000, 40e6, 2e11),
    "default": Preset(BLOCKS[1:], 128, 800, ({"n_first_words": 64, "grid": 1},), 2048, 16_000, 250e6, 2e12),
    "best": Preset(BLOCKS[1:], 128, 2000, (NEAR, WIDE), 8192, 80_000, 3000e6, 8e12),
}


def default_grid(n_images: int) -> int:
    """The grid that another must beat. A large set can afford more cells than a sample of it suggests."""
    return 1 if n_images < 5000 else 2 if n_images < 15_000 else 3


def blocks(names: Sequence[str], preset: Preset, shape: Shape, seed: int) -> list[Extractor]:
    """The named blocks, sized for images of this shape."""
    short, length = min(shape[:2]), np.sqrt(shape[0] * shape[1])
    cell = min(max(4, int(length) // 4), short // 2)
    scales = tuple(scale for scale in (1, 0.5, 0.25) if scale == 1 or short * scale >= 24)
    step = int(np.clip(round(min(length / 32, short / 8)), 2, 8))
    phrases = [VisualPhrases("auto", step=step, random_state=seed, **parameters) for parameters in preset.phrases]
    if "words" not in names:
        phrases[0].grid = "auto"
    made: dict[str, Sequence[Extractor]] = {
        "raw": [RawPixels()],
        "color": [ColorHistogram("hsv", (12, 3, 3) if shape[2] == 3 else None)],
        "hog": [HOG(pixels_per_cell=(cell, cell))],
        "lbp": [LBP(grid="auto")],
        "words": [BagOfVisualWords("auto", 5, grid="auto", smooth=True, scales=scales, random_state=seed)],
        "phrases": phrases,
    }
    return [block for name in names for block in made[name]]


def size_codebooks(stack: FeatureStack, preset: Preset, shape: Shape, n_images: int) -> FeatureStack:
    """Give each codebook left at "auto" an equal share of the budget, once the grid and the views are known."""
    stack = clone(stack)
    bags = [block for block in stack.extractors if isinstance(block, Bag) and block.n_words == "auto"]
    work, columns = max(preset.work, preset.total_work / n_images) / len(stack.views), float(preset.columns)
    columns *= np.clip((n_images / 60_000) ** 0.15, 1, 1.5)  # a very large set can fit more weights
    for done, bag in enumerate(sorted(bags, key=lambda bag: bag.work(shape))):  # what a cheap one leaves goes on
        width, sharers = bag.n_features(shape) / bag.size, len(bags) - done
        words = min(preset.most_words, columns / sharers / width, work / sharers / bag.work(shape))
        bag.set_params(n_words=64 * max(1, int(words // 64)))  # whole tiles
        work, columns = work - bag.size * bag.work(shape), columns - bag.size * width
    return stack
