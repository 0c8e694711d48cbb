"""Look a data set over before training on it."""

from collections import Counter, defaultdict
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .dataset import Dataset
from .facts import FACTS, Facts
from .inputs import as_images, is_path, load_one, name_of
from .sources.loading import load_splits
from .support.progress import track
from .support.threads import in_threads, spans

DEPTHS = {8: "8-bit", 16: "16-bit", 32: "float"}
CHUNK_IMAGES = 32  # enough that handing out a chunk costs little beside decoding it


class _Image(NamedTuple):
    """One image, after it has been read."""

    name: str
    label: str
    split: str
    facts: Facts
    error: str | None


def _survey(split: str, part: Dataset, n_jobs: int | None) -> list[_Image]:
    images = as_images(part.images)

    def read(position: int) -> _Image:
        loaded = load_one(images[position])
        name = name_of(images, position)
        if not is_path(images[position]):
            name = f"{split} {name}"
        return _Image(name, str(part.labels[position]), split, loaded.facts, loaded.error)

    chunks = spans(len(part), CHUNK_IMAGES)
    results = in_threads(lambda rows: list(map(read, range(rows.start, rows.stop))), chunks, n_jobs)
    return list(chain.from_iterable(track(results, "Reading", len(chunks))))


def _duplicates(images: list[_Image]) -> list[list[_Image]]:
    """The sets of two or more images that are one picture."""
    by_picture = defaultdict(list)
    for image in images:
        by_picture[image.facts.picture].append(image)
    return [copies for copies in by_picture.values() if len(copies) > 1]


def _has_two_labels(copies: list[_Image]) -> bool:
    return len({image.label for image in copies}) > 1


def _leaks(copies: list[_Image]) -> bool:
    splits = {image.split for image in copies}
    return "train" in splits and len(splits) > 1


def _names(copies: list[_Image]) -> list[str]:
    return [image.name for image in copies]


def check(data: Any, n_jobs: int | None = -1, **options: str | None) -> dict[str, Any]:
    """Read every image in DATA, and say what is there and what is wrong.

    Two images are the same picture if they decode to the same pixels, whatever their names or formats.

    Parameters
    ----------
    data : path, name or Dataset
        Anything that `load` takes.
    n_jobs : int, default=-1
        Threads; -1 for every core.
    **options
        Those of `load`.

    Returns
    -------
    findings : dict
        What `visword check --json` prints: counts by split and class, sizes, depths, and the lists `unreadable`,
        `duplicates`, `label_conflicts` and `in_train_and_test`.

    Examples
    --------
    >>> from visword.data import check
    >>> check("sample")["sizes"]
    {'32x32': 1600}
    """
    splits = load_splits(data, **options)
    images = [image for split, part in splits.items() for image in _survey(split, part, n_jobs)]
    readable = [image for image in images if not image.error]
    facts = np.array([image.facts for image in readable], FACTS)
    duplicates = _duplicates(readable)
    sizes = Counter(f"{width}x{height}" for height, width in facts[["height", "width"]].tolist())
    groups = [part.groups for part in splits.values() if part.groups is not None]
    return {
        "n_images": len(images),
        "counts": {split: dict(sorted(Counter(map(str, part.labels)).items())) for split, part in splits.items()},
        "n_groups": len(np.unique(np.concatenate(groups))) if groups else None,
        "sizes": dict(sizes.most_common()),
        "depths": dict(Counter(DEPTHS[bits] for bits in facts["bits"].tolist())),
        "n_grey": int(np.sum(~facts["colour"])),
        "unreadable": [{"path": image.name, "error": image.error} for image in images if image.error],
        "duplicates": list(map(_names, duplicates)),
        "label_conflicts": list(map(_names, filter(_has_two_labels, duplicates))),
        "in_train_and_test": list(map(_names, filter(_leaks, duplicates))),
    }
