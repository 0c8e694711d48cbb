"""Check the files that a job is to write, so that a slip in a command destroys nothing."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from .read import header_size
from .sources.options import Options
from .sources.tables.table import is_label_table
from .sources.walk import SUFFIXES
from .support.errors import DataError
from .support.files import PathLike, draft_of, is_stream

Kind = Literal["model", "table", "image", "report", "features"]
TABLES = (".csv", ".tsv", ".jsonl", ".xlsx", ".xls", ".ods", ".parquet")
START_BYTES = 64
OUR_FILES = {  # how each begins
    "model": rb'.{8}\{"__metadata__":',
    "table": rb"path,label,confidence,unfamiliar",
}


def check_outputs(outputs: Mapping[Kind, PathLike | None], inputs: Iterable[Any] = ()) -> None:
    """Raise, before any work is done, if an output cannot be written, or would destroy an input or a user's file."""
    given = {kind: path for kind, path in outputs.items() if path is not None}
    paths = [path for path in given.values() if not is_stream(path)]
    if len(set(map(os.path.realpath, paths))) < len(paths):
        raise DataError(f"{paths[0]} is given for two outputs. Give each its own name.")
    for path in paths:
        if os.path.isdir(path) or os.fspath(path).endswith(("/", os.sep)):
            raise DataError(f"{path} is a folder. Give the name of a file to write.")
        draft = draft_of(Path(os.path.realpath(path)))
        try:
            draft.touch(exist_ok=False)
            draft.unlink()
        except OSError as error:
            raise DataError(
                f"{path} cannot be written: {error.strerror}. Choose a folder that exists and is yours."
            ) from None

    files = {kind: path for kind, path in given.items() if os.path.isfile(path)}
    if files:
        _spare_inputs(files.values(), inputs)
    for kind, path in files.items():
        old = _kind_of(os.fspath(path))
        if old not in (None, kind):
            raise DataError(f"{path} is an existing {old}, which the {kind} would replace. Choose another name.")


def _kind_of(path: str) -> str | None:
    """What a file is, if it is of a kind that is kept safe. Its content counts for more than its name."""
    with open(path, "rb") as file:
        start = file.read(START_BYTES)
    if not start:
        return None
    for kind, pattern in OUR_FILES.items():
        if re.match(pattern, start, re.DOTALL):
            return kind
    if header_size(path) or path.lower().endswith(SUFFIXES):
        return "image"
    if b"\0" not in start and is_label_table(path, Options()):
        return "label table"
    return "table" if path.lower().endswith(TABLES) else None


def _spare_inputs(outputs: Iterable[PathLike], inputs: Iterable[Any]) -> None:
    existing = {_identity(path): path for path in outputs}
    for source in inputs:
        if isinstance(source, str | os.PathLike) and os.path.exists(source) and _identity(source) in existing:
            raise DataError(f"{existing[_identity(source)]} is one of the inputs. Choose another name for the output.")


def _identity(path: PathLike) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino
