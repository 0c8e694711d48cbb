"""Threads for steps of a millisecond, such as those of SGD, which are too short to hand out through joblib."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context

from .libraries import single_threaded_libraries
from .threads import thread_count

VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
LEAST_SHARE = 2**22  # multiply-adds for a thread; waking one takes about as long

_team: ContextVar[tuple[int, ThreadPoolExecutor | None]] = ContextVar("team", default=(1, None))


@contextmanager
def team(count: int | None = None) -> Iterator[None]:
    """Inside the block, `in_shares` has this many threads in place of the libraries' own, or fewer if the environment
    says so. By default it has those of an enclosing block, or else as many as BLAS had.
    """
    with single_threaded_libraries(opencv_too=count == 1) as hosts_count:
        if count is None and _team.get()[1]:
            yield
            return
        allowed = [int(value) for name in VARIABLES if (value := os.environ.get(name, "")).isdecimal()]
        count = max(1, min([count or min(hosts_count, thread_count(-1)), *allowed]))
        with ThreadPoolExecutor(max(count - 1, 1)) as helpers:  # which starts none until there is work
            token = _team.set((count, helpers))
            try:
                yield
            finally:
                _team.reset(token)


def in_shares[Item, Result](function: Callable[[Item], Result], items: list[Item], work: float) -> list[Result]:
    """`function` of each item. Each thread takes a run of them, and `work` is the multiply-adds of them all."""
    count, helpers = _team.get()
    count = min(count, len(items), int(work // LEAST_SHARE))
    if count < 2 or helpers is None:
        return list(map(function, items))

    def do_share(share: int) -> list[Result]:
        return list(map(function, items[len(items) * share // count : len(items) * (share + 1) // count]))

    futures = {share: helpers.submit(copy_context().run, do_share, share) for share in range(1, count)}
    results = do_share(0)
    for share, future in futures.items():
        results += do_share(share) if future.cancel() else future.result()  # a busy machine may not have started it
    return results
