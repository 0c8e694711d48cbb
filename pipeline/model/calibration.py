"""From scores to probabilities that are true at the training set's own mix of classes."""

from typing import NamedTuple

import numpy as np

from ..linear.losses import softmax


class Calibration(NamedTuple):
    """softmax(scores / temperature + offsets). The offsets undo what class weights did to the scores."""

    temperature: float
    offsets: np.ndarray  # (classes,)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """`(n, classes)`, from scores of that shape."""
        return softmax(scores.astype(np.float64) / self.temperature + self.offsets)
