"""Read a label table: CSV or TSV, with a column of file names and a column of labels."""

import csv
import io
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ..dataset import SPLITS, WHOLE, Dataset
from ..support.errors import DataError, listing
from .folders import SUFFIXES

# Headers are compared in lower case, without spaces or punctuation. The first of a role's names beats the others.
HEADERS = {
    "file": "path file filename filepath fname image imagename imagepath imagefile imageid img photo picture",
    "label": "label labels class classname category target",
    "group": "group groupid slide slideid patient patientid subject subjectid batch batchid",
    "split": "split set subset",
}
HEADER_SEARCH_ROWS = 30  # room for a title and notes above the header
Row = tuple[int, list[str]]  # the line number, and the cells


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if any(cells):
            yield reader.line_num, cells


class _Table:
    def __init__(self, path: str, wanted: dict[str, str | None]) -> None:
        self.path = path
        self.wanted = {role: name for role, name in wanted.items() if name}
        try:
            text = Path(path).read_bytes().decode("utf-8-sig")
            self.header, self.rows = self._parse(text)
        except UnicodeDecodeError:
            raise DataError(f"{path} is not a table in UTF-8 text. In a spreadsheet, save it as 'CSV UTF-8'.") from None
        except csv.Error as error:
            raise DataError(
                f"{path} cannot be read as a table: {error}. Look for a quote that is not closed."
            ) from None
        self.columns = {role: found for role in HEADERS if (found := self._column(role)) is not None}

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
        raise DataError(
            f"{self.path} has no header row with a file column and a label column. Name them 'file' and 'label', "
            "or say which they are with --file-column and --label-column."
        )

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
            if not value:
                raise DataError(f"{where}: the {role} is empty. Fill it in, or delete the row.")
            if "\n" in value:
                raise DataError(f"{where}: the {role} runs over several lines. Close its quote.")
        if "split" in record and record["split"].lower() not in SPLITS:
            raise DataError(f"{where}: the split is {record['split']!r}. Use train, val or test.")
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


def read_table(
    path: str, file_column: str | None = None, label_column: str | None = None, group_column: str | None = None
) -> dict[str, Dataset]:
    """Each split's images and labels. File names are relative to the table, and labels are always text."""
    table = _Table(path, {"file": file_column, "label": label_column, "group": group_column})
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
        splits[SPLITS.get(record.get("split", "").lower(), WHOLE)].append(record)
    _refuse_near_twins(path, {record["label"] for _, record in firsts.values()})
    return {
        split: Dataset(
            [record["file"] for record in records],
            np.array([record["label"] for record in records]),
            np.array([record["group"] for record in records]) if "group" in table.columns else None,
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
