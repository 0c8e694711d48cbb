"""One estimator's training on one matrix: check the input, size the steps, run the optimiser, and watch it."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ...data.split import fold_numbers
from ...data.support.progress import track
from . import optimizers
from .coordinates import Coordinates
from .objective import Objective
from .rows import Rows
from .steps import RANK, SAMPLE, Spectrum, Steps
from .targets import check_labels, per_row, row_weights
from .validation import CANDIDATES, HeldOut, choose_alpha

# max_iter="auto"
USUAL_EPOCHS = 8
FEWEST_STEPS = 320  # so small sets get more epochs; in validation too, or the model would be overconfident
NARROW = 1000  # with fewer columns an epoch is cheap and its steps are noisier, so there are half as many again
LONG = 25_000  # with more rows an epoch has so many steps that fewer will do, down to a half
UNPRECONDITIONED = 3  # times the epochs, for L1, max-norm and dropout
VALIDATION_EFFORT = 0.5  # of the epochs is enough to compare alphas

# batch_size="auto". Large batches use the CPU better, and a small set needs the steps more.
BATCH_FROM_ROWS = {0: 128, 8192: 256, 32_768: 512}

# The first guess at alpha, fitted so that the best one usually lies well inside the candidates.
RIDGE_GUESS = 0.006
LASSO_GUESS = 0.05
LEAST_DECAY = 0.05  # a penalty that shrinks no weight by this share in a whole run does the same as any weaker one

FOLDS = 5
MOST_HELD_OUT = 5000  # rows in a fold, on large sets
SMALL_SET = 4 * SAMPLE  # up to this many rows, each fold gets step sizes of its own
MOST_VALUES_TO_COPY = 2**23  # of the rows, for steps that cost less
WATCHED_ROWS = 2048  # the history's loss is measured on this many
CAUTIONS = (1, 4, 32, 1024)  # what the steps are divided by, in turn, until a run does not diverge
TOLERATED_RISE = 1.05  # of the loss: under a very strong penalty, noise can leave it just above its start
RANDOM_MOVE = 0.1  # random search changes a typical score by about this much

History = dict[str, list[float]]


class Stream(IntEnum):
    """Each use of random numbers has a stream of its own, so that none depends on how many another drew."""

    SPECTRUM = 0
    FOLDS = 1
    WATCHED = 2
    OPTIMIZER = 3


def training_memory(n_rows: int, n_features: int, n_classes: int) -> int:
    """About the bytes that training on float16 rows holds, beside the rows themselves."""
    n_models = n_classes * len(CANDIDATES)
    for_weights = n_models * 7 * 4  # seven float32 arrays: weights, velocity, gradient, and a step's temporaries
    for_directions = RANK * 3 * 8  # three float64 arrays, while they are made orthonormal
    for_a_row = 150  # its label, weight, fold, address and place in the shuffle, in a few copies
    return n_features * (for_weights + for_directions) + n_rows * for_a_row


class Training:
    """`model` is a `LinearClassifier`, and is only read."""

    def __init__(self, model: Any, rows: Rows, y: Any, sample_weight: Any, groups: Any) -> None:
        if y is None:
            raise ValueError(f"{type(model).__name__} requires y to be passed, but the target y is None.")
        y = per_row("y", column_or_1d(y, warn=True), len(rows))
        assert_all_finite(y, input_name="y")
        check_labels(y)
        self.model = model
        self.classes, labels = np.unique(y, return_inverse=True)
        if len(self.classes) < 2:
            raise ValueError(f"y has one class only, {self.classes[0]}. Training needs at least two.")
        weights = row_weights(y, sample_weight, model.class_weight)
        used = np.flatnonzero(weights)
        self.groups = None if groups is None else per_row("groups", groups, len(y))[used]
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
        if self.model.optimizer != "momentum" or self.model.max_norm is not None:
            kind = "single"
        elif self.objective.l1_ratio or self.model.dropout:
            kind = "columns"
        else:
            kind = "directions"
        return Spectrum(rows, self.coordinates.variances, kind, self._rng(Stream.SPECTRUM))

    @cached_property
    def spectrum(self) -> Spectrum:
        """That of all the rows."""
        return self._spectrum(self.objective.rows)

    def _rng(self, stream: Stream) -> np.random.Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(stream.value,)))

    @property
    def guess(self) -> float:
        """The middle of the candidates for alpha. It follows the scale of the features and the number of rows."""
        n = len(self.objective)
        energy = self.coordinates.energy
        ridge = RIDGE_GUESS * self.curvature * energy / n
        lasso = LASSO_GUESS * np.sqrt(energy / self.coordinates.original.width / n)
        ratio = self.objective.l1_ratio
        return float(1 / ((1 - ratio) / ridge + ratio / lasso))

    def folds(self, every_row: bool = False) -> np.ndarray:
        """Each row's fold. Large sets hold out a smaller share, unless every row is to be scored."""
        count = FOLDS if every_row else max(FOLDS, len(self.objective) // MOST_HELD_OUT)
        return fold_numbers(self.objective.labels, self.groups, count, self._rng(Stream.FOLDS))

    def search(self) -> HeldOut | None:
        """The best alpha, or None if there are too few rows to hold any out."""
        return choose_alpha(self.objective, self.briefly, self.folds(), self.guess, self._weakest_alpha())

    def _weakest_alpha(self) -> float:
        """Below this, it is the end of the run that holds the weights back, and not the penalty. 0 if not known."""
        if not self.objective.smooth or self.model.optimizer != "momentum":
            return 0.0
        batch_size = self._batch_size(len(self.objective))
        n_steps = self._n_epochs(self.objective, batch_size, 1) * len(self.objective) / batch_size
        sizes = np.atleast_1d(self._steps(self.objective, batch_size, 1).size)
        longest = sizes[..., :-1].max() if sizes.size > 1 else sizes[0]  # the last is the bias's
        return float(LEAST_DECAY / (n_steps * longest))  # a step takes 2 * alpha * size, and the schedule half of that

    def briefly(self, objective: Objective) -> np.ndarray:
        """Weights after a shorter run, which is enough to compare alphas."""
        weights, _ = self._converge(objective, VALIDATION_EFFORT, measure=None)
        return weights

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
        return objective.subset(np.sort(self._rng(Stream.WATCHED).permutation(len(objective))[:WATCHED_ROWS]))

    def _converge(self, objective: Objective, effort: float, measure: Any) -> tuple[np.ndarray, list[Any]]:
        """Run the optimiser, measuring after each epoch. A run that ends worse than it began is never returned."""
        watched = self._watched(objective)
        start = watched.value(objective.zeros())
        cautions = CAUTIONS if self.model.learning_rate == "auto" else (1,)
        for caution in cautions:
            record = []
            with np.errstate(all="ignore"):
                run, finished = self._epochs(objective, effort, caution)
                for weights in run:
                    if not np.isfinite(weights).all():
                        break
                    if measure:
                        record.append(measure(finished(weights)))
                weights = finished(weights)
                if (watched.value(weights) <= TOLERATED_RISE * start).all():
                    return weights, record
        raise ValueError(
            f"Training diverged with learning_rate={self.model.learning_rate!r}: the loss ended higher than it began. "
            "Use a smaller learning_rate, or 'auto'."
        )

    def _batch_size(self, n_rows: int) -> int:
        if self.model.optimizer not in ("momentum", "sgd"):
            return n_rows
        if self.model.batch_size == "auto":
            return min(max(size for rows, size in BATCH_FROM_ROWS.items() if n_rows >= rows), n_rows)
        return min(self.model.batch_size, n_rows)

    def _n_epochs(self, objective: Objective, batch_size: int, effort: float) -> int:
        if self.model.max_iter != "auto":
            return self.model.max_iter
        epochs = USUAL_EPOCHS * (1.5 if objective.rows.width < NARROW else 1)
        epochs *= np.clip(np.sqrt(LONG / len(objective)), 0.5, 1)
        steps_in_an_epoch = np.ceil(len(objective) / batch_size)
        epochs = max(effort * epochs, FEWEST_STEPS / steps_in_an_epoch)
        if not objective.smooth or objective.dropout:
            epochs *= UNPRECONDITIONED
        return int(np.ceil(epochs))

    def _steps(self, objective: Objective, batch_size: int, caution: float) -> Steps:
        if self.model.learning_rate != "auto":
            return Steps(float(self.model.learning_rate))
        # A small fold needs its own: long steps along directions that only its held-out rows have would fill the
        # weights with noise there, and a weak penalty would never clear it.
        is_small_fold = len(objective) < len(self.objective) <= SMALL_SET
        spectrum = self._spectrum(objective.rows) if is_small_fold else self.spectrum
        return spectrum.steps(objective, caution * self.curvature, batch_size, self.model.optimizer == "momentum")

    def _epochs(self, objective: Objective, effort: float, caution: float) -> tuple[Iterator[np.ndarray], Any]:
        """The weights before the first epoch and after each, and a function that makes them the objective's own."""
        batch_size = self._batch_size(len(objective))
        epochs = self._n_epochs(objective, batch_size, effort)
        steps = self._steps(objective, batch_size, caution)
        finished: Any = np.asarray
        if steps.directions is not None and len(objective) * objective.rows.width <= MOST_VALUES_TO_COPY:
            finished = steps.gathered
            rows, steps = steps.spread_out(objective.rows)
            objective = replace(objective, rows=rows)
        rng = self._rng(Stream.OPTIMIZER)
        if self.model.optimizer == "random":
            spread = RANDOM_MOVE * self.coordinates.energy**-0.5 if self.model.learning_rate == "auto" else steps.size
            run = optimizers.random_search(objective, epochs, spread, rng)
        elif self.model.optimizer == "gd":
            run = optimizers.gradient_descent(objective, epochs, steps, rng)
        elif self.model.optimizer == "sgd":
            run = optimizers.sgd(objective, epochs, steps, rng, batch_size)
        else:
            run = optimizers.momentum_sgd(objective, epochs, steps, rng, batch_size)
        return track(run, "Training" if effort == 1 else "Validating", epochs + 1), finished
