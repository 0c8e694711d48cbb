"""Threads for steps of a millisecond, such as those of SGD, which are too short to hand out through joblib."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar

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


def in_shares(function: Callable[[int], object], n_parts: int, work: float) -> None:
    """Call `function` on each of range(n_parts), side by side. `work` is the multiply-adds of them all."""
    count, helpers = _team.get()
    count = max(1, min(count, n_parts, int(work // LEAST_SHARE)))

    def do_share(share: int) -> None:
        for part in range(n_parts * share // count, n_parts * (share + 1) // count):
            function(part)

    futures = {share: helpers.submit(do_share, share) for share in range(1, count) if helpers}
    do_share(0)
    for share, future in futures.items():
        if future.cancel():  # on a busy machine, a helper may not have had its turn yet
            do_share(share)
        else:
            future.result()
