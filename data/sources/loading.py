"""Turn DATA, in any of its forms, into labelled images."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import RGB
from ..dataset import SPLITS, WHOLE, Dataset, Splits, concatenate
from ..inputs import in_rgb_order, is_path
from ..support.errors import DataError, listing
from .archives import unpacked
from .arrays import from_arrays, read_npz
from .folders import read_folder
from .groups import grouped
from .options import GROUPING, Options
from .sample import sample
from .standard import CIFAR_ARCHIVE, DOWNLOADS, download, read_standard
from .tables.grid import is_frame
from .tables.table import read_table

FORMS = "a path, a set's name, a Dataset, a DataFrame, (images, labels), or a dict of those by split"


def load_splits(data: Any, channel_order: str = RGB, **options: Any) -> Splits:
    """Every split of DATA by name: "train", "val" and "test", or just "all".

    `channel_order` is that of the arrays, if DATA is in memory.
    """
    data = on_disk(data)
    chosen = Options(**options)
    if chosen.images is not None:
        chosen = replace(chosen, images=on_disk(chosen.images))
        if not os.path.isdir(chosen.images or ""):
            raise DataError(f"{chosen.images} is not a folder. --images names the one that a table's images lie in.")
    splits = _from_files(data, chosen) if is_path(data) else _from_memory(data, chosen, channel_order)
    if chosen.group_regex is not None:
        splits = grouped(splits, chosen.group_regex, _top(data), must_match=True)
    return {WHOLE: concatenate(list(splits.values()))} if chosen.resplit else splits


def on_disk(data: Any) -> Any:
    """DATA with any archive unpacked. A job that reads DATA more than once calls this first."""
    if not is_path(data):
        return data
    return os.fspath(data) if Path(data).name == CIFAR_ARCHIVE else unpacked(os.fspath(data))


def _top(data: Any) -> str:
    """The folder that paths are taken from, when groups are sought in them."""
    return "" if not is_path(data) else data if os.path.isdir(data) else os.path.dirname(data)


def _from_files(path: str, options: Options) -> Splits:
    if not os.path.exists(path):
        splits = _named_set(path)
    elif path.lower().endswith(".npz") and os.path.isfile(path):
        splits = read_npz(path)
    elif not (splits := read_standard(Path(path))):
        return read_folder(path, options) if os.path.isdir(path) else read_table(path, options)
    options.refuse_those_for_a_table(path)
    return splits


def _from_memory(data: Any, options: Options, channel_order: str) -> Splits:
    if isinstance(data, dict):
        return {_split_called(name): _one_split(part, options, channel_order) for name, part in data.items()}
    if is_frame(data):
        splits = read_table(data, options)
    elif isinstance(data, Dataset):
        splits = {WHOLE: data}
    elif isinstance(data, tuple | list) and len(data) in (2, 3) and not is_path(data[1]):
        splits = {WHOLE: from_arrays(*data)}
    else:
        raise DataError(f"DATA is of the type {type(data).__name__}. Pass {FORMS}.")
    if not is_frame(data):
        options.refuse_those_for_a_table("DATA")
    return {split: replace(part, images=in_rgb_order(part.images, channel_order)) for split, part in splits.items()}


def _split_called(name: Any) -> str:
    if name != WHOLE and str(name).lower() not in SPLITS:
        raise DataError(f"DATA has the key {name!r}. The keys of a dict are splits: train, val or test.")
    return SPLITS.get(name.lower(), WHOLE)


def _one_split(data: Any, options: Options, channel_order: str) -> Dataset:
    splits = _from_files(on_disk(data), options) if is_path(data) else _from_memory(data, options, channel_order)
    return concatenate(list(splits.values()))


def load_grouped_like(grouping: dict[str, Any], data: Any, **options: Any) -> Splits:
    """`load_splits`, with a training set's `GROUPING` options wherever they apply and nothing else gives groups."""
    if any(options.get(name) for name in GROUPING):
        return load_splits(data, **options)
    data = on_disk(data)
    if "group_column" in grouping:
        with suppress(DataError):  # this is no table, or has no such column
            return load_splits(data, **options | grouping)
    splits = load_splits(data, **options)
    has_own_groups = not is_path(data) and any(part.groups is not None for part in splits.values())
    if "group_regex" not in grouping or has_own_groups:
        return splits
    return grouped(splits, grouping["group_regex"], _top(data), must_match=False)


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
    data : str, path-like, DataFrame, tuple, Dataset or dict
        A folder of class folders, a folder with `train/` and `test/`, a label table, a zip or tar archive of one of
        those, an .npz file, CIFAR-10's binary batches, IDX files, or "sample", "cifar10" or "fashion-mnist". An
        existing path beats a name. Or a pandas DataFrame, which is read as a label table is; or `(images, labels)`,
        with the groups as a third, if any; or a dict of any of these by split.
    split : {"train", "val", "test"}, optional
        Needed where DATA has several.
    group_regex : str, optional
        Finds each image's group in its file name or, failing that, in its path below DATA. The group is what the
        first parentheses match, or else the whole match.
    file_column, label_column, group_column : str, optional
        A table's columns, if their names are not the usual ones.
    images : str or path-like, optional
        The folder or archive that a table's images lie in. By default, the table's own folder; for a DataFrame, the
        working folder.
    class_depth : int, optional
        The classes are the folders this many levels below DATA or its splits, whatever else they look like.
    resplit : bool, default=False
        Pool DATA's splits, so that it can be split afresh, by group.
    as_classes : bool, default=False
        Take each different label in a table as a class, even if it looks like a measurement or like several labels.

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
        name = data if is_path(data) else "DATA"
        raise DataError(f"{name} has the splits {listing(splits)}. Say which one: load(data, split='train').")
    return split_of(splits, split)


def split_of(splits: Splits, split: str) -> Dataset:
    """One split, by any of its names."""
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
