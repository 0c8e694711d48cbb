"""Put a matrix into the form in which SGD is quickest, and take the weights back."""

import numpy as np
from scipy import linalg

from .rows import Rows

MOST_ROWS_TO_REDUCE = (
    2500  # the factorisation grows with the cube of the rows, and beyond this costs more than it saves
)
LEAST_WIDTH_TO_REDUCE = 1.5  # columns for each row; with fewer, there is too little to gain
MOST_COLUMN_VARIANCE = 100  # times the median, when the total is taken: a few huge columns must not set it


class Coordinates:
    """Centred rows, which part the bias from the weights; and for a wide matrix, its rows in a basis of their span.

    With an L2 penalty the best weights are a mixture of the rows. If X X' = L L', then L has the same dot products
    as X in n columns, so training on L is the same problem and costs less. Rotation would spoil L1 and dropout.
    """

    def __init__(self, rows: Rows, may_rotate: bool) -> None:
        self.mean, self.variances = rows.moments()
        self.rows = self.original = rows.centred(self.mean)
        varying = self.variances[self.variances > 0]
        self.energy = (
            float(np.minimum(varying, MOST_COLUMN_VARIANCE * np.median(varying)).sum()) if len(varying) else 1.0
        )
        self.factor = None
        is_wide = len(rows) <= MOST_ROWS_TO_REDUCE and rows.width > LEAST_WIDTH_TO_REDUCE * len(rows)
        if may_rotate and is_wide and len(varying):
            gram = self.rows.gram().astype(np.float64)
            # Rounding can leave the matrix short of positive definite by about this much.
            gram[np.diag_indices_from(gram)] += (
                4 * np.finfo(rows.dtype).eps * (np.trace(gram) + rows.width * gram.max() / 100)
            )
            self.factor = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
            self.rows = Rows(np.ascontiguousarray(self.factor, rows.dtype))
            self.variances = np.mean(self.factor**2, axis=0)

    def restore(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Coefficients and intercepts for the original columns, from weights `(classes, columns + 1)`."""
        coefficients = weights[:, :-1]
        if self.factor is not None:
            mixture = linalg.solve_triangular(self.factor, coefficients.T, lower=True, trans="T").T
            coefficients = self.original.weighted_sums(mixture.astype(weights.dtype))
        intercepts = weights[:, -1] - coefficients @ self.original.centre.astype(np.float64)
        return np.ascontiguousarray(coefficients), intercepts
