"""Labelled images that are arrays already: in an .npz file, or in memory."""

import re
import zipfile
from collections import defaultdict
from typing import Any

import numpy as np

from ..dataset import SPLITS, WHOLE, Dataset, Splits, checked
from ..labels import as_text
from ..support.errors import DataError, NoLabelsError, listing
from ..support.progress import log
from .archives import blaming, check_unpacked_size

ROLES = {
    **dict.fromkeys(["x", "images", "image", "imgs", "img", "data", "arr0"], "images"),
    **dict.fromkeys(["y", "labels", "label", "targets", "target", "arr1"], "labels"),
    **dict.fromkeys(["groups", "group"], "groups"),
}
NAMING = "Name them images and labels; or train_images, train_labels, test_images and test_labels."


def from_arrays(images: Any, labels: Any, groups: Any = None) -> Dataset:
    """A checked set. The labels may be one column, or one-hot."""
    part = Dataset(images, labels, groups)
    labels = part.labels
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    elif labels.ndim == 2 and np.isin(labels, (0, 1)).all() and (labels.sum(axis=1) == 1).all():
        labels = labels.argmax(axis=1)
    return checked(Dataset(images, labels.tolist() if labels.dtype == object else labels, part.groups))


def _meaning(key: str) -> tuple[str, str] | None:
    """The split and the role of an array with a name such as "x_train" or "val_labels"."""
    letters = re.sub(r"[\W_]", "", key.lower())
    for word, split in {"": WHOLE, **SPLITS}.items():
        rest = letters.removeprefix(word) if letters.startswith(word) else letters.removesuffix(word)
        if rest in ROLES:
            return split, ROLES[rest]
    return None


def read_npz(path: str) -> Splits:
    """Each split's images and labels. No pickle is opened, and labels are text, as they are from any file."""
    with blaming(path), zipfile.ZipFile(path) as archive:
        members = archive.infolist()
        check_unpacked_size(path, sum(member.file_size for member in members), len(members))
        keys = [member.filename.removesuffix(".npy") for member in members]
        arrays: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
        for key, member in zip(keys, members, strict=True):
            if not (meaning := _meaning(key)):
                continue
            split, role = meaning
            if role in arrays[split]:
                raise DataError(f"{path}: two of {listing(keys)} could be the {role}. Keep one.")
            try:
                arrays[split][role] = np.lib.format.read_array(archive.open(member), allow_pickle=False)
            except (ValueError, MemoryError) as error:
                raise DataError(f"{path}: {key} cannot be read as an array of numbers or text ({error}).") from None
    return _splits(path, arrays, keys)


def _splits(path: str, arrays: dict[str, dict[str, np.ndarray]], keys: list[str]) -> Splits:
    if len(arrays) > 1 and "train" not in arrays and "images" in arrays.get(WHOLE, {}):
        arrays["train"] = arrays.pop(WHOLE)  # images, labels, test_images, test_labels
    whole = {split: some for split, some in arrays.items() if {"images", "labels"} <= set(some)}
    if len(whole) > 1:
        whole.pop(WHOLE, None)  # all of them, beside their splits
    if not whole or any("images" not in some and split != WHOLE for split, some in arrays.items()):
        raise NoLabelsError(f"{path} holds {listing(keys)}, and not images with their labels. {NAMING}")
    for split in sorted(arrays.keys() - whole.keys() - {WHOLE}):
        log.warning(f"{path}: the {split} images have no labels, so they are left out.")
    splits = {}
    for split, some in whole.items():
        try:
            if some["images"].dtype.kind not in "buif":
                raise DataError("the images must be numbers. For the names of files, use a table.")
            part = from_arrays(**some)
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        splits[split] = Dataset(part.images, as_text(part.labels), part.groups)
    return splits
