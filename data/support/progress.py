"""Notes and progress from the library. Both are silent until a front end listens."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .scratch import as_known

# Control characters, line breaks, marks that reorder text, and bytes that are not characters.
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Text as one line, with whatever a terminal would act on written out, and paths as the user knows them."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], as_known(str(text)))


def _as_one_line(record: logging.LogRecord) -> bool:
    record.msg = printable(record.msg)  # notes name users' files, and a host's log often goes to a terminal
    return True


log = logging.getLogger("visword")
log.addFilter(_as_one_line)
# Wraps (items, description, total), as a progress bar does.
tracker: ContextVar[Callable[[Iterable[Any], str, int], Iterator[Any]] | None] = ContextVar("tracker", default=None)


def track[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Iterate, telling whoever listens how far along it is."""
    listener = tracker.get()
    return listener(items, description, total) if listener else iter(items)


@contextmanager
def status(description: str) -> Iterator[None]:
    """Tell whoever listens about a step whose length is not known."""
    for _ in track([None], description, 0):
        yield
