"""Read a folder: find its splits, and whether folders or a table give the labels."""

import os
import re
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from ..dataset import SPLITS, WHOLE, Dataset, Splits, concatenate
from ..support.errors import DataError, NoLabelsError, listing
from ..support.progress import log
from .classes import Found, at_depth, inner_folders, labelled, plain_classes, refuse_two_levels
from .names import split_in
from .options import Options
from .tables.table import OWN_TABLES, is_label_table, labels_in, read_table
from .tables.text import ENDINGS
from .walk import entries_of, folders_with_images, own_images

RIVAL_ENDINGS = (".csv", ".tsv")
MOST_TABLES = 20  # in one folder; more are notes on single images, and are not opened
OF_LABELS = re.compile("label|class|truth|train|test|val", re.IGNORECASE)  # in a table's name
AGREEMENT = 0.9  # the share of the images to which a table must give their folder's commonest label


def read_folder(folder: str, options: Options) -> Splits:
    """Each split's images and labels. A class is the first folder below the split, or the `class_depth`th."""
    if options.class_depth:
        paths = _split_folders(folder, None) or {WHOLE: folder}
        return {split: labelled(at_depth(path, options.class_depth)) for split, path in paths.items()}
    if tables := _tables_of(folder, options):
        return _read_tables(folder, tables, options)
    try:
        splits = _read_class_folders(folder, options)
    except NoLabelsError:
        if tables := _loose_tables(folder, options):
            return _read_tables(folder, tables, options)
        raise
    tables = _loose_tables(folder, options) if _have_one_class(splits) else []
    return _read_tables(folder, tables, options) if tables else splits


def _read_class_folders(folder: str, options: Options) -> Splits:
    if paths := _split_folders(folder, options):
        splits = _with_classes_of_train({split: _read_split(path, options) for split, path in paths.items()}, paths)
    elif inner := _wrapped(folder, options):
        return read_folder(inner, options)
    else:
        options.refuse_those_for_a_table(folder)
        found = plain_classes(folder)
        splits = _splits_inside_classes(found)
        if not splits:
            refuse_two_levels(folder, found)
            splits = {WHOLE: labelled(found)}
    if not _have_one_class(splits):
        _refuse_rival_tables(folder, splits)
    return splits


def _have_one_class(splits: Splits) -> bool:
    """As `train/train/1.jpg` would."""
    return all((part.labels == part.labels[0]).all() for part in splits.values())


def _read_split(path: str, options: Options) -> Dataset:
    if tables := _tables_of(path, options):
        first, *others = _read_tables(path, tables, options).values()
        if others:
            raise DataError(f"{tables[0]} has splits of its own, inside a split. Pass that table itself.")
        return first
    inner = _wrapped(path, options)
    if inner and (os.path.basename(inner) == os.path.basename(path) or split_in(os.path.basename(inner))):
        return _read_split(inner, options)
    options.refuse_those_for_a_table(path)
    found = plain_classes(path)
    refuse_two_levels(path, found)
    return labelled(found)


def _tables_of(folder: str, options: Options) -> list[str]:
    """The tables that label a folder: its own by convention, or any, if it has no two folders to be the classes."""
    for name in OWN_TABLES:
        if is_label_table(path := os.path.join(folder, name), options):
            return [path]
    return _loose_tables(folder, options) if options.are_for_a_table or len(folders_with_images(folder)) < 2 else []


def _loose_tables(folder: str, options: Options) -> list[str]:
    """Whatever in a folder is a label table, by its header or by its name. A sample of a submission is none."""
    names = [entry.name for entry in entries_of(folder) if entry.name.lower().endswith(ENDINGS)]
    if len(names) > MOST_TABLES:
        names = [name for name in names if name.lower().endswith(RIVAL_ENDINGS)][:MOST_TABLES]
    return [
        path
        for name in names
        if "submission" not in name.lower()
        and is_label_table(path := os.path.join(folder, name), options, plainly=not OF_LABELS.search(name))
    ]


def _read_tables(folder: str, tables: list[str], options: Options) -> Splits:
    """One table, or one for each split."""
    by_split = {split_in(os.path.basename(table)) or WHOLE: table for table in tables}
    if len(tables) > 1 and (len(by_split) < len(tables) or WHOLE in by_split):
        raise DataError(f"Each of {listing(tables)} could hold the labels. Pass one of them, or a folder of classes.")
    log.info(f"The labels are read from {listing(tables)}.")
    if len(tables) == 1:
        return _by_top_folder(folder, read_table(tables[0], options))
    return {split: concatenate(list(read_table(table, options).values())) for split, table in by_split.items()}


def _wrapped(folder: str, options: Options) -> str | None:
    """The one folder in this one, as left by unpacking an archive, if it holds further folders or has a table."""
    folders = folders_with_images(folder)
    if len(folders) != 1:
        return None
    inner = folders[0].path
    n_loose = sum(1 for _ in own_images(inner))  # such as a preview
    is_wrapper = n_loose < len(folders_with_images(inner)) or _split_folders(inner, options)
    return inner if is_wrapper or _tables_of(inner, options) else None


