"""Extractors, which turn batches of images into fixed vectors."""

from typing import TYPE_CHECKING

from ..data.lazy import exports

if TYPE_CHECKING:
    from .color import ColorHistogram
    from .hog import HOG
    from .lbp import LBP
    from .phrases import VisualPhrases
    from .raw import RawPixels
    from .stack import FeatureStack
    from .words import BagOfVisualWords

BLOCKS = ("raw", "color", "hog", "lbp", "words", "phrases")  # the extractors by name

__getattr__, __all__ = exports(
    __name__,
    {
        ".color": "ColorHistogram",
        ".hog": "HOG",
        ".lbp": "LBP",
        ".phrases": "VisualPhrases",
        ".raw": "RawPixels",
        ".stack": "FeatureStack",
        ".words": "BagOfVisualWords",
    },
)
