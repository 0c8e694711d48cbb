"""Find each image's group in its name."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..dataset import Dataset, Splits
from ..inputs import is_path, name_of
from ..labels import text_array
from ..support.errors import DataError
from ..support.files import PathLike


def grouped(splits: Splits, regex: str, top: str, must_match: bool) -> Splits:
    """The splits with groups, from the images' paths below `top`."""
    return {split: replace(part, groups=_groups(part, regex, top, must_match)) for split, part in splits.items()}


def _groups(part: Dataset, regex: str, top: str, must_match: bool) -> np.ndarray | None:
    """Each image's group. Unless they `must_match`, one that does not is a group of its own."""
    try:
        pattern = re.compile(regex)
    except re.error as error:
        raise DataError(f"The group pattern {regex!r} is not a regular expression: {error}.") from None
    groups = [_group_of(image, pattern, top) if is_path(image) else None for image in part.images]
    if must_match and None in groups:
        image = part.images[groups.index(None)]
        if not is_path(image):
            raise DataError("These images have no file names, so a pattern cannot find groups in them.")
        raise DataError(f"{image} does not match the group pattern {regex!r}. Every image needs a group.")
    return text_array([group or name_of(part.images, i) for i, group in enumerate(groups)]) if any(groups) else None


def _group_of(path: PathLike, pattern: re.Pattern[str], top: str) -> str | None:
    match = pattern.search(os.path.basename(path))
    if not match:
        match = pattern.search(Path(os.path.relpath(path, top or ".")).as_posix())
    return (match[1 if pattern.groups else 0] or None) if match else None
