"""The commands. Each imports what it needs when it runs, so that `--help` loads no scientific library."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Annotated, Any, TextIO

import typer

from ...data.support.progress import printable
from ...data.support.scratch import for_one_job
from . import options, printing
from .terminal import reporting


@contextmanager
def _job(resources: options.Resources, outputs: dict[Any, str | None], model: str | None = None) -> Iterator[None]:
    """Report errors and progress, and use any cluster. The job itself checks its outputs against DATA's files."""
    with reporting():
        from ...data.outputs import check_outputs

        check_outputs(outputs, [model])
        from ..engine.cluster import connected

        with connected(resources.scheduler):
            yield


def _loaded(path: str, **parameters: Any) -> Any:
    from ..classifier import ImageClassifier

    return ImageClassifier.load(path).set_params(**parameters)


def train(
    data: options.Data,
    output: Annotated[str, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    *,
    preset: options.Preset = "default",
    classifier: options.Classifier = "softmax",
    features: options.Features = None,
    class_weight: options.ClassWeight = "balanced",
    holdout: options.Holdout = 0.2,
    include_seen: options.IncludeSeen = False,
    cv: Annotated[int | None, typer.Option(min=2, metavar="K", help="Cross-validate, and hold nothing out.")] = None,
    report: options.Report = None,
    predictions: options.Predictions = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    skip_unreadable: options.Skip = False,
    bands: options.Bands = None,
    source: options.Source,
    by_hand: options.ByHand,
    resources: options.Resources,
) -> None:
    """Train a model, and score it on images that it has not seen."""
    with _job(resources, {"model": output, "report": report, "table": predictions}):
        from ..classifier import ImageClassifier
        from ..jobs.train import train

        model = ImageClassifier(
            preset,
            features=features,
            classifier=classifier,
            class_weight=class_weight,
            bands=bands,
            skip_unreadable=skip_unreadable,
            random_state=seed,
            **by_hand.given(),
            **resources.given(),
        )
        result = train(
            model,
            data,
            holdout=holdout,
            cv=cv,
            include_seen=include_seen,
            output=output,
            report=report,
            predictions=predictions,
            **source.given(),
        )
        printing.show(result, as_json, printing.training)
        print(f"Saved {printable(output)}", file=sys.stderr)


@contextmanager
def _rows_job(
    model: str, paths: list[str], output: str | None, listing: options.Listing, resources: options.Resources
) -> Iterator[tuple[Any, Any, TextIO]]:
    """For a command that writes rows about images with no labels: the model, the images, and where to write."""
    rows_on_screen = not output and sys.stdout.isatty()  # a progress bar would get among them
    with reporting(bars=not rows_on_screen), for_one_job():
        from ...data.outputs import check_outputs
        from ...data.sources.unlabelled import list_images
        from ...data.support.files import replacing_text
        from ..engine.cluster import connected

        fitted = _loaded(model, **resources.given())
        listed = list_images(paths, **listing.given())
        check_outputs({"table": output}, chain([model], paths, listed.images))
        with connected(resources.scheduler), replacing_text(output) as file:
            yield fitted, listed, file


def predict(
    model: options.Model,
    paths: options.Paths,
    *,
    output: options.Rows = None,
    probabilities: Annotated[bool, typer.Option("--probabilities", help="Add a column for each class.")] = False,
    seed: options.UnusedSeed = 0,
    listing: options.Listing,
    resources: options.UncachedResources,
) -> None:
    """Label images, as CSV: path, label, confidence, unfamiliar, error."""
    with _rows_job(model, paths, output, listing, resources) as (fitted, listed, file):
        from ..jobs.predict import write_predictions

        failures = write_predictions(fitted, listed, file, probabilities)
    if failures:
        with reporting():
            total = len(listed.images)
            raise ValueError(f"{failures:,} of {total:,} images could not be labelled. The error column says why.")


def suggest(
    model: options.Model,
    paths: options.Paths,
    *,
    count: Annotated[int, typer.Option("--count", "-n", min=1, max=500, metavar="N", help="How many.")] = 30,
    output: options.Rows = None,
    seed: options.UnusedSeed = 0,
    listing: options.Listing,
    resources: options.UncachedResources,
) -> None:
    """List the images to label next, as a table to fill in: path, label, guess, confidence."""
    with _rows_job(model, paths, output, listing, resources) as (fitted, listed, file):
        from ..jobs.suggest import suggest, write_suggestions

        write_suggestions(suggest(fitted, listed.images, count), listed.names, file)


def evaluate(
    model: options.Model,
    data: options.Data,
    *,
    split: Annotated[str | None, typer.Option(help="The split to score; by default test, or else val.")] = None,
    positive: Annotated[str | None, typer.Option(metavar="CLASS", help="Find a threshold for this class.")] = None,
    recall: options.Recall = None,
    include_seen: options.IncludeSeen = False,
    report: options.Report = None,
    predictions: options.Predictions = None,
    as_json: options.Json = False,
    seed: options.UnusedSeed = 0,
    skip_unreadable: options.Skip = False,
    source: options.Source,
    resources: options.Resources,
) -> None:
    """Score a model on labelled images."""
    if recall and positive is None:
        raise typer.BadParameter("--recall needs --positive, the class to catch.")
    with _job(resources, {"report": report, "table": predictions}, model):
        from ..jobs.evaluate import USUAL_RECALL, evaluate

        result = evaluate(
            _loaded(model, skip_unreadable=skip_unreadable, **resources.given()),
            data,
            split,
            positive=positive,
            recall=recall or USUAL_RECALL,
            include_seen=include_seen,
            report=report,
            predictions=predictions,
            **source.given(),
        )
        printing.show(result, as_json, printing.scores)


def benchmark(
    data: options.Data,
    *,
    preset: options.Preset = "default",
    class_weight: options.ClassWeight = "balanced",
    holdout: options.Holdout = 0.2,
    include_seen: options.IncludeSeen = False,
    report: options.Report = None,
    as_json: options.Json = False,
    seed: options.Seed = 0,
    skip_unreadable: options.Skip = False,
    bands: options.Bands = None,
    source: options.Source,
    resources: options.Resources,
) -> None:
    """Compare raw pixels, each feature alone, and all together, with SVM and softmax."""
    with _job(resources, {"report": report}):
        from ..jobs.benchmark import benchmark

        result = benchmark(
            data,
            holdout=holdout,
            report=report,
            include_seen=include_seen,
            preset=preset,
            class_weight=class_weight,
            bands=bands,
            random_state=seed,
            skip_unreadable=skip_unreadable,
            **source.given(),
            **resources.given(),
        )
        printing.show(result, as_json, printing.comparison)


def extract(
    data: options.Data,
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="The .npz file to write.")],
    *,
    model: Annotated[str | None, typer.Option(help="Use this model's features, rather than fit some on DATA.")] = None,
    preset: options.Preset = "default",
    features: options.Features = None,
    seed: options.Seed = 0,
    skip_unreadable: options.Skip = False,
    bands: options.Bands = None,
    source: options.Source,
    resources: options.Resources,
) -> None:
    """Write every image's feature vector, for use elsewhere."""
    if model and (features or bands or preset != "default"):
        raise typer.BadParameter("A model brings its own features, so it goes without --features, --bands or --preset.")
    with _job(resources, {"features": output}, model):
        from ..classifier import ImageClassifier
        from ..jobs.extract import extract

        unfitted = ImageClassifier(preset, features=features, bands=bands, random_state=seed)
        estimator = _loaded(model) if model else unfitted
        estimator.set_params(skip_unreadable=skip_unreadable, **resources.given())
        rows, columns = extract(estimator, data, output, **source.given())
        print(f"Wrote {columns:,} features for each of {rows:,} images to {printable(output)}")


