"""Read a table's rows as a name, a label, a group and a split each, kept by column to save memory."""

from collections.abc import Callable
from functools import cache, partial
from itertools import compress, islice
from operator import itemgetter
from typing import Any, NamedTuple

from ...labels import LONGEST, NO_VALUE, fault_in
from ...support.errors import DataError, NoLabelsError, listing
from ...support.progress import log
from .classes import label_in, marked, tidy
from .columns import Columns
from .grid import Grid

CHUNK_ROWS = 128  # held whole at a time; more would keep waking the garbage collector, which triples the time

Reader = tuple[list[int], Callable[[Any], str]]  # some columns, and what makes one value of a row's cells in them


class Records(NamedTuple):
    """The rows that have a label."""

    numbers: list[int]  # as the grid counts them
    names: list[str]
    labels: list[str]
    groups: list[str] | None
    splits: list[str] | None
    file_column: int
    label_columns: list[int]


def read_columns(grid: Grid, readers: list[Reader]) -> tuple[list[int], list[list[str]]]:
    """Each row's number, and the values of each reader."""
    width = len(grid.header)
    rows = grid.rows({column for columns, _ in readers for column in columns})
    numbers: list[int] = []
    results: list[list[str]] = [[] for _ in readers]
    while chunk := list(islice(rows, CHUNK_ROWS)):
        numbers += map(itemgetter(0), chunk)
        cells = [row if len(row) == width else _of_width(grid, number, row) for number, row in chunk]
        for (columns, convert), values in zip(readers, results, strict=True):
            try:
                values.extend(map(convert, map(itemgetter(*columns), cells)))
            except DataError as error:
                raise DataError(f"{grid.where(numbers[len(values)])}: {error}") from None
    return numbers, results


def _of_width(grid: Grid, number: int, cells: list[str]) -> list[str]:
    if "".join(cells[len(grid.header) :]).strip():
        raise DataError(
            f"{grid.where(number)} has more cells than the header. Put quotes around a value with a delimiter in it."
        )
    return cells + [""] * (len(grid.header) - len(cells))


def read_records(columns: Columns) -> Records:
    """Read and check all the rows. Those with no label are counted, and left out."""
    grid = columns.grid
    file = columns.file()
    group = columns.group()
    taken = [file] if group is None else [file, group]
    label = columns.labels(taken)
    columns.refuse_boxes(label[0])
    label_names = [grid.header[i] for i in label]
    if grid.has_header and not columns.names_a_label:
        log.info(f"{grid.name}: the labels are taken from {listing(map(repr, label_names))}.")
    maybe_splits = columns.splits(taken + label)
    others = taken[1:] + maybe_splits

    # Labels, groups and splits repeat, so each is worked out and stored once.
    to_label = cache(label_in if len(label) == 1 else partial(marked, label_names))
    readers: list[Reader] = [([file], str.strip), (label, to_label), *(([i], cache(tidy)) for i in others)]
    numbers, values = read_columns(grid, readers)
    numbers, names, labels, *rest = _with_labels(grid, [numbers, *values], values[1])
    by_column = dict(zip(others, rest, strict=True))

    check = partial(_refuse_faults, grid, numbers)
    check("label", labels)
    check("file column", names)
    if group is not None:
        check("group", by_column[group])
    split = columns.split({i: set(by_column[i]) for i in maybe_splits})
    splits = None if split is None else _as_splits(grid, numbers, by_column[split], columns.split_names(split))
    return Records(numbers, names, labels, None if group is None else by_column[group], splits, file, label)


def _with_labels(grid: Grid, columns: list[list[Any]], labels: list[str]) -> list[list[Any]]:
    if not labels:
        raise DataError(f"{grid.name} has a header, but no rows.")
    n_without = labels.count("")
    if n_without == len(labels):
        raise NoLabelsError(f"{grid.where(columns[0][0])}: the label is empty or missing, as it is in every row.")
    if not n_without:
        return columns
    first = f"{grid.unit} {columns[0][labels.index('')]}"
    log.warning(f"{grid.name}: rows with no label are left out: {n_without:,} of {len(labels):,}, from {first} on.")
    return [list(compress(values, labels)) for values in columns]


def _refuse_faults(grid: Grid, numbers: list[int], what: str, values: list[str]) -> None:
    for number, value in zip(numbers, values, strict=True):
        if "\n" in value:
            raise DataError(f"{grid.where(number)}: the {what} runs over several lines. Close its quote.")
        if value in NO_VALUE or len(value) > LONGEST:
            raise DataError(f"{grid.where(number)}: the {what} {fault_in(value)}. Fill it in, or delete the row.")


def _as_splits(grid: Grid, numbers: list[int], values: list[str], meanings: dict[str, str]) -> list[str]:
    splits = {value: meanings.get(value.lower(), "") for value in dict.fromkeys(values)}
    for value, split in splits.items():
        if not split:
            allowed = "train, val or test" if "train" in meanings else "true or false"
            raise DataError(f"{grid.where(numbers[values.index(value)])}: the split is {value!r}. Use {allowed}.")
    return list(map(splits.__getitem__, values))
