"""Images for the jobs that need no labels."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..dataset import Dataset, Splits
from ..inputs import is_path, name_of
from ..labels import text_array
from ..read import header_size
from ..support.errors import DataError, NoLabelsError
from .loading import load_splits, on_disk
from .options import Options
from .tables.grid import is_frame
from .tables.headers import has_ending
from .tables.table import Listed, list_table
from .tables.text import ENDINGS, NOT_TEXT
from .walk import find_images, folders_with_images

NO_LABEL = "(no label)"


def _is_table(source: Any) -> bool:
    if not is_path(source):
        return is_frame(source)
    return source.lower().endswith(ENDINGS + NOT_TEXT) and os.path.isfile(source) and not header_size(source)


def list_images(sources: Iterable[Any], **options: Any) -> Listed:
    """The images that some files, folders, archives and tables stand for, in that order."""
    chosen = Options(**options)
    chosen = replace(chosen, images=on_disk(chosen.images))
    sources = list(sources)
    if any(is_path(source) and has_ending(os.fspath(source)) for source in sources):
        # As from `photos/*`, which may sweep in notes or an archive: every file is taken for one image.
        sources = [source if os.path.exists(source) else on_disk(source) for source in sources]
        are_tables = [False] * len(sources)
    else:
        sources = list(map(on_disk, sources))
        are_tables = list(map(_is_table, sources))
    if not any(are_tables):
        chosen.refuse_those_for_a_table(str(sources[0]))
    parts = [list_table(one, chosen) if table else _files(one) for one, table in zip(sources, are_tables, strict=True)]
    has_ids = any(part.ids for part in parts)
    return Listed(
        images=[image for part in parts for image in part.images],
        names=[name for part in parts for name in part.names],
        ids=[one for part in parts for one in part.ids or [""] * len(part.names)] if has_ids else None,
    )


def _files(path: str) -> Listed:
    files = list(find_images(path)) if os.path.isdir(path) else [path]
    if not files:
        raise DataError(f"{path} has no images.")
    return Listed(files, [name_of(files, position) for position in range(len(files))])


def load_with_or_without_labels(data: Any, **options: Any) -> Splits:
    """`load_splits`, where images with no label have `NO_LABEL`. A flat folder gives all that it holds."""
    data = on_disk(data)
    try:
        splits = load_splits(data, **options)
    except NoLabelsError:
        if not _is_table(data) and not (is_path(data) and os.path.isdir(data)):
            raise
        for_table = {name: options[name] for name in ("images", "file_column") if name in options}
        images = list_images([data], **for_table).images
        others = {name: options[name] for name in ("group_regex",) if name in options}
        return load_splits(_without_labels(images), **others)
    if is_path(data) and os.path.isdir(data) and not folders_with_images(data):  # its table may label only some
        labelled = {os.path.normpath(image) for part in splits.values() for image in part.images if is_path(image)}
        if labelled and (rest := [image for image in find_images(data) if os.path.normpath(image) not in labelled]):
            return splits | {"unlabelled": _without_labels(rest)}
    return splits


def _without_labels(images: list[Any]) -> Dataset:
    return Dataset(images, text_array([NO_LABEL] * len(images)))
