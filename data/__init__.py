"""Find, read, prepare, split and check labelled images."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from .checks import check
    from .dataset import Dataset
    from .prepare import Preparation
    from .read import read_bands, read_image
    from .sources.loading import load
    from .support.errors import DataError

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "checks": ["check"],
        "dataset": ["Dataset"],
        "prepare": ["Preparation"],
        "read": ["read_bands", "read_image"],
        "sources.loading": ["load"],
        "support.errors": ["DataError"],
    },
)
