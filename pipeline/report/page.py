"""Gather a report's contents, and write them as one page. Every list is capped, so the page stays small."""

from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ... import __version__
from ...data.dataset import Dataset
from ...data.files import PathLike, replacing
from ...data.inputs import as_images, is_path
from ...data.progress import status
from .. import wording
from ..classifier import ImageClassifier
from ..evaluation import Outcome, as_text
from ..fitting import Labelled
from ..pictures import Pictures
from . import plots, studies
from .figures import embedded, embedded_image

MOST_EXAMPLES, MOST_CLASSES, MOST_PORTRAITS, MOST_IN_MATRIX = 12, 40, 20, 16
LARGE_DROP = 0.1
Section = dict[str, Any]


def _example(data: Labelled, row: int, guess: Any, confidence: float) -> Section:
    position = int(data.pictures.index[row])
    source = data.pictures.sources[position]
    return {
        "name": str(source) if is_path(source) else f"image {row:,} of {len(data.labels):,}",
        "label": data.labels[row],
        "guess": guess,
        "confidence": confidence,
        "image": embedded_image(data.pictures.take(np.array([row]))[0]),
    }


def _mistakes(model: ImageClassifier, outcome: Outcome) -> list[Section]:
    wrong, found = np.flatnonzero(outcome.wrong), []
    for row in wrong[np.argsort(-outcome.confidence[wrong], kind="stable")[:MOST_EXAMPLES]]:
        explanation = model.explain(outcome.data.pictures.take(np.array([row]))[0])
        evidence = embedded(plots.plot_evidence, explanation, size=(1.2, 1.2))
        found.append(
            _example(outcome.data, row, outcome.predicted[row], outcome.confidence[row]) | {"evidence": evidence}
        )
    return found


def _confusion(summary: Section) -> Section:
    if summary["confusion"] is None:
        return {}
    counts, labels = np.array(summary["confusion"]), [row["label"] for row in summary["classes"]]
    if len(labels) <= MOST_IN_MATRIX:
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        return {"labels": labels, "counts": counts.tolist(), "shares": shares.tolist()}
    np.fill_diagonal(counts, 0)
    worst = np.transpose(np.unravel_index(np.argsort(-counts, axis=None, kind="stable")[:15], counts.shape))
    numbered = summary | {"classes": [{"label": number + 1} for number in range(len(labels))]}  # names stay in the HTML
    return {
        "picture": embedded(plots.plot_confusion, numbered, size=(5, 5), chart=True),
        "pairs": [(labels[true], labels[said], counts[true, said]) for true, said in worst if counts[true, said]],
    }


def _portraits(model: ImageClassifier, raw: Any) -> list[Section]:
    """What the model looks for in each class. `raw` is a classifier of raw pixels, for a model that has none."""
    names, portraits = model.features_.names, []
    for label in model.classes_[:MOST_PORTRAITS]:
        portrait = {"label": label}
        if "words" in names:
            portrait["words"] = embedded(plots.plot_telling_words, model, label, size=(2.4, 0.4))
        if "hog" in names:
            portrait["hog"] = embedded(plots.plot_hog, model, label, size=(1.3, 1.3))
        if "raw" in names:
            portrait["template"] = embedded(plots.plot_template, model, label, size=(1, 1))
        elif raw and str(label) in (known := as_text(raw.classes_).tolist()):
            weights = np.vstack([-raw.coef_, raw.coef_])[-len(known) :][known.index(str(label))]
            portrait["template"] = embedded(plots.draw_template, weights.reshape(model.preparation_.shape), size=(1, 1))
        portraits.append(portrait)
    return [portrait for portrait in portraits if len(portrait) > 1]


def _training_pictures(model: ImageClassifier, outcome: Outcome | None, train: Any) -> Labelled | None:
    if isinstance(train, Dataset) and outcome:
        pictures = Pictures.read(outcome.data.pictures.run, as_images(train.images), model.preparation_)
        train = Labelled(pictures, train.labels, train.groups)
    if train is None:
        return None
    train = train._replace(pictures=train.pictures.under(model.preparation_))
    train = train.subset(np.flatnonzero(np.isin(train.pictures.facts["picture"], model.pictures_)))
    return train if len(np.unique(train.labels)) > 1 else None


def _studies(model: ImageClassifier, outcome: Outcome | None, train: Labelled | None) -> Section:
    found: Section = {"suspects": None, "alone": None, "mistakes": None}
    if train:
        train_rows = train.pictures.features(model.features_)
        suspects = studies.likely_wrong_labels(model, train, train_rows, MOST_EXAMPLES)
        found["suspects"] = [_example(train, *suspect) for suspect in suspects]
    if outcome:
        rows = outcome.data.pictures.features(model.features_)
        found["mistakes"] = _mistakes(model, outcome)
        found["robustness"] = accuracies = studies.robustness(model, outcome.data)
        found["fragile"] = [name for name, value in accuracies.items() if value < accuracies["unchanged"] - LARGE_DROP]
        found["without"] = (
            studies.without_each_block(model, outcome.data, rows) if len(model.features_.names) > 1 else {}
        )
        if train:
            found["alone"] = studies.each_block_alone(model, train, train_rows, outcome.data, rows)
    return found


def write_report(
    path: PathLike,
    model: ImageClassifier,
    outcome: Outcome | None,
    train: Labelled | Dataset | None,
    *,
    rows: list[Section] | None = None,
    summary: Section | None = None,
) -> None:
    """Write the page. Call `train`, `evaluate` or `benchmark` with `report=` rather than this.

    `rows` are a benchmark's. `summary` holds cross-validated scores, for a model with no `outcome` of its own.
    """
    summary = outcome.summary() if outcome else summary
    content = _studies(model, outcome, _training_pictures(model, outcome, train))
    with status("Drawing the report"):
        content |= {
            "version": __version__,
            "summary": summary,
            "rows": rows,
            "choices": model.choices_,
            "n_classes": len(model.classes_),
            "loss": embedded(plots.plot_loss, model, size=(4.4, 2.8), chart=True),
            "codebook": "words" in model.features_.names and embedded(plots.plot_codebook, model, size=(5.4, 2.7)),
            "portraits": _portraits(model, content["alone"] and content["alone"].raw),
        }
        if summary:
            content |= {"classes": wording.weakest(summary["classes"], MOST_CLASSES), "confusion": _confusion(summary)}
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"percent": wording.percent, "commas": "{:,}".format}
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    with replacing(path) as file:
        file.write(template.render(content, wording=wording).encode(errors="backslashreplace"))
