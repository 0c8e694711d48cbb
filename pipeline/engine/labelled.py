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
    copies: np.ndarray | None = None  # a row of `copies.COPIES` for each, once they have been looked for

    @classmethod
    def read(cls, workspace: Workspace, dataset: Dataset, preparation: Preparation) -> Self:
        """Decode and prepare a data set, bad images included."""
        images = PreparedImages.read(workspace, as_images(dataset.images), preparation)
        return cls(images, dataset.labels, dataset.groups)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def families(self) -> np.ndarray:
        """For each image, a name that it shares with its copies."""
        return self.images.facts["picture"] if self.copies is None else self.copies["family"]

    @property
    def first_of_each_family(self) -> np.ndarray:
        """Their positions, in rising order."""
        return np.sort(np.unique(self.families, return_index=True)[1])

    @property
    def n_copies(self) -> int:
        """How many of the images repeat another, exactly or nearly."""
        return len(self) - len(np.unique(self.families))

    @property
    def units(self) -> np.ndarray:
        """For each image, a name of the set that must stay on one side of any split."""
        return units(self.families, self.groups)

    def subset(self, index: np.ndarray) -> Self:
        """Some of the images, by position or by a mask."""
        return replace(
            self,
            images=self.images.subset(index),
            labels=self.labels[index],
            groups=None if self.groups is None else self.groups[index],
            weights=None if self.weights is None else self.weights[index],
            copies=None if self.copies is None else self.copies[index],
        )

    def originals(self) -> Self:
        """The first image of each family."""
        return self.subset(self.first_of_each_family)

    def by_class(self) -> Self:
        """The images class by class, as a folder gives them, so that a table or an array leads to the same model."""
        return self.subset(np.argsort(self.labels, kind="stable"))

    def prepared_by(self, preparation: Preparation) -> Self:
        """The same images with this preparation."""
        return replace(self, images=self.images.prepared_by(preparation))

    def usable(self, skip: bool, darkest: float | None = None) -> Self:
        """The images that `PreparedImages.usable` passes."""
        return self.subset(self.images.usable(skip, darkest))
