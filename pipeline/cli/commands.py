"""The commands. Each imports what it needs when it runs, so that `--help` loads no scientific library."""

import gc
import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Annotated, Any

import typer

from ... import __version__
from ...data import OPTIONS
from . import options as o
from . import printing
from .terminal import printable, reporting

app = typer.Typer(
    help="Train an image classifier from a folder in seconds, on a CPU. Try: visword train sample -o sample.visword",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cache = typer.Typer(help="Look at the feature cache, or empty it.", no_args_is_help=True)
app.add_typer(cache, name="cache")

# The options that are parameters of ImageClassifier, and their names there.
RESOURCES = {"jobs": "n_jobs", "memory": "memory", "skip_unreadable": "skip_unreadable"}
SETTINGS = {"seed": "random_state", "words": "n_words"} | {
    name: name for name in ("preset", "features", "image_size", "white_level", "grid", "symmetry", "weights")
}


def _parameters(given: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    parameters = {parameter: given[name] for name, parameter in names.items() if given.get(name) is not None}
    return parameters | {"cache": not given.get("no_cache")}


def _load_model(given: dict[str, Any]) -> Any:
    from ..classifier import ImageClassifier

    return ImageClassifier.load(given["model"]).set_params(**_parameters(given, RESOURCES))


@contextmanager
def _job(given: dict[str, Any]) -> Iterator[Any]:
    """What comes before the work in every command that takes DATA: find the images, check the outputs, connect."""
    with reporting():
        from ...data.files import check_outputs
        from ...data.sources import input_files, load_splits
        from ..cluster import connected

        outputs = [given.get("output"), given.get("report")]
        check_outputs(outputs, [given.get("model")])
        splits = load_splits(given["data"], **{name: given[name] for name in OPTIONS})
        packed = {name: part for name, part in splits.items() if not isinstance(part.images, list)}
        check_outputs(outputs, input_files(given["data"], packed))  # the library checks the image files
        with connected(given.get("scheduler")):
            yield splits


def _version(wanted: bool) -> None:
    if wanted:
        with reporting():
            from ...features.kernels.cpu import chosen

            print(f"visword {__version__} (word encoder: {chosen()})")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version and the encoder.")
    ] = False,
) -> None:
    pass


