"""Read a label table: CSV, TSV or JSON Lines, with a column of file names and a column of labels."""

import csv
import io
import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ..dataset import SPLITS, WHOLE, Dataset
from ..labels import fault_in, text_array
from ..read import read_bytes
from ..support.errors import DataError, listing
from .walk import SUFFIXES

# Headers are compared in lower case, without spaces or punctuation. The first of a role's names beats the others.
HEADERS = {
    "file": "path file filename filepath fname image imagename imagepath imagefile imageid img photo picture",
    "label": "label labels class classname category target",
    "group": "group groupid slide slideid patient patientid subject subjectid batch batchid",
    "split": "split set subset",
}
# A column of yes or no can give the split too: {its name: (the split for yes, the split for no)}.
SPLIT_FLAGS = {
    **dict.fromkeys(["isvalid", "isval", "isvalidation"], ("val", "train")),
    **dict.fromkeys(["istest", "istesting"], ("test", "train")),
    **dict.fromkeys(["istrain", "istraining", "istrainingimage", "istrainingimg"], ("train", "test")),
}
YES = ("true", "1", "1.0", "yes", "y", "t")
NO = ("false", "0", "0.0", "no", "n", "f")
BOXES = ("xmin ymin", "x1 y1 x2 y2", "x y w h", "x y width height", "xcenter ycenter", "cx cy", "left top", "bbox")
OWN_TABLES = ("metadata.csv", "metadata.jsonl")  # by convention, these label the folder that they are in
PREDICTED = {"confidence", "unfamiliar"}  # columns of what `visword predict` writes, which is no label table
HEADER_SEARCH_ROWS = 30  # room for a title and notes above the header
NO_HEADER = (
    "has no header row with a file column and a label column. Name them 'file' and 'label', "
    "or say which they are with --file-column and --label-column."
)
Row = tuple[int, list[str]]  # the line number, and the cells


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield reader.line_num, cells


