"""Make classes of a table's labels, and refuse labels that are not classes."""

import math
import re
import unicodedata
from collections import defaultdict
from itertools import compress

from ...labels import MEASUREMENTS, NO_VALUE, SEVERAL_LABELS
from ...support.errors import DataError, listing
from .columns import mark_in
from .headers import plain

UNLABELLED_COLUMNS = ("unlabeled", "unlabelled")  # some tools add one to their one-hot columns
LIST = re.compile(r"""(?:\{["']\w+["']: ?)?\[(.*)\]\}?""")  # as Python or JSON writes one, perhaps under one key
QUOTED = re.compile(r"""(["'])([^"']*)\1|(\d+)""")
SPACED_SHARE = 0.1  # of the labels; a "sea lion" beside "sea" and "lion" and many others is a class
FEWEST_MEASUREMENTS = 10  # different values; fewer are grades
MOST_GRADES = 20  # different values that are not whole
AS_CLASSES = "If each is one class after all, pass --as-classes."


def tidy(cell: str) -> str:
    """A cell with its spaces and accents in one form. One that runs over lines keeps its break, to be refused."""
    cell = unicodedata.normalize("NFC", cell.strip())
    return cell if "\n" in cell else " ".join(cell.split())


def label_in(cell: str) -> str:
    """The label in a cell; empty if there is none. A list of one label is that label."""
    label = tidy(cell)
    if (listed := LIST.fullmatch(label)) and (one := QUOTED.fullmatch(listed[1])):
        return one[3] or one[2]
    return "" if label in NO_VALUE or label == "[]" else label


def marked(names: list[str], cells: tuple[str, ...]) -> str:
    """The label in one-hot cells. Raises, without saying where, unless at most one of them is marked."""
    marks = [mark_in(label_in(cell)) for cell in cells]
    if None in marks:
        at = marks.index(None)
        raise DataError(f"the column {names[at]!r} has {cells[at]!r}, where one-hot labels have 0 or 1.")
    chosen = list(map(tidy, compress(names, marks)))
    if len(chosen) > 1:
        raise DataError(
            f"the image is marked as {listing(map(repr, chosen))}. {SEVERAL_LABELS} "
            "To learn one column, pass --label-column."
        )
    return "".join(name for name in chosen if plain(name) not in UNLABELLED_COLUMNS)


def refuse_other_than_classes(where: str, labels: set[str], n_rows: int) -> None:
    """Raise if the different labels of a table look like measurements, or like several labels each."""
    if _are_measurements(labels, n_rows):
        raise DataError(
            f"{where}: the labels are {len(labels):,} different numbers, such as {listing(sorted(labels)[:3])}. "
            f"{MEASUREMENTS} {AS_CLASSES}"
        )
    if several := _with_several(labels):
        raise DataError(f"{where}: {min(several)!r} looks like more than one label. {SEVERAL_LABELS} {AS_CLASSES}")


def _are_measurements(labels: set[str], n_rows: int) -> bool:
    try:
        values = [float(label.replace(",", ".")) for label in labels]
    except ValueError:
        return False
    seldom_repeat = len(labels) > n_rows / 2
    if all(value.is_integer() or not math.isfinite(value) for value in values):
        return seldom_repeat and len(labels) > MOST_GRADES
    return len(labels) > MOST_GRADES or (seldom_repeat and len(labels) >= FEWEST_MEASUREMENTS)


def _with_several(labels: set[str]) -> list[str]:
    """The labels that are lists, or are made of other labels."""
    lists = [label for label in labels if (listed := LIST.fullmatch(label)) and QUOTED.match(listed[1])]
    spaced = _combinations(labels, " ")
    return lists + _combinations(labels, r" ?[|;,+] ?") + (spaced if len(spaced) >= SPACED_SHARE * len(labels) else [])


def _combinations(labels: set[str], separator: str) -> list[str]:
    """Those with several parts: all such, if few parts make many labels; or else those whose parts are labels."""
    parts = {label: re.split(separator, label) for label in labels}
    distinct = {part for some in parts.values() for part in some}
    are_mixed_freely = len(labels) > len(distinct) and len(set(map(len, parts.values()))) > 1
    return [label for label, some in parts.items() if len(some) > 1 and (are_mixed_freely or labels.issuperset(some))]


def refuse_near_twins(where: str, labels: set[str]) -> None:
    """'a' and 'A' may be two letters to tell apart, but 'cat' and 'Cat' are more likely a slip."""
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[label.casefold()].append(label)
    for word, twins in spellings.items():
        if len(twins) > 1 and len(word) > 2:
            raise DataError(
                f"{where}: the labels {listing(map(repr, twins))} differ only in letter case. "
                "Spell them alike if they are one class, and rename one if they are not."
            )
