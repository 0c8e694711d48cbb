"""What the names of folders and files say: that they hold a split, pictures, or masks."""

import re

from ..dataset import SPLITS

PICTURES = re.compile(r"(jpeg|raw|input|original|train|test)?(images?|imgs?|photos?|pictures|frames|inputs?)")
MASKS = re.compile(r".*(masks?|labels?|annotations?|segmentations?|segmentationclass|groundtruths?)|gt|gts|seg|anns?")


def split_in(name: str) -> str | None:
    """The split that a name such as "training_set", "seg_test" or "ValData" speaks of, if it is just one."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    stems = (re.sub("(set|data|dataset|images|imgs|labels)$", "", word.lower()) for word in words)
    splits = {SPLITS[stem] for stem in stems if stem in SPLITS}
    return splits.pop() if len(splits) == 1 else None


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", name.lower())


def is_for_pictures(name: str) -> bool:
    """Whether a folder is called "images" or the like."""
    return bool(PICTURES.fullmatch(_letters(name)))


def is_for_masks(name: str) -> bool:
    """Whether a folder is called "masks" or the like."""
    return bool(MASKS.fullmatch(_letters(name)))
