"""Score a model on labelled images that it has not seen: what `visword evaluate` does."""

from typing import Any

from ...data.dataset import checked
from ...data.outputs import check_outputs
from ...data.sources.loading import input_files, load_grouped_like, split_of
from ...data.support.files import PathLike
from ...data.support.scratch import for_one_job
from ..classifier import ImageClassifier, fitted_model, settings_for, workspace_for
from ..engine.labelled import LabelledImages
from ..scoring.outcome import outcome_on_unseen
from ..scoring.partition import scoring_split
from ..scoring.rows import Scored, write_scored

USUAL_RECALL = 0.95


@for_one_job()
def evaluate(
    model: ImageClassifier,
    data: Any,
    split: str | None = None,
    *,
    positive: Any = None,
    recall: float = USUAL_RECALL,
    include_seen: bool = False,
    report: PathLike | None = None,
    predictions: PathLike | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score a fitted model.

    Pictures that the model was trained on, their near-copies, and images of groups that it was trained on are counted
    and left out of the score. Unless `options` say otherwise, groups are found as they were in training.

    Parameters
    ----------
    model : ImageClassifier
    data : path, name, Dataset or the like
        Anything that `visword.data.load` takes.
    split : str, optional
        By default "test", or else "val", or else all the data.
    positive : optional
        A class for which to find a threshold on the probability.
    recall : float, default=0.95
        The share of that class which the threshold must catch.
    include_seen : bool, default=False
        Leave nothing out.
    report : str or path-like, optional
        An HTML report to write.
    predictions : str or path-like, optional
        A CSV file to write, with a row for each scored image.
    **options
        Those of `visword.data.load`.

    Returns
    -------
    summary : dict
        What `visword evaluate --json` prints: `accuracy` with its interval, `balanced_accuracy`, each of the
        `classes`, the `confusion` matrix, and counts of what was left out.

    Examples
    --------
    >>> from visword import ImageClassifier, evaluate
    >>> from visword.data import load
    >>> tiles = load("sample", "train")
    >>> model = ImageClassifier(features="color").fit(tiles.images, tiles.labels)
    >>> evaluate(model, "sample")["majority_baseline"]
    0.1
    """
    if not 0 < recall <= 1:
        raise ValueError(f"recall={recall!r} will not do. It must be above 0 and at most 1, such as 0.95.")
    fitted = fitted_model(model)
    settings = settings_for(model)
    splits = load_grouped_like(fitted.grouping, data, channel_order=settings.channel_order, **options)
    check_outputs({"report": report, "table": predictions}, input_files(data, splits))
    split = split or scoring_split(splits)
    part = split_of(splits, split)
    training = None if part is splits.get("train") else splits.get("train")

    with workspace_for(model) as workspace:
        scored = LabelledImages.read(workspace, checked(part), fitted.preparation)
        is_needed = report is not None or not include_seen
        trained = LabelledImages.read(workspace, training, fitted.preparation) if training and is_needed else None
        outcome = outcome_on_unseen(
            fitted,
            scored,
            settings.skip_unreadable,
            training=trained,
            include_seen=include_seen,
            positive=positive,
            recall=recall,
        )
        if predictions is not None:
            write_scored(predictions, [Scored(outcome, split)])
        if report is not None:
            from ..report.page import write_report  # matplotlib is slow to import

            write_report(report, fitted, outcome, trained)
        return outcome.summary()