def _json_lines(text: str) -> tuple[list[str], list[Row]]:
    """The keys of the first object, and each object's values for them."""
    objects = [(number, json.loads(line)) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    header = list(objects[0][1])
    return header, [(number, [_as_cell(one.get(key)) for key in header]) for number, one in objects]


def _as_cell(value: object) -> str:
    return "" if value is None else str(value).strip()


def _are_splits(values: Iterator[str]) -> bool:
    splits = set()
    for value in values:
        if value not in SPLITS:
            return False
        splits.add(SPLITS[value])
    return len(splits) > 1 and "train" in splits


class _NoHeaderError(DataError):
    """The file is no label table."""


class _Table:
    def __init__(self, path: str, wanted: dict[str, str | None]) -> None:
        self.path = path
        self.wanted = {role: name for role, name in wanted.items() if name}
        try:
            text = read_bytes(path).decode("utf-8-sig")
        except DataError as error:
            raise DataError(f"{path}: {error}") from None
        except UnicodeDecodeError:
            raise DataError(f"{path} is not a table in UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
        try:
            self.header, self.rows = _json_lines(text) if path.lower().endswith(".jsonl") else self._parse(text)
        except (json.JSONDecodeError, AttributeError, IndexError, TypeError):
            raise DataError(f"{path} does not have one JSON object on each line.") from None
        except csv.Error as error:
            raise DataError(
                f"{path} cannot be read as a table: {error}. Look for a quote that is not closed."
            ) from None
        self.columns = {role: found for role in HEADERS if (found := self._column(role)) is not None}
        if not {"file", "label"} <= set(self.columns):
            raise _NoHeaderError(f"{path} {NO_HEADER}")
        if "split" not in self.columns and (found := self._other_split_column()) is not None:
            self.columns["split"] = found
        self._split_names = self._names_of_splits()

    @property
    def names(self) -> set[str]:
        """The header's names, as they are compared."""
        return set(map(_plain, self.header))

    def _other_split_column(self) -> int | None:
        """A column such as `is_valid`, or one of any name that holds nothing but train and other splits."""
        found = []
        for column, name in enumerate(self.header):
            values = (cells[column].lower() for _, cells in self.rows if column < len(cells) and cells != self.header)
            if _plain(name) in SPLIT_FLAGS or (column not in self.columns.values() and _are_splits(values)):
                found.append(column)
        if len(found) > 1:
            names = listing(repr(self.header[column]) for column in found)
            raise DataError(f"{self.path}: each of {names} could be the split column. Name one of them 'split'.")
        return found[0] if found else None

    def _names_of_splits(self) -> dict[str, str]:
        """What each value of the split column means."""
        flag = SPLIT_FLAGS.get(_plain(self.header[self.columns["split"]])) if "split" in self.columns else None
        return dict.fromkeys(YES, flag[0]) | dict.fromkeys(NO, flag[1]) if flag else SPLITS

    def refuse_boxes(self) -> None:
        """Raise if the labels may be those of boxes, unless the label column was asked for by name."""
        names = {re.sub("^(bbox|box|roi)(?=.)", "", name) for name in self.names}
        if "label" not in self.wanted and any(set(box.split()) <= names for box in BOXES):
            label = self.header[self.columns["label"]]
            raise DataError(
                f"{self.path} has columns for boxes, and visword would give each label to a whole image. Cut the boxes "
                f"out, and train on those; or, if a label does describe its whole image, pass --label-column {label!r}."
            )

    def _matches(self, role: str, cells: list[str]) -> list[int]:
        names = [_plain(self.wanted[role])] if role in self.wanted else HEADERS[role].split()
        first = [i for i, cell in enumerate(cells) if _plain(cell) == names[0]]
        return first or [i for i, cell in enumerate(cells) if _plain(cell) in names]

    def _parse(self, text: str) -> tuple[list[str], list[Row]]:
        """The header is the first row that names a file and a label column, under any of the usual delimiters."""
        starts = {delimiter: list(islice(_rows(text, delimiter), HEADER_SEARCH_ROWS)) for delimiter in ",;\t|"}
        for delimiter, start in starts.items():
            for position, (_, cells) in enumerate(start):
                if self._matches("file", cells) and self._matches("label", cells):
                    return cells, list(_rows(text, delimiter))[position + 1 :]
        for delimiter, start in starts.items():
            if start and all(len(cells) == 2 and cells[0].lower().endswith(SUFFIXES) for _, cells in start):
                return ["file", "label"], list(_rows(text, delimiter))
        raise _NoHeaderError(f"{self.path} {NO_HEADER}")

    def _column(self, role: str) -> int | None:
        found = self._matches(role, self.header)
        if len(found) > 1:
            names = listing(repr(self.header[i]) for i in found)
            way_out = "Rename the others" if role == "split" else f"Choose with --{role}-column"
            raise DataError(f"{self.path}: each of {names} could be the {role} column. {way_out}.")
        if not found and role in self.wanted:
            raise DataError(f"{self.path} has no column {self.wanted[role]!r}. It has: {listing(self.header)}.")
        return found[0] if found else None

    def record(self, line: int, cells: list[str]) -> dict[str, str]:
        """One row's values by role."""
        where = f"{self.path}, line {line}"
        if any(cells[len(self.header) :]):
            raise DataError(
                f"{where} has more cells than the header. Put quotes around a value with a delimiter in it."
            )
        record = {role: cells[column] if column < len(cells) else "" for role, column in self.columns.items()}
        for role, value in record.items():
            if "\n" in value:
                raise DataError(f"{where}: the {role} runs over several lines. Close its quote.")
            if fault := fault_in(value):
                what = "file column" if role == "file" else role
                raise DataError(f"{where}: the {what} {fault}. Fill it in, or delete the row.")
        if "split" in record:
            if record["split"].lower() not in self._split_names:
                allowed = "train, val or test" if self._split_names is SPLITS else "true or false"
                raise DataError(f"{where}: the split is {record['split']!r}. Use {allowed}.")
            record["split"] = self._split_names[record["split"].lower()]
        tidied = {role: " ".join(unicodedata.normalize("NFC", value).split()) for role, value in record.items()}
        return tidied | {"file": self._locate(record["file"])}

    def _locate(self, name: str) -> str:
        """The path of a file that the table names."""
        path = os.path.normpath(os.path.join(os.path.dirname(self.path), name.replace("\\", "/")))
        if path.isascii():
            return path
        # Accents may be stored apart from their letters in the file's name and not in the table, or the other way.
        spellings = [path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)]
        return next(filter(os.path.exists, spellings), path)


def is_label_table(path: str) -> bool:
    """Whether a file is a table of file names and labels. One that cannot be parsed counts if its name says so."""
    if not os.path.isfile(path):
        return False
    try:
        return not _Table(path, {}).names >= PREDICTED
    except _NoHeaderError:
        return False
    except DataError:
        return os.path.basename(path) in OWN_TABLES


def labels_in(path: str) -> dict[str, str]:
    """A label table's labels, by each file's name without its folder or ending. Names with two are left out."""
    table = _Table(path, {})
    file = table.columns["file"]
    label = table.columns["label"]
    labels = defaultdict(set)
    for _, cells in table.rows:
        if len(cells) > max(file, label):
            labels[Path(cells[file].replace("\\", "/")).stem].add(cells[label])
    return {stem: some.pop() for stem, some in labels.items() if len(some) == 1}


def read_table(
    path: str, file_column: str | None = None, label_column: str | None = None, group_column: str | None = None
) -> dict[str, Dataset]:
    """Each split's images and labels. File names are relative to the table, and labels are always text."""
    table = _Table(path, {"file": file_column, "label": label_column, "group": group_column})
    table.refuse_boxes()
    firsts: dict[str, tuple[int, dict[str, str]]] = {}
    for line, cells in table.rows:
        if cells != table.header:  # tables that were joined end to end repeat it
            record = table.record(line, cells)
            first_line, first = firsts.setdefault(record["file"], (line, record))
            if first != record:
                raise DataError(f"{path}: lines {first_line} and {line} disagree about {record['file']}. Keep one.")
    if not firsts:
        raise DataError(f"{path} has a header, but no rows.")
    splits = defaultdict(list)
    for _, (_, record) in sorted(firsts.items()):
        splits[record.get("split", WHOLE)].append(record)
    _refuse_near_twins(path, {record["label"] for _, record in firsts.values()})
    return {
        split: Dataset(
            [record["file"] for record in records],
            text_array([record["label"] for record in records]),
            text_array([record["group"] for record in records]) if "group" in table.columns else None,
        )
        for split, records in splits.items()
    }


def _refuse_near_twins(path: str, labels: set[str]) -> None:
    """'a' and 'A' may be two letters to tell apart, but 'cat' and 'Cat' are more likely a slip."""
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[label.casefold()].append(label)
    for word, twins in spellings.items():
        if len(twins) > 1 and len(word) > 2:
            raise DataError(
                f"{path}: the labels {listing(map(repr, twins))} differ only in letter case. "
                "Spell them alike if they are one class, and rename one if they are not."
            )
