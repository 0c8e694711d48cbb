"""The error for input that the user can mend."""

from collections.abc import Iterable

from .progress import printable


class DataError(ValueError):
    """Images, labels, a model file or a path that cannot be used. The message names the cause and the way out.

    Examples
    --------
    >>> from visword import DataError
    >>> from visword.data import read_image
    >>> try:
    ...     read_image("missing.png")
    ... except DataError as error:
    ...     print(error)
    missing.png: the file cannot be opened (No such file or directory).
    """

    def __str__(self) -> str:
        """Each argument is a line. A line break inside one comes from a name, and is written out, as escapes are."""
        return "\n".join(map(printable, self.args))


class NoLabelsError(DataError):
    """There may be images, but nothing labels them."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """Names for a message: "a, b, c and 5 more"."""
    texts = list(map(str, names))
    return ", ".join(texts[:most]) + (f" and {len(texts) - most:,} more" if len(texts) > most else "")
