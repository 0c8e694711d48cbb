"""Where `joblib.Memory` keeps our results.

joblib's own store unpickles whatever it finds, and does not notice damaged bytes. This one has the same interface,
and keeps each result as one checksummed `Entry` file, which it maps into memory.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from joblib._store_backends import StoreBackendBase  # the documented base for stores, though its module is private

from ...data.support.files import replacing
from .entries import Entry, map_entry, write_entry
from .folder import SUFFIX

CallId = tuple[str, str]  # joblib's name for the function, and its digest of the arguments


class EntryStore(StoreBackendBase):
    """One file for each entry, in one folder. A failure to read or write raises nothing, and gives no entry."""

    def __init__(self, folder: Path, writable: bool) -> None:
        self.location = str(folder)
        self.writable = writable

    def _path(self, call_id: CallId) -> Path:
        return Path(self.location, call_id[1] + SUFFIX)

    def contains_item(self, call_id: CallId) -> bool:
        return os.path.exists(self._path(call_id))

    def load_item(self, call_id: CallId, **_: Any) -> Entry | None:
        """The entry, mapped; or None if it is missing or damaged."""
        try:
            with open(self._path(call_id), "rb") as file:
                entry = map_entry(file, call_id[1])
        except OSError, ValueError:
            return None
        with suppress(OSError):
            os.utime(self._path(call_id))  # eviction goes by the time of last use
        return entry

    def dump_item(self, call_id: CallId, item: Entry | None, **_: Any) -> None:
        if item is not None and self.writable:
            with suppress(OSError), replacing(self._path(call_id), durable=False) as file:
                write_entry(file, call_id[1], item)

    def get_cached_func_info(self, call_id: Any) -> dict[str, str]:
        return {"location": self.location}

    def get_cached_func_code(self, call_id: Any) -> str:
        """joblib would compare one function's source. Every key covers all of visword's, so none is kept."""
        raise FileNotFoundError

    def _not_needed(self, *arguments: Any, **options: Any) -> None:
        """The rest of the interface keeps joblib's records and evicts. `folder.trim` does that here."""

    configure = get_metadata = store_metadata = store_cached_func_code = _not_needed
    _open_item = _item_exists = _move_item = create_location = clear_location = get_items = _not_needed
