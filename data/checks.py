"""Look a data set over before training on it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .copies.families import Thumbnails, empty_squares, find_families
from .copies.outlines import SHORTEST_SIDE, thumbnail, thumbnail_side
from .dataset import Dataset, Splits
from .facts import EIGHT_BITS, Facts, facts_type
from .inputs import as_images, evenly_spaced, is_path, load_one, name_of, pixel_count
from .labels import text_array
from .read import UNUSED
from .sources.unlabelled import load_with_or_without_labels
from .split import merged
from .support.progress import status, track
from .support.scratch import for_one_job
from .support.threads import in_threads, spans

DEPTHS = {8: "8-bit", 16: "16-bit", 32: "float"}
MEASURED_IMAGES = 9  # whose headers set the size of all the thumbnails
CHUNK_IMAGES = 32  # enough that handing out a chunk costs little beside decoding it


class _Image(NamedTuple):
    """One image, after it has been read."""

    name: str
    label: str
    split: str
    facts: Facts
    error: str | None


def _survey(split: str, part: Dataset, n_jobs: int | None, squares: np.ndarray) -> list[_Image]:
    """Read a split's images, and fill in their thumbnails."""
    images = as_images(part.images)

    def read(position: int) -> _Image:
        loaded = load_one(images[position], bands=None)
        if loaded.pixels is not None and min(loaded.pixels.shape[:2]) >= SHORTEST_SIDE:
            squares[position] = thumbnail(loaded.pixels, squares.shape[1])
        name = name_of(images, position)
        if not is_path(images[position]):
            name = f"{split} {name}"
        return _Image(name, str(part.labels[position]), split, loaded.facts, loaded.error)

    chunks = spans(len(part), CHUNK_IMAGES)
    results = in_threads(lambda rows: list(map(read, range(rows.start, rows.stop))), chunks, n_jobs)
    return list(chain.from_iterable(track(results, "Reading", len(chunks))))


def _read_all(splits: Splits, n_jobs: int | None) -> tuple[list[_Image], Thumbnails]:
    some = evenly_spaced(as_images(next(iter(splits.values())).images), MEASURED_IMAGES)
    typical_side = int(np.median(list(map(pixel_count, some))) ** 0.5)
    side = thumbnail_side(typical_side, typical_side)
    squares = empty_squares(sum(map(len, splits.values())), side)
    images: list[_Image] = []
    for split, part in splits.items():
        images += _survey(split, part, n_jobs, squares[len(images) :])
    return images, Thumbnails.fill(squares, squares.__getitem__, n_jobs)


def _sets(images: list[_Image], keys: Iterable[Any]) -> list[list[_Image]]:
    """The sets of two or more readable images that have one key."""
    by_key = defaultdict(list)
    for image, key in zip(images, keys, strict=True):
        if not image.error:
            by_key[key].append(image)
    return [copies for copies in by_key.values() if len(copies) > 1]


def _families(
    images: list[_Image], thumbnails: Thumbnails, labels: list[str], n_jobs: int | None
) -> list[list[_Image]]:
    """The sets of images that are one picture, or near-copies under one of these labels."""
    with status("Looking for copies"):
        families = find_families(thumbnails, text_array(labels), n_jobs).families
    pictures = np.array([image.facts.picture for image in images], np.uint64)
    return _sets(images, merged(pictures, families).tolist())


def _differ(copies: list[_Image]) -> bool:
    return len({image.facts.picture for image in copies}) > 1


def _has_two_labels(copies: list[_Image]) -> bool:
    return len({image.label for image in copies}) > 1


def _leaks(copies: list[_Image]) -> bool:
    splits = {image.split for image in copies}
    return "train" in splits and len(splits) > 1


def _names(copies: list[_Image]) -> list[str]:
    return [image.name for image in copies]


@for_one_job()
def check(data: Any, n_jobs: int | None = -1, **options: Any) -> dict[str, Any]:
    """Read every image in DATA, and say what is there and what is wrong.

    Two images are duplicates if they decode to the same pixels, whatever their names or formats. They are near-copies
    if one is the other saved again, resized, brightened, mirrored, turned, or slightly shifted or cropped.

    Parameters
    ----------
    data : path, name, Dataset or the like
        Anything that `load` takes, or a folder or a table of images with no labels.
    n_jobs : int, default=-1
        Threads; -1 for every core.
    **options
        Those of `load`.

    Returns
    -------
    findings : dict
        What `visword check --json` prints: counts by split and class, sizes, depths, numbers of bands, and the lists
        `unreadable`, `duplicates`, `near_copies`, `label_conflicts`, `in_train_and_test` and `partly_used`.

    Examples
    --------
    >>> from visword.data import check
    >>> check("sample")["sizes"]
    {'32x32': 1600}
    """
    splits = load_with_or_without_labels(data, **options)
    images, thumbnails = _read_all(splits, n_jobs)
    readable = [image for image in images if not image.error]
    facts = np.array([image.facts._replace(ranges=EIGHT_BITS) for image in readable], facts_type(1))
    duplicates = _sets(images, (image.facts.picture for image in images))
    families = _families(images, thumbnails, [image.label for image in images], n_jobs)
    whatever_the_label = _families(images, thumbnails, [""] * len(images), n_jobs)
    sizes = Counter(f"{width}x{height}" for height, width in facts[["height", "width"]].tolist())
    groups = [part.groups for part in splits.values() if part.groups is not None]
    return {
        "n_images": len(images),
        "counts": {split: dict(sorted(Counter(map(str, part.labels)).items())) for split, part in splits.items()},
        "n_groups": len(np.unique(np.concatenate(groups))) if groups else None,
        "sizes": dict(sizes.most_common()),
        "depths": dict(Counter(DEPTHS[bits] for bits in facts["bits"].tolist())),
        "bands": dict(Counter(map(str, facts["n_bands"][facts["is_measured"]].tolist()))),
        "n_grey": int(np.sum(~facts["colour"])),
        "unreadable": [{"path": image.name, "error": image.error} for image in images if image.error],
        "duplicates": list(map(_names, duplicates)),
        "near_copies": list(map(_names, filter(_differ, families))),
        "label_conflicts": list(map(_names, filter(_has_two_labels, whatever_the_label))),
        "in_train_and_test": list(map(_names, filter(_leaks, families))),
        "partly_used": [
            {"path": image.name, "note": f"{note}."}
            for image in readable
            for field, note in UNUSED.items()
            if getattr(image.facts, field)
        ],
    }
