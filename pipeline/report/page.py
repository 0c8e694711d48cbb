"""Gather a report's contents, and write them as one page. Every list is capped, so the page stays small."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ...data.inputs import is_path
from ...data.labels import as_text
from ...data.support.files import PathLike, replacing
from ...data.support.progress import status
from ...data.support.version import __version__
from ...features.hog import HOG
from ...features.raw import RawPixels
from ...features.words import BagOfVisualWords
from ..engine.copies import with_copies
from ..engine.encoding import extract_features
from ..engine.labelled import LabelledImages
from ..linear.estimators import LinearClassifier
from ..model.explain import explain, why_not_explained
from ..model.fitted import FittedModel, weights_of_class
from ..scoring import wording
from ..scoring.outcome import Outcome
from . import plots, studies
from .figures import embedded, embedded_image

MOST_EXAMPLES = 12  # of mistakes, and of doubtful labels
MOST_CLASSES = 40  # in the table of classes
MOST_PORTRAITS = 20
MOST_IN_MATRIX = 16  # classes; a table of more does not fit a page, and is drawn as a picture
MOST_CONFUSED_PAIRS = 15  # listed beside that picture
LARGE_DROP = 0.1  # in accuracy, under a change to the images, that earns a warning

Section = dict[str, Any]


def write_report(
    path: PathLike,
    model: FittedModel,
    outcome: Outcome | None,
    train: LabelledImages | None,
    *,
    benchmark_rows: list[Section] | None = None,
    cross_validation: Section | None = None,
) -> None:
    """Write the page. A model with no `outcome` of its own shows its `cross_validation`, if it has that."""
    summary = outcome.summary() if outcome else cross_validation
    content = _studies(model, outcome, _trained_on(model, train) if train else None)
    raw_classifier = content["alone"].raw if content["alone"] else None
    with status("Drawing the report"):
        content |= {
            "version": __version__,
            "summary": summary,
            "rows": benchmark_rows,
            "choices": model.choices,
            "n_classes": len(model.classes),
            "loss": embedded(plots.plot_loss, model, size=(4.4, 2.8), chart=True),
            "portraits": _portraits(model, raw_classifier),
        }
        if plots.find_block(model, BagOfVisualWords):
            content["codebook"] = embedded(plots.plot_codebook, model, size=(5.4, 2.7))
        if summary:
            content["classes"] = wording.weakest(summary["classes"], MOST_CLASSES)
            content["confusion"] = _confusion(summary)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": wording.percent, "commas": "{:,}".format}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    with replacing(path) as file:
        file.write(template.render(content, wording=wording).encode(errors="backslashreplace"))


def _trained_on(model: FittedModel, data: LabelledImages) -> LabelledImages | None:
    """Those of the images that the model was trained on, if they are of more than one class."""
    data = data.prepared_by(model.preparation)
    data = data.subset(model.was_trained_on(data.images.facts))
    return with_copies(data) if len(np.unique(data.labels)) > 1 else None


def _studies(model: FittedModel, outcome: Outcome | None, train: LabelledImages | None) -> Section:
    """The sections that need more computing. The page says why one that is None is missing."""
    found: Section = {"suspects": None, "alone": None, "mistakes": None}
    if train:
        train_features = extract_features(model.stack, train.images)
        suspects = studies.likely_wrong_labels(model, train, train_features, MOST_EXAMPLES)
        found["suspects"] = [_example(train, *suspect) for suspect in suspects]
    if outcome:
        features = extract_features(model.stack, outcome.data.images)
        accuracies = studies.accuracy_under_changes(model, outcome.data)
        found["mistakes"] = _mistakes(model, outcome)
        found["robustness"] = accuracies
        found["fragile"] = [name for name, value in accuracies.items() if value < accuracies["unchanged"] - LARGE_DROP]
        if len(model.stack.names) > 1:
            found["without"] = studies.without_each_block(model, outcome.data, features)
        if train:
            found["alone"] = studies.each_block_alone(model, train, train_features, outcome.data, features)
    return found


def _pixels(data: LabelledImages, row: int) -> np.ndarray:
    return data.images.take(np.array([row]))[0]


def _example(data: LabelledImages, row: int, guess: Any, confidence: float) -> Section:
    source = data.images.sources[int(data.images.index[row])]
    return {
        "name": str(source) if is_path(source) else f"image {row:,} of {len(data):,}",
        "label": data.labels[row],
        "guess": guess,
        "confidence": confidence,
        "image": embedded_image(_pixels(data, row)),
    }


def _mistakes(model: FittedModel, outcome: Outcome) -> list[Section]:
    wrong = np.flatnonzero(outcome.wrong)
    most_confident = wrong[np.argsort(-outcome.confidence[wrong], kind="stable")[:MOST_EXAMPLES]]
    resources = outcome.data.images.workspace.resources
    mistakes = []
    for row in most_confident:
        mistake = _example(outcome.data, row, outcome.predicted[row], outcome.confidence[row])
        if not why_not_explained(model):
            explanation = explain(model.for_prepared, _pixels(outcome.data, row), None, resources)
            mistake["evidence"] = embedded(plots.plot_evidence, explanation, size=(1.2, 1.2))
        mistakes.append(mistake)
    return mistakes


def _confusion(summary: Section) -> Section:
    if summary["confusion"] is None:
        return {}
    counts = np.array(summary["confusion"])
    labels = [row["label"] for row in summary["classes"]]
    if len(labels) <= MOST_IN_MATRIX:
        return {"labels": labels, "counts": counts.tolist(), "shares": plots.row_shares(counts).tolist()}
    np.fill_diagonal(counts, 0)
    largest = np.argsort(-counts, axis=None, kind="stable")[:MOST_CONFUSED_PAIRS]
    pairs = np.transpose(np.unravel_index(largest, counts.shape))
    numbered = summary | {"classes": [{"label": number + 1} for number in range(len(labels))]}  # names stay in the HTML
    return {
        "picture": embedded(plots.plot_confusion, numbered, size=(5, 5), chart=True),
        "pairs": [(labels[true], labels[said], counts[true, said]) for true, said in pairs if counts[true, said]],
    }


def _portraits(model: FittedModel, raw: LinearClassifier | None) -> list[Section]:
    """What the model looks for in each class. `raw` is a classifier of raw pixels, for a model that has none."""
    raw_classes = as_text(raw.classes_).tolist() if raw else []
    portraits = []
    for label in model.classes[:MOST_PORTRAITS]:
        pictures = {}
        if plots.find_block(model, BagOfVisualWords):
            pictures["words"] = embedded(plots.plot_telling_words, model, label, size=(2.4, 0.4))
        if plots.find_block(model, HOG):
            pictures["hog"] = embedded(plots.plot_hog, model, label, size=(1.3, 1.3))
        if plots.find_block(model, RawPixels):
            pictures["template"] = embedded(plots.plot_template, model, label, size=(1, 1))
        elif raw and str(label) in raw_classes:
            weights, _ = weights_of_class(raw, raw_classes.index(str(label)))
            pictures["template"] = embedded(plots.draw_template, weights.reshape(model.preparation.shape), size=(1, 1))
        if pictures:
            portraits.append({"label": label, **pictures})
    return portraits
