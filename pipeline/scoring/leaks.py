"""Leave out of a score whatever the model has already seen: its pictures, near-copies of them, and their groups."""

from dataclasses import replace

import numpy as np

from ...data.copies.families import by_class
from ...data.labels import as_text
from ...data.support.errors import DataError, listing
from ..engine.copies import find_copies
from ..engine.labelled import LabelledImages
from ..model.fitted import FittedModel

Counts = dict[str, int]  # of the images that were left out, under their keys in a summary


class AllSeenError(DataError):
    """No image is left to score."""

    counts: Counts


def unseen(
    model: FittedModel,
    data: LabelledImages,
    skip_unreadable: bool,
    training: LabelledImages | None = None,
    include_seen: bool = False,
) -> tuple[LabelledImages, Counts]:
    """The images that can be scored, as the model prepares them, and counts of the others.

    Near-copies are told best by the `training` images themselves. Without those, the model's outlines must do.
    """
    readable = data.prepared_by(model.preparation).usable(skip_unreadable, model.darkest)
    is_seen = model.was_trained_on(readable.images.facts)
    counts = {"n_seen_in_training": 0, "n_near_copies": 0, "n_unreadable": len(data) - len(readable)}
    if include_seen:
        return readable, counts | {"n_seen_and_scored": int(is_seen.sum())}

    counts["n_seen_in_training"] = int(is_seen.sum())
    left = readable.subset(~is_seen)
    if left.groups is not None:
        in_trained_group = model.seen.has_groups(left.groups)
        if training is not None and training.groups is not None:
            in_trained_group |= np.isin(left.groups, training.groups)
        counts["n_in_training_groups"] = int(in_trained_group.sum())
        left = left.subset(~in_trained_group)
    if len(left) and left.copies is None:  # or else they were parted from the training images by family
        left = _without_near_copies(model, left, [readable, *filter(None, [training])], counts)
    if not len(left):
        error = AllSeenError(
            f"The model was trained on all {len(readable):,} of these pictures, or on their copies or groups, so a "
            "score would say nothing of new ones. Score other pictures, or pass --include-seen."
        )
        error.counts = counts
        raise error
    return left, counts


def _without_near_copies(
    model: FittedModel, data: LabelledImages, at_hand: list[LabelledImages], counts: Counts
) -> LabelledImages:
    known = [part.subset(model.was_trained_on(part.images.facts)) for part in at_hand]
    known = [part.prepared_by(model.preparation) for part in known if len(part)]
    copies, is_copy = find_copies(data, known)
    pictures = np.concatenate([np.empty(0, np.uint64), *(part.images.facts["picture"] for part in known)])
    if not np.isin(model.seen.pictures, pictures).all():
        labels = as_text(data.labels)
        numbers = {label: number for number, label in enumerate(as_text(model.classes).tolist())}
        for members in by_class(labels):
            if (number := numbers.get(labels[members[0]])) is not None:
                is_copy[members] |= model.seen.has_outlines(number, copies["outline"][members])
        is_copy = np.isin(copies["family"], copies["family"][is_copy])
    counts["n_near_copies"] = int(is_copy.sum())
    return replace(data, copies=copies).subset(~is_copy)


def require_new_groups(groups: np.ndarray | None, trained: np.ndarray | None) -> None:
    """Raise, before any training, if the groups would leave no image to score."""
    if groups is not None and trained is not None and len(groups) and np.isin(groups, trained).all():
        raise DataError(
            f"Every group of the test images is also in the training set: {listing(np.unique(groups))}. "
            "Move whole groups to one side, or pass --resplit to pool the images and split them by group."
        )
