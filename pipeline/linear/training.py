"""One estimator's training on one matrix: check the input, size the steps, run the optimiser, and watch it."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ...data.progress import track
from ...data.split import fold_numbers
from . import optimizers
from .coordinates import Coordinates
from .objective import Objective
from .rows import Rows
from .steps import SAMPLE, Spectrum, Steps
from .validation import HeldOut, choose_alpha

FEWEST_EPOCHS, FEWEST_STEPS = 8, 320
WATCHED_ROWS = 2048  # the history's loss is measured on this many
MOST_HELD_OUT = 5000  # rows in a fold, on large sets
History = dict[str, list[float]]


def _per_row(name: str, values: Any, n: int, dtype: Any = None) -> np.ndarray:
    values = np.asarray(values, dtype)
    if values.shape != (n,):
        raise ValueError(f"{name} has shape {values.shape}, and there are {n} rows. Give one for each row.")
    return values


def check_labels(y: Any) -> None:
    """Raise for labels that are not classes, such as measurements. Many classes of a few rows each are fine."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        check_classification_targets(y)


def row_weights(y: np.ndarray, sample_weight: Any, class_weight: Any) -> np.ndarray:
    """Each row's sample weight times its class's weight. "balanced" gives every class the same total."""
    weights = np.ones(len(y)) if sample_weight is None else _per_row("sample_weight", sample_weight, len(y), float)
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must be finite and not negative.")
    if class_weight == "balanced":
        labels = np.unique(y, return_inverse=True)[1]
        weights = weights / np.maximum(np.bincount(labels, weights), np.finfo(float).tiny)[labels]
    elif class_weight is not None:
        weights = weights * compute_sample_weight(dict(class_weight), y)
    if not weights.any():
        raise ValueError("Every sample weight is zero. At least one must be positive.")
    return weights


