"""Read a table's file: its encoding, what parts its cells, and where its header is."""

import csv
import io
import json
import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from ...read import read_bytes
from ...support.errors import DataError
from ...support.progress import log
from ...support.sizes import format_size
from ..walk import SUFFIXES
from .grid import FIRST_ROWS, Grid, Row, as_cell
from .headers import Wanted, has_ending, named, rarely_named

ENDINGS = (".csv", ".tsv", ".txt", ".jsonl", ".json")
NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet")
MOST_BYTES = 10**9  # about ten million rows
HEADER_SEARCH_ROWS = 30  # room for a title and notes above the header
SPACES = " "
LIST = ""  # a name up to its ending, and then a label; either may have spaces in it
DELIMITERS = (",", ";", "\t", "|", SPACES, LIST)
LISTED = re.compile(rf"\s*(.+?(?:{'|'.join(map(re.escape, SUFFIXES))}))\s+(\S.*)", re.IGNORECASE)
NO_HEADER = (
    "has no header row with a file column and a label column. Name them 'file' and 'label', "
    "or say which they are with --file-column and --label-column."
)

Start = list[list[str]]  # the first rows, under one delimiter
Place = tuple[int, bool] | None  # the first row that counts, and whether it is a header


class NotATableError(DataError):
    """The file is no label table."""


def text_grid(path: str, wanted: Wanted) -> Grid:
    """The cells of a CSV, TSV, space-separated or JSON file."""
    content = _as_utf8(path)
    if path.lower().endswith((".jsonl", ".json")):
        return _json_grid(path, content)
    starts = {delimiter: _start(path, content, delimiter) for delimiter in DELIMITERS}
    for find in _by_two_names, _by_one_name, _by_endings, _as_ids:
        for delimiter, start in starts.items():
            if place := start and find(start, delimiter, wanted):
                return _grid(path, content, delimiter, start, *place)
    return _one_column(path, content, starts[","], wanted)


def _as_utf8(path: str) -> bytes:
    """The text, kept as bytes: a `StringIO` would take four times the memory."""
    from bs4 import UnicodeDammit

    if path.lower().endswith(NOT_TEXT):
        raise NotATableError(f"{path} is not text. Save it as CSV; or, in Python, pass it as a DataFrame.")
    if os.path.isfile(path) and os.path.getsize(path) > MOST_BYTES:
        raise NotATableError(f"{path} is larger than the limit for a table, {format_size(MOST_BYTES)}.")
    try:
        decoded = UnicodeDammit(read_bytes(path), user_encodings=["utf-8", "windows-1252"])  # after a byte-order mark
    except DataError as error:
        raise DataError(f"{path}: {error}") from None
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise NotATableError(f"{path} is not a table in UTF-8, UTF-16 or Windows-1252 text. Save it as 'CSV UTF-8'.")
    if not (decoded.original_encoding or "utf").startswith("utf"):
        log.info(f"{path} is read as {decoded.original_encoding}. If its letters come out wrong, save it as UTF-8.")
    return text.encode()


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _rows(path: str, content: bytes, delimiter: str) -> Iterator[Row]:
    """Those that are not blank."""
    lines = _lines(content)
    if delimiter == LIST:
        for number, line in enumerate(lines, 1):
            if line.strip():
                yield number, list(match.groups()) if (match := LISTED.match(line)) else line.split()
        return
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, cells
    except csv.Error as error:
        raise DataError(f"{path} cannot be read as a table: {error}. Look for a quote that is not closed.") from None


def _start(path: str, content: bytes, delimiter: str) -> Start:
    """Under a wrong delimiter, a quote may never close. Under the right one, that is reported when all is read."""
    start = []
    try:
        for _, cells in islice(_rows(path, content, delimiter), FIRST_ROWS):
            start.append([cell.strip() for cell in cells])
    except DataError:
        pass
    return start


