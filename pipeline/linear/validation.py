"""Choose `alpha` on held-out rows, with all the candidates trained side by side."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .losses import softmax
from .objective import Objective

FACTOR = 5.0  # from one candidate to the next
CANDIDATES = FACTOR ** np.arange(-3, 3)  # times the first guess
FEWEST_CANDIDATES = 3
STILL_FALLING = 0.0025  # a fall in the Brier score, beyond an end of the candidates, that is worth a further search
FURTHER_SEARCHES = 3
# Folds are trained until this many scores are at hand, within bounds on the rows. Many classes make a fold costly.
ENOUGH_SCORES = 7_000
ENOUGH_ROWS = (300, 1500)
FEW_UNITS = 15  # up to this many, validation gets the full caution; beyond, that fades with the square of their number
MOST_NEWTON_STEPS = 30
LONGEST_NEWTON_STEP = 3  # as a factor; far from the minimum, Newton's method overshoots


class HeldOut(NamedTuple):
    """The scores that some training rows got from models that had not seen them."""

    alpha: float
    rows: np.ndarray
    scores: np.ndarray  # (rows, classes)
    temperature: float  # softmax(scores / temperature) is calibrated
    errors: np.ndarray  # the mean Brier score of each alpha that was tried


def fit_temperature(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_units: int | None = None) -> float:
    """The divisor of the scores with the least cross-entropy, by Newton's method on its inverse.

    As in Platt scaling, the labels are taken to be right n + 1 times in n + 2. So a few rows, all classified
    correctly, do not prove certainty. Given how many independent units the rows come from, it is more cautious still
    where those are few, since so small a validation is often lucky.
    """
    scores = np.asfortranarray(scores - scores.mean(axis=1, keepdims=True), np.float64)
    spread = scores.std() or 1.0
    scores /= spread
    own = scores[np.arange(len(labels)), labels]
    target = weights @ own * (1 - 1 / (len(labels) + 2))
    if n_units:
        standard_error = np.sqrt(weights @ (own - weights @ own) ** 2 / max(n_units - 1, 1))
        luck = standard_error + target * 2 / (n_units + 2)  # and two more units, as if they had told nothing
        target -= luck * min(1, FEW_UNITS / n_units) ** 2
    sharpness = 1.0
    for _ in range(MOST_NEWTON_STEPS):
        probabilities = softmax(sharpness * scores)
        mean = (probabilities * scores).sum(axis=1)
        slope = weights @ mean - target
        curve = weights @ ((probabilities * scores**2).sum(axis=1) - mean**2)
        before = sharpness
        least = max(before / LONGEST_NEWTON_STEP, 1e-3)  # scores that say nothing still get a finite temperature
        sharpness = np.clip(before - slope / (curve + 1e-12), least, before * LONGEST_NEWTON_STEP)
        if abs(sharpness - before) < 1e-3 * before:
            break
    return float(spread / sharpness)


def calibrated_errors(scores: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Each row's Brier score after calibration, and the temperature. It follows accuracy, with much less noise."""
    temperature = fit_temperature(scores, labels, weights)
    misses = softmax(np.asfortranarray(scores) / temperature)
    misses[np.arange(len(labels)), labels] -= 1
    return (misses**2).sum(axis=1), temperature


def hold_out(
    objective: Objective, train: Callable[[Objective], np.ndarray], folds: np.ndarray, every_row: bool = False
) -> HeldOut | None:
    """Train without each fold in turn, until enough rows have scores, and return those of the best alpha."""
    enough = np.inf if every_row else np.clip(ENOUGH_SCORES / objective.n_classes, *ENOUGH_ROWS)
    rows = np.empty(0, np.intp)
    scores = []
    for fold in range(folds.max() + 1):
        kept = np.flatnonzero(folds != fold)
        held = np.flatnonzero((folds == fold) & np.isin(objective.labels, objective.labels[kept]))
        if len(held) and len(rows) < enough:
            scores.append(objective.subset(held).scores(train(objective.subset(kept))))
            rows = np.concatenate([rows, held])
    if not scores:
        return None
    by_alpha = np.concatenate(scores, axis=1)
    weights = np.ones(len(rows)) if objective.sample_weight is None else objective.sample_weight[rows]
    weights = weights / weights.sum()
    results = [calibrated_errors(candidate, objective.labels[rows], weights) for candidate in by_alpha]
    errors = np.array([weights @ by_row for by_row, _ in results])
    best = int(errors.argmin())
    return HeldOut(float(objective.alpha.flat[best]), rows, by_alpha[best], results[best][1], errors)


def choose_alpha(
    objective: Objective, train: Callable[[Objective], np.ndarray], folds: np.ndarray, guess: float, weakest: float = 0
) -> HeldOut | None:
    """Try candidates around `guess`, and more further out while the error is still falling at an end of them.

    Those below `weakest` would all do the same, so they are left out.
    """
    alphas = guess * CANDIDATES[guess * CANDIDATES >= weakest]
    if len(alphas) < FEWEST_CANDIDATES:
        alphas = weakest * FACTOR ** np.arange(FEWEST_CANDIDATES)
    best = hold_out(replace(objective, alpha=alphas), train, folds)
    if best is None:
        return None
    for _ in range(FURTHER_SEARCHES):
        further = _further(alphas, best.errors)
        further = further[further >= weakest]
        found = hold_out(replace(objective, alpha=further), train, folds) if len(further) else None
        if found is None:
            break
        alphas = np.append(alphas, further)
        errors = np.append(best.errors, found.errors)[alphas.argsort()]
        alphas.sort()
        best = min(best, found, key=lambda held_out: held_out.errors.min())._replace(errors=errors)
    return best


def _further(alphas: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Two candidates beyond the end at which the error is still falling, if there is one."""
    if _next_fall(errors) > STILL_FALLING:
        return alphas[0] / FACTOR ** np.array([2, 1])
    if _next_fall(errors[::-1]) > STILL_FALLING:
        return alphas[-1] * FACTOR ** np.array([1, 2])
    return np.empty(0)


def _next_fall(errors: np.ndarray) -> float:
    """What a candidate before the first would gain, if the curve went on flattening as it has."""
    last, earlier = np.diff(errors[:3])
    if errors.argmin() or last <= 0:
        return 0.0
    return float(last * last / max(earlier, last))
