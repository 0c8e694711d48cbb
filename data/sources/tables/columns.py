"""Decide which columns give the file, the label, the group and the split."""

import re
from contextlib import suppress
from dataclasses import dataclass

from ...dataset import SPLITS
from ...support.errors import DataError, NoLabelsError, listing
from .grid import Grid
from .headers import Wanted, has_ending, named, plain, rarely_named
from .text import NO_HEADER, NotATableError

# A column of yes or no can give the split too: {its name: (the split for yes, the split for no)}.
SPLIT_FLAGS = {
    **dict.fromkeys(["isvalid", "isval", "isvalidation"], ("val", "train")),
    **dict.fromkeys(["istest", "istesting"], ("test", "train")),
    **dict.fromkeys(["istrain", "istraining", "istrainingimage", "istrainingimg"], ("train", "test")),
}
YES = ("true", "1", "1.0", "yes", "y", "t")
NO = ("false", "0", "0.0", "no", "n", "f")
BOXES = ("xmin ymin", "x1 y1 x2 y2", "x y w h", "x y width height", "xcenter ycenter", "cx cy", "left top", "bbox")
ROW_NUMBERS = ("", "unnamed0", "index")  # what pandas calls the column that it adds


def mark_in(cell: str) -> bool | None:
    """Whether a cell says yes or no, in words or as 1 or 0. None if it says something else."""
    if (word := cell.strip().lower()) in (*YES, *NO, ""):
        return word in YES
    with suppress(ValueError):
        return {1.0: True, 0.0: False}.get(float(word.replace(",", ".")))
    return None


@dataclass
class Columns:
    """Looks at a table's header and first rows."""

    grid: Grid
    wanted: Wanted

    def __post_init__(self) -> None:
        self.header = self.grid.header
        self.first_cells = self.grid.first_cells()

    @property
    def names(self) -> set[str]:
        """The header's names, as they are compared."""
        return set(map(plain, self.header))

    def _listed(self, columns: list[int]) -> str:
        return listing((repr(self.header[i]) for i in columns), 20)

    def _only(self, role: str, found: list[int]) -> int | None:
        if len(found) > 1:
            way_out = "Name one of them 'split', and no other so" if role == "split" else f"Choose with --{role}-column"
            raise DataError(f"{self.grid.name}: each of {self._listed(found)} could be the {role} column. {way_out}.")
        return found[0] if found else None

    def _named(self, role: str) -> list[int]:
        found = named(role, self.header, self.wanted)
        if not found and role in self.wanted:
            raise DataError(f"{self.grid.name} has no column {self.wanted[role]!r}. It has: {listing(self.header)}.")
        return found

    @property
    def files(self) -> list[int]:
        """The columns that could be the file's: by name; or else by the endings in them; or else a column of ids."""
        with_endings = [i for i, cells in enumerate(self.first_cells) if 2 * sum(map(has_ending, cells)) > len(cells)]
        found = self._named("file")
        return [i for i in found if i in with_endings] or found or with_endings or rarely_named("file", self.header)

    def file(self) -> int:
        """The one of those."""
        column = self._only("file", self.files)
        if column is None and self.grid.has_header:
            raise NotATableError(f"{self.grid.name} {NO_HEADER}")
        return column or 0

    def group(self) -> int | None:
        """By its name."""
        return self._only("group", self._named("group"))

    def splits(self, others: list[int]) -> list[int]:
        """The column that is named so; or else those, but for `others`, that may turn out to give the split."""
        if found := self._named("split"):
            return found
        return [
            i
            for i, cells in enumerate(self.first_cells)
            if self.is_split_flag(i) or (i not in others and cells and all(cell.lower() in SPLITS for cell in cells))
        ]

    def is_split_flag(self, column: int) -> bool:
        """Whether it is called `is_valid` or the like."""
        return plain(self.header[column]) in SPLIT_FLAGS

    def split(self, values: dict[int, set[str]]) -> int | None:
        """Which of `splits` it is, given all the values in each."""

        def gives_splits(column: int) -> bool:
            splits = {SPLITS.get(value.lower()) for value in values[column]}
            is_named = column in self._named("split") or self.is_split_flag(column)
            return is_named or (None not in splits and "train" in splits and len(splits) > 1)

        return self._only("split", list(filter(gives_splits, values)))

    def split_names(self, column: int) -> dict[str, str]:
        """What each value of the split column means, in lower case."""
        flag = SPLIT_FLAGS.get(plain(self.header[column]))
        return dict.fromkeys(YES, flag[0]) | dict.fromkeys(NO, flag[1]) if flag else SPLITS

    @property
    def names_a_label(self) -> bool:
        """Whether the table plainly has labels: in a column with a usual name, or beside the files with no header."""
        is_plain_list = not self.grid.has_header and len(self.header) == 2
        return bool(self._named("label")) or (is_plain_list and any(map(has_ending, self.first_cells[self.file()])))

    def labels(self, others: list[int]) -> list[int]:
        """The label column, or else several one-hot columns. They are none of `others`."""
        if found := self._named("label"):
            return [self._only("label", found) or 0]
        left = [i for i, name in enumerate(self.header) if i not in others and plain(name) not in ROW_NUMBERS]
        left = [i for i in left if not named("file", [self.header[i]], {}) and plain(self.header[i]) != "id"] or left
        left = [i for i in left if i not in self.splits(others)]
        if not left:
            raise NoLabelsError(f"{self.grid.name} has no column of labels. Add one, and call it 'label'.")
        if rare := [i for i in rarely_named("label", self.header) if i in left]:
            return [self._only("label", rare) or 0]
        flags = list(filter(self._is_mostly_marks, left))
        has_marks = any(self.first_cells[i] for i in flags) or not any(self.first_cells)
        if self.grid.has_header and len(flags) > 1 and has_marks:
            return flags
        return [self._only("label", left) or 0]

    def _is_mostly_marks(self, column: int) -> bool:
        """One stray value must lead to a message, and not to the loss of a whole class."""
        cells = self.first_cells[column]
        return 2 * sum(mark_in(cell) is None for cell in cells) <= len(cells)

    def refuse_boxes(self, label: int) -> None:
        """Raise if the labels may be those of boxes, unless the label column was asked for by name."""
        names = {re.sub("^(bbox|box|roi)(?=.)", "", name) for name in self.names}
        if "label" not in self.wanted and any(set(box.split()) <= names for box in BOXES):
            raise DataError(
                f"{self.grid.name} has columns for boxes, and visword would give each label to a whole image. Cut the "
                "boxes out, and train on those; or, if a label does describe its whole image, pass "
                f"--label-column {self.header[label]!r}."
            )
