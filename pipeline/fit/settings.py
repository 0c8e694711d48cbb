"""What the user asked for, and the unfitted parts that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, clone

from ...data.arrays import CHANNEL_ORDERS
from ...data.bands import WANTED
from ...data.prepare import LONGEST_SIDE, Preparation
from ...data.support.errors import listing
from ...data.support.rules import AUTO, FLAG, POSITIVE, SEED, Rule, enforce, is_auto, one_of, several, whole
from ...features.bag import Bag
from ...features.base import Extractor, PresetContext, Shape, is_tiny
from ...features.registry import BUILT_IN, extractor_class, split_names
from ...features.stack import WEIGHTS, FeatureStack, small_size
from ...features.symmetry import SYMMETRIES
from ..linear.estimators import CLASS_WEIGHT, CLASSIFIERS, LinearClassifier, Softmax
from .presets import PRESETS, Preset, label_smoothing


def _names_features(value: Any) -> bool:
    names = split_names(value) if isinstance(value, str) else value
    return value is None or isinstance(value, Extractor) or several(one_of(*BUILT_IN)).accepts(names)


USUAL_GRID = 2  # beside pooled descriptors
TINY_SHARE = 0.4  # of their usual weight is what those get in tiny images
SIDE = whole(1, LONGEST_SIDE)
RULES = {
    "preset": one_of(*PRESETS),
    "features": Rule(_names_features, f"an extractor, a FeatureStack, None, or some of the names {listing(BUILT_IN)}"),
    "classifier": one_of(None, *CLASSIFIERS)
    | Rule(lambda value: isinstance(value, LinearClassifier), "a Softmax or a LinearSVM"),
    "image_size": AUTO | SIDE | several(SIDE, 2),
    "white_level": AUTO | POSITIVE,
    "bands": WANTED,
    "channel_order": one_of(*CHANNEL_ORDERS),
    "grid": AUTO | whole(1),
    "n_words": Bag.rules["n_words"],
    "symmetry": one_of("auto", *SYMMETRIES),
    "weights": WEIGHTS,
    "alpha": LinearClassifier.rules["alpha"],
    "class_weight": CLASS_WEIGHT,
    "skip_unreadable": FLAG,
    "random_state": SEED,
}


@dataclass(frozen=True)
class Settings:
    """The parameters of `ImageClassifier` that shape a model, already checked. That class describes them."""

    preset: str
    features: Extractor | str | Sequence[str] | None
    classifier: LinearClassifier | str | None
    image_size: int | tuple[int, int] | str
    white_level: float | str
    bands: Sequence[int] | str | None
    channel_order: str
    grid: int | str
    n_words: int | str
    symmetry: str
    weights: str | Sequence[float] | Mapping[str, float]
    alpha: float | str
    class_weight: str | Mapping[Any, float] | None
    skip_unreadable: bool
    random_state: int | None
    seed: int  # `random_state`, or a fresh number if that is None

    @classmethod
    def from_parameters(cls, parameters: dict[str, Any]) -> Self:
        """From a value for each of `RULES`. A classifier's own parameters are checked now, before any work is done."""
        if isinstance(parameters["classifier"], LinearClassifier):
            enforce(parameters["classifier"], parameters["classifier"].rules)
        seed = parameters["random_state"]
        if seed is None:
            seed = np.random.default_rng().integers(2**32)
        return cls(**parameters, seed=int(seed))

    @property
    def given_parts(self) -> list[BaseEstimator]:
        """The extractors and the classifier that were given as objects, and not by name."""
        given = [self.features, self.classifier]
        if isinstance(self.features, FeatureStack):
            given += self.features.extractors
        return [part for part in given if isinstance(part, BaseEstimator)]

    @property
    def budgets(self) -> Preset:
        """Those of the preset."""
        return PRESETS[self.preset]

    def preparation_for(self, facts: np.ndarray) -> Preparation:
        """The preparation for training images with these facts."""
        size = None if is_auto(self.image_size) else tuple(np.broadcast_to(self.image_size, 2).tolist())
        white = None if is_auto(self.white_level) else float(self.white_level)
        side = self.budgets.side if self._sees_detail else self.budgets.plain_side
        return Preparation.fit(facts, side, size, white, self.bands)

    @property
    def _sees_detail(self) -> bool:
        """Whether any of the blocks can afford a large working size."""
        if isinstance(self.features, Extractor):
            return any(block.sees_detail for block in getattr(self.features, "extractors", [self.features]))
        return any(extractor_class(name).sees_detail for name in self._block_names())

    @property
    def may_drop_bands(self) -> bool:
        """Whether validation may leave some out: neither they nor the extractors were given."""
        return self.bands is None and not isinstance(self.features, Extractor)

    def unfitted_stack(self, shape: Shape) -> FeatureStack:
        """The features for prepared images of this shape, with whatever is open still at "auto"."""
        if isinstance(self.features, FeatureStack):
            stack = clone(self.features)
        elif isinstance(self.features, Extractor):
            stack = FeatureStack([clone(self.features)])
        else:
            stack = self._named_stack(shape)
        if not is_auto(self.symmetry):
            stack.symmetry = self.symmetry
        if not is_auto(self.weights):
            stack.weights = self.weights
        stack.validate()
        for block in stack.extractors:
            if block.grid_is_open:
                block.set_params(grid=self.grid)
            if isinstance(block, Bag) and is_auto(block.n_words):
                block.n_words = self.n_words
        return stack

    def _named_stack(self, shape: Shape) -> FeatureStack:
        stack = FeatureStack([], symmetry="auto", small_side=self.budgets.small_side if self._sees_detail else None)
        names = self._block_names()
        if self.features is None:
            names = tuple(name for name in names if extractor_class(name).earns_its_time(self.preset, shape))
        small = (*small_size(shape, stack.small_side), shape[2])
        for kind in map(extractor_class, names):
            context = PresetContext(self.preset, shape if kind.sees_detail else small, names, self.seed)
            stack.extractors = [*stack.extractors, *kind.for_preset(context)]
        if self.features is None and any(block.sees_detail for block in stack.extractors):
            self._settle_beside_pooled_blocks(stack, is_tiny(shape))
        return stack

    def _settle_beside_pooled_blocks(self, stack: FeatureStack, images_are_tiny: bool) -> None:
        blocks = dict(zip(stack.names, stack.extractors, strict=True))
        if images_are_tiny:
            # A sample would overrate the pooled blocks, which gain less than codebooks from more images.
            stack.weights = {
                name: TINY_SHARE * block.usual_weight if block.sees_detail else 1.0
                for name, block in blocks.items()
                if block.leads
            }
            return
        # The pooled blocks decide, and trying other grids and weights would take as long as training does.
        stack.weights = {name: block.usual_weight for name, block in blocks.items()}
        if is_auto(self.grid):
            stack.extractors = [block.with_grid(USUAL_GRID) for block in stack.extractors]

    def _block_names(self) -> tuple[str, ...]:
        if isinstance(self.features, str):
            return tuple(split_names(self.features))
        if isinstance(self.features, Sequence):
            return tuple(self.features)
        return tuple(name for name in BUILT_IN if self.preset in extractor_class(name).presets)

    def unfitted_classifier(self, labels: np.ndarray) -> LinearClassifier:
        """The classifier for a training set with these labels, with `alpha` if that is given."""
        if isinstance(self.classifier, LinearClassifier):
            classifier = clone(self.classifier)
        else:
            classifier = CLASSIFIERS[self.classifier or "softmax"](random_state=self.seed)
            if isinstance(classifier, Softmax):
                classifier.label_smoothing = label_smoothing(self.budgets, labels)
        if not is_auto(self.alpha):
            classifier.alpha = self.alpha
        return classifier
