"""Part DATA into the images to train on and the images to score on."""

from typing import NamedTuple

import numpy as np

from ...data.dataset import WHOLE, Splits, concatenate
from ...data.split import held_out
from ...data.support.errors import DataError, listing
from ...data.support.progress import log
from ..engine.copies import with_copies
from ..engine.labelled import LabelledImages
from ..engine.workspace import Workspace
from ..fit.settings import Settings
from ..fit.stages import check_classes, read_training_set, with_own_preparation
from .leaks import require_new_groups
from .wording import Summary

HOLDOUT = 0.2  # the share that is scored where DATA has no split for that


class TrainAndTest(NamedTuple):
    """The two parts, and how they came to be so."""

    train: LabelledImages
    test: LabelledImages
    notes: Summary


def scoring_split(splits: Splits) -> str:
    """The split that is scored unless another is asked for."""
    return next(name for name in ("test", "val", WHOLE, "train") if name in splits)


def training_split(splits: Splits) -> str:
    """The split that is trained on."""
    return "train" if "train" in splits else next(iter(splits))


def read_train_and_test(
    settings: Settings, workspace: Workspace, splits: Splits, holdout: float, include_seen: bool
) -> TrainAndTest:
    """Read all the images, so that a bad one stops the run early, and part them."""
    if not 0 <= holdout < 1:
        raise ValueError(f"holdout={holdout!r} will not do. It must be at least 0 and below 1.")
    if len(splits) > 1 and "train" not in splits:
        raise DataError(f"The data has the splits {listing(splits)}, but none to train on. Name one of them 'train'.")
    trained = training_split(splits)
    scored = scoring_split(splits)
    if scored == "test" and "val" in splits:
        log.info("The val split is not used: settings are validated inside train. `evaluate --split val` scores it.")
    check_classes(splits[trained].labels)

    is_split = scored != trained
    everything = concatenate([splits[trained], splits[scored]]) if is_split else splits[trained]
    data = read_training_set(settings, workspace, everything)
    if is_split:
        held = data.images.index >= len(splits[trained])
    else:
        data = with_copies(with_own_preparation(settings, data))
        held = held_out(data.labels, data.units, holdout, settings.seed)
    train = data.subset(~held).by_class()
    test = data.subset(held)
    if not include_seen:
        require_new_groups(test.groups, train.groups)
    check_classes(train.labels)
    train = with_copies(with_own_preparation(settings, train))

    notes = {
        "n_unreadable": len(everything) - len(data),
        "scored_on": scored if is_split else "held-out",
        "n_train": len(train),
        "n_train_copies": train.n_copies,
        "n_train_groups": None if train.groups is None else len(np.unique(train.groups)),
    }
    return TrainAndTest(train, test, notes)
