"""Match a table's names with the images below a folder, by the longest tail that they share.

A file that is missing must not be replaced by a namesake from another split or class. So the rows of one folder share
their fate: a folder that lost the choice for one of them is out for all.
"""

import os
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain, takewhile
from typing import NamedTuple

from ...support.errors import DataError, listing
from ...support.progress import log
from ..names import is_for_masks, split_in
from ..walk import SUFFIXES, images_by_ending

Rank = tuple[int, ...]  # higher is better
IMPOSSIBLE: Rank = ()
FEW_NAMESAKES = 8  # so few can be ranked afresh for each row
HERE = os.curdir + os.sep


class Rows(NamedTuple):
    """Some rows that name one folder."""

    numbers: list[int]
    names: list[str]  # without that folder


def by_folder(names: Iterable[tuple[int, str]]) -> dict[str, Rows]:
    """Numbered names, by the folder that is written in them."""
    groups: dict[str, Rows] = defaultdict(lambda: Rows([], []))
    for row, name in names:
        folder, slash, own = name.replace("\\", "/").rpartition("/")
        numbers, owns = groups[folder or slash]
        numbers.append(row)
        owns.append(own)
    return groups


def folded(name: str) -> str:
    """Windows and macOS mind neither letter case nor how an accent is stored."""
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


def _parts(folder: str) -> tuple[str, ...]:
    return tuple(part for part in folder.replace("\\", "/").split("/") if part not in ("", "."))


def _innermost_split(parts: tuple[str, ...]) -> str | None:
    return next(filter(None, map(split_in, reversed(parts))), None)


class _Place(NamedTuple):
    """What a folder's path says. That of some rows' folder may be filled out by their own split and label."""

    parts: tuple[str, ...]  # folded
    split: str | None
    is_for_masks: bool = False
    likely_split: str | None = None
    label: str | None = None


class _Match(NamedTuple):
    """Rows with the same clues, and the file that each leads to."""

    clues: _Place
    rows: list[int]
    paths: list[str]
    out: set[str]  # the folders that lost


