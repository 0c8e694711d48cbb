"""The built-in extractors. To add one, write its file and give it a line here; its class says the rest.

Importing this module imports none of them, so that `visword --help` can list them quickly.
"""

import re
from importlib import import_module
from typing import Any

# {block: class}. A block's name is also that of its file. Presets and the benchmark take them in this order.
BUILT_IN = {
    "raw": "RawPixels",
    "color": "ColorHistogram",
    "hog": "HOG",
    "lbp": "LBP",
    "words": "BagOfVisualWords",
    "phrases": "VisualPhrases",
    "sift": "DenseSIFT",
    "tints": "LocalColor",
    "spots": "LearnedDescriptors",
    "fisher": "FisherVector",
    "moments": "SecondOrderPooling",
}


def extractor_class(name: str) -> Any:
    """The class of a built-in block. Any other name raises a KeyError, and imports nothing."""
    class_name = BUILT_IN[name]
    return getattr(import_module(f".{name}", __package__), class_name)


def split_names(text: str) -> list[str]:
    """The names in text such as "color,hog" or "color hog"."""
    return text.replace(",", " ").split()


def is_block_name(name: str) -> bool:
    """Whether a stack of built-in extractors could have a block of this name, such as "hog" or "hog2"."""
    return any(re.fullmatch(rf"{kind}\d*", name) for kind in BUILT_IN)