@app.command()
def train(
    data: o.Data,
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    preset: o.Preset = "default",
    classifier: o.Classifier = "softmax",
    features: o.Features = None,
    holdout: o.Holdout = 0.2,
    cv: Annotated[int | None, typer.Option(min=2, metavar="K", help="Cross-validate, and hold nothing out.")] = None,
    report: o.Report = None,
    as_json: o.Json = False,
    seed: o.Seed = 0,
    skip_unreadable: o.Skip = False,
    group_regex: o.GroupRegex = None,
    group_column: o.Column = None,
    file_column: o.Column = None,
    label_column: o.Column = None,
    image_size: o.ImageSize = None,
    white_level: o.WhiteLevel = None,
    grid: o.Grid = None,
    words: o.Words = None,
    symmetry: o.Symmetry = None,
    weights: o.Weights = None,
    alpha: o.Alpha = None,
    jobs: o.Jobs = -1,
    no_cache: o.NoCache = False,
    memory: o.Memory = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Train a model, and score it on images that it has not seen."""
    given = dict(locals())
    with _job(given) as splits:
        from .. import training
        from ..classifier import ImageClassifier
        from ..linear.estimators import CLASSIFIERS

        linear = CLASSIFIERS[classifier](alpha="auto" if alpha is None else alpha, random_state=seed)
        model = ImageClassifier(classifier=linear, **_parameters(given, RESOURCES | SETTINGS))
        result = training.train(model, splits, holdout=holdout, cv=cv, output=output, report=report)
        printing.show(result, as_json, printing.training)
        print(f"Saved {printable(output)}", file=sys.stderr)


@app.command()
def predict(
    model: o.Model,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Images, or folders of them.")],
    output: Annotated[str | None, typer.Option("--output", "-o", metavar="FILE", help="Write the CSV here.")] = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add a column for each class.")] = False,
    seed: o.UnusedSeed = 0,
    jobs: o.Jobs = -1,
    no_cache: o.UnusedNoCache = False,
    memory: o.Memory = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Label images, as CSV: path, label, confidence, unfamiliar, error."""
    given = dict(locals())
    with reporting(bars=bool(output) or not sys.stdout.isatty()):
        from ...data.files import check_outputs, replacing_text
        from ..cluster import connected
        from ..outputs import expand, write_predictions

        fitted, files = _load_model(given), expand(paths)
        check_outputs([output], chain([model], files))
        with connected(scheduler), replacing_text(output) as file:
            failures = write_predictions(fitted, files, file, probabilities)
        if failures:
            raise ValueError(f"{failures:,} of {len(files):,} images could not be labelled. The error column says why.")


@app.command()
def evaluate(
    model: o.Model,
    data: o.Data,
    split: Annotated[str | None, typer.Option(help="The split to score; by default test, or else val.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="Find a threshold for this class.")] = None,
    recall: o.Recall = None,
    include_seen: Annotated[bool, typer.Option("--include-seen", help="Score pictures from training too.")] = False,
    report: o.Report = None,
    as_json: o.Json = False,
    seed: o.UnusedSeed = 0,
    skip_unreadable: o.Skip = False,
    group_regex: o.GroupRegex = None,
    group_column: o.Column = None,
    file_column: o.Column = None,
    label_column: o.Column = None,
    jobs: o.Jobs = -1,
    no_cache: o.NoCache = False,
    memory: o.Memory = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Score a model on labelled images."""
    given = dict(locals())
    if recall and positive is None:
        raise typer.BadParameter("--recall needs --positive, the class to catch.")
    with _job(given) as splits:
        from .. import evaluation

        result = evaluation.evaluate(
            _load_model(given),
            splits,
            split,
            positive=positive,
            recall=recall or 0.95,
            include_seen=include_seen,
            report=report,
        )
        printing.show(result, as_json, printing.scores)


@app.command()
def benchmark(
    data: o.Data,
    preset: o.Preset = "default",
    holdout: o.Holdout = 0.2,
    report: o.Report = None,
    as_json: o.Json = False,
    seed: o.Seed = 0,
    skip_unreadable: o.Skip = False,
    group_regex: o.GroupRegex = None,
    group_column: o.Column = None,
    file_column: o.Column = None,
    label_column: o.Column = None,
    jobs: o.Jobs = -1,
    no_cache: o.NoCache = False,
    memory: o.Memory = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Compare raw pixels, each feature alone, and all together, with SVM and softmax."""
    given = dict(locals())
    with _job(given) as splits:
        from .. import comparison

        result = comparison.benchmark(
            splits, holdout=holdout, report=report, **_parameters(given, RESOURCES | SETTINGS)
        )
        printing.show(result, as_json, printing.comparison)


@app.command()
def extract(
    data: o.Data,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The .npz file to write.")],
    model: Annotated[str | None, typer.Option(help="Use this model's features, rather than fit some on DATA.")] = None,
    preset: o.Preset = "default",
    features: o.Features = None,
    seed: o.Seed = 0,
    skip_unreadable: o.Skip = False,
    group_regex: o.GroupRegex = None,
    group_column: o.Column = None,
    file_column: o.Column = None,
    label_column: o.Column = None,
    jobs: o.Jobs = -1,
    no_cache: o.NoCache = False,
    memory: o.Memory = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Write every image's feature vector, for use elsewhere."""
    given = dict(locals())
    if model and (features or preset != "default"):
        raise typer.BadParameter("A model brings its own features, so --model goes without --features and --preset.")
    with _job(given) as splits:
        from ..classifier import ImageClassifier
        from ..outputs import write_features

        source = _load_model(given) if model else ImageClassifier(**_parameters(given, RESOURCES | SETTINGS))
        rows, columns = write_features(source, splits, output)
        print(f"Wrote {columns:,} features for each of {rows:,} images to {printable(output)}")


@app.command()
def explain(
    model: o.Model,
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="One image.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The picture to write, such as why.png.")
    ],
    label: Annotated[
        str | None, typer.Option("--class", help="The class to explain; by default, the prediction.")
    ] = None,
) -> None:
    """Show where in an image the evidence for a class lies."""
    given = dict(locals())
    with reporting():
        from ...data.files import check_outputs
        from ..report.figures import save_explanation

        check_outputs([output], [model, image])
        explanation = _load_model(given).explain(image, label)
        save_explanation(explanation, output)
        parts = [*((name, part.sum()) for name, part in explanation.blocks.items()), ("bias", explanation.constant)]
        print(f"{printable(explanation.label)}: confidence {explanation.confidence:.3f}, score {explanation.score:.3f}")
        print("\n".join(printing.table(["from", "score"], [(name, f"{amount:+.3f}") for name, amount in parts])))


@app.command()
def check(
    data: o.Data,
    as_json: o.Json = False,
    group_regex: o.GroupRegex = None,
    group_column: o.Column = None,
    file_column: o.Column = None,
    label_column: o.Column = None,
    seed: o.UnusedSeed = 0,
    jobs: o.Jobs = -1,
    no_cache: o.UnusedNoCache = False,
) -> None:
    """Look for unreadable files, duplicates and leaks. Exits with 1 if a file cannot be read."""
    with _job(dict(locals())) as splits:
        from ...data import checks

        result = checks.check(splits, jobs)
        printing.show(result, as_json, printing.findings)
    raise typer.Exit(1 if result["unreadable"] else 0)


@cache.command()
def info(as_json: o.Json = False) -> None:
    """Show where the cache is and how much it holds."""
    with reporting():
        from ...features import cache_folder

        printing.show(cache_folder.info(), as_json, printing.cache)


@cache.command()
def clear() -> None:
    """Delete the cached features. Downloaded data sets, and files that are not visword's, stay."""
    with reporting():
        from ...data.sizes import format_size
        from ...features import cache_folder

        print(f"Freed {format_size(cache_folder.clear())}.")


def main() -> None:
    """Run the command line."""
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # unwind, and remove half-written files
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    # Imports make hundreds of thousands of objects that live to the end. Sweeping them takes a fifth of a short run.
    gc.set_threshold(200_000)
    try:
        app(prog_name="visword")
    finally:
        gc.freeze()
