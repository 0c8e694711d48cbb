"""Keep numerical libraries to one thread each.

Their own threads spin while they wait, which is ruinous on a busy machine, and their sums depend on how many there
are. So visword shares work out itself, and each of its threads calls them alone.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache
from threading import Lock

import cv2
from threadpoolctl import ThreadpoolController

FORKED = 0x40  # among Linux's flags of a process: it was forked, and has not started another program since


def _set_opencv_threads(count: int) -> None:
    """Except in a forked child, where OpenCV would wait for ever to stop threads that only the parent has."""
    with suppress(OSError), open("/proc/self/stat", "rb") as status:
        if int(status.read().rpartition(b")")[2].split()[6]) & FORKED:
            return
    cv2.setNumThreads(count)


class _Hold:
    """BLAS and OpenCV have one setting for the whole process. The first block to start changes it, and the last to end
    puts it back.
    """

    def __init__(self) -> None:
        self.lock = Lock()
        self.count = 0
        self.undo = ExitStack()
        self.held: set[str] = set()
        self.hosts_threads = 1

    def enter(self, blas: ThreadpoolController, opencv_too: bool) -> None:
        with self.lock:
            if not self.count:
                self.hosts_threads = min((library.num_threads for library in blas.lib_controllers), default=1)
            if new := [library.filepath for library in blas.lib_controllers if library.filepath not in self.held]:
                self.undo.enter_context(blas.select(filepath=new).limit(limits=1))
                self.held.update(new)
            if opencv_too and cv2.getNumThreads() > 1:
                self.undo.callback(_set_opencv_threads, cv2.getNumThreads())
                _set_opencv_threads(1)
            self.count += 1

    def leave(self) -> None:
        with self.lock:
            self.count -= 1
            if not self.count:
                self.undo.close()
                self.held.clear()


_hold = _Hold()
if hasattr(os, "register_at_fork"):  # so that no child starts with the lock taken by a thread that it lacks
    _lock = _hold.lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def single_threaded_libraries(opencv_too: bool = False) -> Iterator[int]:
    """Inside the block, BLAS and this thread's OpenMP use one thread. It gives the number that BLAS had."""
    blas, openmp = _controllers(len(sys.modules))
    _hold.enter(blas, opencv_too)
    try:
        with openmp.limit(limits=1):
            yield _hold.hosts_threads
    finally:
        _hold.leave()


@lru_cache(maxsize=1)
def _controllers(modules: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Finding the loaded libraries takes milliseconds, so it is repeated only after something has been imported."""
    everything = ThreadpoolController()
    return everything.select(user_api="blas"), everything.select(user_api="openmp")
