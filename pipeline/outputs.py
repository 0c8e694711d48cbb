"""Write predictions and features for any number of images, a chunk at a time."""

import csv
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TextIO

import numpy as np

from ..data.dataset import Dataset
from ..data.errors import DataError
from ..data.files import PathLike, check_outputs, replacing
from ..data.folders import find_images
from ..data.inputs import as_images, is_path
from ..data.sources import Splits, input_files
from . import fitting
from .classifier import ImageClassifier
from .linear.rows import Rows
from .pictures import Pictures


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


def write_predictions(model: ImageClassifier, paths: Sequence[str], file: TextIO, probabilities: bool = False) -> int:
    """Write one CSV row for each path, in order, and return how many have an error."""
    labels, writer = [as_cell(str(label)) for label in model.classes_], csv.writer(file, lineterminator="\n")
    quoter = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)  # csv leaves a lone carriage return bare
    extra = [f"p({label})" for label in model.classes_] if probabilities else []
    writer.writerow(["path", "label", "confidence", "unfamiliar", "error", *extra])
    names, failures = map(as_cell, paths), 0
    for chunk in model.chunks(paths, "scores", "distances", strict=False):
        failures += len(chunk.errors)
        for position, chances in enumerate(model.probabilities(chunk.scores)):
            if position in chunk.errors:
                cells = ["", "", "", chunk.errors[position], *[""] * len(extra)]
            else:
                cells = [
                    labels[chances.argmax()],
                    f"{chances.max():.6g}",
                    str(chunk.distances[position] > 1).lower(),
                    "",
                ]
                cells += [f"{chance:.6g}" for chance in chances[: len(extra)]]
            row = [next(names), *cells]
            (quoter if "\r" in row[0] + row[1] else writer).writerow(row)
    return failures


def _write_array(
    archive: zipfile.ZipFile, name: str, shape: tuple[int, ...], dtype: Any, blocks: Iterable[Any]
) -> None:
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_2_0(file, header)
        for block in blocks:
            file.write(np.asarray(block, dtype).tobytes())


def write_features(model: ImageClassifier, splits: Splits, path: PathLike) -> tuple[int, int]:
    """Write every image's features to an .npz file, and return the shape of the matrix.

    If the model is not fitted, its features are fitted here, on the training split if there is one.
    """
    check_outputs([path], input_files(None, splits))
    with model.run() as run:
        if hasattr(model, "features_"):
            stack, preparation, darkest = model.features_, model.preparation_, model.darkest_
        else:
            part = splits.get("train") or next(iter(splits.values()))
            read = fitting.read(model, run, as_images(part.images), part.labels, part.groups)
            data, stack, _, _ = fitting.encode(model, read, model.seed())
            preparation, darkest = data.pictures.preparation, fitting.darkest(data.pictures.facts)
        kept: dict[str, Dataset] = {}
        matrices: list[Rows] = []
        for split, part in splits.items():
            pictures = Pictures.read(run, as_images(part.images), preparation)
            usable = pictures.usable(model.skip_unreadable, darkest)
            kept[split] = part.subset(usable)
            matrices.append(pictures.subset(usable).features(stack))
        shape = sum(map(len, matrices)), len(stack.mean_)
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            _write_array(
                archive, "features", shape, np.float32, (block for rows in matrices for _, block in rows.blocks())
            )
            for name, values in (*_columns(kept), ("columns", stack.get_feature_names_out().astype(str))):
                _write_array(archive, name, values.shape, values.dtype, [values])
    return shape


def _columns(splits: Splits) -> Iterator[tuple[str, np.ndarray]]:
    yield "labels", np.concatenate([part.labels for part in splits.values()]).astype(str)
    yield "split", np.repeat(list(splits), list(map(len, splits.values())))
    yield "paths", np.array([image if is_path(image) else "" for part in splits.values() for image in part.images], str)
