"""Labelled images."""

from dataclasses import dataclass

import numpy as np

from .inputs import Images, pick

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
    """`images` are paths or one array, with a label each, and perhaps a group such as a slide or a patient."""

    images: Images
    labels: np.ndarray
    groups: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "labels", np.asarray(self.labels))
        object.__setattr__(self, "groups", None if self.groups is None else np.asarray(self.groups))

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} images in {len(np.unique(self.labels))} classes>"

    def subset(self, index: np.ndarray) -> "Dataset":
        """The images at some positions."""
        return Dataset(
            pick(self.images, index), self.labels[index], None if self.groups is None else self.groups[index]
        )
