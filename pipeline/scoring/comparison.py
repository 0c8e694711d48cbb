"""Score a whole procedure by fitting it several times: cross-validation, and features against raw pixels."""

from collections.abc import Iterator
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from ...data.labels import as_text
from ...data.split import fold_numbers
from ...data.support.errors import DataError
from ...data.support.progress import log
from ...features.registry import BUILT_IN, extractor_class
from ..engine.encoding import extract_features
from ..engine.labelled import LabelledImages
from ..fit.settings import Settings
from ..fit.stages import fit_classifier, fit_features, fit_model, training_rows
from ..model.fitted import FittedModel
from .leaks import unseen
from .outcome import Outcome, outcome_from_features, outcome_on_unseen
from .wording import Summary

COMPARED_CLASSIFIERS = ("svm", "softmax")


def cross_validate(settings: Settings, data: LabelledImages, n_folds: int) -> Outcome:
    """Train everything afresh without each fold in turn, and put all the predictions together."""
    folds = fold_numbers(data.labels, data.units, n_folds, np.random.default_rng(settings.seed))
    if len(np.unique(folds[folds >= 0])) < n_folds:
        raise DataError(f"There are too few different images or groups for {n_folds} folds. Use fewer folds.")
    outcomes = []
    for fold in range(n_folds):
        log.info(f"Fold {fold + 1} of {n_folds}")
        model = fit_model(settings, data.subset(folds != fold))
        outcomes.append(outcome_on_unseen(model, data.subset(folds == fold), settings.skip_unreadable))

    position_of = {source: position for position, source in enumerate(data.images.index.tolist())}
    scored = [position_of[source] for outcome in outcomes for source in outcome.data.images.index.tolist()]
    return Outcome(
        data=data.subset(np.array(scored)),
        predicted=np.concatenate([outcome.predicted for outcome in outcomes]),
        confidence=np.concatenate([outcome.confidence for outcome in outcomes]),
        unfamiliar=np.concatenate([outcome.unfamiliar for outcome in outcomes]),
        known=np.unique(as_text(data.labels)),
        notes={"fold_accuracies": [float(1 - outcome.wrong.mean()) for outcome in outcomes]},
    )


class Compared(NamedTuple):
    """One row of the benchmark's table, with what lies behind it."""

    row: Summary
    model: FittedModel
    outcome: Outcome


def compare_features(
    settings: Settings, train: LabelledImages, test: LabelledImages, include_seen: bool
) -> Iterator[Compared]:
    """Each block alone, and last all of the settings' own. Every row goes through the same validation."""
    for name in BUILT_IN:
        if extractor_class(name).in_benchmark:
            yield from _with_each_classifier(name, replace(settings, features=name), train, test, include_seen)
    yield from _with_each_classifier("all", settings, train, test, include_seen)


def _with_each_classifier(
    name: str, settings: Settings, train: LabelledImages, test: LabelledImages, include_seen: bool
) -> list[Compared]:
    log.info(f"Features: {name}")
    start = perf_counter()
    features = fit_features(settings, train)
    rows = training_rows(features)
    models = {}
    own_seconds = {}
    for kind in COMPARED_CLASSIFIERS:
        before = perf_counter()
        models[kind] = fit_classifier(replace(settings, classifier=kind), features, rows)
        own_seconds[kind] = perf_counter() - before
    scored, counts = unseen(models[COMPARED_CLASSIFIERS[0]], test, settings.skip_unreadable, train, include_seen)
    test_rows = extract_features(features.stack, scored.images)
    shared_seconds = perf_counter() - start - sum(own_seconds.values())

    compared = []
    for kind, model in models.items():
        outcome = outcome_from_features(model, scored, test_rows)
        outcome.notes |= counts
        summary = outcome.summary()
        row = {
            "features": name,
            "classifier": kind,
            "accuracy": summary["accuracy"],
            "balanced_accuracy": summary["balanced_accuracy"],
            "n_features": features.stack.n_features_out_,
            "seconds": shared_seconds + own_seconds[kind],
        }
        compared.append(Compared(row, model, outcome))
    return compared
