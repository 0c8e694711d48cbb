"""Find the images below a folder, past clutter and links."""

import os
from collections.abc import Iterator, Sequence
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


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in CLUTTER


def entries_of(folder: str) -> list[os.DirEntry[str]]:
    """What a folder holds, in order of name, but for hidden things and clutter."""
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not _is_clutter(entry.name)]
    return sorted(kept, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()  # a link to itself is not one


def _is_image(entry: os.DirEntry[str]) -> bool:
    has_ending = entry.name.lower().endswith(SUFFIXES)
    if entry.is_symlink() and not os.path.exists(entry.path):
        return has_ending  # a broken link is reported, as any unreadable image is
    return entry.is_file() and (has_ending or bool(header_size(entry.path)))


def subfolders(folder: str) -> list[os.DirEntry[str]]:
    """The folders in one, but for links that lead back to it."""
    real = Path(folder).resolve()
    return [
        entry for entry in entries_of(folder) if _is_folder(entry) and not real.is_relative_to(Path(entry).resolve())
    ]


def find_images(folder: str, others: Sequence[Path] = ()) -> Iterator[str]:
    """Every image below a folder, in order of name. Links are followed, but not in circles, nor into `others`."""
    top = Path(folder).resolve()
    seen = {top}

    def walk(here: str, depth: int) -> Iterator[str]:
        if depth > DEEPEST:
            raise DataError(f"{folder} has folders more than {DEEPEST} deep, which is the limit. Move its images up.")
        for entry in entries_of(here):
            if _is_folder(entry):
                real = Path(entry).resolve()
                strays = entry.is_symlink() and (top.is_relative_to(real) or any(map(real.is_relative_to, others)))
                if real not in seen and not strays:
                    seen.add(real)
                    yield from walk(entry.path, depth + 1)
            elif _is_image(entry):
                yield entry.path

    return walk(folder, 0)


def images_by_ending(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder below this one, with the names of its images. Unlike `find_images`, this opens no file, and passes
    over what it cannot enter, since the folder may hold anything.
    """
    top = Path(folder).resolve()
    seen = {top, *top.parents}
    for here, inner, files in os.walk(folder, followlinks=True):
        is_deepest = here[len(folder) :].count(os.sep) >= DEEPEST
        names = [] if is_deepest else sorted(name for name in inner if not _is_clutter(name))
        inner.clear()
        for name in names:
            if (real := Path(here, name).resolve()) not in seen:
                seen.add(real)
                inner.append(name)
        yield here, [name for name in files if name.lower().endswith(SUFFIXES) and not name.startswith(".")]


def folders_with_images(folder: str) -> list[os.DirEntry[str]]:
    """The folders in one that have any image below them."""
    return [entry for entry in subfolders(folder) if any(find_images(entry.path))]


def own_images(folder: str) -> Iterator[str]:
    """The images that lie in a folder itself."""
    return (entry.path for entry in entries_of(folder) if _is_image(entry))
