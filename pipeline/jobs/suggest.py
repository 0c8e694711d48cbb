"""List the images to label next: what `visword suggest` does."""

from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np

from ...data.inputs import Images, is_path, name_of, note_skipped, refuse
from ...data.sources.tables.grid import is_frame
from ...data.sources.unlabelled import list_images
from ...data.support.errors import DataError
from ...data.support.rules import whole
from ...data.support.scratch import for_one_job
from ..classifier import ImageClassifier, fitted_model, images_for, resources_for
from ..model import queries
from ..model.predict import stream
from ..scoring.rows import as_cell, printed, write_rows

USUAL_COUNT = 30


@for_one_job()
def suggest(model: ImageClassifier, data: Any, n: int = USUAL_COUNT, **options: Any) -> list[dict[str, Any]]:
    """Choose images to label next: ones that the model is unsure of, and that are unlike each other.

    Pictures that it was trained on are passed over, and so, with a note, are images that cannot be read.

    Parameters
    ----------
    model : ImageClassifier
        A fitted one.
    data : path, DataFrame or images
        A folder, an archive or a table of images, or images in any form that `predict` takes.
    n : int, default=30
        How many; at most 500.
    **options
        `images` and `file_column`, as for `visword.data.load`.

    Returns
    -------
    suggestions : list of dict
        The most useful first. Each has the image's `position` in `data`, its `path`, the model's `guess`, and the
        `confidence` of that.

    Examples
    --------
    >>> from visword import ImageClassifier, suggest
    >>> from visword.data import load
    >>> tiles = load("sample", "test")
    >>> model = ImageClassifier(features="color").fit(tiles.images[::7], tiles.labels[::7])
    >>> len(suggest(model, tiles.images, n=5))
    5
    """
    if not whole(1, queries.MOST).accepts(n):
        raise ValueError(f"n={n!r} will not do. It must be {whole(1, queries.MOST).wanted}.")
    fitted = fitted_model(model)
    images = images_for(model, list_images([data], **options).images if is_path(data) or is_frame(data) else data)
    records = queries.least_sure(_new_images(model, images), n)
    if not len(records):
        raise DataError("There is no image here that the model was not trained on, so there is nothing to suggest.")
    classes = fitted.classes.tolist()
    chosen = queries.choose(records, fitted.familiarity.references, n)
    return [
        {"position": position, "path": name_of(images, position), "guess": classes[number], "confidence": confidence}
        for position, number, confidence in chosen[["position", "class_number", "confidence"]].tolist()
    ]


def _new_images(model: ImageClassifier, images: Images) -> Iterator[np.ndarray]:
    """The records of the images that can be read, and were not trained on."""
    fitted = fitted_model(model)
    errors: dict[int, str] = {}
    start = 0
    for chunk in stream(fitted, queries.describe, images, resources_for(model)):
        chunk.answer["position"] += start
        errors |= {start + position: error for position, error in chunk.errors.items()}
        start += chunk.n_images
        records = np.delete(chunk.answer, list(chunk.errors))
        yield records[~fitted.was_trained_on(records)]
    if len(errors) == len(images):
        refuse(images, errors)
    note_skipped(images, errors)


def write_suggestions(suggestions: list[dict[str, Any]], names: list[str], file: TextIO) -> None:
    """As a label table whose labels are still to be filled in, so that no guess is ever trained on."""
    rows = (
        [as_cell(names[one["position"]]), "", as_cell(str(one["guess"])), printed(one["confidence"])]
        for one in suggestions
    )
    write_rows(file, [["path", "label", "guess", "confidence"], *rows])
