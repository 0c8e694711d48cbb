"""A model's predictions for labelled images."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...data.labels import as_text
from ...data.support.errors import DataError, listing
from ...data.support.progress import log
from ...data.support.threads import spans
from ..engine.encoding import extract_features
from ..engine.labelled import LabelledImages
from ..linear.rows import Rows
from ..model.fitted import Encoded, FittedModel
from .leaks import unseen
from .metrics import by_group, operating_point, summarise
from .wording import Summary

MOST_BLOCK_PIXELS = 2**23  # values, beside a block of features


@dataclass
class Outcome:
    """What was said about each image of `data`."""

    data: LabelledImages
    predicted: np.ndarray  # as text
    confidence: np.ndarray
    unfamiliar: np.ndarray
    known: np.ndarray  # the classes that could have been predicted, as text
    notes: Summary = field(default_factory=dict)  # more for the summary, such as counts of images that were left out

    @property
    def wrong(self) -> np.ndarray:
        """Whether each image got another label than its own."""
        return self.predicted != as_text(self.data.labels)

    def summary(self) -> Summary:
        """What `evaluate --json` prints."""
        groups = self.data.groups
        units = self.data.units if groups is not None or self.data.n_copies else None
        return {
            **summarise(as_text(self.data.labels), self.predicted, self.confidence, self.known, units),
            "n_groups": None if groups is None else len(np.unique(groups)),
            "groups": None if groups is None else by_group(as_text(groups), ~self.wrong),
            "n_unfamiliar": int(self.unfamiliar.sum()),
            **self.notes,
        }


def in_blocks(data: LabelledImages, features: Rows) -> Iterator[tuple[slice, Encoded]]:
    """The extracted features of some images, a block at a time, as a model takes them."""
    facts = data.images.facts
    for where, block in features.blocks():
        for some in spans(len(block), max(1, MOST_BLOCK_PIXELS // math.prod(data.images.preparation.shape))):
            rows = slice(where.start + some.start, where.start + some.stop)
            yield rows, Encoded(block[some], data.images.take(rows), facts[rows])


def outcome_from_features(
    model: FittedModel, data: LabelledImages, features: Rows, positive: Any = None, recall: float = 1
) -> Outcome:
    """The outcome for images whose features have been extracted. For a `positive` class, with its threshold."""
    known = as_text(model.classes)
    positive_number = None if positive is None else model.class_number(positive)
    outcome = Outcome(data, np.empty(len(data), known.dtype), np.empty(len(data)), np.empty(len(data), bool), known)
    positive_probability = np.empty(len(data))
    for where, encoded in in_blocks(data, features):  # all the probabilities of many classes might not fit in memory
        predictions = model.predictions(encoded)
        outcome.predicted[where] = known[predictions.class_numbers]
        outcome.confidence[where] = predictions.confidence
        outcome.unfamiliar[where] = predictions.unfamiliar
        if positive_number is not None:
            positive_probability[where] = predictions.probabilities[:, positive_number]

    if positive_number is not None:
        name = str(known[positive_number])
        is_positive = as_text(data.labels) == name
        if not is_positive.any():
            raise DataError(f"None of these images is of the class {positive!r}, so its recall cannot be measured.")
        point = operating_point(is_positive, positive_probability, recall)
        outcome.notes["operating_point"] = {"positive": name, **point}
    return outcome


def outcome_on_unseen(
    model: FittedModel,
    data: LabelledImages,
    skip_unreadable: bool,
    *,
    training: LabelledImages | None = None,
    include_seen: bool = False,
    positive: Any = None,
    recall: float = 1,
) -> Outcome:
    """The outcome for those of the images that the model was not trained on."""
    new_classes = np.setdiff1d(as_text(data.labels), as_text(model.classes))
    if len(new_classes) == len(np.unique(data.labels)):
        raise DataError(
            f"These images have the classes {listing(new_classes)}, and the model has none of them, but "
            f"{listing(model.classes)}. Name them alike; or, to label images, use `visword predict`."
        )
    if len(new_classes):
        log.warning(f"The model has no class {listing(new_classes)}. Images of such a class count as wrong.")
    data, counts = unseen(model, data, skip_unreadable, training, include_seen)
    outcome = outcome_from_features(model, data, extract_features(model.stack, data.images), positive, recall)
    outcome.notes |= counts
    return outcome
