"""A quick judge of features: ridge regression, whose held-out predictions all come from one matrix inverse.

With H = (K + lambda I)^-1 and A = H Y, the prediction for a set g of rows, from a model that never saw them, is
Y_g - (H_gg)^-1 A_g. It serves only to compare settings; the classifier that is kept is always trained by SGD.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from .linear.validation import calibrated_errors

RIDGES = 4.0 ** np.arange(-7, 2)  # times the mean squared length of a row


class Verdict(NamedTuple):
    """How some features did."""

    error: float  # the mean of `errors` over the classes
    errors: np.ndarray  # for each row that can be scored
    right: np.ndarray
    ridge: int  # the position in RIDGES that did best


class Judge:
    """Scores Gram matrices of one sample. Rows of one unit are left out together, and every class counts the same."""

    def __init__(self, labels: np.ndarray, units: np.ndarray) -> None:
        labels, units = np.unique(labels, return_inverse=True)[1], np.unique(units, return_inverse=True)[1]
        self.weights = len(labels) / (labels.max() + 1) / np.bincount(labels)[labels]
        self.targets = np.eye(labels.max() + 1, dtype=np.float32)[labels] - np.float32(1 / (labels.max() + 1))
        self.together = [np.flatnonzero(units == unit) for unit in np.flatnonzero(np.bincount(units) > 1)]
        units_of_class = np.bincount(np.unique([labels, units], axis=1)[0])
        self.scored = np.flatnonzero(units_of_class[labels] > 1)
        self.labels, shares = labels[self.scored], self.weights[self.scored]
        self.shares = shares / (shares.sum() or 1)

    @property
    def can_tell(self) -> bool:
        """Whether there are enough rows to compare settings on."""
        return len(self.scored) >= 10 and len(np.unique(self.labels)) > 1

    def _at(self, gram: np.ndarray, ridge: int) -> Verdict:
        size = np.trace(gram) / len(gram) or 1.0
        system = np.add(gram, np.float32(size / 20), order="F")  # the constant stands for a bias
        system[np.diag_indices_from(system)] += size * RIDGES[ridge] / self.weights
        factor, failed = lapack.spotrf(system, lower=True, overwrite_a=True)
        if failed:  # too little ridge for float32
            return Verdict(np.inf, np.full(len(self.scored), 2.0), np.zeros(len(self.scored), bool), ridge)
        root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]  # H = root.T @ root
        duals = root.T @ (root @ self.targets)
        residuals = duals / np.einsum("ij,ij->j", root, root)[:, None]
        for rows in self.together:
            columns = root[:, rows].astype(np.float64)
            residuals[rows] = np.linalg.solve(columns.T @ columns, duals[rows])
        scores = (self.targets - residuals)[self.scored]
        errors = calibrated_errors(scores, self.labels, self.shares)[0]
        return Verdict(float(self.shares @ errors), errors, scores.argmax(axis=1) == self.labels, ridge)

    def __call__(self, gram: np.ndarray, start: int = 4) -> Verdict:
        """The verdict at the best ridge, found by walking downhill from `start`."""
        best = self._at(gram, start)
        for step in 1, -1:
            while 0 <= best.ridge + step < len(RIDGES):
                trial = self._at(gram, best.ridge + step)
                if trial.error >= best.error and np.isfinite(best.error):
                    break
                best = trial
            if best.ridge != start:
                break
        return best

    def beats(self, challenger: Verdict, holder: Verdict) -> bool:
        """Whether the challenger is better by more than the standard error of the difference, row by row."""
        gains = holder.errors - challenger.errors
        gain = self.shares @ gains
        return bool(gain > np.linalg.norm(self.shares * (gains - gain)))

    def harms_a_class(self, challenger: Verdict, holder: Verdict) -> bool:
        """Whether any one class is plainly worse off, as left and right arrows are when mirrored, whatever the mean."""
        counts = np.maximum(np.bincount(self.labels), 1)
        losses = challenger.errors - holder.errors
        mean = np.bincount(self.labels, losses) / counts
        squares = np.bincount(self.labels, (losses - mean[self.labels]) ** 2)
        pooled = squares.sum() / max((counts - 1).sum(), 1)  # a few rows can agree by chance
        error = np.sqrt(np.maximum(squares / counts, pooled) / counts)
        return bool(np.any(mean > np.maximum(0.12, 3 * error)))
