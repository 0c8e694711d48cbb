"""Write every image's features to an .npz file, a block at a time: what `visword extract` does."""

import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...data.dataset import Splits
from ...data.inputs import is_path, name_of
from ...data.outputs import check_outputs
from ...data.sources.loading import input_files, load_splits
from ...data.sources.unlabelled import NO_LABEL, load_with_or_without_labels
from ...data.support.files import PathLike, replacing
from ...data.support.scratch import for_one_job
from ..classifier import ImageClassifier, settings_for, workspace_for
from ..engine.encoding import extract_features
from ..engine.labelled import LabelledImages
from ..fit.stages import fit_features, read_training_set
from ..linear.rows import Rows
from ..scoring.partition import training_split


@for_one_job()
def extract(estimator: ImageClassifier, data: Any, output: PathLike, **options: Any) -> tuple[int, int]:
    """Write the features of all DATA's splits, and return the shape of their matrix.

    If the estimator is not fitted, its features are fitted here, on the training split if there is one. If it
    is fitted, DATA needs no labels.
    """
    settings = settings_for(estimator)
    fitted = getattr(estimator, "model_", None)
    splits = (load_with_or_without_labels if fitted else load_splits)(data, **options)
    check_outputs({"features": output}, input_files(data, splits))
    with workspace_for(estimator) as workspace:
        if fitted is None:
            fitted = fit_features(settings, read_training_set(settings, workspace, splits[training_split(splits)]))
        kept = {}
        matrices = []
        for name, part in splits.items():
            read = LabelledImages.read(workspace, part, fitted.preparation)
            usable = read.usable(settings.skip_unreadable, fitted.darkest).images
            kept[name] = part.subset(usable.index)
            matrices.append(extract_features(fitted.stack, usable))
        return _write_archive(output, kept, matrices, fitted.stack.get_feature_names_out())


def _write_archive(path: PathLike, splits: Splits, matrices: list[Rows], names: np.ndarray) -> tuple[int, int]:
    shape = sum(map(len, matrices)), len(names)
    parts = splits.values()
    labels = np.concatenate([part.labels for part in parts]).astype(str)
    paths = [name_of(part.images, i) if is_path(part.images[i]) else "" for part in parts for i in range(len(part))]
    others = {
        "labels": np.where(labels == NO_LABEL, "", labels),
        "split": np.repeat(list(splits), list(map(len, parts))),
        "paths": np.array(paths, str),
        "columns": names.astype(str),
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        blocks = (block for rows in matrices for _, block in rows.blocks())
        _write_array(archive, "features", shape, np.float32, blocks)
        for name, values in others.items():
            _write_array(archive, name, values.shape, values.dtype, [values])
    return shape


def _write_array(
    archive: zipfile.ZipFile, name: str, shape: tuple[int, ...], dtype: Any, blocks: Iterable[Any]
) -> None:
    """`np.savez` would need the whole array in memory."""
    with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        header = {"descr": np.dtype(dtype).str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_2_0(file, header)
        for block in blocks:
            file.write(np.asarray(block, dtype).tobytes())
