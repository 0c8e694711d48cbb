"""Look a data set over before training on it."""

from collections import Counter, defaultdict
from itertools import chain
from typing import Any

import numpy as np

from .dataset import Dataset
from .inputs import FACTS, as_images, is_path, load_one, name_of
from .progress import track
from .sources import load_splits
from .threads import in_threads, spans

DEPTHS = {8: "8-bit", 16: "16-bit", 32: "float"}


def _survey(part: Dataset, n_jobs: int | None) -> tuple[np.ndarray, list[str | None]]:
    images, chunks = as_images(part.images), spans(len(part), 32)
    results = in_threads(lambda rows: [(one.facts, one.error) for one in map(load_one, images[rows])], chunks, n_jobs)
    facts, errors = zip(*chain.from_iterable(track(results, "Reading", len(chunks))), strict=True)
    return np.array(list(facts), FACTS), list(errors)


def check(data: Any, n_jobs: int | None = -1, **options: str | None) -> dict[str, Any]:
    """Read every image in DATA, and return what `visword check --json` prints. `options` are those of `load`.

    Two images are the same picture if they decode to the same pixels, whatever their names or formats.
    """
    splits, unreadable, surveys = load_splits(data, **options), [], []
    copies: dict[int, list[tuple[str, str, str]]] = defaultdict(list)
    for split, part in splits.items():
        facts, errors = _survey(part, n_jobs)
        surveys.append(facts[facts["bits"] > 0])
        for position, (picture, error) in enumerate(zip(facts["picture"].tolist(), errors, strict=True)):
            name = ("" if is_path(part.images[position]) else f"{split} ") + name_of(part.images, position)
            if error:
                unreadable.append({"path": name, "error": error})
            else:
                copies[picture].append((name, str(part.labels[position]), split))
    repeated = [list(zip(*found, strict=True)) for found in copies.values() if len(found) > 1]
    facts = np.concatenate(surveys)
    sizes = Counter(f"{width}x{height}" for height, width in facts[["height", "width"]].tolist())
    groups = [part.groups for part in splits.values() if part.groups is not None]
    return {
        "n_images": sum(map(len, splits.values())),
        "counts": {split: dict(sorted(Counter(map(str, part.labels)).items())) for split, part in splits.items()},
        "n_groups": len(np.unique(np.concatenate(groups))) if groups else None,
        "sizes": dict(sizes.most_common()),
        "depths": dict(Counter(DEPTHS[bits] for bits in facts["bits"].tolist())),
        "n_grey": int(np.sum(~facts["colour"])),
        "unreadable": unreadable,
        "duplicates": [list(names) for names, _, _ in repeated],
        "label_conflicts": [list(names) for names, labels, _ in repeated if len(set(labels)) > 1],
        "in_train_and_test": [list(names) for names, _, sides in repeated if "train" in sides and len(set(sides)) > 1],
    }
