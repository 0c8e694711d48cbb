"""The cache, as one run sees it: `joblib.Memory` over our own store, with scratch files to fall back on."""

import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress

from joblib import Memory

from ...data.support.errors import DataError
from ...data.support.progress import log
from ...data.support.sizes import format_size
from . import folder
from .entries import Entry, map_entry, write_entry
from .store import EntryStore


def _compute(key: str, compute: Callable[[], Entry | None]) -> Entry | None:
    """The function that joblib memoises. `key` stands for everything that `compute` depends on."""
    return compute()


class Cache:
    """Keeps entries on disk and hands them back memory-mapped, for the length of one run.

    What the cache cannot take, because it is off, read-only or full, goes to scratch files that have no name, and so
    are gone when the process ends, however it ends.
    """

    def __init__(self, enabled: bool) -> None:
        self._limit = folder.limit() if enabled else 0
        self.folder = folder.open_folder() if enabled else None
        self._lease = folder.take_lease(self.folder) if self.folder else None
        if self.folder:
            self._store = EntryStore(self.folder, writable=self._lease is not None)
            # With `mmap_mode`, joblib always returns what the store loads, and not the copy that was in memory.
            memory = Memory(self._store, mmap_mode="r", verbose=0)
            self._memoised = memory.cache(_compute, ignore=["compute"])

    def get(self, key: str) -> Entry | None:
        """The entry with this key, if there is a whole one."""
        return self._memoised(key, compute=lambda: None) if self.folder else None

    def put(self, key: str, entry: Entry) -> Entry:
        """Move an entry from memory to disk, in the place of any that has its key."""
        kept = self._memoised.call(key, compute=lambda: entry)[0] if self.folder else None
        return kept or _in_a_scratch_file(entry)

    def fetch(self, key: str, compute: Callable[[], Entry]) -> Entry:
        """The entry with this key, computed only if it is not there."""
        return self.get(key) or self.put(key, compute())

    def reserve(self, size: int) -> None:
        """Raise now, before the work starts, unless this many more bytes will fit somewhere."""
        if self.folder and self._store.writable:
            lacking = size - shutil.disk_usage(self.folder).free
            if lacking > 0:
                folder.trim(self.folder, folder.info()["bytes"] - lacking)
            if size <= shutil.disk_usage(self.folder).free:
                return
            log.info(f"The disk of the cache, {self.folder}, is too full to keep this run's features.")
            self._store.writable = False
        scratch = tempfile.gettempdir()
        free = shutil.disk_usage(scratch).free
        if size > free:
            raise DataError(
                f"This run needs {format_size(size)} of disk space, and {scratch} has {format_size(free)}. Free some, "
                "point VISWORD_CACHE or TMPDIR at a larger disk, or use a smaller preset."
            )

    def close(self) -> None:
        """End the run's lease, and trim the cache to its limit."""
        if self.folder and self._lease:
            with suppress(OSError):
                self._lease.unlink(missing_ok=True)
                folder.trim(self.folder, self._limit)


def _in_a_scratch_file(entry: Entry) -> Entry:
    try:
        with tempfile.TemporaryFile(prefix="visword-") as file:
            write_entry(file, "", entry)
            return map_entry(file, key=None)
    except OSError as error:
        raise DataError(f"Features cannot be written to disk ({error.strerror}). Free some, or set TMPDIR.") from None