def _grid(path: str, content: bytes, delimiter: str, start: Start, first: int, is_header: bool) -> Grid:
    header = start[first] if is_header else [str(number + 1) for number in range(_usual_width(start[first:]))]

    def rows(used: Collection[int]) -> Iterator[Row]:
        everything = islice(_rows(path, content, delimiter), first, None)
        written = next(everything)[1] if is_header else None
        return (row for row in everything if row[1] != written)  # tables that were joined end to end repeat it

    return Grid(path, header, rows, is_header)


def _usual_width(rows: Start) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _fits(start: Start, first: int, delimiter: str) -> bool:
    """Whether the rows from this one on are parted alike. Any text has spaces, so those must show more."""
    width = len(start[first])
    following = start[first + 1 :] or [start[first]]
    if delimiter == SPACES and max(map(len, following)) > width:
        return False
    return width > 1 and width in (_usual_width(following), max(map(len, following)))


def _by_two_names(start: Start, delimiter: str, wanted: Wanted) -> Place:
    """A row that names a file column and a label column."""
    for first, cells in enumerate(start[:HEADER_SEARCH_ROWS]):
        is_header = named("file", cells, wanted) and named("label", cells, wanted)
        if is_header and (delimiter not in (SPACES, LIST) or _fits(start, first, delimiter)):
            return first, True
    return None


def _by_one_name(start: Start, delimiter: str, wanted: Wanted) -> Place:
    """A row that names a file column, above any image."""
    for first, cells in enumerate(start[:HEADER_SEARCH_ROWS]):
        if any(map(has_ending, cells)):
            break
        is_header = (named("file", cells, wanted) or rarely_named("file", cells)) and sum(map(bool, cells)) > 1
        if is_header and _fits(start, first, delimiter):
            return first, True
    return None


def _by_endings(start: Start, delimiter: str, wanted: Wanted) -> Place:
    """The first row with an image's name, or the one above it if that could be its header."""
    for first, cells in enumerate(start[:HEADER_SEARCH_ROWS]):
        if not any(map(has_ending, cells)):
            continue
        if first and sum(map(bool, start[first - 1])) > 1 and len(start[first - 1]) == len(cells):
            return (first - 1, True) if _fits(start, first - 1, delimiter) else None
        may_be_in_name = delimiter == SPACES and len(cells) > 2 and not has_ending(cells[0])
        return (first, False) if _fits(start, first, delimiter) and not may_be_in_name else None
    return None


def _as_ids(start: Start, delimiter: str, wanted: Wanted) -> Place:
    """Two columns, with neither names nor endings."""
    has_endings = any(has_ending(cells[-1]) for cells in start)
    return (0, False) if {len(cells) for cells in start} == {2} and not has_endings else None


def _one_column(path: str, content: bytes, start: Start, wanted: Wanted) -> Grid:
    """A list of images, with no labels."""
    if not start or _usual_width(start) > 1:
        raise NotATableError(f"{path} {NO_HEADER}")
    is_named = bool(named("file", start[0], wanted) or rarely_named("file", start[0]))
    is_above_names = not has_ending(start[0][0]) and has_ending(start[-1][0])
    return _grid(path, content, "\t", start, 0, is_named or is_above_names)


def _json_grid(path: str, content: bytes) -> Grid:
    """An object on each line, or one list of objects. The keys of the first ones are the header."""

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        number = 1
        try:
            if content.lstrip().startswith(b"["):
                found: Iterator[tuple[int, Any]] = enumerate(json.loads(content), 1)
            else:
                found = ((at, line) for at, line in enumerate(_lines(content), 1) if line.strip())
            for number, item in found:
                yield number, {**(json.loads(item) if isinstance(item, str) else item)}
        except ValueError, TypeError, RecursionError:
            raise NotATableError(f"{path} does not have one JSON object on each line: see line {number}.") from None

    header = list(dict.fromkeys(key for _, one in islice(objects(), FIRST_ROWS) for key in one))

    def rows(used: Collection[int]) -> Iterator[Row]:
        keys: list[Any] = [key if i in used else None for i, key in enumerate(header)]
        return ((number, [as_cell(one.get(key)) for key in keys]) for number, one in objects())

    return Grid(path, header, rows)
