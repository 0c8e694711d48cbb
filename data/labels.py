"""Labels and group names, as arrays."""

from typing import Any

import numpy as np

from .support.errors import DataError

LONGEST = 1000  # characters; anything longer is a slip, such as a quote that was not closed
# Fixed-width text costs the longest name times their number. Beyond this many characters it is kept as objects.
MOST_FIXED_CHARACTERS = 2**24
FEW_CHARACTERS = 32  # in each name; at that width, fixed text costs no more than objects do
# What numpy, pandas, databases and spreadsheets write where there is no value. "NA" and "None" can well be classes.
NO_VALUE = frozenset({"", "nan", "NaN", "NAN", "NaT", "<NA>", "#N/A", "NULL"})


def text_array(names: list[str]) -> np.ndarray:
    """Names as an array, which one long name cannot make huge."""
    longest = max(map(len, names), default=0)
    is_wasteful = longest > FEW_CHARACTERS and longest * len(names) > MOST_FIXED_CHARACTERS
    return np.array(names, object if is_wasteful else str)


def as_text(labels: Any) -> np.ndarray:
    """Labels match as text, so that the folder `7` is the class 7 of a model that was fitted on numbers."""
    labels = np.asarray(labels)
    if labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype(int)
    return text_array(list(map(str, labels))) if labels.dtype == object else labels.astype(str)


def fault_in(name: Any) -> str | None:
    """What keeps a value from being a label or a group, if anything."""
    text = "" if name is None else str(name).strip()
    if len(text) > LONGEST:
        return f"has {len(text):,} characters, and the limit is {LONGEST:,}"
    if text in NO_VALUE:
        return "is empty" if isinstance(name, str) and not text else f"is {name!r}, which stands for a missing value"
    return None


def name_array(values: Any, what: str) -> np.ndarray:
    """Labels or groups as an array. Raises for one that is missing, before numpy can turn it into the text "nan"."""
    items = values if isinstance(values, list | tuple) else np.ravel(values).tolist()
    try:
        distinct = set(items)
    except TypeError:  # a list of lists, which is refused later for its shape
        return np.asarray(values)
    if any(map(fault_in, distinct)):
        position, fault = next((at, fault) for at, item in enumerate(items) if (fault := fault_in(item)))
        raise DataError(f"The {what} of image {position} {fault}. Give it another, or leave that image out.")
    if items is values and all(isinstance(item, str) for item in distinct):
        return text_array(list(values))
    return np.asarray(values)
