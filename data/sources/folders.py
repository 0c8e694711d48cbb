"""Find images in a folder of class folders, or of `train/` and `test/`."""

import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ..dataset import SPLITS, WHOLE, Dataset
from ..read import header_size
from ..support.errors import DataError, listing
from ..support.progress import log

# Files with these endings are images even if they cannot be read, so that a bad one is reported and not passed over.
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".jp2"),
    *(".ppm", ".pgm", ".pbm", ".pnm", ".heic", ".heif", ".jxl", ".dcm"),
)
CLUTTER = {"__macosx", "__pycache__", "@eadir", "$recycle.bin", "system volume information", "thumbs.db"}


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        kept = [entry for entry in entries if not entry.name.startswith(".") and entry.name.lower() not in CLUTTER]
    return sorted(kept, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()  # a link to itself is not one


def _is_image(entry: os.DirEntry[str]) -> bool:
    has_ending = entry.name.lower().endswith(SUFFIXES)
    if entry.is_symlink() and not os.path.exists(entry.path):
        return has_ending  # a broken link is reported, as any unreadable image is
    return entry.is_file() and (has_ending or bool(header_size(entry.path)))


def _folders(folder: str) -> list[os.DirEntry[str]]:
    """The folders in one, but for links that lead back to it."""
    real = Path(folder).resolve()
    return [entry for entry in _entries(folder) if _is_folder(entry) and not real.is_relative_to(Path(entry).resolve())]


def find_images(folder: str, others: Sequence[Path] = ()) -> Iterator[str]:
    """Every image below a folder, in order of name. Links are followed, but not in circles, nor into `others`."""
    top = Path(folder).resolve()
    seen = {top}

    def walk(here: str) -> Iterator[str]:
        for entry in _entries(here):
            if _is_folder(entry):
                real = Path(entry).resolve()
                strays = entry.is_symlink() and (top.is_relative_to(real) or any(map(real.is_relative_to, others)))
                if real not in seen and not strays:
                    seen.add(real)
                    yield from walk(entry.path)
            elif _is_image(entry):
                yield entry.path

    return walk(folder)


def _has_images(folder: os.DirEntry[str]) -> bool:
    return any(find_images(folder.path))


def _classes(folder: str) -> Dataset:
    classes = _folders(folder)
    images = []
    labels = []
    places = [Path(entry).resolve() for entry in classes]
    for entry in classes:
        found = list(find_images(entry.path, places))
        if not found:
            log.warning(f"{entry.path} has no images, so it is not a class.")
        images += found
        labels += [unicodedata.normalize("NFC", entry.name)] * len(found)  # macOS stores accents apart
    loose = sum(map(_is_image, _entries(folder)))
    if not images:
        raise DataError(
            f"{folder} has no class folders with images{f', but {loose:,} images of its own' if loose else ''}. "
            "Put each class's images in a folder named after it, or pass a label table (CSV)."
        )
    if loose:
        log.warning(f"{folder}: {loose:,} images are in no class folder, and are left out.")
    return Dataset(images, np.array(labels))


def _split_folders(folder: str) -> dict[str, str]:
    """The folder of each split; none if the folders are classes, of which one may well be `train` or `valid`."""
    folders = [entry for entry in _folders(folder) if _has_images(entry)]
    named = [entry for entry in folders if entry.name.lower() in SPLITS]
    if len(folders) == 1 and not named:  # as left by unpacking an archive
        return _split_folders(folders[0].path)
    labelled = [entry for entry in named if any(map(_has_images, _folders(entry.path)))]
    if not labelled:
        if len(named) == len(folders) > 1 and any(SPLITS[entry.name.lower()] == "train" for entry in named):
            raise DataError(f"{named[0].path} has no class folders. Sort its images into some, or pass a label table.")
        return {}
    if len(named) == 1 < len(folders):
        raise DataError(
            f"{named[0].path} could be a split, or one class among {listing([entry.name for entry in folders])}. "
            "Pass that folder itself if it is a split, and rename it if it is a class."
        )
    splits = {SPLITS[entry.name.lower()]: entry.path for entry in labelled}
    if len(splits) < len(labelled):
        raise DataError(f"{folder}: two of {listing([entry.name for entry in labelled])} name one split. Merge them.")
    for entry in folders:
        if entry not in labelled:
            log.warning(f"{entry.path} is not a split with class folders, and is left out.")
    return splits


def read_folder(folder: str) -> dict[str, Dataset]:
    """Each split's images and labels. A class is the first folder below the split, however deep its images lie."""
    return {split: _classes(path) for split, path in (_split_folders(folder) or {WHOLE: folder}).items()}
