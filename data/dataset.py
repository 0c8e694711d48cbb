"""Labelled images."""

from dataclasses import dataclass

import numpy as np

from .inputs import Images, as_images, pick
from .labels import name_array, require_classes
from .support.errors import DataError

SPLITS = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
WHOLE = "all"  # the one split of data that has none


@dataclass(frozen=True, eq=False)
class Dataset:
    """Images with their labels. `load` returns one, and `train` and `evaluate` take one.

    Parameters
    ----------
    images : list of paths or images, or ndarray of shape (n, height, width[, channels])
    labels : array-like of shape (n,)
    groups : array-like of shape (n,), optional
        Such as each image's slide or patient. A group stays on one side of every split.

    Examples
    --------
    >>> from visword.data import Dataset
    >>> Dataset(["a.png", "b.png", "c.png"], ["cat", "dog", "cat"])
    <Dataset of 3 images in 2 classes>
    """

    images: Images
    labels: np.ndarray
    groups: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", name_array(self.labels, "label"))
        object.__setattr__(self, "groups", None if self.groups is None else name_array(self.groups, "group"))

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} images in {len(np.unique(self.labels))} classes>"

    def subset(self, index: np.ndarray) -> Dataset:
        """The images at some positions."""
        groups = None if self.groups is None else self.groups[index]
        return Dataset(pick(self.images, index), self.labels[index], groups)


Splits = dict[str, Dataset]  # by the values of SPLITS, or WHOLE


def concatenate(parts: list[Dataset]) -> Dataset:
    """Several sets end to end. The result has groups only if all of them do."""
    if len(parts) == 1:
        return parts[0]
    images = [as_images(part.images) for part in parts]
    all_arrays = all(isinstance(some, np.ndarray) for some in images)
    one_batch = all_arrays and len({(batch.shape[1:], batch.dtype) for batch in images}) == 1
    groups = [part.groups for part in parts if part.groups is not None]
    return Dataset(
        np.concatenate(images) if one_batch else [image for some in images for image in some],
        np.concatenate([part.labels for part in parts]),
        np.concatenate(groups) if len(groups) == len(parts) else None,
    )


def checked(dataset: Dataset, **others: np.ndarray | None) -> Dataset:
    """The set with its images as a list or a batch. Raises unless each has a label, and any group and `others`."""
    images = as_images(dataset.images)
    require_classes(dataset.labels)
    for name, values in {"labels": dataset.labels, "groups": dataset.groups, **others}.items():
        if values is not None and values.shape != (len(images),):
            raise DataError(f"There are {len(images):,} images, and {name} of shape {values.shape}. Give one each.")
    if not len(images):
        raise DataError("There are no images.")
    return Dataset(images, dataset.labels, dataset.groups)
