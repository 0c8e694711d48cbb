"""Where visword keeps things, and how it writes them without losing what was there."""

import codecs
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

import platformdirs

PathLike = str | os.PathLike[str]
OPEN_FILE = re.compile(r"/dev/std(out|err)|/(dev|proc/[^/]+)/fd/\d+")
STANDARD_OUTPUTS = (1, 2)  # their file descriptors


def cache_home() -> Path:
    """The folder named by VISWORD_CACHE, or the user's cache folder."""
    return Path(os.environ.get("VISWORD_CACHE") or platformdirs.user_cache_dir("visword")).expanduser()


def draft_of(target: Path) -> Path:
    """A new name, beside a file, to write its next version under."""
    start = target.name[:40]  # a long name with more added could pass the system's limit
    return target.with_name(f".{start}.{secrets.token_hex(6)}.part")


def is_stream(path: PathLike) -> bool:
    """Whether a path is a pipe, a device, or a file that the shell has opened for us. Those are added to."""
    if not os.path.exists(path) or os.path.isdir(path):
        return False
    if not os.path.isfile(path) or OPEN_FILE.fullmatch(os.path.abspath(path)):
        return True
    for descriptor in STANDARD_OUTPUTS:
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.fstat(descriptor)):
                return True
    return False


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole. Until then the old one is untouched."""
    if is_stream(path):
        with open(path, "ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = draft_of(target)
    try:
        with open(draft, "xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            if durable:
                os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = os.fspath(path)
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def replacing_text(path: PathLike | None) -> Iterator[TextIO]:
    """`replacing` for UTF-8 text; or standard output, if there is no path."""
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as file:
        yield codecs.getwriter("utf-8")(file, "surrogateescape")  # type: ignore[misc]
