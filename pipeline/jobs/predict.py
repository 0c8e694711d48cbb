"""Label any number of image files, as CSV: what `visword predict` does."""

import csv
import os
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

from ...data.sources.walk import find_images
from ...data.support.errors import DataError
from ...data.support.progress import printable
from ..classifier import ImageClassifier, fitted_model, resources_for
from ..model.fitted import FittedModel
from ..model.predict import Chunk, stream
from ..scoring.wording import PRINTED_DIGITS

COLUMNS = ["path", "label", "confidence", "unfamiliar", "error"]


def expand(paths: Iterable[str]) -> list[str]:
    """The paths, with each folder replaced by the images below it."""
    files = []
    for path in paths:
        found = list(find_images(path)) if os.path.isdir(path) else [path]
        if not found:
            raise DataError(f"{path} has no images.")
        files += found
    return files


def as_cell(text: str) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe. A plain number stays as it is."""
    formula = re.match(r"\s*[=+\-@]|[\t\r]", text) and not re.fullmatch(r"[+-]?\d+(\.\d+)?", text)
    return "'" + text if formula else text


def write_predictions(estimator: ImageClassifier, paths: list[str], file: TextIO, probabilities: bool = False) -> int:
    """Write one CSV row for each path, in order, and return how many have an error."""
    model = fitted_model(estimator)
    labels = [as_cell(str(label)) for label in model.classes]
    class_columns = [f"p({label})" for label in model.classes] if probabilities else []
    plain = csv.writer(file, lineterminator="\n")
    quoting = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)  # csv leaves a lone carriage return bare
    shown = printable if file.isatty() else str  # elsewhere a name must stay as it is, to be found again
    plain.writerow(map(shown, COLUMNS + class_columns))

    names = map(as_cell, paths)
    failures = 0
    for chunk in stream(model, FittedModel.predictions, paths, resources_for(estimator)):
        failures += len(chunk.errors)
        for cells in _cells(chunk, labels, len(class_columns)):
            name = next(names)
            writer = quoting if "\r" in name + cells[0] else plain
            writer.writerow(map(shown, [name, *cells]))
    return failures


def _cells(chunk: Chunk, labels: list[str], n_class_columns: int) -> Iterator[list[str]]:
    """Each image's row, from its label on."""
    predictions = chunk.answer
    class_numbers = predictions.class_numbers
    confidence = predictions.confidence
    for position in range(chunk.n_images):
        if position in chunk.errors:
            yield ["", "", "", chunk.errors[position]] + [""] * n_class_columns
        else:
            unfamiliar = "true" if predictions.unfamiliar[position] else "false"
            by_class = map(_printed, predictions.probabilities[position, :n_class_columns])
            yield [labels[class_numbers[position]], _printed(confidence[position]), unfamiliar, "", *by_class]


def _printed(probability: float) -> str:
    return f"{probability:.{PRINTED_DIGITS}g}"
