"""The resources of one job: threads or a cluster, a memory budget, and the cache. None of them changes a result."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

from ..data.errors import DataError
from ..data.progress import track
from ..data.sizes import format_size, parse_size
from ..data.threads import blas_threads, in_threads, spans, thread_count
from ..features.cache import Cache
from ..features.entries import Entry
from .cluster import active_client, on_cluster
from .machine import allow_open_files, memory_limit

BASE_MEMORY = 300e6  # Python, the libraries and the compiled kernels
MOST_SHARDS = 2048


class Work(NamedTuple):
    """`function(shared, task(rows))` for each chunk of `n` images. A worker on another machine can run `function`."""

    description: str
    function: Callable[[Any, Any], Any]
    shared: Any
    task: Callable[[slice], Any]
    n: int
    rows: int  # in a chunk
    memory: float  # bytes that one chunk needs while it runs


def memory_budget(memory: str | float | None) -> int:
    """The bytes that a job may hold: as given, or three quarters of what the machine or container has."""
    return memory_limit() * 3 // 4 if memory is None else parse_size(memory, "memory")


def afford(budget: int, need: float, what: str) -> int:
    """How many times `need` fits in the budget. Raises if not even once."""
    if BASE_MEMORY + need > budget:
        raise DataError(
            f"{what} needs about {format_size(BASE_MEMORY + need)} of memory, and the budget is {format_size(budget)}. "
            "Raise --memory, or use a smaller preset."
        )
    return int((budget - BASE_MEMORY) // max(need, 1))


def perform(
    work: Work, chunks: list[slice], n_jobs: int | None, budget: int, then: Callable[[Any], Any] = lambda result: result
) -> Iterator[Any]:
    """Yield `then(result)` for each chunk, in order. `then` runs in this process, as soon as it can."""
    if chunks and (client := active_client()):
        results: Iterator[Any] = map(then, on_cluster(client, work.function, work.shared, map(work.task, chunks)))
    else:
        workers = min(thread_count(n_jobs), afford(budget, work.memory, work.description))
        results = in_threads(lambda rows: then(work.function(work.shared, work.task(rows))), chunks, workers)
    return track(results, work.description, len(chunks))


class Run:
    """A `with` block in which shards are made and used."""

    def __init__(self, n_jobs: int | None, memory: str | float | None, cache: bool) -> None:
        self.threads, self.budget, self._cached = thread_count(n_jobs), memory_budget(memory), cache
        self.reused = self.made = 0

    def __enter__(self) -> Self:
        self.cache, self._exits = Cache(self._cached), ExitStack()
        self._exits.callback(self.cache.close)
        self._exits.enter_context(blas_threads(self.threads))
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def shards(self, work: Work, key: Callable[[slice], str], row_bytes: int) -> list[Entry]:
        """Each chunk's result, mapped from disk. `work.function` returns (key, entry), and runs only on a miss."""
        chunks = spans(work.n, max(work.rows, -(-work.n // MOST_SHARDS)))
        allow_open_files(len(chunks))
        found: list[Entry | None] = [None] * len(chunks)
        if self.cache.folder:
            lookups = in_threads(lambda rows: self.cache.get(key(rows)), chunks, self.threads)
            found = list(track(lookups, "Looking in the cache", len(chunks)))
        missing = [rows for rows, entry in zip(chunks, found, strict=True) if entry is None]
        self.cache.reserve(sum(rows.stop - rows.start for rows in missing) * row_bytes)
        self.reused, self.made = self.reused + len(chunks) - len(missing), self.made + len(missing)
        made = iter(list(perform(work, missing, self.threads, self.budget, lambda result: self.cache.put(*result))))
        return [entry or next(made) for entry in found]
