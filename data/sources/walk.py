"""Find the images below a folder, past clutter and links."""

import os
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from ..read import header_size
from ..support.errors import DataError

# Files with these endings are images even if they cannot be read, so that a bad one is reported and not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".heif", ".jxl", ".dcm"),
)
DEEPEST = 100  # folders within folders; no real set comes near it
CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "thumbs.db"}

Entry = os.DirEntry[str]


def entries_of(folder: str) -> list[Entry]:
    """What a folder holds, in order of name, but for hidden things and clutter."""
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not entry.name.startswith(".") and entry.name.lower() not in CLUTTER]
    return sorted(kept, key=lambda entry: entry.name)


def _is_folder(entry: Entry) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()  # a link to itself is not one


def _is_image(entry: Entry) -> bool:
    has_ending = entry.name.lower().endswith(SUFFIXES)
    if entry.is_symlink() and not os.path.exists(entry.path):
        return has_ending  # a broken link is reported, as any unreadable image is
    return entry.is_file() and (has_ending or bool(header_size(entry.path)))


def subfolders(folder: str) -> list[Entry]:
    """The folders in one, but for links that lead back to it."""
    real = Path(folder).resolve()
    return [
        entry for entry in entries_of(folder) if _is_folder(entry) and not real.is_relative_to(Path(entry).resolve())
    ]


def _walk(folder: str, others: Sequence[Path], is_wanted: Callable[[Entry], bool]) -> Iterator[tuple[str, Entry]]:
    """The wanted files below a folder, in order of name, each after the folder that it is in."""
    top = Path(folder).resolve()
    seen = {top}

    def walk(here: str, depth: int) -> Iterator[tuple[str, Entry]]:
        if depth > DEEPEST:
            raise DataError(f"{folder} has folders more than {DEEPEST} deep, which is the limit. Move its images up.")
        for entry in entries_of(here):
            if _is_folder(entry):
                real = Path(entry).resolve()
                strays = entry.is_symlink() and (top.is_relative_to(real) or any(map(real.is_relative_to, others)))
                if real not in seen and not strays and is_wanted(entry):
                    seen.add(real)
                    yield from walk(entry.path, depth + 1)
            elif is_wanted(entry):
                yield here, entry

    return walk(folder, 0)


def find_images(folder: str, others: Sequence[Path] = ()) -> Iterator[str]:
    """Every image below a folder, in order of name. Links are followed, but not in circles, nor into `others`."""
    return (entry.path for _, entry in _walk(folder, others, lambda entry: _is_folder(entry) or _is_image(entry)))


def images_by_ending(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Folders, with the names of images in them. This opens no file, and passes over folders that are closed to us."""

    def is_wanted(entry: Entry) -> bool:
        return entry.name.lower().endswith(SUFFIXES) or (_is_folder(entry) and os.access(entry, os.R_OK | os.X_OK))

    for here, found in groupby(_walk(folder, (), is_wanted), itemgetter(0)):
        yield here, [entry.name for _, entry in found]


def folders_with_images(folder: str) -> list[Entry]:
    """The folders in one that have any image below them."""
    return [entry for entry in subfolders(folder) if any(find_images(entry.path))]


def own_images(folder: str) -> Iterator[str]:
    """The images that lie in a folder itself."""
    return (entry.path for entry in entries_of(folder) if _is_image(entry))
