"""Keep an original from being outvoted by worse copies of itself.

Saving a picture again, resizing it or cropping it costs fine detail. Where such copies are most of a training set, the
model learns what they look like, and new images are not like that.
"""

from dataclasses import replace

import numpy as np

from ...data.split import numbered
from ...features.kernels.noise import checker_means
from ..engine.labelled import LabelledImages
from ..model.bounds import QUIET

PLAINLY_SHARPER = 0.1  # than the rest of its family, in `_sharpness`; a mirror, a shift or more light changes less


def _sharpness(pixels: np.ndarray) -> np.ndarray:
    """The logarithms of the finest detail in brightness and in colour, added up, whatever the exposure."""
    checker_means(pixels, 1, means := np.zeros((len(pixels), 2)))
    brightness = pixels.reshape(len(pixels), -1).mean(axis=1, dtype=np.float32) + 1
    return np.log(means * (128 / brightness[:, None]) + QUIET).sum(axis=1)


def with_originals_favoured(data: LabelledImages) -> LabelledImages:
    """Give half of a family's weight to its sharpest image, if that is plainly sharper than the others."""
    family = numbered(data.families)
    members = np.flatnonzero(np.bincount(family)[family] > 2)  # one of two has half already
    if not len(members) or min(data.images.preparation.shape[:2]) < 2:
        return data
    sharpness = np.concatenate(list(map(_sharpness, data.images.subset(members).batches())))
    family = numbered(family[members])
    sizes = np.bincount(family)
    sharpest = np.lexsort((sharpness, family))[np.cumsum(sizes) - 1]
    mean_of_others = (np.bincount(family, sharpness) - sharpness[sharpest]) / (sizes - 1)
    is_uneven = sharpness[sharpest] > mean_of_others + PLAINLY_SHARPER

    factors = np.where(is_uneven, sizes / (2 * (sizes - 1)), 1)[family]
    factors[sharpest] = np.where(is_uneven, sizes / 2, 1)
    weights = np.ones(len(data)) if data.weights is None else data.weights.copy()
    weights[members] *= factors
    return replace(data, weights=weights)
