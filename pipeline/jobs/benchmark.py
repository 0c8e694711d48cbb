"""Features against raw pixels: what `visword benchmark` does."""

from typing import Any

from ...data.outputs import check_outputs
from ...data.sources.loading import input_files, load_splits
from ...data.sources.options import OPTIONS
from ...data.support.errors import DataError
from ...data.support.files import PathLike
from ...data.support.scratch import for_one_job
from ..classifier import ImageClassifier, settings_for, workspace_for
from ..scoring.comparison import compare_features
from ..scoring.partition import HOLDOUT, read_train_and_test


@for_one_job()
def benchmark(
    data: Any,
    *,
    holdout: float = HOLDOUT,
    include_seen: bool = False,
    report: PathLike | None = None,
    **parameters: Any,
) -> dict[str, Any]:
    """Compare raw pixels, each feature alone, and all together, each with SVM and softmax, on one split of DATA.

    Parameters
    ----------
    data : path, name, Dataset or the like
        Anything that `visword.data.load` takes.
    holdout : float, default=0.2
        The share that is held out where DATA has no split to score on.
    include_seen : bool, default=False
        Score the whole of a given split, as published figures do, even images with a copy in the training set.
    report : str or path-like, optional
        An HTML report to write.
    **parameters
        Those of `ImageClassifier`, such as `preset`, and the options of `visword.data.load`.

    Returns
    -------
    result : dict
        What `visword benchmark --json` prints. Each of its `rows` has `features`, `classifier`, `accuracy`,
        `n_features` and `seconds`. Those cover the row's features and classifier, but not reading the files.

    Examples
    --------
    >>> from visword import benchmark
    >>> from visword.data import load
    >>> tiles = load("sample", "test").subset(range(120))
    >>> [row["features"] for row in benchmark(tiles, preset="fast")["rows"][::2]]
    ['raw', 'color', 'hog', 'lbp', 'words', 'fisher', 'moments', 'all']
    """
    options = {name: parameters.pop(name) for name in OPTIONS if name in parameters}
    template = ImageClassifier(**parameters)
    settings = settings_for(template)
    splits = load_splits(data, settings.channel_order, **options)
    check_outputs({"report": report}, input_files(data, splits))

    with workspace_for(template) as workspace:
        train, test, notes = read_train_and_test(settings, workspace, splits, holdout, include_seen)
        if not len(test):
            raise DataError("There are too few different images to hold any out, so there is nothing to score on.")
        compared = list(compare_features(settings, train, test, include_seen))
        rows = [one.row for one in compared]
        _, model, outcome = compared[-1]  # all the features
        if report is not None:
            from ..report.page import write_report  # matplotlib is slow to import

            write_report(report, model, outcome, train, benchmark_rows=rows)
        return {
            "rows": rows,
            "n_images": len(outcome.data),
            **outcome.notes,
            **notes,
        }
