"""What was said of each image, as CSV."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from ...data.inputs import is_path, name_of
from ...data.labels import as_text
from ...data.support.files import PathLike, replacing_text
from ...data.support.progress import printable
from .outcome import Outcome
from .wording import PRINTED_DIGITS

FIRST_COLUMNS = ["path", "label", "confidence", "unfamiliar"]  # of every table that visword writes


class Scored(NamedTuple):
    """An outcome, with what its rows are to say of where it came from."""

    outcome: Outcome
    scored_on: str
    first: int = 0  # the position, among the outcome's sources, at which its split starts


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. A plain number stays as it is."""
    formula = re.match(r"\s*[=+\-@]|[\t\r]", text) and not re.fullmatch(r"[+-]?\d+(\.\d+)?", text)
    return "'" + text if formula else text


def printed(value: float | bool) -> str:
    """A probability, or true or false."""
    return str(value).lower() if isinstance(value, bool) else f"{value:.{PRINTED_DIGITS}g}"


def write_rows(file: TextIO, rows: Iterable[list[str]]) -> None:
    """Write rows as they come. Users' text in them must have been through `as_cell`."""
    plain = csv.writer(file, lineterminator="\n")
    quoting = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)  # csv leaves a lone carriage return bare
    shown = printable if file.isatty() else str  # elsewhere a name must stay as it is, to be found again
    for cells in rows:
        (quoting if "\r" in "".join(cells) else plain).writerow(map(shown, cells))


def write_scored(path: PathLike, parts: list[Scored]) -> None:
    """Write a row for each scored image."""
    with replacing_text(path) as file:
        write_rows(file, [[*FIRST_COLUMNS, "truth", "correct", "group", "scored_on"]])
        for part in parts:
            write_rows(file, _rows(part))


def _rows(part: Scored) -> Iterator[list[str]]:
    outcome = part.outcome
    data = outcome.data
    sources = data.images.sources
    truth = as_text(data.labels)
    groups = [""] * len(data) if data.groups is None else as_text(data.groups)
    for row, source in enumerate(data.images.index.tolist()):
        yield [
            as_cell(name_of(sources, source)) if is_path(sources[source]) else f"image {source - part.first}",
            as_cell(outcome.predicted[row]),
            printed(outcome.confidence[row]),
            printed(bool(outcome.unfamiliar[row])),
            as_cell(truth[row]),
            printed(bool(outcome.predicted[row] == truth[row])),
            as_cell(groups[row]),
            part.scored_on,
        ]
