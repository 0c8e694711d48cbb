"""Find the near-copies among prepared images."""

from dataclasses import replace

import numpy as np

from ...data.copies.families import Thumbnails, empty_squares, find_families
from ...data.copies.outlines import LENGTH, SHORTEST_SIDE, SMALL_SIDE, as_bytes, thumbnail_side, thumbnails
from ...data.labels import as_text
from ...data.split import merged
from ...data.support.progress import status
from .images import PreparedImages
from .labelled import LabelledImages

COPIES = np.dtype(
    [
        ("family", np.uint64),  # the least picture digest among an image and its copies
        ("outline", np.int8, LENGTH),
        ("nearest_other", np.float32),  # the outline's highest similarity to one of another family in its class
    ]
)


def _source_sides(images: PreparedImages) -> np.ndarray:
    facts = images.facts
    return np.minimum(facts["height"], facts["width"])


def _with_enough_detail(images: PreparedImages) -> PreparedImages:
    """The images, read again if the working size is too small to tell copies by, and they are larger."""
    preparation = images.preparation
    working_side = min(preparation.height, preparation.width)
    if working_side >= SMALL_SIDE or np.median(_source_sides(images)) <= max(working_side, SHORTEST_SIDE - 1):
        return images
    return images.prepared_by(replace(preparation, height=SMALL_SIDE, width=SMALL_SIDE))


def thumbnails_of(*parts: PreparedImages) -> Thumbnails:
    """Those of several sets of images, end to end."""
    parts = tuple(_with_enough_detail(part) for part in parts if len(part))
    side = thumbnail_side(*parts[0].preparation.shape[:2])
    starts = np.cumsum([0, *map(len, parts)])

    def squares(rows: slice) -> np.ndarray:
        spans = [slice(max(rows.start - start, 0), max(rows.stop - start, 0)) for start in starts]
        some = [part.subset(span) for part, span in zip(parts, spans, strict=False)]
        return np.concatenate([thumbnails(batch, side) for part in some for batch in part.batches()])

    made = Thumbnails.fill(empty_squares(int(starts[-1]), side), squares, parts[0].workspace.resources.threads)
    made.outlines[np.concatenate(list(map(_source_sides, parts))) < SHORTEST_SIDE] = 0  # so they match nothing
    return made


def find_copies(data: LabelledImages, known: list[LabelledImages]) -> tuple[np.ndarray, np.ndarray]:
    """A row of `COPIES` for each image, and whether it is of one family with any of the `known` images."""
    parts = [*known, data]
    n_known = sum(map(len, known))
    with status("Looking for copies"):
        made = thumbnails_of(*(part.images for part in parts))
        labels = np.concatenate([as_text(part.labels) for part in parts])
        links = find_families(made, labels, data.images.workspace.resources.threads, n_known)
    families = merged(np.concatenate([part.images.facts["picture"] for part in parts]), links.families)
    copies = np.empty(len(data), COPIES)
    copies["family"] = families[n_known:]
    copies["outline"] = as_bytes(made.outlines[n_known:])
    copies["nearest_other"] = links.nearest_other[n_known:]
    return copies, np.isin(families[n_known:], families[:n_known])


def with_copies(data: LabelledImages) -> LabelledImages:
    """The images with their `copies`, which are looked for unless that has been done."""
    return data if data.copies is not None else replace(data, copies=find_copies(data, known=[])[0])
