"""Features against raw pixels: what `visword benchmark` does."""

from collections.abc import Iterable, Iterator
from time import perf_counter
from typing import Any

from sklearn.base import clone

from ..data import OPTIONS
from ..data.errors import DataError
from ..data.files import check_outputs
from ..data.progress import log
from ..data.sources import input_files, load_splits
from . import fitting
from .classifier import ImageClassifier
from .evaluation import Outcome, predict_rows, unseen
from .fitting import Labelled
from .training import HOLDOUT, read_sides

ROWS = ("raw", "color", "hog", "lbp", "words", "all")


def compare(
    template: ImageClassifier, train: Labelled, test: Labelled, names: Iterable[str], classifiers: Iterable[str]
) -> Iterator[tuple[dict[str, Any], ImageClassifier, Outcome]]:
    """Each row of the table, with its model and outcome. Every row goes through the same validation."""
    for name in names:
        log.info(f"Features: {name}")
        start = perf_counter()
        base = clone(template).set_params(features=template.features if name == "all" else name)
        encoded, shared, scored = fitting.encode(base, train, base.seed()), perf_counter() - start, None
        for kind in classifiers:
            start = perf_counter()
            model = clone(base).set_params(classifier=kind).fit_encoded(encoded)
            own = perf_counter() - start
            if scored is None:
                data, counts = unseen(model, test)
                scored = data, data.pictures.features(model.features_)
                shared += perf_counter() - start - own
            outcome = predict_rows(model, *scored)
            outcome.extras |= counts
            summary = outcome.summary()
            row = {"features": name, "classifier": kind} | {
                key: summary[key] for key in ("accuracy", "balanced_accuracy")
            }
            yield row | {"n_features": len(model.features_.mean_), "seconds": shared + own}, model, outcome


def benchmark(data: Any, *, holdout: float = HOLDOUT, report: Any = None, **parameters: Any) -> dict[str, Any]:
    """Raw pixels, each feature alone, and all together, each with SVM and softmax, on one split of DATA.

    Returns what `visword benchmark --json` prints: `{"rows": [{features, classifier, accuracy, n_features, seconds}]}`.
    A row's seconds cover its features and its classifier, but not reading the files, which all rows share.

    Parameters
    ----------
    data, holdout, report : as in `train`.
    parameters : those of `ImageClassifier`, such as `preset`, and the options of `load`.
    """
    splits = load_splits(data, **{name: parameters.pop(name, None) for name in OPTIONS})
    template, rows = ImageClassifier(**parameters), []
    check_outputs([report], input_files(data, splits))
    with template.run() as run:
        train, test, facts = read_sides(template, run, splits, holdout)
        if not len(test.labels):
            raise DataError("There are too few different images to hold any out, so there is nothing to score on.")
        for row, model, outcome in compare(template, train, test, ROWS, ("svm", "softmax")):  # noqa: B007
            rows.append(row)
        if report is not None:
            from .report import write_report

            write_report(report, model, outcome, train, rows=rows)
        return {
            "rows": rows,
            "n_images": len(outcome.predicted),
            **facts,
            "n_seen_in_training": outcome.extras["n_seen_in_training"],
        }
