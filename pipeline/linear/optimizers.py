"""Optimisers. Each starts from zero weights, and yields the weights before the first epoch and after every one."""

from collections.abc import Callable, Iterator

import numpy as np

from ...data.support.threads import spans
from .objective import Objective
from .steps import Steps

MOMENTUM = 0.9
WARM_UP = 0.05  # of all the steps
GRADIENT_ROWS = 512  # in a block of the full gradient, which bounds its memory
SETTLING_STEPS = 6  # enough to find a rate that helps, and then to use it


def _as_steps(step: Steps | float) -> Steps:
    return step if isinstance(step, Steps) else Steps(step)


def random_search(objective: Objective, epochs: int, spread: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """The baseline to beat: in each epoch, try one random move, and keep it if the objective falls.

    Parameters
    ----------
    objective : Objective
    epochs : int
    spread : float
        The standard deviation of a move, in each weight.
    rng : numpy.random.Generator

    Yields
    ------
    weights : ndarray of shape (n_alphas, n_classes, n_features + 1)
        Zeros, and then the weights after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import Objective, random_search
    >>> objective = Objective([[-1.0], [1.0]], [0, 1])
    >>> first, *_, last = random_search(objective, 20, 0.5, np.random.default_rng(0))
    >>> objective.value(last) < objective.value(first)
    array([ True])
    """
    weights = objective.zeros()
    best = objective.value(weights)
    yield weights
    for _ in range(epochs):
        trial = objective.constrain(weights + spread * rng.standard_normal(weights.shape, weights.dtype), 0)
        value = objective.value(trial)
        weights = np.where((value < best)[:, None, None], trial, weights)
        best = np.fmin(value, best)
        yield weights


def full_gradient(objective: Objective, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The gradient over all rows, summed a block at a time."""
    total = np.zeros_like(weights)
    for block in spans(len(objective), GRADIENT_ROWS):
        total += objective.gradient(weights, block, rng) * ((block.stop - block.start) / len(objective))
    return total


def gradient_descent(
    objective: Objective, epochs: int, step: Steps | float, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """One step down the gradient of all rows in each epoch.

    Parameters
    ----------
    objective : Objective
    epochs : int
    step : float or Steps
        The learning rate.
    rng : numpy.random.Generator

    Yields
    ------
    weights : ndarray of shape (n_alphas, n_classes, n_features + 1)
        Zeros, and then the weights after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import Objective, gradient_descent
    >>> objective = Objective([[-1.0], [1.0]], [0, 1])
    >>> first, *_, last = gradient_descent(objective, 20, 0.5, np.random.default_rng(0))
    >>> objective.value(last) < objective.value(first)
    array([ True])
    """
    weights = objective.zeros()
    step = _as_steps(step)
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
    """Minibatch SGD: shuffle the rows, and step down the gradient of each batch in turn.

    Parameters
    ----------
    objective : Objective
    epochs : int
    step : float or Steps
        The learning rate.
    rng : numpy.random.Generator
    batch_size : int, default=256
    momentum : float, default=0
        The share of the last direction that is kept.
    schedule : callable, optional
        What the step is multiplied by, given the share of the run that is done.

    Yields
    ------
    weights : ndarray of shape (n_alphas, n_classes, n_features + 1)
        Zeros, and then the weights after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import Objective, sgd
    >>> objective = Objective([[-1.0], [1.0]], [0, 1])
    >>> first, *_, last = sgd(objective, 20, 0.5, np.random.default_rng(0))
    >>> objective.value(last) < objective.value(first)
    array([ True])
    """
    weights = objective.zeros()
    velocity = objective.zeros()
    step = _as_steps(step)
    batches = -(-len(objective) // batch_size)
    yield weights
    for epoch in range(epochs):
        for number, batch in enumerate(np.array_split(rng.permutation(len(objective)), batches)):
            rate = schedule((epoch + (number + 0.5) / batches) / epochs)
            velocity *= momentum
            velocity += objective.gradient(weights, batch, rng)
            move = step.times(velocity)
            move *= -rate * (1 - momentum)
            move += weights  # in place, since with many classes these arrays are megabytes
            weights = objective.constrain(move, rate * step.size)
        yield weights


def momentum_sgd(
    objective: Objective, epochs: int, step: Steps | float, rng: np.random.Generator, batch_size: int = 256
) -> Iterator[np.ndarray]:
    """The default: SGD with momentum, whose step rises for a moment and then falls in a straight line to zero.

    Parameters
    ----------
    objective : Objective
    epochs : int
    step : float or Steps
        The learning rate.
    rng : numpy.random.Generator
    batch_size : int, default=256

    Yields
    ------
    weights : ndarray of shape (n_alphas, n_classes, n_features + 1)
        Zeros, and then the weights after each epoch.

    Examples
    --------
    >>> import numpy as np
    >>> from visword.pipeline.linear import Objective, momentum_sgd
    >>> objective = Objective([[-1.0], [1.0]], [0, 1])
    >>> first, *_, last = momentum_sgd(objective, 20, 0.5, np.random.default_rng(0))
    >>> objective.value(last) < objective.value(first)
    array([ True])
    """
    run = sgd(
        objective, epochs, step, rng, batch_size, MOMENTUM, lambda progress: min(progress / WARM_UP, 1 - progress)
    )
    for epoch, weights in enumerate(run):
        last = epoch == epochs and objective.l1_ratio and not objective.dropout
        yield _settle(objective, weights, _as_steps(step), rng) if last else weights


def _settle(objective: Objective, weights: np.ndarray, step: Steps, rng: np.random.Generator) -> np.ndarray:
    """A few proximal steps on all rows. The noise of batches keeps weights just off zero; these put them on it."""
    value = objective.value(weights)
    rate = np.full_like(objective.alpha, 1 / 8)
    for _ in range(SETTLING_STEPS):
        move = step.times(full_gradient(objective, weights, rng))
        trial = objective.constrain(weights - rate * move, rate * step.size)
        trial_value = objective.value(trial)
        better = (trial_value <= value)[:, None, None]
        weights = np.where(better, trial, weights)
        value = np.fmin(trial_value, value)
        rate = np.where(better, rate, rate / 4)
    return weights
