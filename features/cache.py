"""The feature cache: `joblib.Memory` over a store of checksummed, memory-mapped entries.

joblib's own store unpickles what it finds, and notices neither damaged bytes nor changed helper code. So the cached
function takes nothing but a digest, which `key` makes from the content and from all of visword's code.
"""

import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import xxhash
from joblib import Memory, register_store_backend
from joblib._store_backends import StoreBackendBase  # the documented base for stores, though its module is private

from ..data.errors import DataError
from ..data.files import replacing
from ..data.progress import log
from ..data.sizes import format_size
from . import cache_folder
from .entries import Entry, map_entry, write_entry


@cache
def code_version() -> bytes:
    """A digest of visword's source, and of the versions of the libraries that pixels and features pass through."""
    root = Path(__file__).parent.parent
    sources = sorted(file for part in ("data", "features", "pipeline") for file in (root / part).rglob("*.py"))
    libraries = [cv2.__version__, *map(version, ["numpy", "scipy", "pillow", "scikit-learn", "numba"])]
    return xxhash.xxh3_128_digest(b"".join(map(Path.read_bytes, sources)) + str(libraries).encode())


def key(*parts: Any) -> str:
    """A digest of the code's version, and of arrays, bytes, and anything that JSON can hold."""
    digest = xxhash.xxh3_128(code_version())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            digest.update(len(data).to_bytes(8) + data)
    return digest.hexdigest()


class _Store(StoreBackendBase):
    """One file for each entry, in one folder, and none of joblib's records. A failure to read or write is a miss."""

    def configure(self, location: str, verbose: int = 0, backend_options: Any = None) -> None:
        self.location, self.ready, self.writable = location, dict[str, Entry](), True

    def _path(self, call_id: tuple[str, str]) -> Path:
        return Path(self.location, call_id[1] + cache_folder.SUFFIX)

    def contains_item(self, call_id: tuple[str, str]) -> bool:
        try:
            with open(self._path(call_id), "rb") as file:
                self.ready[call_id[1]] = map_entry(file, call_id[1])
        except (OSError, ValueError):
            return False
        with suppress(OSError):
            os.utime(self._path(call_id))  # eviction goes by the time of last use
        return True

    def dump_item(self, call_id: tuple[str, str], item: Entry | None, verbose: int = 0) -> None:
        if item is not None and self.writable:
            with suppress(OSError):
                with replacing(self._path(call_id), durable=False) as file:
                    write_entry(file, call_id[1], item)
                with open(self._path(call_id), "rb") as file:
                    self.ready[call_id[1]] = map_entry(file, None)

    def load_item(self, call_id: tuple[str, str], **_: Any) -> Entry | None:
        return self.ready.pop(call_id[1], None)

    def get_cached_func_code(self, call_id: Any) -> str:
        raise OSError("The code's version is part of every key.")

    def get_cached_func_info(self, call_id: Any) -> dict[str, str]:
        return {"location": self.location}

    def _unused(self, *arguments: Any, **options: Any) -> None:
        pass

    get_metadata = store_metadata = store_cached_func_code = _unused
    _open_item = _item_exists = _move_item = create_location = clear_location = get_items = _unused


register_store_backend("visword", _Store)


def _entry(digest: str, value: Entry | None) -> Entry | None:
    return value


class Cache:
    """Keeps entries on disk and hands them back memory-mapped, for the length of one run.

    What the cache cannot take, because it is off, read-only or full, goes to scratch files that have no name, and so
    are gone when the process ends, however it ends.
    """

    def __init__(self, enabled: bool) -> None:
        self.folder, self.limit = (cache_folder.open_folder(), cache_folder.limit()) if enabled else (None, 0)
        self._lease = self.folder and cache_folder.take_lease(self.folder)
        if self.folder:
            memory = Memory(self.folder, backend="visword", mmap_mode="r", verbose=0)
            self._store, self._cached = memory.store_backend, memory.cache(_entry, ignore=["value"])
            self._store.writable = bool(self._lease)
            self.get("")  # joblib's first call is always a miss, while it notes the function's code

    def get(self, digest: str) -> Entry | None:
        """The entry with this key, if there is a whole one."""
        return self._cached(digest, None) if self.folder else None

    def put(self, digest: str, entry: Entry) -> Entry:
        """Move an entry from memory to disk."""
        if self.folder and (kept := self._cached(digest, entry)):
            return kept
        try:
            with tempfile.TemporaryFile(prefix="visword-") as file:
                write_entry(file, digest, entry)
                return map_entry(file, None)
        except OSError as error:
            raise DataError(
                f"Features cannot be written to disk ({error.strerror}). Free some, or set TMPDIR."
            ) from None

    def fetch(self, digest: str, compute: Callable[[], Entry]) -> Entry:
        """The entry with this key, computed only if it is not there."""
        return self.get(digest) or self.put(digest, compute())

    def reserve(self, size: int) -> None:
        """Raise now, before the work starts, unless this many more bytes will fit somewhere."""
        if self.folder and self._store.writable:
            if (lacking := size - shutil.disk_usage(self.folder).free) > 0:
                cache_folder.trim(self.folder, cache_folder.info()["bytes"] - lacking)
            if size <= shutil.disk_usage(self.folder).free:
                return
            log.info(f"The disk of the cache, {self.folder}, is too full to keep this run's features.")
            self._store.writable = False
        scratch = tempfile.gettempdir()
        if size > (free := shutil.disk_usage(scratch).free):
            raise DataError(
                f"This run needs {format_size(size)} of disk space, and {scratch} has {format_size(free)}. Free some, "
                "point VISWORD_CACHE or TMPDIR at a larger disk, or use a smaller preset."
            )

    def close(self) -> None:
        """End the run's lease, and trim the cache to its limit."""
        if self.folder and self._lease:
            with suppress(OSError):
                self._lease.unlink(missing_ok=True)
                cache_folder.trim(self.folder, self.limit)
