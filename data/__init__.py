"""Find, read, prepare, split and check labelled images."""

from typing import TYPE_CHECKING

from .lazy import exports

if TYPE_CHECKING:
    from .checks import check
    from .dataset import Dataset
    from .errors import DataError
    from .prepare import Preparation
    from .read import read_image
    from .sources import load

OPTIONS = ("group_regex", "group_column", "file_column", "label_column")  # those of `load`

__getattr__, __all__ = exports(
    __name__,
    {
        ".checks": "check",
        ".dataset": "Dataset",
        ".errors": "DataError",
        ".prepare": "Preparation",
        ".read": "read_image",
        ".sources": "load",
    },
)
