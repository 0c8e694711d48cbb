"""A table as labelled images, or as a list of images."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...dataset import WHOLE, Dataset, Splits
from ...labels import SEVERAL_LABELS, text_array
from ...support.errors import DataError
from ..options import Options
from .classes import label_in, refuse_near_twins, refuse_other_than_classes
from .columns import Columns
from .grid import Grid, frame_grid, is_frame, is_image_itself
from .headers import has_ending, plain
from .locate import locate
from .records import Records, read_columns, read_records
from .text import NO_HEADER, NotATableError, text_grid

OWN_TABLES = ("metadata.csv", "metadata.jsonl", "_classes.csv")  # by convention, these label the folder they are in
PREDICTED = {"confidence", "unfamiliar"}  # columns of what `visword predict` writes, which is no label table


class Listed(NamedTuple):
    """Images in the order in which they were given."""

    images: list[Any]
    names: list[str]  # as they were written
    ids: list[str] | None = None  # if a table has those beside its files


def _columns(table: Any, options: Options) -> Columns:
    grid = frame_grid(table) if is_frame(table) else text_grid(table, options.columns)
    return Columns(grid, options.columns)


def _images(grid: Grid, column: int, numbers: list[int], names: list[str], options: Options, *clues: Any) -> list[Any]:
    """The files that some rows name; or the images themselves, if a DataFrame holds those."""
    if grid.frame is not None and any(map(is_image_itself, objects := grid.objects(column))):
        return [objects[number] for number in numbers]
    own_folder = os.path.dirname(grid.name) if grid.frame is None else ""
    paths = locate(grid.name, names, os.fspath(options.images or own_folder), bool(options.images), *clues)
    if not grid.has_header and not any(map(has_ending, names)) and not any(map(os.path.isfile, paths)):
        raise NotATableError(f"{grid.name} {NO_HEADER}")  # any text could pass for ids
    return paths


def list_table(table: Any, options: Options) -> Listed:
    """Every row's image. No label is needed."""
    columns = _columns(table, options)
    file = columns.file()
    id_columns = [i for i, name in enumerate(columns.header) if plain(name) in ("id", "imageid") and i != file][:1]
    numbers, (names, *ids) = read_columns(columns.grid, [([i], str.strip) for i in (file, *id_columns)])
    if not names:
        raise DataError(f"{columns.grid.name} has a header, but no rows.")
    return Listed(_images(columns.grid, file, numbers, names, options), names, ids[0] if ids else None)


def read_table(table: Any, options: Options) -> Splits:
    """Each split's images and labels, from a file or a DataFrame.

    They are in order of path, as in a folder, so the order of the rows makes no difference.
    """
    columns = _columns(table, options)
    grid = columns.grid
    records = read_records(columns)
    classes = set(records.labels)
    if not options.as_classes:
        refuse_other_than_classes(grid.name, classes, len(records.labels))
    refuse_near_twins(grid.name, classes)
    images = _images(grid, records.file_column, records.numbers, records.names, options, records.labels, records.splits)

    rows: Any = range(len(images))
    if all(isinstance(image, str) for image in images):
        rows = sorted(_once_each(grid, records, images), key=lambda row: images[row].replace(os.sep, "\0"))
    by_split = defaultdict(list)
    for row in rows:
        by_split[records.splits[row] if records.splits else WHOLE].append(row)
    labels = _as_given(grid, records)
    groups = None if records.groups is None else text_array(records.groups)
    return {
        split: Dataset([images[row] for row in some], labels[some], None if groups is None else groups[some])
        for split, some in by_split.items()
    }


def _once_each(grid: Grid, records: Records, paths: list[str]) -> Iterable[int]:
    """The first row for each file. Raises if another says something else of it."""
    if len(set(paths)) == len(paths):
        return range(len(paths))
    firsts: dict[str, int] = {}
    for row, path in enumerate(paths):
        first = firsts.setdefault(path, row)
        if first == row:
            continue
        for values in records.labels, records.groups, records.splits:
            if values and values[first] != values[row]:
                where = f"{grid.name}: {grid.unit}s {records.numbers[first]} and {records.numbers[row]}"
                way_out = SEVERAL_LABELS if values is records.labels else "Keep one."
                raise DataError(f"{where} disagree about {path}: {values[first]!r} or {values[row]!r}. {way_out}")
    return list(firsts.values())


def _as_given(grid: Grid, records: Records) -> np.ndarray:
    """The labels: text, but for a DataFrame's whole numbers and truth values, which predictions must equal."""
    labels = text_array(records.labels)
    if grid.frame is None or len(records.label_columns) > 1:
        return labels
    objects = grid.objects(records.label_columns[0])
    given = [objects[number] for number in records.numbers]
    if all(isinstance(value, bool) for value in given):
        return np.array(given)
    are_whole = all(isinstance(value, int | float) and value % 1 == 0 for value in given)
    return np.array(given, np.int64) if are_whole else labels


def is_label_table(path: str, options: Options, plainly: bool = True) -> bool:
    """Whether a file is a table of images and their labels, even a faulty one.

    Unless it must be one `plainly`, the label column may have any name, and so could hold captions or sizes.
    """
    if not os.path.isfile(path):
        return False
    try:
        columns = _columns(path, options)
        if columns.names >= PREDICTED:
            return False
        if columns.names_a_label:
            return bool(columns.files)
        is_one_hot = len(columns.labels([columns.file()])) > 1
        return is_one_hot or (not plainly and columns.grid.has_header)
    except DataError:
        return False


def labels_in(path: str) -> dict[str, str]:
    """A label table's labels, by each file's name without its folder or ending. Names with two are left out."""
    labels = defaultdict(set)
    try:
        columns = _columns(path, Options())
        file = columns.file()
        _, values = read_columns(columns.grid, [([file], str.strip), (columns.labels([file])[:1], label_in)])
    except DataError:
        return {}
    for name, label in zip(*values, strict=True):
        labels[Path(name.replace("\\", "/")).stem].add(label)
    return {stem: some.pop() for stem, some in labels.items() if len(some) == 1}
