"""Split a class's score exactly among the places in a picture."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.inputs import note_unused_parts, refuse, with_unused_parts
from ...data.support.errors import DataError, listing
from ..engine.resources import Resources
from ..linear.estimators import LinearClassifier
from .fitted import FittedModel

MAPS_MEMORY = 2  # times what prediction needs


@dataclass(frozen=True, eq=False)
class Explanation:
    """Where the evidence for one class lies in one image: `map.sum() + constant == score`.

    Attributes
    ----------
    label : object
        The class.
    score : float
        Its column of `decision_function`; with two classes, that one score or its negative.
    constant : float
        Its bias, which is the same for every image.
    confidence : float
        Its probability.
    blocks : dict of ndarrays of shape (height, width)
        Each block's evidence, at the working size. It is positive where it is for the class.
    image : ndarray of shape (height, width, channels)
        The picture as the model saw it.
    """

    label: Any
    score: float
    constant: float
    confidence: float
    blocks: dict[str, np.ndarray]
    image: np.ndarray

    @property
    def map(self) -> np.ndarray:
        """The evidence of all the blocks together."""
        return np.sum(list(self.blocks.values()), axis=0)


def why_not_explained(model: FittedModel) -> str | None:
    """The reason, if a user's own part keeps the model's scores from being traced to pixels."""
    if type(model.classifier).decision_function is not LinearClassifier.decision_function:
        return f"{type(model.classifier).__name__} has its own decision_function, which need not be a sum of terms."
    lacking = [block for block in model.stack.extractors if not block.has_evidence_maps]
    if not model.stack.has_evidence_maps:
        names = listing(type(part).__name__ for part in lacking or [model.stack])
        return f"{names} makes features in its own way. Give it `attribute` and `footprint`, to say from which pixels."
    return None


def explain(model: FittedModel, image: Any, label: Any, resources: Resources) -> Explanation:
    """The evidence in one image for a class; with no `label`, for the one that is predicted."""
    if reason := why_not_explained(model):
        raise DataError(f"This model cannot be explained: {reason}")
    resources.require_memory(MAPS_MEMORY * model.least_memory, "Explaining")
    prepared = model.preparation.read([image])
    refuse([image], model.errors(prepared))
    note_unused_parts([image], with_unused_parts(prepared.facts))
    encoded = model.encode(prepared)
    probabilities = model.probabilities(encoded)[0]
    number = int(model.scores(encoded).argmax()) if label is None else model.class_number(label)
    weights, bias = model.class_weights(model.classes[number])
    return Explanation(
        label=model.classes.tolist()[number],
        score=float(encoded.features[0] @ weights) + bias,
        constant=bias,
        confidence=float(probabilities[number]),
        blocks=model.stack.evidence(prepared.pixels[0], encoded.features[0], weights),
        image=prepared.pixels[0],
    )
