"""The fitted model: what fitting returns, the model file stores, and prediction uses."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...data.prepare import Preparation, Prepared
from ...data.support.errors import DataError, listing
from ...data.support.origin import is_built_in
from ...features.stack import FeatureStack
from ..engine.encoding import encoding_memory, half_features
from ..linear.estimators import LinearClassifier, by_class
from ..linear.rows import widened
from .bounds import Bounds
from .calibration import Calibration
from .familiarity import Familiarity
from .seen import Seen


class Encoded(NamedTuple):
    """Some images, as far as the model needs them."""

    features: np.ndarray  # float32 (n, n_features)
    pixels: np.ndarray  # as prepared
    facts: np.ndarray  # (n,) of `Facts`


class Predictions(NamedTuple):
    """Everything that a model says about some images."""

    class_numbers: np.ndarray  # (n,) the position of each image's label among the model's classes
    probabilities: np.ndarray  # (n, classes)
    unfamiliar: np.ndarray  # (n,)

    @property
    def confidence(self) -> np.ndarray:
        """The probability of each image's label. Under class weights, another class's may be higher."""
        return self.probabilities[np.arange(len(self.class_numbers)), self.class_numbers]


@dataclass(frozen=True, eq=False)
class FittedModel:
    """All that was learned from a training set. It holds no setting that only affects speed."""

    preparation: Preparation
    darkest: float  # the lowest peak among the deep training images
    stack: FeatureStack
    classifier: LinearClassifier
    calibration: Calibration
    familiarity: Familiarity
    bounds: Bounds
    seen: Seen
    choices: dict[str, str]  # what was chosen, in words
    parameters: dict[str, Any]  # those of `file.PARAMETERS` that it was fitted with
    grouping: dict[str, str] = field(default_factory=dict)  # the options that found the training set's groups

    @property
    def classes(self) -> np.ndarray:
        """The labels, sorted."""
        return self.classifier.classes_

    @cached_property
    def least_memory(self) -> float:
        """About the bytes that one image needs."""
        return encoding_memory(self.stack, 1)

    @cached_property
    def for_prepared(self) -> FittedModel:
        """The same model, for images that it has prepared already."""
        return replace(self, preparation=self.preparation.for_its_own_results())

    def encode(self, prepared: Prepared) -> Encoded:
        """The features of prepared images, rounded as they were in training."""
        return Encoded(widened(half_features(self.stack, prepared.pixels)), prepared.pixels, prepared.facts)

    def errors(self, prepared: Prepared) -> dict[int, str]:
        """Why some of the images cannot be labelled, by position."""
        return prepared.errors | self.preparation.objections(prepared.facts, self.darkest)

    def scores(self, encoded: Encoded) -> np.ndarray:
        """`(n, classes)`. Two classes get half of their one score each, with opposite signs."""
        if is_built_in(self.classifier) or not len(encoded.features):
            # The estimator's own method checks its input, which takes longer than one small image does.
            scores = encoded.features @ self.classifier.coef_.T + self.classifier.intercept_
        else:
            scores = self.classifier.decision_function(encoded.features)
        return by_class(scores.reshape(-1).astype(np.float64)) if len(self.classes) == 2 else scores

    def probabilities(self, encoded: Encoded) -> np.ndarray:
        """Calibrated probabilities, `(n, classes)`."""
        return self.calibration.probabilities(self.scores(encoded))

    def labels(self, encoded: Encoded) -> np.ndarray:
        """The class with the highest score."""
        return self.classes[self.scores(encoded).argmax(axis=1)]

    def unfamiliar(self, encoded: Encoded) -> np.ndarray:
        """Whether each image lies far from the training set."""
        return self.predictions(encoded).unfamiliar

    def predictions(self, encoded: Encoded) -> Predictions:
        """Labels, probabilities and familiarity together."""
        scores = self.scores(encoded)
        class_numbers = scores.argmax(axis=1)
        unfamiliar = self.familiarity.distances(encoded.features, encoded.facts["grain"]) > 1
        unfamiliar |= self.bounds.are_passed(encoded.pixels, encoded.facts, class_numbers)
        if any(levels.black for levels in self.preparation.levels):  # nothing says where 8-bit values would lie
            unfamiliar |= encoded.facts["bits"] == 8
        return Predictions(class_numbers, self.calibration.probabilities(scores), unfamiliar)

    def was_trained_on(self, facts: np.ndarray) -> np.ndarray:
        """For each of an array of `Facts`, whether that picture was in the training set."""
        return np.isin(facts["picture"], self.seen.pictures)

    def class_number(self, label: Any) -> int:
        """The position of a label in `classes`. Labels match as text, since that is how a command line gives them."""
        names = list(map(str, self.classes))
        if str(label) not in names:
            raise DataError(f"The model has no class {str(label)!r}. It has: {listing(names, 20)}.")
        return names.index(str(label))

    def class_weights(self, label: Any) -> tuple[np.ndarray, float]:
        """A class's weights and bias."""
        return weights_of_class(self.classifier, self.class_number(label))


def weights_of_class(classifier: LinearClassifier, number: int) -> tuple[np.ndarray, float]:
    """The weights and bias of the class at this position. Of two classes, the first has the second's, negated."""
    if len(classifier.classes_) != 2:
        return classifier.coef_[number], float(classifier.intercept_[number])
    sign = 1 if number == 1 else -1
    return sign * classifier.coef_[0], sign * float(classifier.intercept_[0])
