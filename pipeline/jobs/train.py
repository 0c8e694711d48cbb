"""Train on DATA and score honestly: what `visword train` does."""

from dataclasses import replace
from typing import Any

from ...data.outputs import check_outputs
from ...data.sources.loading import input_files, load_splits
from ...data.sources.options import GROUPING
from ...data.support.files import PathLike
from ...data.support.scratch import for_one_job
from ..classifier import ImageClassifier, settings_for, workspace_for
from ..fit.stages import fit_model
from ..model import file
from ..scoring.comparison import cross_validate
from ..scoring.leaks import AllSeenError
from ..scoring.outcome import outcome_on_unseen
from ..scoring.partition import HOLDOUT, read_train_and_test
from ..scoring.rows import Scored, write_scored


@for_one_job()
def train(
    model: ImageClassifier,
    data: Any,
    *,
    holdout: float = HOLDOUT,
    cv: int | None = None,
    include_seen: bool = False,
    output: PathLike | None = None,
    report: PathLike | None = None,
    predictions: PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Fit a model on DATA's training images, and score it on images that it has not seen.

    The score is on DATA's test split, or else its val split, or else a held-out part.

    Parameters
    ----------
    model : ImageClassifier
        It is fitted in place.
    data : path, name, Dataset or the like
        Anything that `visword.data.load` takes.
    holdout : float, default=0.2
        The share that is held out where DATA has no split to score on. 0 trains on everything.
    cv : int, optional
        Also cross-validate the whole procedure in this many folds of the training images. Then nothing is held out.
    include_seen : bool, default=False
        Score the whole of a given split, as published figures do, even images with a copy in the training set.
    output : str or path-like, optional
        Where to save the model, as soon as it is trained.
    report : str or path-like, optional
        An HTML report to write.
    predictions : str or path-like, optional
        A CSV file to write, with a row for each scored image.
    **options
        Those of `visword.data.load`.

    Returns
    -------
    result : dict
        What `visword train --json` prints: the keys of `evaluate`, and `choices`, `n_train` and `scored_on`.

    Examples
    --------
    >>> from visword import ImageClassifier, train
    >>> result = train(ImageClassifier(features="color"), "sample", output="sample.visword")
    >>> result["n_train"], result["scored_on"]
    (1200, 'test')
    """
    if cv is not None and cv < 2:
        raise ValueError(f"cv={cv!r} will not do. Cross-validation needs at least 2 folds.")
    settings = settings_for(model)
    if output is not None:
        file.require_storable(settings.given_parts)
    splits = load_splits(data, settings.channel_order, **options)
    check_outputs({"model": output, "report": report, "table": predictions}, input_files(data, splits))

    with workspace_for(model) as workspace:
        training, test, result = read_train_and_test(settings, workspace, splits, 0 if cv else holdout, include_seen)
        scored = []
        if cv:
            scored.append(Scored(cross_validate(settings, training, cv), "cross-validation"))
            result["cross_validation"] = scored[0].outcome.summary()
        grouping = {name: options[name] for name in GROUPING if options.get(name)}
        fitted = replace(fit_model(settings, training), grouping=grouping)
        model.model_ = fitted
        if output is not None:
            file.save(fitted, output)
        result["choices"] = fitted.choices

        outcome = None
        try:
            if len(test):
                skip = settings.skip_unreadable
                outcome = outcome_on_unseen(fitted, test, skip, training=training, include_seen=include_seen)
        except AllSeenError as error:
            result = error.counts | result
        if outcome:
            outcome.notes["n_unreadable"] += result["n_unreadable"]
            outcome.notes = result | outcome.notes
            result = outcome.summary()
            first = len(splits["train"]) if result["scored_on"] in splits else 0
            scored.append(Scored(outcome, result["scored_on"], first))
        else:
            result = {"n_seen_in_training": 0} | result | {"scored_on": None}

        if predictions is not None:
            write_scored(predictions, scored)
        if report is not None:
            from ..report.page import write_report  # matplotlib is slow to import

            write_report(report, fitted, outcome, training, cross_validation=result.get("cross_validation"))
        return result | {"shards": {"made": workspace.shards_made, "reused": workspace.shards_reused}}
