"""The decorator that compiles kernels and keeps the machine code on disk."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core import event
from numba.extending import intrinsic as _intrinsic

log = logging.getLogger("visword")

# numba notices a change only in the file that defines a kernel, not in the helpers that it inlines, and does not
# tell checked code from unchecked. Putting this digest in each kernel's name gives every version its own files.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_VERSION = xxhash.xxh32_hexdigest(_SOURCES, seed=bool(numba.config.BOUNDSCHECK))  # type: ignore[attr-defined]


def kernel(function: Callable[..., Any], fastmath: Any = False) -> Any:
    """Compile on first call, without the GIL. Division by zero follows numpy, as a check would stop vectorising."""
    function.__qualname__ += f"_{_VERSION}"
    jit = partial(numba.njit, nogil=True, error_model="numpy", fastmath=fastmath)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # no folder is writable: compile in every process
        return jit()(function)


# For sums, which vectorise only if their terms may be reordered. The order is still the same in every call.
summing_kernel = partial(kernel, fastmath={"reassoc", "contract", "nsz"})
intrinsic: Any = _intrinsic  # its own annotations have callers pass the typing context, which numba supplies
# For helpers in inner loops: a real call would count references to each array that it is passed.
inlined: Any = numba.njit(inline="always", error_model="numpy")


class _Announcer(event.Listener):
    """Says, once, why the first run pauses."""

    said = False

    def on_start(self, event: Any) -> None:
        if not self.said and event.data["dispatcher"].py_func.__qualname__.endswith(_VERSION):
            self.said = True
            log.info("Compiling kernels for this CPU. This takes a few seconds, and the result is kept.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
