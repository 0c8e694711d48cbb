"""The quick score that tuning uses, against refitting scikit-learn's ridge regression without each unit."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.utils.class_weight import compute_sample_weight

from visword.pipeline.fit.ridge import RidgeScorer


def refitted(X, labels, units, strength):
    """Each row's held-out Brier score after calibration, and whether it got its label."""
    size = (X**2).sum(axis=1).mean()
    with_bias = np.column_stack([X, np.full(len(X), np.sqrt(size / 20))])
    truth = np.eye(3)[labels]
    weights = compute_sample_weight("balanced", labels)
    ridge = Ridge(strength * size, fit_intercept=False)
    options = {"groups": units, "cv": LeaveOneGroupOut(), "params": {"sample_weight": weights}}
    scores = cross_val_predict(ridge, with_bias, truth - 1 / 3, **options)
    doubt = 1 / (len(X) + 2)
    targets = weights[:, None] * (truth * (1 - doubt) + doubt / 3)
    sharpness = minimize_scalar(lambda by: -(targets * log_softmax(by * scores, axis=1)).sum(), bounds=(0, 200)).x
    return ((softmax(sharpness * scores, axis=1) - truth) ** 2).sum(axis=1), scores.argmax(axis=1) == labels


@pytest.mark.parametrize("seed", range(2))
def test_the_score_is_that_of_refitting_at_a_best_strength(seed):
    rng = np.random.default_rng(seed)
    labels = np.resize([0, 0, 0, 1, 1, 2], 42)
    units = np.r_[np.arange(22), 22 + np.arange(20) // 4]
    X = rng.normal(size=(42, 12)) + 2 * np.eye(3, 12)[labels]
    score = RidgeScorer(labels, units, np.ones(42)).score((X @ X.T).astype(np.float32))

    references = [refitted(X, labels, units, 4.0**power) for power in range(-7, 2)]
    means = [np.average(errors, weights=compute_sample_weight("balanced", labels)) for errors, _ in references]
    errors, right = references[np.argmin(means)]
    assert score.error == pytest.approx(min(means), abs=1e-4)
    np.testing.assert_allclose(score.errors, errors, atol=2e-3)
    np.testing.assert_array_equal(score.right, right)
