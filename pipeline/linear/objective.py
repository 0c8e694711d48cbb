"""What every optimiser minimises: mean loss + alpha * (l1_ratio * sum(|W|) + (1 - l1_ratio) * sum(W ** 2))."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from . import penalties
from .batches import Batch
from .losses import Loss, cross_entropy
from .rows import Rows


@dataclass
class Objective:
    """A training problem, for one or several values of `alpha` at once.

    Weights have the shape `(n_alphas, n_classes, n_features + 1)`. The last column is the bias, which is not penalised.

    Parameters
    ----------
    rows : array-like of shape (n, n_features)
    labels : array-like of shape (n,)
        Each row's class, from 0.
    loss : callable, default=cross_entropy
    alpha : float or array-like, default=0
    l1_ratio, max_norm, dropout
        As in `Softmax`.
    sample_weight : ndarray of shape (n,), optional
        With a mean of 1.
    n_classes : int, optional

    See Also
    --------
    momentum_sgd : Minimises one.

    Examples
    --------
    >>> from visword.pipeline.linear import Objective
    >>> objective = Objective([[-1.0], [1.0]], [0, 1], alpha=[0.1, 1])
    >>> objective.value(objective.zeros()).round(3)  # ln 2
    array([0.693, 0.693])
    """

    rows: Any  # a matrix, or Rows
    labels: np.ndarray  # 0 to classes - 1
    loss: Loss = cross_entropy
    alpha: Any = 0.0
    l1_ratio: float = 0.0
    max_norm: float | None = None
    dropout: float = 0.0
    sample_weight: np.ndarray | None = None  # with a mean of 1
    n_classes: int = 0

    def __post_init__(self) -> None:
        self.rows = self.rows if isinstance(self.rows, Rows) else Rows(np.asarray(self.rows))
        self.labels = np.asarray(self.labels)
        self.n_classes = self.n_classes or int(self.labels.max()) + 1
        self.alpha = np.asarray(self.alpha, self.rows.dtype).reshape(-1, 1, 1)
        self.ridge = self.alpha * (1 - self.l1_ratio)
        self.lasso = self.alpha * self.l1_ratio

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def smooth(self) -> bool:
        """Whether the penalty is all in the gradient, with nothing left for `constrain` to do."""
        return not self.l1_ratio and self.max_norm is None

    def subset(self, index: np.ndarray) -> Self:
        """The same problem on some of the rows."""
        weights = None if self.sample_weight is None else self.sample_weight[index] / self.sample_weight[index].mean()
        return replace(self, rows=self.rows.subset(index), labels=self.labels[index], sample_weight=weights)

    def zeros(self) -> np.ndarray:
        """Weights that give every class the same score."""
        return np.zeros((len(self.alpha), self.n_classes, self.rows.width + 1), self.rows.dtype)

    def scores(self, weights: np.ndarray) -> np.ndarray:
        """`(alphas, n, classes)` for all the rows."""
        return np.concatenate([_scores(weights, inputs) for _, inputs in self.rows.batches(_count(weights))], axis=1)

    def value(self, weights: np.ndarray) -> np.ndarray:
        """The objective for each alpha, without dropout."""
        batches = self.rows.batches(_count(weights))
        losses = (self._loss(weights, inputs, at)[0] * (at.stop - at.start) for at, inputs in batches)
        total = sum(losses) / len(self)
        total = total + self.ridge.ravel() * penalties.l2(weights[..., :-1])[0]
        return total + self.lasso.ravel() * penalties.l1(weights[..., :-1])[0] if self.l1_ratio else total

    def gradient(self, weights: np.ndarray, batch: np.ndarray | slice, rng: np.random.Generator) -> np.ndarray:
        """The gradient of the loss on a batch of rows, and of the L2 penalty."""
        if self.dropout:
            inputs = Batch(penalties.dropout(self.rows.take(batch), self.dropout, rng))
        else:
            inputs = self.rows.batch(batch, _count(weights))
        gradient = np.multiply(2 * self.ridge, weights, order="C")
        flat = gradient.reshape(-1, gradient.shape[2])
        by_score = self._loss(weights, inputs, batch)[1].swapaxes(1, 2).reshape(len(flat), -1)
        inputs.add_weighted(by_score, flat)
        flat[:, -1] = by_score.sum(axis=1)
        return gradient

    def constrain(self, weights: np.ndarray, step: Any) -> np.ndarray:
        """What follows a gradient step of this size: L1's proximal step and the max-norm projection, in place."""
        if self.l1_ratio:
            amount = np.broadcast_to(self.lasso * step, weights.shape)[..., :-1]
            weights[..., :-1] = penalties.soft_threshold(weights[..., :-1], amount)
        if self.max_norm is not None:
            weights[..., :-1] = penalties.project_max_norm(weights[..., :-1], self.max_norm)
        return weights

    def _loss(self, weights: np.ndarray, inputs: Batch, index: np.ndarray | slice) -> tuple[Any, np.ndarray]:
        shares = None if self.sample_weight is None else self.sample_weight[index]
        return self.loss(_scores(weights, inputs), self.labels[index], shares)


def _count(weights: np.ndarray) -> int:
    return weights.shape[0] * weights.shape[1]


def _scores(weights: np.ndarray, inputs: Batch) -> np.ndarray:
    # Stored class by class, so that the losses' sums over classes run along whole batches at a time.
    flat = weights.reshape(-1, weights.shape[2])
    scores = np.add(inputs.dots(flat), flat[:, -1:], order="C")
    return scores.reshape(*weights.shape[:2], -1).swapaxes(1, 2)
