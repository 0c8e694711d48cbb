"""Split a class's score exactly among the places in a picture."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.errors import DataError, listing
from .pictures import refuse
from .streaming import apply

if TYPE_CHECKING:
    from .classifier import ImageClassifier


@dataclass(frozen=True, eq=False)
class Explanation:
    """`map.sum() + constant == score`. Maps are `(height, width)` at the working size, and positive for the class."""

    label: Any
    score: float  # the class's column of `decision_function`; with two classes, that one score or its negative
    constant: float  # the class's bias, the same for every image
    confidence: float
    blocks: dict[str, np.ndarray]
    image: np.ndarray  # the picture as the model saw it

    @property
    def map(self) -> np.ndarray:
        """The evidence of all the blocks together."""
        return np.sum(list(self.blocks.values()), axis=0)


def class_number(model: "ImageClassifier", label: Any) -> int:
    """The position of a label in `classes_`. Labels match as text, since that is how a command line gives them."""
    names = list(map(str, model.classes_))
    if str(label) not in names:
        raise DataError(f"The model has no class {str(label)!r}. It has: {listing(names, 20)}.")
    return names.index(str(label))


def class_weights(model: "ImageClassifier", label: Any) -> tuple[np.ndarray, float]:
    """A class's weights and bias. Of two classes, the first has the negatives of the second's."""
    number = class_number(model, label)
    row, sign = (0, 2 * number - 1) if len(model.classes_) == 2 else (number, 1)
    return sign * model.classifier_.coef_[row], sign * float(model.classifier_.intercept_[row])


def explain(model: "ImageClassifier", image: Any, label: Any) -> Explanation:
    """See `ImageClassifier.explain`."""
    prepared = model.preparation_.read([image])
    chunk = apply(model, prepared, ("features", "scores"))
    refuse([image], chunk.errors)
    number = int(chunk.scores[0].argmax()) if label is None else class_number(model, label)
    weights, constant = class_weights(model, model.classes_[number])
    return Explanation(
        model.classes_.tolist()[number],
        float(chunk.features[0] @ weights) + constant,
        constant,
        float(model.probabilities(chunk.scores)[0, number]),
        model.features_.evidence(prepared.pixels[0], chunk.features[0], weights),
        prepared.pixels[0],
    )
