"""Find the files that a table's names stand for: as paths from a root folder, or else by a search below it."""

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote

from ..walk import SUFFIXES
from .search import Search, by_folder, folded

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which labelling tools put before a file's own name
MAY_BE_REWRITTEN = re.compile("[-%?]")
ADDRESS_PARTS = re.compile(r"[/\\?&=#]")


def locate(
    table: str,
    names: list[str],
    root: str,
    is_root_given: bool,
    labels: list[str] | None = None,
    splits: list[str] | None = None,
) -> list[str]:
    """A path for each name. One that cannot be found gets the path that it names, and is reported when it is read."""
    paths = [""] * len(names)
    in_use = set()
    lost = {}
    for written, rows in by_folder(enumerate(names)).items():
        folder = _as_on_disk(os.path.normpath(os.path.join(root, written)))
        is_overruled = is_root_given and os.path.isabs(written)
        if not is_overruled and (found := _spellings_in(folder, rows.names)):
            _fill(paths, rows.numbers, folder, found)
            in_use.add(folder)
        else:
            lost[written] = rows
    if lost:
        search = Search(table, root, in_use, labels, splits)
        left = search.match(lost)
        left = [row for row in left if MAY_BE_REWRITTEN.search(names[row])]
        for rewrite in _from_address, _without_prefix:
            left = search.match(by_folder((row, rewrite(names[row])) for row in left))
        search.fill_in(paths, names)
    for written, rows in lost.items():
        _fill(paths, rows.numbers, os.path.normpath(os.path.join(root, written)), rows.names)
    return paths


def _as_on_disk(folder: str) -> str:
    """Accents may be stored apart from their letters in a folder's name and not in the table, or the other way."""
    spellings = [folder, unicodedata.normalize("NFC", folder), unicodedata.normalize("NFD", folder)]
    return folder if folder.isascii() else next(filter(os.path.isdir, spellings), folder)


def _spellings_in(folder: str, names: list[str]) -> list[str] | None:
    """The names as a folder spells them, if it has any of them. Listing it is quicker than asking for each."""
    there: set[str] = set()
    with suppress(OSError, ValueError):
        there = set(os.listdir(folder))
    if there and not there.issuperset(names):
        by_folded = {folded(name): name for name in sorted(there)}
        names = [name if name in there else by_folded.get(folded(name), name) for name in names]
    has_any = any(os.path.isfile(os.path.join(folder, name)) for name in filter(there.__contains__, names))
    return names if has_any else None


def _fill(paths: list[str], rows: Iterable[int], folder: str, names: Iterable[str]) -> None:
    prefix = "" if folder == os.curdir else os.path.join(folder, "")
    for row, name in zip(rows, names, strict=True):
        paths[row] = paths[row] or prefix + name


def _from_address(name: str) -> str:
    """A file's path, from the address that a web server or a labelling tool gave it."""
    parts = ADDRESS_PARTS.split(unquote(name))
    last = max((i for i, part in enumerate(parts) if part.lower().endswith(SUFFIXES)), default=len(parts) - 1)
    return "/".join(parts[: last + 1])


def _without_prefix(name: str) -> str:
    folder, slash, own = _from_address(name).rpartition("/")
    return folder + slash + UPLOAD_PREFIX.sub("", own)