class Search:
    """The images below a root. They are held as plain text, since a million lists or tuples would be slow."""

    def __init__(
        self, table: str, root: str, in_use: set[str], labels: list[str] | None, splits: list[str] | None
    ) -> None:
        self._table = table
        self._in_use = in_use  # the folders of the rows whose paths were right as they stood
        self._labels = labels
        self._splits = splits
        self._places: dict[str, _Place] = {}
        self._called: dict[str, list[str]] = defaultdict(list)  # folders, by the name of any that they lie in
        self._only: dict[str, str] = {}  # the path of the first image with each stem
        self._namesakes: dict[str, dict[str, str]] = defaultdict(dict)  # where there are more: {folder: "name/name"}
        self._matches: list[_Match] = []
        self._rank = cache(self._rank_of)
        root = os.path.normpath(root)
        for folder, names in images_by_ending(root):
            if names:
                self._add(root, os.path.normpath(folder), names)
        self._most_namesakes = max(map(len, self._namesakes.values()), default=1)

    def _add(self, root: str, folder: str, names: list[str]) -> None:
        inner = _parts(os.path.relpath(folder, root))
        parts = tuple(map(folded, (os.path.basename(os.path.abspath(root)), *inner)))
        self._places[folder] = _Place(parts, _innermost_split(inner), any(map(is_for_masks, inner)))
        for part in set(parts):
            self._called[part].append(folder)
        prefix = folder + os.sep
        for name in names:
            stem = folded(name).rpartition(".")[0]
            path = prefix + name
            if (first := self._only.setdefault(stem, path)) is not path:
                namesakes = self._namesakes[stem]
                if not namesakes:
                    namesakes.update([first.rpartition(os.sep)[::2]])
                namesakes[folder] = f"{namesakes[folder]}/{name}" if folder in namesakes else name

    def _rank_of(self, clues: _Place, folder: str) -> Rank:
        """How well a folder suits some rows."""
        place = self._places[folder]
        pairs = zip(reversed(clues.parts), reversed(place.parts), strict=False)
        tail = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        is_other_split = clues.split and place.split and clues.split != place.split
        if not tail and (is_other_split or folder in self._in_use):
            return IMPOSSIBLE
        has_split = place.split is not None and place.split == (clues.split or clues.likely_split)
        return tail, clues.label in place.parts, has_split, not place.is_for_masks

    def _by_clues(self, written: str, rows: Rows) -> Iterator[tuple[_Place, Rows]]:
        parts = _parts(written)
        place = _Place(tuple(map(folded, parts)), _innermost_split(parts))
        table_split = split_in(os.path.basename(self._table))
        labels = self._labels
        splits = self._splits
        own_labels = {labels[row] for row in rows.numbers} if labels else set()
        in_folders = {label: folded(label) for label in own_labels if folded(label) in self._called}
        if not splits and not in_folders:
            yield place._replace(likely_split=table_split), rows
            return
        groups: dict[tuple[str | None, str | None], Rows] = defaultdict(lambda: Rows([], []))
        for row, name in zip(*rows, strict=True):
            group = groups[splits[row] if splits else table_split, in_folders.get(labels[row]) if labels else None]
            group.numbers.append(row)
            group.names.append(name)
        for (split, label), group in groups.items():
            yield place._replace(likely_split=split, label=label), group

    def match(self, groups: dict[str, Rows]) -> list[int]:
        """Choose a file for each row, and return the rows that no image is called after."""
        left = []
        for written, rows in groups.items():
            for clues, some in self._by_clues(written, rows):
                left += self._match_alike(clues, some)
        return left

    def _match_alike(self, clues: _Place, rows: Rows) -> list[int]:
        # If folders are called as the rows' own is, and hold any of them, then the others are out. So it is with their
        # label if names repeat from class to class. Otherwise, the table may well have corrected some of the classes.
        names = [*clues.parts[-1:], *([clues.label] if clues.label and self._most_namesakes > FEW_NAMESAKES else [])]
        likely = [folder for name in names for folder in self._called.get(name, [])]
        likely = [folder for folder in dict.fromkeys(likely) if any(self._rank(clues, folder)[:2])]
        for allowed in filter(None, [set(likely), self._places.keys()]):
            match = _Match(clues, [], [], set())
            left = [row for row, name in zip(*rows, strict=True) if not self._choose(match, row, name, allowed)]
            if match.rows:
                self._matches.append(match)
                return left
        return rows.numbers

    def _choose(self, match: _Match, row: int, name: str, allowed: Collection[str]) -> bool:
        """Add the best image with this name to the match, if there is any in the allowed folders."""
        stem = folded(name)
        ending = ""  # an id has none, whatever dots are in it
        if stem.endswith(SUFFIXES):
            stem, _, ending = stem.rpartition(".")
        if stem in self._namesakes:
            path = self._best(match, name, ending, self._namesakes[stem], allowed)
        else:
            path = self._only.get(stem, "")
        if not path or (ending and not path.lower().endswith(ending)) or path.rpartition(os.sep)[0] not in allowed:
            return False
        match.rows.append(row)
        match.paths.append(path)
        return True

    def _best(self, match: _Match, name: str, ending: str, namesakes: dict[str, str], allowed: Collection[str]) -> str:
        folders = filter(namesakes.__contains__, allowed) if len(allowed) < len(namesakes) else namesakes
        ranked = [
            (self._rank(match.clues, folder), folder, own)
            for folder in folders
            for own in namesakes[folder].split("/")
            if folder in allowed and own.lower().endswith(ending)
        ]
        if not ranked:
            return ""
        top = max(ranked)[0]
        match.out.update(folder for rank, folder, _ in ranked if rank < top)
        best = sorted(folder + os.sep + own for rank, folder, own in ranked if rank == top)
        if len(best) > 1 and top != IMPOSSIBLE:
            raise DataError(
                f"{self._table}: {name!r} could be any of {listing(best)}. "
                "Pass the right folder as --images, or write more of each path."
            )
        return best[0]

    def fill_in(self, paths: list[str], names: list[str]) -> None:
        """Set the path of each row whose choice stands."""
        self._only.clear()
        self._namesakes.clear()
        self._settle_claims(names)
        used = set()
        for clues, rows, chosen, out in self._matches:
            folders = {path.rpartition(os.sep)[0] for path in chosen}
            kept = {folder for folder in folders - out if self._rank(clues, folder) != IMPOSSIBLE}
            used |= kept
            for row, path in zip(rows, chosen, strict=True):
                if len(kept) == len(folders) or path.rpartition(os.sep)[0] in kept:
                    paths[row] = path.removeprefix(HERE)
        if used:
            log.info(f"{self._table}: the images are found by their names in {listing(sorted(used), 3)}.")

    def _settle_claims(self, names: list[str]) -> None:
        """Where rows from two folders lead to one file, the longer tail keeps it. Raises if neither is longer."""
        chosen = list(chain.from_iterable(match.paths for match in self._matches))
        if len(set(chosen)) == len(chosen):
            return
        counts = Counter(chosen)
        first_claims: dict[str, tuple[int, _Match]] = {}
        for match in self._matches:
            for row, path in zip(match.rows, match.paths, strict=True):
                other_row, other = first_claims.setdefault(path, (row, match)) if counts[path] > 1 else (row, match)
                folder = path.rpartition(os.sep)[0]
                if other.clues.parts == match.clues.parts or folder in match.out or folder in other.out:
                    continue
                own_rank, other_rank = (self._rank(one.clues, folder) for one in (match, other))
                if own_rank == other_rank != IMPOSSIBLE:
                    raise DataError(
                        f"{self._table}: both {names[other_row]!r} and {names[row]!r} lead to {path}. "
                        "Keep the images in their folders, and pass the folder above those as --images."
                    )
                (match if own_rank < other_rank else other).out.add(folder)
                if own_rank > other_rank:
                    first_claims[path] = row, match
