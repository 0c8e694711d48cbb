"""The error for input that the user can mend."""

from collections.abc import Iterable


class DataError(ValueError):
    """Images, labels, a model file or a path that cannot be used. The message names the cause and the way out."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: "a, b, c and 5 more"."""
    texts = list(map(str, names))
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
