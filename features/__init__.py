"""Extractors, which turn batches of images into fixed vectors."""

from typing import TYPE_CHECKING

import lazy_loader

from .registry import BUILT_IN

if TYPE_CHECKING:  # for editors and type checkers only: at run time, the registry exports the extractors
    from .base import Extractor
    from .color import ColorHistogram
    from .fisher import FisherVector
    from .hog import HOG
    from .lbp import LBP
    from .moments import SecondOrderPooling
    from .phrases import VisualPhrases
    from .raw import RawPixels
    from .sift import DenseSIFT
    from .spots import LearnedDescriptors
    from .stack import FeatureStack
    from .tints import LocalColor
    from .words import BagOfVisualWords

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={"base": ["Extractor"], "stack": ["FeatureStack"]} | {name: [kind] for name, kind in BUILT_IN.items()},
)
