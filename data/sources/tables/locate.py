"""Find the files that a table's names stand for.

A name is first taken as a path from the root folder. Failing that, it is the image below the root that shares the
longest tail with it. A file that is missing must not be replaced by a namesake from another split or class. So the rows
of one folder share their fate: a folder that lost the choice for one of them is out for all.
"""

import os
import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from functools import cache
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

from ...support.errors import DataError, listing
from ...support.progress import log
from ..names import is_for_masks, split_in
from ..walk import SUFFIXES, images_by_ending

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")  # which labelling tools put before a file's own name
ADDRESS_PARTS = re.compile(r"[/\\?&=#]")

File = tuple[str, str]  # its folder, and its name


class _Clues(NamedTuple):
    """What some rows say of where their files lie."""

    folder: str  # as it is written in their names
    split: str | None
    label: str | None  # if any folder is called so


def _folded(name: str) -> str:
    """Windows and macOS mind neither letter case nor how an accent is stored."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def _stem_and_ending(name: str) -> tuple[str, str]:
    """Both folded. An id has no ending, whatever dots are in it."""
    name = _folded(name)
    dot = name.rfind(".")
    return (name[:dot], name[dot:]) if name.endswith(SUFFIXES) else (name, "")


def _parts(folder: str) -> list[str]:
    return [_folded(part) for part in folder.replace("\\", "/").split("/") if part not in ("", ".")]


def _innermost_split(parts: list[str]) -> str | None:
    return next(filter(None, map(split_in, reversed(parts))), None)


class _Folder:
    """A folder that the table names. Listing it once is quicker than asking for each file."""

    def __init__(self, path: str, is_listed: bool) -> None:
        spellings = [path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)]
        path = next(filter(os.path.isdir, spellings), path)
        self.prefix = "" if path == os.curdir else os.path.join(path, "")
        self.names: set[str] = set()
        with suppress(OSError, ValueError):
            self.names = set(os.listdir(path) if is_listed else [])
        self.has_any_row = False
        self._by_folded: dict[str, str] | None = None

    def spelling_of(self, name: str) -> str | None:
        """The name as it is on the disk."""
        if name in self.names:
            return name
        if self._by_folded is None:
            self._by_folded = {_folded(own): own for own in sorted(self.names)}
        return self._by_folded.get(_folded(name)) if self.names else None


def locate(
    table: str,
    names: list[str],
    root: str,
    is_root_given: bool,
    labels: list[str] | None = None,
    splits: list[str] | None = None,
) -> list[str]:
    """A path for each name. One that cannot be found gets the path that it names, and is reported when it is read."""

    @cache
    def folder_at(written: str) -> _Folder:
        is_overruled = is_root_given and os.path.isabs(written)
        return _Folder(os.path.normpath(os.path.join(root, written)), is_listed=not is_overruled)

    paths = []
    folders = []
    lost = []
    for row, name in enumerate(names):
        written, slash, own = name.replace("\\", "/").rpartition("/")
        folders.append(folder := folder_at(written or slash))
        found = folder.spelling_of(own)
        paths.append(folder.prefix + (found or own))
        if found and (own.lower().endswith(SUFFIXES) or os.path.isfile(paths[-1])):
            folder.has_any_row = True
        else:
            lost.append(row)
    if lost := [row for row in lost if not folders[row].has_any_row]:
        in_use = {folder.prefix for folder in set(folders) if folder.has_any_row}
        del folders
        folder_at.cache_clear()
        _Search(table, root, in_use).fill_in(paths, lost, names, labels, splits)
    return paths


class _Search:
    """Matches names with the images below a folder."""

    def __init__(self, table: str, root: str, in_use: set[str]) -> None:
        self._table = table
        self._root = os.path.normpath(root)
        self._in_use = set(map(os.path.normpath, in_use))  # by rows whose paths were right as they stood
        self._by_stem: dict[str, list[File]] = defaultdict(list)
        self._parts: dict[str, list[str]] = {}  # of each folder with images, from the root's own name down
        top = os.path.basename(os.path.abspath(root))
        for folder, names in images_by_ending(self._root):
            folder = os.path.normpath(folder)
            self._parts[folder] = _parts(os.path.join(top, os.path.relpath(folder, self._root)))
            for name in names:
                self._by_stem[_stem_and_ending(name)[0]].append((folder, name))
        self._out: set[tuple[_Clues, str]] = set()
        self._rank = cache(self._rank_of)

    def _namesakes(self, name: str) -> tuple[str, list[File]]:
        """The folder in a name, and the images that are called as it is: as written, or as a tool rewrote it."""
        folder, _, own = name.replace("\\", "/").rpartition("/")
        if found := self._called(own):
            return folder, found
        parts = ADDRESS_PARTS.split(unquote(name))
        last = max((i for i, part in enumerate(parts) if part.lower().endswith(SUFFIXES)), default=len(parts) - 1)
        return "/".join(parts[:last]), self._called(parts[last]) or self._called(UPLOAD_PREFIX.sub("", parts[last]))

    def _called(self, name: str) -> list[File]:
        stem, ending = _stem_and_ending(name)
        files = self._by_stem.get(stem, [])
        return [file for file in files if file[1].lower().endswith(ending)] if ending else files

    def _rank_of(self, clues: _Clues, folder: str) -> tuple[int, bool, bool, bool] | None:
        """How well a folder suits some rows; higher is better. None if it cannot be theirs."""
        theirs = _parts(clues.folder)
        own = self._parts[folder]
        pairs = zip(reversed(theirs), reversed(own), strict=False)
        tail = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        their_split = _innermost_split(theirs)
        own_split = _innermost_split(own[1:])
        is_other_split = their_split and own_split and their_split != own_split
        if not tail and (is_other_split or folder in self._in_use):
            return None
        has_split = own_split == (their_split or clues.split) is not None
        return tail, clues.label in own, has_split, not any(map(is_for_masks, own[1:]))

    def _choose(self, clues: _Clues, files: list[File]) -> list[File]:
        """The best of some namesakes. The folders of the others are out."""
        ranks = [self._rank(clues, folder) for folder, _ in files]
        best = max(filter(None, ranks), default=None)
        if len(files) == 1:
            return files if best else []
        self._out.update((clues, file[0]) for file, rank in zip(files, ranks, strict=True) if rank != best)
        return [file for file, rank in zip(files, ranks, strict=True) if best and rank == best]

    def fill_in(
        self, paths: list[str], rows: list[int], names: list[str], labels: list[str] | None, splits: list[str] | None
    ) -> None:
        """Change the paths of these rows, where a file is found."""
        folder_names = {part for parts in self._parts.values() for part in parts[1:]}
        table_split = split_in(os.path.basename(self._table))

        @cache
        def clues_of(folder: str, split: str | None, label: str | None) -> _Clues:
            label = label and _folded(label)
            return _Clues(folder, split or table_split, label if label in folder_names else None)

        matches = []
        for row in rows:
            folder, files = self._namesakes(names[row])
            clues = clues_of(folder, splits[row] if splits else None, labels[row] if labels else None)
            if files and (best := self._choose(clues, files)):
                matches.append((row, clues, best))
        self._by_stem.clear()
        self._settle_claims(matches, names)

        used = set()
        for row, clues, best in matches:
            if len(left := [file for file in best if (clues, file[0]) not in self._out] if self._out else best) > 1:
                raise DataError(
                    f"{self._table}: {names[row]!r} could be any of {listing(os.path.join(*file) for file in left)}. "
                    "Pass the right folder as --images, or write more of each path."
                )
            for folder, name in left:
                paths[row] = name if folder == os.curdir else folder + os.sep + name
                used.add(folder)
        if used:
            log.info(f"{self._table}: the images are found by their names in {listing(sorted(used), 3)}.")

    def _settle_claims(self, matches: list[tuple[int, _Clues, list[File]]], names: list[str]) -> None:
        """Where rows from two folders lead to one file, the longer tail keeps it. Raises if neither is longer."""
        if len({clues.folder for _, clues, _ in matches}) < 2:
            return
        first_claims: dict[File, tuple[int, _Clues, list[File]]] = {}
        for match in matches:
            row, clues, (file, *_) = match
            other_row, other, _ = first_claims.setdefault(file, match)
            if other.folder == clues.folder or _parts(other.folder) == _parts(clues.folder):
                continue
            ranks = {one: self._rank(one, file[0]) or () for one in (clues, other)}
            if ranks[clues] == ranks[other] and not {(one, file[0]) for one in ranks} & self._out:
                raise DataError(
                    f"{self._table}: both {names[other_row]!r} and {names[row]!r} lead to {os.path.join(*file)}. "
                    "Keep the images in their folders, and pass the folder above those as --images."
                )
            if ranks[clues] != ranks[other]:
                self._out.add((min(ranks, key=ranks.__getitem__), file[0]))
