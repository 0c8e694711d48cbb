"""What Fisher vectors and second-order pooling share: local descriptors, reduced to a few components."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..data.support.errors import DataError
from ..data.support.libraries import single_threaded_libraries
from ..data.support.rules import SEED, Rule, is_auto, number, one_of, whole
from ..data.support.threads import spans
from .base import FLOAT_BYTES, Extractor, PresetContext, Shape, is_tiny
from .codebooks.projection import PLACE, Projection, Projector, learn_projection
from .codebooks.roots import signed_roots
from .descriptors import LARGE_IMAGE, Descriptors
from .kernels import cpu
from .sift import DenseSIFT
from .symmetry import EXACT, exact_part, folded, require_fit
from .words import BagOfVisualWords

# Learning takes this many descriptors for each column of the result, within bounds...
DESCRIPTORS_PER_FEATURE = 1.5
DESCRIPTORS_TO_LEARN_FROM = (4_000, 50_000)
CHOICE = 4  # ...from images that have this many times as many...
FEWEST_IMAGES = 64  # ...and enough of those to have some variety
WHOLE_NUMBERS = ("views_", "compasses_", "filters_")
TUNING_POINTS = 400  # in an image are enough to compare settings
SHORTEST_PRESET_SIDE = 24  # pixels; a thinner image has next to no descriptors


def preset_symmetry(context: PresetContext) -> str:
    """A tiny image has so few descriptors that `best` can afford them in every view, which beats turning them."""
    return "none" if context.preset == "best" and is_tiny(context.shape) else "auto"


class Pooled(Extractor):
    """A descriptor becomes a point: its main principal components, half whitened, and then its place in the image.

    Subclasses pool an image's points into one vector, whose values then get signed square roots. With a symmetry, each
    descriptor is first turned upright, so that every view of an image has the same points.
    """

    leads = True
    sees_detail = True
    stand_in = BagOfVisualWords
    chunk_pixels = 2**17
    state: ClassVar[tuple[str, ...]] = ("views_", "compasses_", "filters_", "gains_", "shifts_")
    rules: ClassVar[dict[str, Rule]] = {
        "descriptors": Rule(lambda value: value is None or isinstance(value, Descriptors), "local descriptors or None"),
        "n_components": whole(1, 510),
        "position": number(0),
        "symmetry": one_of("auto", *EXACT),
        "random_state": SEED,
    }
    usual_descriptors: ClassVar[type[Descriptors]]
    descriptors: Descriptors | None
    n_components: int
    position: float
    symmetry: str
    random_state: int | None
    _kept: dict[Any, Any]

    @classmethod
    def earns_its_time(cls, preset: str, shape: Shape) -> bool:
        return min(shape[:2]) >= SHORTEST_PRESET_SIDE and (preset != "fast" or not is_tiny(shape))

    @property
    def sees_fine_directions(self) -> bool:  # type: ignore[override]
        return isinstance(self.local, DenseSIFT)

    @property
    def usual_weight(self) -> float:
        return self.local.importance

    @property
    def parts(self) -> dict[str, Any]:
        if "symmetry" in self.local.rules and not self.symmetry_is_open:
            return {"descriptors": clone(self.local).set_params(symmetry=self.symmetry)}
        return {"descriptors": self.local}

    @property
    def local(self) -> Descriptors:
        """The descriptors, whether or not they are fitted."""
        return self.usual_descriptors() if self.descriptors is None else self.descriptors

    @property
    def views(self) -> tuple[int, ...]:
        return EXACT["none" if is_auto(self.symmetry) else self.symmetry]

    @property
    def symmetry_is_open(self) -> bool:
        """Whether it is left for a stack's validation to choose."""
        return is_auto(self.symmetry)

    @property
    def stride_is_open(self) -> bool:
        """Whether the number of descriptors is left for a preset's budget to set."""
        return is_auto(self.local.stride)

    def with_symmetry(self, symmetry: str) -> Self:
        return clone(self).set_params(symmetry=exact_part(symmetry)) if self.symmetry_is_open else clone(self)

    def width(self, shape: Shape) -> int:
        """The number of columns of a point."""
        return min(self.n_components, self.local.n_values(shape)) + PLACE

    def n_points(self, shape: Shape) -> int:
        """How many an image has. Raises if it is too small, or not square where it must be."""
        require_fit(self.symmetry, shape)
        return len(self.local.windows(shape))

    def with_points(self, shape: Shape, most: float) -> Self:
        """An unfitted copy with descriptors so far apart that an image has about this many points, or fewer."""
        dense = len(clone(self.local).set_params(stride=1).windows(shape))
        stride = max(round((dense / most) ** 0.5, 2), 1)
        return clone(self).set_params(descriptors=clone(self.local).set_params(stride=stride))

    def for_tuning(self, shape: Shape) -> Self:
        cheap = clone(self)
        if shape[0] * shape[1] > LARGE_IMAGE:  # the finest scale is the one that no other block sees
            cheap.descriptors = clone(self.local).set_params(scales=(max(self.local.scales),))
        return cheap.with_points(shape, min(TUNING_POINTS, cheap.n_points(shape)))

    def working_memory(self, shape: Shape) -> float:
        points = FLOAT_BYTES * self.n_points(shape) * self.width(shape)
        return self.local.working_memory(shape) + points

    def learn(self, batch: np.ndarray) -> None:
        if not len(batch):
            raise DataError("There are no images to learn from.")
        shape = batch.shape[1:]
        rng = np.random.default_rng(self.random_state)
        self.descriptors_: Descriptors = clone(self.parts["descriptors"]).fit(batch)
        with single_threaded_libraries():  # so that the result does not depend on the number of threads
            values, places = self._sample(batch, rng)
            projection, points = learn_projection(values, self._orders(shape), self.width(shape) - PLACE, rng)
            self.compasses_, self.filters_, self.gains_, self.shifts_ = projection
            self.learn_pooling(np.hstack([points, places]), rng)
        self.views_ = np.array(self.views, np.int8)
        self._kept = {}

    def _sample(self, batch: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Descriptors from anywhere, and their places."""
        shape = batch.shape[1:]
        local = self.descriptors_
        windows = local.windows(shape)
        wanted = int(np.clip(DESCRIPTORS_PER_FEATURE * self.n_features(shape), *DESCRIPTORS_TO_LEARN_FROM))
        n_images = max(CHOICE * wanted // len(windows), FEWEST_IMAGES)
        images = rng.permutation(len(batch))[:n_images]
        from_each = min(wanted // len(images), len(windows))
        chunks = spans(len(images), self.chunk_rows(shape))
        tasks = [(images[rows], rng.permutation(len(windows))[:from_each]) for rows in chunks]
        values = np.concatenate([local.cut(batch[some], chosen) for some, chosen in tasks]).reshape(
            -1, local.n_values(shape)
        )
        places = self._places(shape)
        return values, np.concatenate([np.tile(places[chosen], (len(some), 1)) for some, chosen in tasks])

    def _orders(self, shape: Shape) -> np.ndarray:
        return np.array([self.descriptors_.values_in_view(shape, view) for view in self.views])

    def _places(self, shape: Shape) -> np.ndarray:
        return folded(self.local.windows(shape).places, self.views) * np.float32(self.position)

    def learn_pooling(self, points: np.ndarray, rng: np.random.Generator) -> None:
        """Set further fitted attributes from some points, if pooling needs any."""

    def state_shapes(self, shape: Shape) -> list[Shape]:
        """The shape of each array in `state`."""
        count = self.width(shape) - PLACE
        values = self.local.n_values(shape)
        return [(len(self.views),), (2, values), (count, values), (count,), (count,)]

    def check_state(self, shape: Shape) -> None:
        check_is_fitted(self, "filters_")
        self.descriptors_.check_state(shape)
        found = [(getattr(self, name).shape, getattr(self, name).dtype) for name in self.state]
        types = [np.int8 if name in WHOLE_NUMBERS else np.float32 for name in self.state]
        is_same = self.descriptors_.get_params() == self.parts["descriptors"].get_params()
        if (
            not is_same
            or tuple(self.views_.ravel()) != self.views
            or found != list(zip(self.state_shapes(shape), types, strict=True))
        ):
            raise DataError(f"{self!r} was not fitted with these parameters on such images. Fit it again.")

    def points(self, batch: np.ndarray) -> np.ndarray:
        """`(n, descriptors, width)` for a checked batch."""
        return self.kept(self._projector, batch.shape[1:]).points(self.descriptors_.spots(batch), self.local.floor)

    def kept(self, make: Callable[..., Any], *arguments: Any) -> Any:
        """`make(*arguments)`, for a method that lays out the fitted state. It takes longer than an image does."""
        kept = self._kept = getattr(self, "_kept", {})
        key = make.__name__, arguments, self.views, self.position, cpu.chosen()
        if key not in kept:
            kept[key] = make(*arguments)
        return kept[key]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_kept"}

    def _projector(self, shape: Shape) -> Projector:
        projection = Projection(self.compasses_, self.filters_, self.gains_, self.shifts_)
        return Projector(projection, self._orders(shape), self.local.windows(shape), self._places(shape))

    def pool(self, points: np.ndarray) -> np.ndarray:
        """The vector of each image before its signed roots, from `points (n, count, width)`."""
        raise NotImplementedError

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        out[:] = signed_roots(self.pool(self.points(batch)))

    @property
    def has_evidence_maps(self) -> bool:
        latest = next(kind for kind in type(self).__mro__ if {"pool", "shares"} & vars(kind).keys())
        return super().has_evidence_maps and "shares" in vars(latest)

    def shares(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each point's part of `weights @ pool(points)`, for the points of one image."""
        raise NotImplementedError

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        points = self.points(image[None])
        plain = self.pool(points)
        earned = weights * signed_roots(plain)[0]
        shares = self.shares(points[0], earned / np.where(plain == 0, 1, plain)[0])  # a root only rescales its column
        shares += (earned.sum() - shares.sum()) / len(shares)  # what float32 sums lost
        return self.local.windows(image.shape).onto_pixels(shares)

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        windows = self.local.windows(shape)
        return windows.onto_pixels(np.full(len(windows), amounts.sum() / len(windows)))
