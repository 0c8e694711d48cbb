"""A mixture of Gaussians with diagonal covariances, and the gradients of its likelihood."""

from typing import NamedTuple

import numpy as np

from ..kernels.mixture import add_posterior_sums
from .patches import Filters

ROUNDS = 8  # of expectation and maximisation; more do not help a classifier
FIRST_VARIANCE = 0.3  # of the points' mean variance, so that the first round is nearly one of K-means
LEAST_VARIANCE = 0.02  # of each column's own; it is added, so that no component shrinks onto the blank patches
TINY = 1e-4  # keeps a column that never varies, or a component that gets no point, from dividing by zero


class Mixture(NamedTuple):
    """`weights (components,)`, and `means` and `variances (components, d)`."""

    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray


class Sums(NamedTuple):
    """For each set of points and each component, the mean over the points of the posterior times 1, z and z ** 2."""

    masses: np.ndarray  # (n, components, 1)
    firsts: np.ndarray  # (n, components, d)
    seconds: np.ndarray


class Scorer:
    """A mixture, laid out for the kernel."""

    def __init__(self, mixture: Mixture) -> None:
        self.mixture = mixture
        weights, means, variances = mixture
        self._filters = Filters(np.hstack([means / variances, -0.5 / variances]))
        self._constants = np.log(weights) - 0.5 * (means**2 / variances + np.log(variances)).sum(axis=1)
        self._by_mass = weights[:, None] ** -0.5
        self._by_mean = self._by_mass * variances**-0.5
        self._by_deviation = self._by_mass / variances * np.float32(0.5**0.5)

    def sums(self, points: np.ndarray) -> Sums:
        """For sets of points `(n, count, d)`."""
        n, count, d = points.shape
        sums = np.zeros((n, len(self._constants), 2 * d), np.float32)
        masses = np.zeros(sums.shape[:2], np.float32)
        add_posterior_sums(points, self._filters.bank, self._filters.gains, self._constants, sums, masses)
        sums /= count
        return Sums(masses[..., None] / count, sums[..., :d], sums[..., d:])

    def gradients(self, points: np.ndarray) -> np.ndarray:
        """The plain Fisher vector of each set of points: by the weights, then by the means, then by the deviations."""
        weights, means, variances = self.mixture
        masses, firsts, seconds = self.sums(points)
        misses = firsts - masses * means
        squares = seconds - (firsts + misses) * means  # of the distance from the mean
        parts = (
            (masses - weights[:, None]) * self._by_mass,
            misses * self._by_mean,
            (masses * variances - squares) * self._by_deviation,
        )
        return np.hstack([part.reshape(len(points), -1) for part in parts])


def learn_mixture(points: np.ndarray, n_components: int, rng: np.random.Generator) -> Mixture:
    """Fit one to float32 `points (count, d)`, from means that are some of the points."""
    spread = points.var(axis=0) + np.float32(TINY)
    means = points[rng.choice(len(points), n_components, replace=len(points) < n_components)]
    weights = np.full(n_components, 1 / n_components, np.float32)
    mixture = Mixture(weights, means, np.full_like(means, FIRST_VARIANCE * spread.mean()))
    for _ in range(ROUNDS):
        masses, firsts, seconds = (sums[0] for sums in Scorer(mixture).sums(points[None]))
        masses += np.float32(TINY / len(points))
        means = firsts / masses
        variances = np.maximum(seconds / masses - means**2, 0) + np.float32(LEAST_VARIANCE) * spread
        weights = masses[:, 0] + np.float32(1 / len(points))
        mixture = Mixture(weights / weights.sum(), means, variances)
    return mixture
