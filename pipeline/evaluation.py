"""Score a model on labelled images that it has not seen."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..data.dataset import WHOLE, Dataset
from ..data.errors import DataError, listing
from ..data.files import check_outputs
from ..data.inputs import as_images
from ..data.progress import log
from ..data.sources import Splits, input_files, load, load_splits
from .classifier import ImageClassifier
from .explanation import class_number
from .fitting import Labelled, check_lengths
from .linear.rows import Rows
from .pictures import Pictures
from .scores import operating_point, summarise
from .streaming import class_scores


def as_text(labels: Any) -> np.ndarray:
    """Labels match as text, so that the folder `7` is the class 7 of a model that was fitted on numbers."""
    labels = np.asarray(labels)
    return (labels.astype(int) if labels.dtype.kind == "f" and (labels % 1 == 0).all() else labels).astype(str)


@dataclass
class Outcome:
    """A model's predictions for labelled pictures, with counts of those that were left out."""

    data: Labelled
    predicted: np.ndarray  # as text
    confidence: np.ndarray
    unfamiliar: np.ndarray
    known: np.ndarray
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def wrong(self) -> np.ndarray:
        return self.predicted != as_text(self.data.labels)

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        labels, groups = as_text(self.data.labels), self.data.groups
        return summarise(labels, self.predicted, self.confidence, self.known, groups) | {
            "n_groups": None if groups is None else len(np.unique(groups)),
            "n_unfamiliar": int(self.unfamiliar.sum()),
            **self.extras,
        }


def unseen(model: ImageClassifier, data: Labelled, include_seen: bool = False) -> tuple[Labelled, dict[str, int]]:
    """The pictures that can be scored, as the model prepares them, and counts of the others."""
    total = len(data.labels)
    data = data._replace(pictures=data.pictures.under(model.preparation_))
    data = data.subset(data.pictures.usable(model.skip_unreadable, model.darkest_))
    seen = np.isin(data.pictures.facts["picture"], model.pictures_)
    if seen.all() and not include_seen:
        raise DataError(
            f"The model was trained on all {len(seen):,} of these pictures, so a score would say nothing of new ones. "
            "Score other pictures, or pass --include-seen to `visword evaluate`."
        )
    counts = {"n_seen_in_training": 0, "n_unreadable": total - len(seen)}
    counts["n_seen_and_scored" if include_seen else "n_seen_in_training"] = int(seen.sum())
    return data.subset(np.flatnonzero(~seen | include_seen)), counts


def predict_rows(
    model: ImageClassifier, data: Labelled, rows: Rows, positive: Any = None, recall: float = 0.95
) -> Outcome:
    """The outcome for pictures whose features have been extracted."""
    known, number = as_text(model.classes_), 0 if positive is None else class_number(model, positive)
    columns, grain = [], data.pictures.facts["grain"]
    for where, features in rows.blocks():
        chances = model.probabilities(class_scores(model, features))
        distances = model.familiarity_.distances(features, grain[where])
        columns.append((chances.argmax(axis=1), chances.max(axis=1), distances > 1, chances[:, number].copy()))
    best, confidence, unfamiliar, chance = map(np.concatenate, zip(*columns, strict=True))
    outcome = Outcome(data, known[best], confidence, unfamiliar, known)
    if positive is not None:
        if not (own := as_text(data.labels) == known[number]).any():
            raise DataError(f"None of these images is of the class {positive!r}, so its recall cannot be measured.")
        outcome.extras["operating_point"] = {"positive": str(known[number]), **operating_point(own, chance, recall)}
    return outcome


def assess(
    model: ImageClassifier, data: Labelled, include_seen: bool = False, positive: Any = None, recall: float = 0.95
) -> Outcome:
    """Predict for the pictures that the model was not trained on."""
    if len(new := np.setdiff1d(as_text(data.labels), as_text(model.classes_))):
        log.warning(f"The model has no class {listing(new)}. Images of such a class count as wrong.")
    data, counts = unseen(model, data, include_seen)
    outcome = predict_rows(model, data, data.pictures.features(model.features_), positive, recall)
    outcome.extras |= counts
    return outcome


def scoring_split(splits: Splits) -> str:
    """The split that is scored unless another is asked for."""
    return next(name for name in ("test", "val", WHOLE, "train") if name in splits)


def evaluate(
    model: ImageClassifier,
    data: Any,
    split: str | None = None,
    *,
    positive: Any = None,
    recall: float = 0.95,
    include_seen: bool = False,
    report: Any = None,
    **options: str | None,
) -> dict[str, Any]:
    """Score a fitted model, and return what `visword evaluate --json` prints.

    Pictures that the model was trained on, and images of groups that are also in DATA's training split, are counted
    and left out of the score.

    Parameters
    ----------
    data : a `Dataset`, or anything that `load` takes, with its `options`.
    split : by default "test", or else "val", or else all the data.
    positive, recall : also find the threshold on this class's probability that catches this share of it.
    include_seen : leave nothing out.
    report : the path of an HTML report to write.
    """
    if not 0 < recall <= 1:
        raise ValueError(f"recall={recall!r} will not do. It must be above 0 and at most 1, such as 0.95.")
    splits = load_splits(data, **options)
    check_outputs([report], input_files(data, splits))
    part: Dataset = load(splits, split or scoring_split(splits))
    images = as_images(part.images)
    check_lengths(images, part.labels, part.groups)
    with model.run() as run:
        scored = Labelled(Pictures.read(run, images, model.preparation_), part.labels, part.groups)
        counts: dict[str, int] = {}
        if part is not (training := splits.get("train")) and training and not include_seen:
            scored, counts = without_groups(scored, training.groups)
        outcome = assess(model, scored, include_seen, positive, recall)
        outcome.extras |= counts
        if report is not None:
            from .report import write_report

            write_report(report, model, outcome, None if part is training else training)
        return outcome.summary()


def without_groups(data: Labelled, trained: np.ndarray | None) -> tuple[Labelled, dict[str, int]]:
    """Leave out the images of groups that were trained on, and count them."""
    if data.groups is None or trained is None:
        return data, {}
    shared = np.isin(data.groups, trained)
    if shared.all():
        raise DataError(
            f"Every group of the test images is also in the training set: {listing(np.unique(data.groups))}. "
            "Move whole groups to one side, or put all the images together and let visword split them."
        )
    return data.subset(np.flatnonzero(~shared)), {"n_in_training_groups": int(shared.sum())}
