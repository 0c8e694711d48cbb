"""Turn DATA, which is a folder, a table or a name, into labelled images."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..dataset import SPLITS, WHOLE, Dataset, Splits
from ..inputs import is_path
from ..labels import text_array
from ..support.errors import DataError, listing
from ..support.files import PathLike
from ..support.rules import whole
from .folders import read_folder
from .sample import sample
from .standard import DOWNLOADS, download, read_standard
from .tables import read_table

OPTIONS = ("group_regex", "group_column", "file_column", "label_column", "class_depth")  # those of `load`
GROUPING = ("group_regex", "group_column")


def load_splits(
    data: Any,
    *,
    group_regex: str | None = None,
    group_column: str | None = None,
    file_column: str | None = None,
    label_column: str | None = None,
    class_depth: int | None = None,
) -> Splits:
    """Every split of DATA by name: "train", "val" and "test", or just "all". Loaded data passes through."""
    if isinstance(data, dict):
        return data
    if isinstance(data, Dataset):
        return {WHOLE: data}
    if class_depth is not None and not whole(1).accepts(class_depth):
        raise ValueError(f"class_depth={class_depth!r} will not do. It must be {whole(1).wanted}.")
    name = os.fspath(data)
    if not os.path.exists(name):
        splits = _named_set(name)
    elif os.path.isdir(name):
        splits = read_standard(Path(name)) or read_folder(name, class_depth)
    else:
        splits = read_standard(Path(name)) or read_table(name, file_column, label_column, group_column)
    if (group_column or file_column or label_column) and not os.path.isfile(name):
        raise DataError(f"{name} is not a table, so it has no columns. To group files by name, use --group-regex.")
    return splits if group_regex is None else _grouped(data, splits, group_regex, must_match=True)


def load_grouped_like(grouping: dict[str, Any], data: Any, **options: Any) -> Splits:
    """`load_splits`, with a training set's `GROUPING` options wherever they apply and nothing else gives groups."""
    if any(options.get(name) for name in GROUPING):
        return load_splits(data, **options)
    if "group_column" in grouping and is_path(data) and os.path.isfile(data):
        with suppress(DataError):  # this table has no such column
            return load_splits(data, **options | grouping)
    splits = load_splits(data, **options)
    if "group_regex" not in grouping or (not is_path(data) and _have_groups(splits)):
        return splits
    return _grouped(data, splits, grouping["group_regex"], must_match=False)


def _have_groups(splits: Splits) -> bool:
    return any(part.groups is not None for part in splits.values())


def _grouped(data: Any, splits: Splits, regex: str, must_match: bool) -> Splits:
    top = os.fspath(data) if is_path(data) else ""
    top = top if os.path.isdir(top) else os.path.dirname(top)
    return {split: replace(part, groups=_groups(part, regex, top, must_match)) for split, part in splits.items()}


def _named_set(name: str) -> Splits:
    if name == "sample":
        return sample()
    if name in DOWNLOADS:
        return download(name)
    raise DataError(f"{name} does not exist. Pass a folder, a label table, or one of: sample, {listing(DOWNLOADS)}.")


def load(data: Any, split: str | None = None, **options: Any) -> Dataset:
    """Find the labelled images in DATA. Image files are not decoded yet.

    Parameters
    ----------
    data : str or path-like
        A folder of class folders, a folder with `train/` and `test/`, a label table, CIFAR-10's binary batches, IDX
        files, or "sample", "cifar10" or "fashion-mnist". An existing path beats a name.
    split : {"train", "val", "test"}, optional
        Needed where DATA has several.
    group_regex : str, optional
        Finds each image's group in its file name or, failing that, in its path below DATA. The group is what the
        first parentheses match, or else the whole match.
    file_column, label_column, group_column : str, optional
        A table's columns, if their names are not the usual ones.
    class_depth : int, optional
        The classes are the folders this many levels below DATA or its splits, whatever else they look like.

    Returns
    -------
    Dataset
        With `images`, `labels` and `groups`.

    Raises
    ------
    DataError
        If DATA is missing, empty or ambiguous.

    Examples
    --------
    >>> from visword.data import load
    >>> load("sample", "test")
    <Dataset of 400 images in 10 classes>
    """
    splits = load_splits(data, **options)
    if split is None and len(splits) == 1:
        return next(iter(splits.values()))
    if split is None:
        raise DataError(f"{data} has the splits {listing(splits)}. Say which one: load(data, split='train').")
    if (key := SPLITS.get(split.lower(), split)) not in splits:
        has = "It is not split" if WHOLE in splits else f"It has: {listing(splits)}"
        raise DataError(f"The data has no split {split!r}. {has}.")
    return splits[key]


def input_files(data: Any, splits: Splits) -> Iterator[Any]:
    """The files that DATA is read from."""
    yield data
    for part in splits.values():
        if not isinstance(part.images, np.ndarray) or part.images.ndim == 1:
            yield from part.images
        elif is_path(data) and os.path.exists(data):  # standard sets keep many images in a few files
            folder = Path(data) if os.path.isdir(data) else Path(data).parent
            yield from (file for pattern in ("*.bin", "*/*.bin", "*-ubyte*") for file in folder.glob(pattern))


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
    return (
        text_array([group or str(image) for group, image in zip(groups, part.images, strict=True)])
        if any(groups)
        else None
    )


def _group_of(path: PathLike, pattern: re.Pattern[str], top: str) -> str | None:
    match = pattern.search(os.path.basename(path))
    if not match:
        match = pattern.search(Path(os.path.relpath(path, top or ".")).as_posix())
    return (match[1 if pattern.groups else 0] or None) if match else None
