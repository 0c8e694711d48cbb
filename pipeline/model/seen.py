"""What a model keeps of its training set so that none of it is scored: digests and outlines, and no picture."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ...data.copies.families import by_class
from ...data.copies.outlines import LENGTH
from ...data.copies.search import Pairs, link
from ...data.split import group_digests
from ...data.support.libraries import single_threaded_libraries
from ..engine.labelled import LabelledImages

# Without the pictures, a match cannot be confirmed. So an outline must be far nearer than distinct ones of its class.
CLOSEST_SHARE = 0.01  # the quantile of the distances between neighbouring families that counts as near
NEARER = 0.5  # a copy is within this share of that distance
FARTHEST = 0.06  # and within this; a distance is one less the cosine
NEAREST = 0.001  # rounding to bytes alone can cause this, so a class whose limit is below it has none


@dataclass(frozen=True)
class Seen:
    """The training set's pictures, groups and outlines."""

    pictures: np.ndarray  # a digest of each
    groups: np.ndarray  # a digest of each one's name
    outlines: np.ndarray  # int8 (pictures, LENGTH), class by class
    counts: np.ndarray  # (classes,) of those outlines
    limits: np.ndarray  # (classes,) the distance within which another outline is a copy

    @classmethod
    def fit(cls, data: LabelledImages) -> Self:
        """From training images whose copies have been looked for."""
        assert data.copies is not None
        pictures = data.images.facts["picture"]
        outlines = []
        limits = []
        for members in by_class(data.labels):
            distinct = data.copies[members[np.unique(pictures[members], return_index=True)[1]]]
            outlines.append(distinct["outline"])
            limit = min(NEARER * np.quantile(1 - distinct["nearest_other"], CLOSEST_SHARE), FARTHEST)
            limits.append(limit if limit > NEAREST else 0)
        return cls(
            pictures=np.unique(pictures),
            groups=np.empty(0, np.uint64) if data.groups is None else np.unique(group_digests(data.groups)),
            outlines=np.concatenate(outlines),
            counts=np.array(list(map(len, outlines)), np.int64),
            limits=np.array(limits, np.float32),
        )

    def check(self, n_classes: int) -> None:
        """Raise unless the arrays fit each other and this many classes."""
        counts = self.counts.tolist()
        shapes = self.counts.shape, self.limits.shape, self.outlines.shape, self.pictures.ndim, self.groups.ndim
        if shapes != ((n_classes,), (n_classes,), (sum(counts), LENGTH), 1, 1) or min(counts) < 0:
            raise ValueError("the outlines do not fit the classes")

    def has_groups(self, groups: np.ndarray) -> np.ndarray:
        """Whether each of these groups was trained on."""
        return np.isin(group_digests(groups), self.groups)

    def has_outlines(self, class_number: int, outlines: np.ndarray) -> np.ndarray:
        """Whether each of these is the outline of a training picture of this class."""
        start = self.counts[:class_number].sum()
        known = self.outlines[start : start + self.counts[class_number]]
        if not self.limits[class_number]:
            return np.zeros(len(outlines), bool)

        def is_near(pairs: Pairs) -> np.ndarray:
            return 1 - pairs.similarity < self.limits[class_number]

        with single_threaded_libraries():
            families = link(np.concatenate([known, outlines]), is_near, len(known)).families
        return np.isin(families[len(known) :], families[: len(known)])
