"""Train on DATA and score honestly: what `visword train` does."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from ..data.dataset import Dataset
from ..data.errors import DataError, listing
from ..data.files import check_outputs
from ..data.inputs import as_images
from ..data.progress import log
from ..data.sources import Splits, input_files, load_splits
from ..data.split import fold_numbers, held_out
from . import fitting
from .classifier import ImageClassifier
from .evaluation import Outcome, as_text, assess, scoring_split, without_groups
from .fitting import Labelled
from .run import Run

HOLDOUT = 0.2


class Sides(NamedTuple):
    """The pictures to train on and to score on, and how they came to be so."""

    train: Labelled
    test: Labelled
    facts: dict[str, Any]


def _joined(parts: list[Dataset]) -> Dataset:
    if len(parts) == 1:
        return parts[0]
    images = [as_images(part.images) for part in parts]
    alike = all(isinstance(some, np.ndarray) for some in images) and len({(a.shape[1:], a.dtype) for a in images}) == 1
    groups = [part.groups for part in parts if part.groups is not None]
    return Dataset(
        np.concatenate(images) if alike else [image for some in images for image in some],
        np.concatenate([part.labels for part in parts]),
        np.concatenate(groups) if len(groups) == len(parts) else None,
    )


def read_sides(model: ImageClassifier, run: Run, splits: Splits, holdout: float) -> Sides:
    """Read all the images, so that a bad one stops the run early, and part them."""
    if not 0 <= holdout < 1:
        raise ValueError(f"holdout={holdout!r} will not do. It must be at least 0 and below 1.")
    if len(splits) > 1 and "train" not in splits:
        raise DataError(f"The data has the splits {listing(splits)}, but none to train on. Name one of them 'train'.")
    own, scored = "train" if "train" in splits else next(iter(splits)), scoring_split(splits)
    if scored == "test" and "val" in splits:
        log.info("The val split is not used: settings are validated inside train. `evaluate --split val` scores it.")
    fitting.check_classes(splits[own].labels)
    everything = _joined([splits[name] for name in dict.fromkeys([own, scored])])
    data = fitting.read(model, run, as_images(everything.images), everything.labels, everything.groups)
    facts: dict[str, Any] = {"n_unreadable": len(everything) - len(data.labels)}
    if scored == own:
        held, facts["scored_on"] = held_out(data.labels, data.units, holdout, model.seed()), "held-out"
    else:
        held, facts["scored_on"] = data.pictures.index >= len(splits[own]), scored
    train, test = data.subset(np.flatnonzero(~held)), data.subset(np.flatnonzero(held))
    facts |= {
        "n_train": len(train.labels),
        "n_train_groups": None if train.groups is None else len(np.unique(train.groups)),
    }
    if held.any() and scored != own:
        test, counts = without_groups(test, train.groups)
        facts |= counts
    return Sides(train, test, facts)


def _cross_validated(model: ImageClassifier, data: Labelled, count: int) -> dict[str, Any]:
    """Train everything afresh without each fold in turn, and score all the predictions together."""
    folds = fold_numbers(data.labels, data.units, count, np.random.default_rng(model.seed()))
    if len(np.unique(folds[folds >= 0])) < count:
        raise DataError(f"There are too few different images or groups for {count} folds. Use fewer folds.")
    outcomes = []
    for fold in range(count):
        log.info(f"Fold {fold + 1} of {count}")
        fitted = clone(model).fit_read(data.subset(np.flatnonzero(folds != fold)))
        outcomes.append(assess(fitted, data.subset(np.flatnonzero(folds == fold))))
    rows = np.searchsorted(data.pictures.index, np.concatenate([one.data.pictures.index for one in outcomes]))
    columns = (
        np.concatenate([getattr(one, name) for one in outcomes]) for name in ("predicted", "confidence", "unfamiliar")
    )
    predicted, confidence, unfamiliar = columns
    together = Outcome(data.subset(rows), predicted, confidence, unfamiliar, np.unique(as_text(data.labels)))
    return together.summary() | {"fold_accuracies": [float(1 - one.wrong.mean()) for one in outcomes]}


def train(
    model: ImageClassifier,
    data: Any,
    *,
    holdout: float = HOLDOUT,
    cv: int | None = None,
    output: Any = None,
    report: Any = None,
    **options: str | None,
) -> dict[str, Any]:
    """Fit `model` on DATA's training images, and return what `visword train --json` prints.

    The score is on DATA's test split, or else its val split, or else a held-out part. The model never sees those.

    Parameters
    ----------
    data : a `Dataset`, or anything that `load` takes, with its `options`.
    holdout : the share that is held out where DATA has no split to score on. 0 trains on everything.
    cv : also cross-validate the whole procedure in this many folds of the training images. Then nothing is held out.
    output : the path to save the model to, as soon as it is trained.
    report : the path of an HTML report to write.
    """
    if cv is not None and cv < 2:
        raise ValueError(f"cv={cv!r} will not do. Cross-validation needs at least 2 folds.")
    splits = load_splits(data, **options)
    check_outputs([output, report], input_files(data, splits))
    with model.run() as run:
        training, test, result = read_sides(model, run, splits, 0 if cv else holdout)
        if cv:
            result["cross_validation"] = _cross_validated(model, training, cv)
        model.fit_read(training)
        if output is not None:
            model.save(output)
        result["choices"], outcome = model.choices_, None
        if np.isin(test.pictures.facts["picture"], model.pictures_).all():
            result |= {"scored_on": None, "n_seen_in_training": len(test.labels)}
        else:
            outcome = assess(model, test)
            outcome.extras["n_unreadable"] += result["n_unreadable"]
            outcome.extras = result | outcome.extras
            result = outcome.summary()
        if report is not None:
            from .report import write_report

            write_report(
                report, model, outcome, training, summary=result.get("cross_validation") if not outcome else None
            )
        return result | {"shards": {"made": run.made, "reused": run.reused}}
