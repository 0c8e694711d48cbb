"""A table as cells of text, whatever it was made from."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, repeat
from typing import Any, NamedTuple

from ...inputs import is_path

FIRST_ROWS = 1000  # which decide the layout, and what each column holds
Row = tuple[int, list[str]]  # its number in messages, and its cells


class Grid(NamedTuple):
    """A header, and rows that are read as they are needed."""

    name: str  # for messages
    header: list[str]  # "1", "2" and so on, if the table has none
    rows: Callable[[Collection[int]], Iterator[Row]]  # given the columns that matter; the others may be blank
    has_header: bool = True
    frame: Any = None  # the DataFrame, if it is one. Its rows are numbered from 0

    def first_cells(self) -> list[list[str]]:
        """For each column, what is written in it in the first rows."""
        columns = range(len(self.header))
        rows = [cells for _, cells in islice(self.rows(columns), FIRST_ROWS)]
        return [[text for cells in rows if i < len(cells) and (text := cells[i].strip())] for i in columns]

    @property
    def unit(self) -> str:
        """What the numbers of its rows count."""
        return "line" if self.frame is None else "row"

    def where(self, number: int) -> str:
        """A row, for a message."""
        return f"{self.name}, {self.unit} {number}"

    def objects(self, column: int) -> list[Any]:
        """A DataFrame's own values."""
        return self.frame.iloc[:, column].tolist()


def is_frame(data: Any) -> bool:
    """Whether this is a pandas DataFrame. Asking needs no pandas."""
    return hasattr(data, "columns") and hasattr(data, "iloc")


def is_image_itself(value: Any) -> bool:
    """Whether a cell holds pixels, a PIL image, bytes or a file object, and no name."""
    is_object = hasattr(value, "read") or hasattr(value, "getbands") or isinstance(value, bytes | bytearray)
    return is_object or getattr(value, "ndim", 0) > 1


def as_cell(value: Any) -> str:
    """A value from JSON or a DataFrame as text. pandas turns whole numbers into floats wherever one is missing."""
    if isinstance(value, str) or is_path(value):
        return str(value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if is_image_itself(value):
        return f"<{type(value).__name__}>"
    if isinstance(value, set | tuple) or getattr(value, "ndim", 0) > 0:
        return str(list(map(as_cell, value)))
    return "" if value is None else str(value)


def frame_grid(frame: Any) -> Grid:
    """The cells of a DataFrame. An index that has a name is a column."""
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index()

    def rows(used: Collection[int]) -> Iterator[Row]:
        columns: list[Iterable[str]] = [
            map(as_cell, frame.iloc[:, i]) if i in used else repeat("", len(frame)) for i in range(frame.shape[1])
        ]
        return enumerate(map(list, zip(*columns, strict=True)))

    return Grid("The DataFrame", list(map(str, frame.columns)), rows, frame=frame)
