"""Notes and progress bars on standard error, and errors as one message."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from ...data.support.progress import log, tracker


def printable(text: object) -> str:
    """Text with its control characters, and bytes that are not characters, written out, so that it stays text."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], str(text))


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            print(printable(message), file=sys.stderr)


def _bar(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total or None)
        for item in items:
            yield item
            progress.advance(task)


@contextmanager
def reporting(bars: bool = True) -> Iterator[None]:
    """Show the library's notes and progress, and turn bad input into a message and exit status 1."""
    notes = _Notes()
    level = log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    token = tracker.set(_bar if bars and sys.stderr.isatty() else None)
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, and the parser ends quietly
    except (ValueError, OSError, MemoryError) as error:
        message = f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else error
        print("Error:", printable(message) or "There is not enough memory. Use a smaller preset.", file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        tracker.reset(token)
        log.removeHandler(notes)
        log.setLevel(level)
