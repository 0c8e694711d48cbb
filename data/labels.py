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
SEVERAL_LABELS = (
    "A model gives each image one label. For several, train a model for each, or see the recipe in docs/recipes.md."
)
MEASUREMENTS = (
    "Those are measurements, and a model learns classes. Sort them into a few grades, or see the recipe for "
    "regression in docs/recipes.md."
)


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
    except TypeError:  # lists or sets
        if len({np.size(item) if np.ndim(item) else -1 for item in items}) == 1 and np.ndim(items[0]):
            return np.asarray(values)  # which is refused later for its shape
        raise DataError(f"Some of the {what}s are collections. {SEVERAL_LABELS}") from None
    if any(map(fault_in, distinct)):
        position, fault = next((at, fault) for at, item in enumerate(items) if (fault := fault_in(item)))
        raise DataError(f"The {what} of image {position} {fault}. Give it another, or leave that image out.")
    if items is values and all(isinstance(item, str) for item in distinct):
        return text_array(list(values))
    return np.asarray(values)


def require_classes(labels: np.ndarray) -> None:
    """Raise for labels that are plainly something else."""
    if labels.ndim == 2 and labels.shape[1] > 1:
        raise DataError(
            f"The labels have the shape {labels.shape}. {SEVERAL_LABELS} If they are one-hot, pass argmax(axis=1)."
        )
    if labels.dtype.kind == "f" and (fractions := labels[labels % 1 != 0]).size:
        raise DataError(f"The labels are continuous numbers, such as {fractions.flat[0]:g}. {MEASUREMENTS}")
