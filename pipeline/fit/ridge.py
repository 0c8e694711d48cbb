"""A quick score for features: ridge regression, whose held-out predictions all come from one matrix inverse.

With H = (K + lambda I)^-1 and A = H Y, the prediction for a set g of rows, from a model that never saw them, is
Y_g - (H_gg)^-1 A_g. It serves only to compare settings; the classifier that is kept is always trained by SGD.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from ...data.split import numbered
from ..linear.validation import calibrated_errors

RIDGES = 4.0 ** np.arange(-7, 2)  # times the mean squared length of a row
USUAL_RIDGE = 4  # the position in RIDGES that a first search starts from
BIAS_SHARE = 20  # a constant column, whose square is this many times smaller than a row's, stands for the bias
FEWEST_ROWS = 30  # with fewer, a difference between settings is mostly chance, and choosing by it flatters validation
WORST_ERROR = 2.0  # of a Brier score
# A class is harmed if its Brier score rises by this much, and by this many standard errors. Any of many classes may
# pass a looser test by chance.
HARM = 0.12
HARM_STANDARD_ERRORS = 3


class RidgeScore(NamedTuple):
    """How some features did."""

    error: float  # the mean of `errors`, in which every class counts the same
    errors: np.ndarray  # the calibrated Brier score of each row that can be scored
    right: np.ndarray  # whether each of those rows got its label
    ridge: int  # the position in RIDGES that did best


class RidgeScorer:
    """Scores Gram matrices of one sample. Rows of one unit are left out together, and every class counts the same."""

    def __init__(self, labels: np.ndarray, units: np.ndarray, sample_weight: np.ndarray) -> None:
        labels = numbered(labels)
        units = numbered(units)
        n_classes = labels.max() + 1
        self._weights = len(labels) / n_classes * sample_weight / np.bincount(labels, sample_weight)[labels]
        self._targets = np.eye(n_classes, dtype=np.float32)[labels] - np.float32(1 / n_classes)
        self._shared_units = [np.flatnonzero(units == unit) for unit in np.flatnonzero(np.bincount(units) > 1)]

        # A class with one unit has nothing left to learn from when that unit is left out.
        units_of_class = np.bincount(np.unique([labels, units], axis=1)[0])
        self._scored = np.flatnonzero(units_of_class[labels] > 1)
        self._labels = labels[self._scored]
        self._shares = self._weights[self._scored] / (self._weights[self._scored].sum() or 1)

    @property
    def has_enough_rows(self) -> bool:
        """Whether settings can be compared on this sample."""
        return len(self._scored) >= FEWEST_ROWS and len(np.unique(self._labels)) > 1

    def score(self, gram: np.ndarray, start: int = USUAL_RIDGE) -> RidgeScore:
        """The score at the best ridge, found by walking downhill from `start`."""
        first = self._score_at(gram, start)
        stronger = self._walk(gram, first, step=1)
        return self._walk(gram, first, step=-1) if stronger is first else stronger

    def _walk(self, gram: np.ndarray, best: RidgeScore, step: int) -> RidgeScore:
        while 0 <= best.ridge + step < len(RIDGES):
            trial = self._score_at(gram, best.ridge + step)
            if trial.error >= best.error and np.isfinite(best.error):
                break
            best = trial
        return best

    def _score_at(self, gram: np.ndarray, ridge: int) -> RidgeScore:
        size = np.trace(gram) / len(gram) or 1.0
        system = np.add(gram, np.float32(size / BIAS_SHARE), order="F")
        system[np.diag_indices_from(system)] += size * RIDGES[ridge] / self._weights
        factor, failed = lapack.spotrf(system, lower=True, overwrite_a=True)
        if failed:  # too little ridge for float32
            return RidgeScore(np.inf, np.full(len(self._scored), WORST_ERROR), np.zeros(len(self._scored), bool), ridge)
        root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]  # H = root.T @ root
        duals = root.T @ (root @ self._targets)
        residuals = duals / np.einsum("ij,ij->j", root, root)[:, None]
        for rows in self._shared_units:
            columns = root[:, rows].astype(np.float64)
            residuals[rows] = np.linalg.solve(columns.T @ columns, duals[rows])
        predictions = (self._targets - residuals)[self._scored]
        errors, _ = calibrated_errors(predictions, self._labels, self._shares)
        return RidgeScore(float(self._shares @ errors), errors, predictions.argmax(axis=1) == self._labels, ridge)

    def guessing(self) -> RidgeScore:
        """The score for giving every class the same probability."""
        errors = np.full(len(self._scored), 1 - 1 / self._targets.shape[1])
        return RidgeScore(float(errors[0]), errors, np.zeros(len(errors), bool), USUAL_RIDGE)

    def beats(self, challenger: RidgeScore, holder: RidgeScore, by: float = 1) -> bool:
        """Whether the challenger is better by more than this many standard errors of the difference, row by row."""
        gains = holder.errors - challenger.errors
        gain = self._shares @ gains
        return bool(gain > by * np.linalg.norm(self._shares * (gains - gain)))

    def harms_a_class(self, challenger: RidgeScore, holder: RidgeScore) -> bool:
        """Whether any one class is plainly worse off, as left and right arrows are when mirrored, whatever the mean."""
        counts = np.maximum(np.bincount(self._labels), 1)
        losses = challenger.errors - holder.errors
        mean_loss = np.bincount(self._labels, losses) / counts
        squares = np.bincount(self._labels, (losses - mean_loss[self._labels]) ** 2)
        pooled_variance = squares.sum() / max((counts - 1).sum(), 1)  # a few rows can agree by chance
        standard_error = np.sqrt(np.maximum(squares / counts, pooled_variance) / counts)
        return bool(np.any(mean_loss > np.maximum(HARM, HARM_STANDARD_ERRORS * standard_error)))