def explain(
    model: options.Model,
    image: Annotated[str, typer.Argument(metavar="IMAGE", help="One image.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="The picture to write, such as why.png.")
    ],
    label: Annotated[
        str | None, typer.Option("--class", help="The class to explain; by default, the prediction.")
    ] = None,
) -> None:
    """Show where in an image the evidence for a class lies."""
    with reporting():
        from ...data.outputs import check_outputs
        from ..report.figures import save_explanation

        check_outputs({"image": output}, [model, image])
        explanation = _loaded(model).explain(image, label)
        save_explanation(explanation, output)
        printing.show(explanation, False, printing.evidence)


def check(
    data: options.Data,
    *,
    as_json: options.Json = False,
    source: options.Source,
    seed: options.UnusedSeed = 0,
    n_jobs: options.Jobs = -1,
    no_cache: options.UnusedNoCache = False,
) -> None:
    """Look for unreadable files, duplicates and leaks. Exits with 1 if a file cannot be read."""
    with reporting():
        from ...data.checks import check

        result = check(data, n_jobs, **source.given())
        printing.show(result, as_json, printing.findings)
    raise typer.Exit(1 if result["unreadable"] else 0)


def cache_info(as_json: options.Json = False) -> None:
    """Show where the cache is and how much it holds."""
    with reporting():
        from ...features.cache import folder

        printing.show(folder.info(), as_json, printing.cache)


def cache_clear() -> None:
    """Delete the cached features. Downloaded data sets, and files that are not visword's, stay."""
    with reporting():
        from ...data.support.sizes import format_size
        from ...features.cache import folder

        print(f"Freed {format_size(folder.clear())}.")
