"""From local descriptors to points: turn each one upright, and take its main principal components.

`orders (views, values)` rearranges a descriptor into each view. The upright view is the one that agrees best with a
fixed descriptor, the compass. So all the views of a descriptor become one point, at the cost of one.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from ..kernels import cpu
from ..kernels.tile import pack
from ..kernels.windows import project
from .learning import round_to_int8
from .windows import Windows

PLACE = 2  # columns of a point: where it is, down and across
COMPASS_ROUNDS = 10  # of turning the descriptors to suit the compass, and making it their mean
COMPASS_SAMPLE = 2048  # descriptors are enough for that
LEAST_VARIANCE = 1e-4  # of the mean one; a component with less is not blown up
BLANK = 1e-8  # stands in for the variance of blank images


class Projection(NamedTuple):
    """A point is `gains * (filters @ upright descriptor) + shifts`, and then its place."""

    compasses: np.ndarray  # (2, values), int8; the second only settles ties
    filters: np.ndarray  # (components, values), int8
    gains: np.ndarray
    shifts: np.ndarray


def learn_projection(
    values: np.ndarray, orders: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[Projection, np.ndarray]:
    """The projection on `count` half-whitened components with a mean variance of 1, and those of the `values`."""
    compass: np.ndarray = rng.standard_normal(values.shape[1:], np.float32)
    few = values[rng.permutation(len(values))[:COMPASS_SAMPLE]]
    few = few - few[:, orders].mean(axis=1)  # what is the same in every view says nothing of the way up
    for _ in range(COMPASS_ROUNDS if len(orders) > 1 else 0):
        compass = _upright(few, orders, compass).sum(axis=0)
    compasses, _ = round_to_int8(np.stack([compass, rng.standard_normal(len(compass))]))

    centred = _upright(values, orders, compasses[0].astype(np.float32))
    mean = centred.mean(axis=0)
    centred -= mean
    variances, axes = linalg.eigh((centred.T @ centred).astype(np.float64) / len(values))
    variances = np.maximum(variances[::-1][:count], LEAST_VARIANCE * variances.mean() + BLANK)
    filters, gains = round_to_int8(axes.T[::-1][:count], centred=False)
    gains = (gains / variances**0.25 / np.sqrt(np.sqrt(variances).mean())).astype(np.float32)
    return Projection(compasses, filters, gains, -(filters @ mean * gains)), centred @ (filters * gains[:, None]).T


def _upright(values: np.ndarray, orders: np.ndarray, compass: np.ndarray) -> np.ndarray:
    views = (values @ compass[np.argsort(orders, axis=1)].T).argmax(axis=1)
    upright = np.empty_like(values)
    for view, order in enumerate(orders):
        upright[views == view] = values[views == view].take(order, axis=1)
    return upright


class Projector:
    """A projection, laid out for this CPU's tile and for the windows of images of one size."""

    def __init__(self, projection: Projection, orders: np.ndarray, windows: Windows, places: np.ndarray) -> None:
        compasses, filters, gains, shifts = projection
        backwards = np.argsort(orders, axis=1)
        filters = np.pad(filters, [(0, PLACE), (0, 0)])
        all_filters = [filters[:, order] for order in backwards]
        all_compasses = np.vstack([compasses[:, order] for order in backwards])
        path = cpu.path_for(np.vstack([*all_filters, all_compasses]), cpu.chosen())
        by_view = np.stack([pack(one, path) for one in all_filters])
        self._banks: tuple[np.ndarray, ...] = (
            pack(all_compasses, path._replace(vectors=1)),
            by_view,
            np.empty(0, path.arithmetic.pixels),
        )
        padding = 0, by_view.shape[1] * path.block - len(gains)
        self._columns = np.pad(gains, padding), np.pad(shifts, padding)
        depth = filters.shape[1] // windows.side**2
        self._cuts = windows.starts * depth, windows.pitches * depth, windows.side, windows.side * depth
        self._places = places
        self._width = len(filters)

    def points(self, spots: np.ndarray, floor: float) -> np.ndarray:
        """`(n, windows, components + PLACE)`, from `spots (n, spots and slack, depth)`."""
        out = np.empty((len(spots), len(self._places), self._width), np.float32)
        project(spots.reshape(len(spots), -1), self._cuts, float(floor), self._banks, self._columns, self._places, out)
        return out
