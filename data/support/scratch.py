"""Folders that stand for an archive, and are removed when the job, or else the process, ends."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

PREFIX = "visword-unpacked-"

_stand_for: dict[str, str] = {}  # by folder. An error may name one after it is gone, so none is forgotten
_of_job: ContextVar[list[str] | None] = ContextVar("of_job", default=None)


def new_folder(stands_for: str) -> str:
    """An empty folder, which only this user can open."""
    folder = tempfile.mkdtemp(prefix=PREFIX)
    _stand_for[folder] = stands_for
    if (folders := _of_job.get()) is None:
        atexit.register(remove, folder, os.getpid())
    else:
        folders.append(folder)
    return folder


def remove(folder: str, owner: int) -> None:
    """Remove a folder, unless this process is only a fork of its `owner`."""
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def for_one_job() -> Iterator[None]:
    """The folders that are made inside this block, or this decorated function, go when it ends."""
    folders: list[str] = []
    owner = os.getpid()
    token = _of_job.set(folders)
    try:
        yield
    finally:
        _of_job.reset(token)
        for folder in folders:
            remove(folder, owner)


def as_known(text: str) -> str:
    """A path or a message, with each such folder called by the archive's name."""
    if PREFIX in text:
        for folder, archive in list(_stand_for.items()):
            text = text.replace(folder, archive)
    return text
