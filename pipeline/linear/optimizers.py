"""Optimisers. Each starts from zero weights, and yields the weights before the first epoch and after every one."""

from collections.abc import Callable, Iterator

import numpy as np

from ...data.threads import spans
from .objective import Objective
from .steps import Steps

MOMENTUM = 0.9
WARM_UP = 0.05  # of all the steps


def _as_steps(step: Steps | float) -> Steps:
    return step if isinstance(step, Steps) else Steps(step)


def random_search(objective: Objective, epochs: int, spread: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The baseline to beat: in each epoch, try one random move, and keep it if the objective falls."""
    weights = objective.zeros()
    best = objective.value(weights)
    yield weights
    for _ in range(epochs):
        trial = objective.constrain(weights + spread * rng.standard_normal(weights.shape, weights.dtype), 0)
        value = objective.value(trial)
        weights, best = np.where((value < best)[:, None, None], trial, weights), np.fmin(value, best)
        yield weights


def full_gradient(objective: Objective, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The gradient over all rows, summed a block at a time."""
    total = np.zeros_like(weights)
    for block in spans(len(objective), 512):
        total += objective.gradient(weights, block, rng) * ((block.stop - block.start) / len(objective))
    return total


def gradient_descent(
    objective: Objective, epochs: int, step: Steps | float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """One step down the gradient of all rows in each epoch."""
    weights, step = objective.zeros(), _as_steps(step)
    yield weights
    for _ in range(epochs):
        weights = objective.constrain(weights - step.times(full_gradient(objective, weights, rng)), step.size)
        yield weights


def sgd(
    objective: Objective,
    epochs: int,
    step: Steps | float,
    rng: np.random.Generator,
    batch_size: int = 256,
    momentum: float = 0.0,
    schedule: Callable[[float], float] = lambda progress: 1.0,
) -> Iterator[np.ndarray]:
    """Minibatch SGD: shuffle the rows, and step down the gradient of each batch in turn."""
    weights, velocity, step = objective.zeros(), objective.zeros(), _as_steps(step)
    batches = -(-len(objective) // batch_size)
    yield weights
    for epoch in range(epochs):
        for number, batch in enumerate(np.array_split(rng.permutation(len(objective)), batches)):
            rate = schedule((epoch + (number + 0.5) / batches) / epochs)
            velocity = momentum * velocity + (1 - momentum) * objective.gradient(weights, batch, rng)
            weights = objective.constrain(weights - rate * step.times(velocity), rate * step.size)
        yield weights


def momentum_sgd(
    objective: Objective, epochs: int, step: Steps | float, rng: np.random.Generator, batch_size: int = 256
) -> Iterator[np.ndarray]:
    """The default: SGD with momentum, whose step rises for a moment and then falls in a straight line to zero."""
    run = sgd(
        objective, epochs, step, rng, batch_size, MOMENTUM, lambda progress: min(progress / WARM_UP, 1 - progress)
    )
    for epoch, weights in enumerate(run):
        last = epoch == epochs and objective.l1_ratio and not objective.dropout
        yield _settle(objective, weights, _as_steps(step), rng) if last else weights


def _settle(objective: Objective, weights: np.ndarray, step: Steps, rng: np.random.Generator) -> np.ndarray:
    """A few proximal steps on all rows. The noise of batches keeps weights just off zero; these put them on it."""
    value, rate = objective.value(weights), np.full_like(objective.alpha, 1 / 8)
    for _ in range(6):
        move = step.times(full_gradient(objective, weights, rng))
        trial = objective.constrain(weights - rate * move, rate * step.size)
        trial_value = objective.value(trial)
        better = (trial_value <= value)[:, None, None]
        weights, value = np.where(better, trial, weights), np.fmin(trial_value, value)
        rate = np.where(better, rate, rate / 4)
    return weights