class Training:
    """`model` is a `LinearClassifier`, and is only read."""

    def __init__(self, model: Any, rows: Rows, y: Any, sample_weight: Any, groups: Any) -> None:
        if y is None:
            raise ValueError(f"{type(model).__name__} requires y to be passed, but the target y is None.")
        y = _per_row("y", column_or_1d(y, warn=True), len(rows))
        assert_all_finite(y, input_name="y")
        check_labels(y)
        self.model, (self.classes, labels) = model, np.unique(y, return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError(f"y has one class only, {self.classes[0]}. Training needs at least two.")
        weights = row_weights(y, sample_weight, model.class_weight)
        self.used = used = np.flatnonzero(weights)
        self.groups = None if groups is None else _per_row("groups", groups, len(y))[used]
        self.seed = np.random.SeedSequence(model.random_state).entropy
        l1_ratio = {"l1": 1.0, "elasticnet": float(model.l1_ratio)}.get(model.penalty, 0.0)
        self.coordinates = Coordinates(rows.subset(used), may_rotate=not (l1_ratio or model.dropout))
        loss, self.curvature = model.loss_and_curvature(len(self.classes))
        self.objective = Objective(
            self.coordinates.rows,
            labels[used],
            loss,
            l1_ratio=l1_ratio,
            max_norm=model.max_norm,
            dropout=float(model.dropout),
            sample_weight=weights[used] / weights[used].mean(),
            n_classes=len(self.classes),
        )

    def _spectrum(self, rows: Rows) -> Spectrum:
        model = self.model
        plain = model.optimizer != "momentum" or model.max_norm is not None
        kind = "single" if plain else "columns" if self.objective.l1_ratio or model.dropout else "directions"
        return Spectrum(rows, self.coordinates.variances, kind, self._rng(0))

    @cached_property
    def spectrum(self) -> Spectrum:
        """That of all the rows."""
        return self._spectrum(self.objective.rows)

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(purpose,)))

    @property
    def guess(self) -> float:
        """The middle of the candidates for alpha. It follows the scale of the features and the number of rows."""
        n, energy, ratio = len(self.objective), self.coordinates.energy, self.objective.l1_ratio
        ridge, lasso = 0.006 * self.curvature * energy / n, 0.05 * np.sqrt(energy / self.coordinates.original.width / n)
        return float(1 / ((1 - ratio) / ridge + ratio / lasso))

    def folds(self, every_row: bool = False) -> np.ndarray:
        """Each row's fold. Large sets hold out a smaller share, unless every row is to be scored."""
        count = 5 if every_row else max(5, len(self.objective) // MOST_HELD_OUT)
        return fold_numbers(self.objective.labels, self.groups, count, self._rng(1))

    def search(self) -> HeldOut | None:
        """The best alpha, or None if there are too few rows to hold any out."""
        return choose_alpha(self.objective, self.briefly, self.folds(), self.guess)

    def briefly(self, objective: Objective) -> np.ndarray:
        """Weights after a shorter run, which is enough to compare alphas."""
        return self._converge(objective, 0.5, lambda weights: None)[0]

    def final(self, alpha: float, validation: tuple[Rows, np.ndarray] | None) -> tuple[np.ndarray, np.ndarray, History]:
        """Coefficients, intercepts and history from all rows."""
        objective = replace(self.objective, alpha=alpha)
        watched = self._watched(objective)

        def measure(weights: np.ndarray) -> tuple[float, float]:
            accuracy = np.nan
            if validation:
                coefficients, intercepts = self.coordinates.restore(weights[0])
                scores = validation[0].times(coefficients.T) + intercepts
                accuracy = np.mean(self.classes[scores.argmax(axis=1)] == validation[1])
            return float(watched.value(weights)[0]), float(accuracy)

        weights, record = self._converge(objective, 1, measure)
        history = {"loss": [loss for loss, _ in record], "validation_accuracy": [accuracy for _, accuracy in record]}
        return *self.coordinates.restore(weights[0]), history

    def _watched(self, objective: Objective) -> Objective:
        return objective.subset(np.sort(self._rng(2).permutation(len(objective))[:WATCHED_ROWS]))

    def _converge(self, objective: Objective, effort: float, measure: Any) -> tuple[np.ndarray, list[Any]]:
        """Run the optimiser, measuring after each epoch. A run that ends worse than it began is never returned."""
        watched = self._watched(objective)
        start = watched.value(objective.zeros())
        for caution in (1, 4, 32, 1024) if self.model.learning_rate == "auto" else (1,):
            record = []
            with np.errstate(all="ignore"):
                for weights in self._epochs(objective, effort, caution):
                    if not np.isfinite(weights).all():
                        break
                    record.append(measure(weights))
                if (watched.value(weights) <= 1.05 * start).all():
                    return weights, record
        raise ValueError(
            f"Training diverged with learning_rate={self.model.learning_rate!r}: the loss ended higher than it began. "
            "Use a smaller learning_rate, or 'auto'."
        )

    def _epochs(self, objective: Objective, effort: float, caution: float) -> Iterator[np.ndarray]:
        model, n, rng = self.model, len(objective), self._rng(3)
        size = (256 if n >= 8192 else 128) if model.batch_size == "auto" else model.batch_size
        size = min(size, n) if model.optimizer in ("momentum", "sgd") else n
        epochs = model.max_iter
        if epochs == "auto":
            least = FEWEST_EPOCHS * (1.5 if objective.rows.width < 1000 else 1)  # few columns: cheap, and noisier
            least *= np.clip(np.sqrt(100_000 / n), 0.5, 1)  # many rows: many steps in each epoch
            slower = 1 if objective.smooth and not objective.dropout else 3  # without the preconditioner
            epochs = int(np.ceil(slower * max(effort * least, FEWEST_STEPS / np.ceil(n / size))))
        if model.learning_rate == "auto":
            # A small fold needs its own: long steps along directions that only its held-out rows have would fill
            # the weights with noise there, and a weak penalty would never clear it.
            own = n < len(self.objective) <= 4 * SAMPLE
            spectrum = self._spectrum(objective.rows) if own else self.spectrum
            step = spectrum.steps(objective, caution * self.curvature, size, model.optimizer == "momentum")
        else:
            step = Steps(float(model.learning_rate))
        if model.optimizer == "random":
            spread = 0.1 * self.coordinates.energy**-0.5 if model.learning_rate == "auto" else step.size
            run = optimizers.random_search(objective, epochs, spread, rng)
        elif model.optimizer == "gd":
            run = optimizers.gradient_descent(objective, epochs, step, rng)
        else:
            run = (optimizers.sgd if model.optimizer == "sgd" else optimizers.momentum_sgd)(
                objective, epochs, step, rng, size
            )
        return track(run, "Training" if effort == 1 else "Validating", epochs + 1)
