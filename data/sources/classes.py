"""Take the classes from the names of folders, and refuse a layout in which those may be something else."""

import os
import re
import unicodedata
from pathlib import Path

from ..dataset import Dataset
from ..labels import fault_in, text_array
from ..support.errors import DataError, NoLabelsError, listing
from ..support.progress import log
from .names import is_for_masks, is_for_pictures
from .walk import find_images, own_images, subfolders

Found = dict[str, list[str]]  # the images below each class folder, by that folder's path


def images_by_folder(folder: str) -> Found:
    """The images below each folder in this one."""
    entries = subfolders(folder)
    places = [Path(entry).resolve() for entry in entries]
    found = {entry.path: list(find_images(entry.path, places)) for entry in entries}
    loose = sum(1 for _ in own_images(folder))
    if not any(found.values()):
        raise NoLabelsError(
            f"{folder} has no class folders with images{f', but {loose:,} images of its own' if loose else ''}. "
            "Put each class's images in a folder named after it, or pass a label table (CSV)."
        )
    for path in found:
        if not found[path]:
            log.warning(f"{path} has no images, so it is not a class.")
    if loose:
        log.warning(f"{folder}: {loose:,} images are in no class folder, and are left out.")
    return {path: images for path, images in found.items() if images}


def at_depth(folder: str, depth: int) -> Found:
    """The same for the folders that lie this many levels down."""
    found = images_by_folder(folder)
    return found if depth == 1 else {path: images for top in found for path, images in at_depth(top, depth - 1).items()}


def labelled(found: Found) -> Dataset:
    """Each image with its folder's name."""
    images = []
    labels = []
    for path, some in found.items():
        name = unicodedata.normalize("NFC", os.path.basename(path))  # macOS stores accents apart
        if fault := fault_in(name):
            raise DataError(f"The name of the class folder {path} {fault}. Rename it, or move it away.")
        images += some
        labels += [name] * len(some)
    return Dataset(images, text_array(labels))


def inner_folders(path: str, images: list[str]) -> set[tuple[str, ...]]:
    """The ways down from a folder to those that hold its images; () for itself."""
    folders = {image[len(path) : image.rindex(os.sep)] for image in images}
    return {tuple(folder.split(os.sep)[1:]) for folder in folders}


def plain_classes(folder: str) -> Found:
    """`images_by_folder`, less what is plainly no class. Raises if the folders may not be the classes."""
    found = images_by_folder(folder)
    if masks := _masks_among(list(map(os.path.basename, found))):
        raise NoLabelsError(
            f"{folder} holds images beside {listing(masks)}, which are not two classes: visword needs one label for "
            "each image. Sort the images into class folders, or pass a label table. If they are classes after all, "
            "pass --class-depth 1."
        )
    found = {path: _without_masks(path, images) for path, images in found.items()}
    return {path: images for path, images in found.items() if not _is_nested_copy(path, found)}


def _masks_among(names: list[str]) -> list[str]:
    """The names of mask folders, if there is also one of the pictures that they belong to."""
    return list(filter(is_for_masks, names)) if any(map(is_for_pictures, names)) else []


def _without_masks(path: str, images: list[str]) -> list[str]:
    masks = _masks_among(sorted({way[0] for way in inner_folders(path, images) if way}))
    if not masks:
        return images
    log.warning(f"{path}: the images in {listing(masks)} are taken to be masks, and are left out.")
    starts = tuple(os.path.join(path, name, "") for name in masks)
    return [image for image in images if not image.startswith(starts)]


def _is_nested_copy(path: str, found: Found) -> bool:
    """Whether a folder repeats the classes beside it, file for file. Raises if it has those classes and other files."""
    inside = {name for way in inner_folders(path, found[path]) for name in way}
    parent = os.path.dirname(path)
    repeated = {name for name in inside if os.path.join(parent, name) in found} - {os.path.basename(path)}
    if len(repeated) < 2:
        return False
    outside = {Path(image).parts[-2:] for other, images in found.items() if other != path for image in images}
    if all(Path(image).parts[-2:] in outside for image in found[path]):
        log.warning(f"{path} repeats the folders beside it, so it is left out.")
        return True
    raise DataError(
        f"{path} holds folders called {listing(sorted(repeated))}, as {parent} does, so it may be more of those "
        "classes, and not a class. Merge it with them, or move it away. If it is a class, pass --class-depth 1."
    )


def refuse_two_levels(folder: str, found: Found) -> None:
    """Raise if every folder holds the same subfolders, since then either level could be the classes."""
    inner = [{way[0] for way in inner_folders(path, images) if way} for path, images in found.items()]
    shared = sorted(set.intersection(*inner))
    if len(found) < 2 or len(shared) < 2 or 2 * len(shared) < len(set.union(*inner)):
        return
    outer = list(map(os.path.basename, found))
    if (
        _are_serial(shared)
        and not _are_serial(outer)
        and not all(name.isdecimal() and len(name) < 2 for name in shared)
    ):
        return  # such as cats/2020 and cats/2021. Single digits are as likely to be classes
    raise DataError(
        f"{folder}: the classes could be {listing(outer)}, or the folders that each of those holds, {listing(shared)}. "
        "Pass --class-depth 1 for the first, or --class-depth 2 for the second."
    )


def _are_serial(names: list[str]) -> bool:
    return len({re.sub(r"\d+", "", name) for name in names}) == 1
