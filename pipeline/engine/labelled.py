"""Prepared images together with what is known of each."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...data.dataset import Dataset
from ...data.inputs import as_images
from ...data.prepare import Preparation
from ...data.split import units
from .images import PreparedImages
from .workspace import Workspace


@dataclass(frozen=True)
class LabelledImages:
    """Prepared images with a label each, and perhaps a group and a weight."""

    images: PreparedImages
    labels: np.ndarray
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None

    @classmethod
    def read(cls, workspace: Workspace, dataset: Dataset, preparation: Preparation) -> Self:
        """Decode and prepare a data set, bad images included."""
        images = PreparedImages.read(workspace, as_images(dataset.images), preparation)
        return cls(images, dataset.labels, dataset.groups)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def units(self) -> np.ndarray:
        """For each image, a name of the set that must stay on one side of any split."""
        return units(self.images.facts["picture"], self.groups)

    def subset(self, index: np.ndarray) -> Self:
        """Some of the images, by position or by a mask."""
        return replace(
            self,
            images=self.images.subset(index),
            labels=self.labels[index],
            groups=None if self.groups is None else self.groups[index],
            weights=None if self.weights is None else self.weights[index],
        )

    def prepared_by(self, preparation: Preparation) -> Self:
        """The same images with this preparation."""
        return replace(self, images=self.images.prepared_by(preparation))

    def usable(self, skip: bool, darkest: float | None = None) -> Self:
        """The images that `PreparedImages.usable` passes."""
        return self.subset(self.images.usable(skip, darkest))
