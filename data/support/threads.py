"""Run a function over chunks of work, in order, with bounded memory."""

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import batched
from threading import Semaphore

from joblib import Parallel, cpu_count, delayed

WINDOW = 16  # chunks submitted at a time, for each worker; joblib alone would run ahead of the reader without limit


def thread_count(n_jobs: int | None) -> int:
    """Resolve scikit-learn's convention: None is one thread, -1 every core, -2 all but one."""
    n_jobs = n_jobs or 1
    return n_jobs if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


def spans(total: int, size: int) -> list[slice]:
    """Cut range(total) into slices of `size`; the last may be shorter."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def abandonable[Result](results: Generator[Result]) -> Iterator[Result]:
    """joblib's results, without its warning about unused ones when the reader stops early."""
    try:
        for result in results:  # noqa: UP028
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):
            results.close()


def in_threads[Item, Result](
    function: Callable[[Item], Result], items: list[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order, computed by up to `n_jobs` threads."""
    workers = min(thread_count(n_jobs), len(items)) if len(items) > 1 else 1
    if workers == 1:
        yield from map(function, items)
        return
    # The back end is named, because an active Dask back end overrides a mere preference for threads.
    with Parallel(n_jobs=workers, backend="threading", return_as="generator") as parallel:
        for window in batched(items, WINDOW * workers, strict=False):
            yield from abandonable(parallel(map(delayed(function), window)))


def share_out[Item](function: Callable[[Item], object], items: list[Item], n_jobs: int | None) -> None:
    """Call `function` on each item for its effect. Each thread takes the next item, so small items cost little."""
    workers = min(thread_count(n_jobs), len(items))
    pending = iter(items)
    left = Semaphore(0)

    def work() -> None:
        try:
            for item in pending:
                function(item)
        finally:
            deque(pending, maxlen=0)  # after an error or Ctrl-C, the other threads find nothing more to do
            left.release()

    if workers <= 1:
        return work()
    # This thread works too, and then waits on the semaphore: joblib would look for results only every 10 ms.
    helpers = Parallel(workers, backend="threading", return_as="generator")(delayed(work)() for _ in range(workers - 1))
    try:
        work()
    finally:
        for _ in range(workers):
            left.acquire()
        deque(helpers, maxlen=0)
