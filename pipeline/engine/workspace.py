"""Where one job keeps its shards: the results of chunks of work, on disk and mapped into memory."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from typing import Self

from ...data.support.progress import track
from ...data.support.team import team
from ...data.support.threads import in_threads, spans
from ...features.cache.cache import Cache
from ...features.cache.entries import Entry
from .machine import allow_open_files
from .resources import Resources
from .work import Work, perform

MOST_SHARDS = 2048  # each holds a file open, so very large sets get larger shards


class Workspace:
    """A `with` block in which shards are made and used, and the work keeps to the job's threads."""

    def __init__(self, resources: Resources, use_cache: bool) -> None:
        self.resources = resources
        self.use_cache = use_cache
        self.shards_made = 0
        self.shards_reused = 0

    def __enter__(self) -> Self:
        self.cache = Cache(self.use_cache)
        self._exits = ExitStack()
        self._exits.callback(self.cache.close)
        self._exits.enter_context(team(self.resources.threads))
        return self

    def __exit__(self, *error: object) -> None:
        self._exits.close()

    def shards(self, work: Work, key: Callable[[slice], str], row_bytes: int, reusable: bool = True) -> list[Entry]:
        """Each chunk's result. `work.function` returns (key, entry), and runs only for what the cache lacks.

        Shards that are not `reusable` go to scratch files, and are never looked for.
        """
        cache = self.cache if reusable else Cache(enabled=False)
        chunks = spans(work.n_images, max(work.chunk_rows, math.ceil(work.n_images / MOST_SHARDS)))
        allow_open_files(len(chunks))

        found: list[Entry | None] = [None] * len(chunks)
        if cache.folder:
            lookups = in_threads(lambda rows: cache.get(key(rows)), chunks, self.resources.threads)
            found = list(track(lookups, "Looking in the cache", len(chunks)))
        missing = [rows for rows, entry in zip(chunks, found, strict=True) if entry is None]
        self.shards_made += len(missing)
        self.shards_reused += len(chunks) - len(missing)

        cache.reserve(sum(rows.stop - rows.start for rows in missing) * row_bytes)
        made = iter(list(perform(work, missing, self.resources, then=lambda result: cache.put(*result))))
        return [entry or next(made) for entry in found]
