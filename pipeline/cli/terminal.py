"""Notes and progress bars on standard error, and errors as one message."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from ...data.support.errors import DataError
from ...data.support.progress import log, printable, tracker


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self.said:
            self.said.add(message)
            print(message, file=sys.stderr)


def _bar(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    columns = "{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(description, total=total or None)
        for item in items:
            yield item
            progress.advance(task)


def _message(error: Exception) -> str:
    if isinstance(error, DataError):
        return str(error)
    if isinstance(error, OSError) and error.filename:
        return printable(f"{error.filename}: {error.strerror}.")
    return printable(error) or "There is not enough memory. Use a smaller preset."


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
        print("Error:", _message(error), file=sys.stderr)
        raise typer.Exit(1) from None
    finally:
        tracker.reset(token)
        log.removeHandler(notes)
        log.setLevel(level)
