"""Leave out of a score whatever the model has already seen."""

import numpy as np

from ...data.support.errors import DataError, listing
from ..engine.labelled import LabelledImages
from ..model.fitted import FittedModel

Counts = dict[str, int]  # of the images that were left out, under their keys in a summary


def unseen(
    model: FittedModel, data: LabelledImages, skip_unreadable: bool, include_seen: bool = False
) -> tuple[LabelledImages, Counts]:
    """The images that can be scored, as the model prepares them, and counts of the others."""
    readable = data.prepared_by(model.preparation).usable(skip_unreadable, model.darkest)
    seen = model.was_trained_on(readable.images.facts)
    counts = {"n_seen_in_training": 0, "n_unreadable": len(data) - len(readable)}
    if include_seen:
        return readable, counts | {"n_seen_and_scored": int(seen.sum())}
    if seen.all():
        raise DataError(
            f"The model was trained on all {len(seen):,} of these pictures, so a score would say nothing of new ones. "
            "Score other pictures, or pass --include-seen to `visword evaluate`."
        )
    return readable.subset(~seen), counts | {"n_seen_in_training": int(seen.sum())}


def without_groups(data: LabelledImages, trained: np.ndarray | None) -> tuple[LabelledImages, Counts]:
    """Leave out the images of groups that were trained on, and count them."""
    if data.groups is None or trained is None:
        return data, {}
    shared = np.isin(data.groups, trained)
    if shared.all():
        raise DataError(
            f"Every group of the test images is also in the training set: {listing(np.unique(data.groups))}. "
            "Move whole groups to one side, or put all the images together and let visword split them."
        )
    return data.subset(~shared), {"n_in_training_groups": int(shared.sum())}
