"""Where visword keeps things, and how it writes them without losing what was there."""

import codecs
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import platformdirs

from .errors import DataError

PathLike = str | os.PathLike[str]


def cache_home() -> Path:
    """The folder named by VISWORD_CACHE, or the user's cache folder."""
    return Path(os.environ.get("VISWORD_CACHE") or platformdirs.user_cache_dir("visword")).expanduser()


def _draft_of(target: Path) -> Path:
    start = target.name[:40]  # a long name with more added could pass the system's limit
    return target.with_name(f".{start}.{secrets.token_hex(6)}.part")


def _is_stream(path: PathLike) -> bool:
    """Such as /dev/stdout or a pipe, which is written to and must not be replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


@contextmanager
def replacing(path: PathLike, durable: bool = True) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole. Until then the old one is untouched."""
    if _is_stream(path):
        with open(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = _draft_of(target)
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


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[Any]) -> None:
    """Raise, before any work is done, if an output cannot be written or is one of the input files."""
    paths = [path for path in outputs if path is not None and not _is_stream(path)]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise DataError(f"{paths[0]} is given for two outputs. Give each its own name.")
    existing = {}
    for path in paths:
        if os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep)):
            raise DataError(f"{path} is a folder. Give the name of a file to write.")
        draft = _draft_of(Path(os.path.realpath(path)))
        try:
            draft.touch(exist_ok=False)
            draft.unlink()
        except OSError as error:
            raise DataError(
                f"{path} cannot be written: {error.strerror}. Choose a folder that exists and is yours."
            ) from None
        if os.path.exists(path):
            existing[_identity(path)] = path
    if not existing:
        return
    for source in inputs:
        if isinstance(source, str | os.PathLike) and os.path.exists(source) and _identity(source) in existing:
            raise DataError(f"{existing[_identity(source)]} is one of the inputs. Choose another name for the output.")


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
