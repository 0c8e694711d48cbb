"""Label any number of image files, as CSV: what `visword predict` does."""

from collections.abc import Iterator
from typing import TextIO

from ...data.sources.tables.table import Listed
from ..classifier import ImageClassifier, fitted_model, resources_for
from ..model.fitted import FittedModel
from ..model.predict import Chunk, stream
from ..scoring.rows import FIRST_COLUMNS, as_cell, printed, write_rows


def write_predictions(estimator: ImageClassifier, listed: Listed, file: TextIO, probabilities: bool = False) -> int:
    """Write one CSV row for each image, in order, and return how many have an error."""
    model = fitted_model(estimator)
    labels = [as_cell(str(label)) for label in model.classes]
    class_columns = [f"p({label})" for label in model.classes] if probabilities else []
    write_rows(file, [[*FIRST_COLUMNS, "error", *class_columns, *(["id"] if listed.ids else [])]])

    start = 0
    failures = 0
    for chunk in stream(model, FittedModel.predictions, listed.images, resources_for(estimator)):
        failures += len(chunk.errors)
        rows = (
            [as_cell(listed.names[position]), *cells, *([as_cell(listed.ids[position])] if listed.ids else [])]
            for position, cells in enumerate(_cells(chunk, labels, len(class_columns)), start)
        )
        write_rows(file, rows)
        start += chunk.n_images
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
            unfamiliar = printed(bool(predictions.unfamiliar[position]))
            by_class = map(printed, predictions.probabilities[position, :n_class_columns])
            yield [labels[class_numbers[position]], printed(confidence[position]), unfamiliar, "", *by_class]
