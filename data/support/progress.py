"""Notes and progress from the library. Both are silent until a front end listens."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")

log = logging.getLogger("visword")
# Wraps (items, description, total), as a progress bar does.
tracker: ContextVar[Callable[[Iterable[Any], str, int], Iterator[Any]] | None] = ContextVar("tracker", default=None)


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Iterate, telling whoever listens how far along it is."""
    listener = tracker.get()
    return listener(items, description, total) if listener else iter(items)


@contextmanager
def status(description: str) -> Iterator[None]:
    """Tell whoever listens about a step whose length is not known."""
    for _ in track([None], description, 0):
        yield