def _split_folders(folder: str, options: Options | None) -> dict[str, str]:
    """The folder of each split; none if the folders are classes, of which one may well be `train` or `valid`.

    Tables count for nothing without `options`.
    """
    folders = folders_with_images(folder)
    named = {entry.path: SPLITS[entry.name.lower()] for entry in folders if entry.name.lower() in SPLITS}
    if len(folders) == 1 and not named:  # as left by unpacking an archive
        return {} if options else _split_folders(folders[0].path, options)
    named = _with_looser_names(named, folders)
    with_labels = [path for path in named if folders_with_images(path) or (options and _tables_of(path, options))]
    if not with_labels:
        if len(named) == len(folders) > 1 and "train" in named.values():
            raise NoLabelsError(f"{min(named)} has no class folders. Sort its images into some, or pass a label table.")
        return {}
    if len(named) == 1 < len(folders):
        raise DataError(
            f"{with_labels[0]} could be a split, or one class among {listing([entry.name for entry in folders])}. "
            "Pass that folder itself if it is a split, and rename it if it is a class."
        )
    splits = {named[path]: path for path in with_labels}
    if len(splits) < len(with_labels):
        raise DataError(f"{folder}: two of {listing(map(os.path.basename, with_labels))} name one split. Merge them.")
    for entry in folders:
        if entry.path not in with_labels:
            log.warning(f"{entry.path} is not a split with class folders, and is left out.")
    return splits


def _with_looser_names(named: dict[str, str], folders: list[os.DirEntry[str]]) -> dict[str, str]:
    """Add the folders whose names only speak of a split, if that gives one to train on, one more, and few others.

    So `train_station` and `test_tube` stay classes among many.
    """
    loose = {entry.path: split for entry in folders if (split := split_in(entry.name)) and split not in named.values()}
    both = named | loose
    is_plain = "train" in both.values() and len(set(both.values())) > 1 and len(folders) <= 2 * len(both)
    has_flat_others = any(any(own_images(entry.path)) for entry in folders if entry.path not in both)
    is_flat = not any(map(folders_with_images, both))
    return both if is_plain and not (is_flat and has_flat_others) else named


def _with_classes_of_train(splits: Splits, paths: dict[str, str]) -> Splits:
    """Leave out a split whose one folder is no class, such as `test/images`. Raises if several are none."""
    if "train" not in splits:
        return splits
    classes = set(splits["train"].labels.tolist())
    kept = {}
    for split, part in splits.items():
        own = sorted(set(part.labels.tolist()))
        if classes.intersection(own):
            kept[split] = part
        elif len(own) == 1:
            log.warning(
                f"{paths[split]} holds only {own[0]}, which is no class of the training set, so it is left out."
            )
        else:
            raise DataError(
                f"{paths[split]} has the classes {listing(own)}, and {paths['train']} has none of them, but "
                f"{listing(sorted(classes))}. Name them alike, or pass {paths['train']} alone."
            )
    return kept


def _splits_inside_classes(found: Found) -> Splits:
    """The splits of `cats/train`, `cats/test`, `dogs/train`...; none unless every class is laid out so."""
    splits: dict[str, Found] = defaultdict(lambda: defaultdict(list))
    for path, images in found.items():
        names = {way[0].lower() if way else "" for way in inner_folders(path, images)}
        if not names <= set(SPLITS) or "train" not in map(SPLITS.get, names):
            return {}
        for image in images:
            splits[SPLITS[image[len(path) :].split(os.sep)[1].lower()]][path].append(image)
    return {split: labelled(part) for split, part in splits.items()} if len(splits) > 1 else {}


def _by_top_folder(folder: str, splits: Splits) -> Splits:
    """A table with no split column is split as its images are, if they all lie in `train/`, `test/` and the like."""
    if WHOLE not in splits:
        return splits
    whole = splits[WHOLE]
    tops = [Path(os.path.relpath(image, folder)).parts[0] for image in whole.images]
    names = {top: split_in(top) if os.path.isdir(os.path.join(folder, top)) else None for top in set(tops)}
    if None in names.values() or "train" not in names.values():
        return splits
    own = np.array([names[top] for top in tops])
    return {str(split): whole.subset(np.flatnonzero(own == split)) for split in np.unique(own)}


def _refuse_rival_tables(folder: str, splits: Splits) -> None:
    """Raise if a table beside the folders cuts across them: then they may only be parts of a download."""
    for entry in entries_of(folder):
        if not entry.name.lower().endswith(RIVAL_ENDINGS) or not is_label_table(entry.path, Options()):
            continue
        in_table = labels_in(entry.path)
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for part in splits.values():
            for image, label in zip(part.images, part.labels.tolist(), strict=True):
                if other := in_table.get(Path(image).stem):
                    counts[label][other] += 1
        agreeing = sum(max(count.values()) for count in counts.values())
        if agreeing < AGREEMENT * sum(count.total() for count in counts.values()):
            raise DataError(
                f"{entry.path} labels the images in another way than their folders do. Pass that table to use its "
                "labels, or --class-depth 1 to use the folders."
            )
