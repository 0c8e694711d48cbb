"""The decorator that compiles kernels and keeps the machine code on disk."""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core import event, serialize
from numba.core.caching import FunctionCache
from numba.extending import intrinsic as _intrinsic

from .files import replacing
from .progress import log

CHECKSUM_BYTES = 16


@cache
def _version(folder: Path) -> str:
    """A digest of all that decides the machine code of a folder's kernels, but for the CPU and the argument types.

    numba notices a change only in the file that defines a kernel, not in the helpers that it inlines, and does not
    tell checked code from unchecked.
    """
    sources = b"".join(path.read_bytes() for path in [Path(__file__), *sorted(folder.glob("*.py"))])
    tools = numba.__version__, sys.version, bool(numba.config.BOUNDSCHECK)  # type: ignore[attr-defined]
    return xxhash.xxh32_hexdigest(sources + repr(tools).encode())


class _CodeFiles:
    """One checksummed file for each compiled form of a kernel, named after the argument types and the CPU.

    numba's own store numbers its files through a shared index. Two processes that compile at once can then leave one
    CPU's code under the other's name, and a damaged file raises for ever after. Here it is just compiled again.
    """

    def __init__(self, folder: str, name: str) -> None:
        self._folder = folder
        self._name = name

    def _path(self, key: Any) -> Path:
        return Path(self._folder, f"{self._name}-{xxhash.xxh64_hexdigest(repr(key).encode())}.code")

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            code = content[CHECKSUM_BYTES:]
            if content[:CHECKSUM_BYTES] == _checksum(key, code):
                return pickle.loads(code)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        with suppress(OSError), replacing(self._path(key), durable=False) as file:
            file.write(_checksum(key, code) + code)


def _checksum(key: Any, code: bytes) -> bytes:
    return xxhash.xxh3_128_digest(repr(key).encode() + code)


def kernel(function: Callable[..., Any], fastmath: Any = False) -> Any:
    """Compile on first call, without the GIL. Division by zero follows numpy, as a check would stop vectorising."""
    source = Path(function.__code__.co_filename)
    function.__qualname__ += f"_{_version(source.parent)}"
    compiled: Any = numba.njit(nogil=True, error_model="numpy", fastmath=fastmath)(function)
    compiled.is_kernel = True
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        store: Any = FunctionCache(function)
        store._cache_file = _CodeFiles(store.cache_path, f"{source.stem}.{function.__qualname__}")
        compiled._cache = store
    return compiled


# For sums, which vectorise only if their terms may be reordered. The order is still the same in every call.
summing_kernel = partial(kernel, fastmath={"reassoc", "contract", "nsz"})
intrinsic: Any = _intrinsic  # its own annotations have callers pass the typing context, which numba supplies
# For helpers in inner loops: a real call would count references to each array that it is passed.
inlined: Any = numba.njit(inline="always", error_model="numpy")


class _Announcer(event.Listener):
    """Says, once, why the first run pauses."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and hasattr(event.data["dispatcher"], "is_kernel"):
            self.said = True
            log.info("Compiling kernels for this CPU. This can take half a minute, and the result is kept.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
