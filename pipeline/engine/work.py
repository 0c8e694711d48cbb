"""Work that is done a chunk of images at a time, in threads or on a cluster."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...data.support.progress import track
from ...data.support.threads import in_threads
from .cluster import active_client, on_cluster
from .resources import Resources


class Work(NamedTuple):
    """`function(shared, task(rows))` for each chunk. A worker on another machine can run `function`."""

    description: str
    function: Callable[[Any, Any], Any]
    shared: Any  # the same for every chunk
    task: Callable[[slice], Any]  # gathers one chunk's input, in this process
    n_images: int
    chunk_rows: int
    memory: float  # bytes that one chunk needs while it runs


def perform(
    work: Work, chunks: list[slice], resources: Resources, then: Callable[[Any], Any] = lambda result: result
) -> Iterator[Any]:
    """Yield `then(result)` for each chunk, in order. `then` runs in this process, as soon as it can."""
    client = active_client()
    if chunks and client:
        results: Iterator[Any] = map(then, on_cluster(client, work.function, work.shared, map(work.task, chunks)))
    else:
        threads = resources.threads_within_budget(work.memory, work.description)
        results = in_threads(lambda rows: then(work.function(work.shared, work.task(rows))), chunks, threads)
    return track(results, work.description, len(chunks))
