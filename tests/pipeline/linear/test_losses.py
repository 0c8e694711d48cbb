import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax

from visword.pipeline.linear import (
    Objective,
    cross_entropy,
    dropout,
    gradient_check,
    hinge,
    l1,
    l2,
    numerical_gradient,
    project_max_norm,
    soft_threshold,
    softmax,
    squared_hinge,
)

SCORES = np.array([[3.2, 5.1, -1.7], [1.3, 4.9, 2.0], [2.2, 2.5, -3.1]])  # cat, car, frog
LOSSES = [hinge, squared_hinge, cross_entropy]


def test_textbook_hinge():
    assert [hinge(SCORES[[i]], [i])[0] for i in range(3)] == pytest.approx([2.9, 0, 12.9])
    assert hinge(SCORES, [0, 1, 2])[0] == pytest.approx(5.27, abs=0.005)
    assert hinge(SCORES[:1], [0], margin=6)[0] == pytest.approx(7.9 + 1.1)
    assert squared_hinge(SCORES[2:], [2])[0] == pytest.approx(6.3**2 + 6.6**2)


def test_textbook_softmax():
    assert softmax(SCORES[0]) == pytest.approx([0.13, 0.87, 0.00], abs=0.005)
    assert cross_entropy(SCORES[:1], [0])[0] == pytest.approx(2.04, abs=0.005)


@pytest.mark.parametrize("classes", [2, 10, 500])
def test_loss_at_near_zero_weights(classes):
    scores, labels = np.random.default_rng(0).normal(0, 1e-5, (7, classes)), np.arange(7) % classes
    assert hinge(scores, labels)[0] == pytest.approx(classes - 1, rel=1e-3)
    assert cross_entropy(scores, labels)[0] == pytest.approx(np.log(classes), rel=1e-3)


def test_doubling_keeps_a_zero_hinge_loss():
    assert hinge(SCORES[1:2], [1])[0] == hinge(2 * SCORES[1:2], [1])[0] == 0


def test_l2_prefers_spread_weights_and_l1_does_not():
    weights = np.array([[[1.0, 0, 0, 0, 0], [0, 0, 0, 0, 0]], [[0.25, 0.25, 0.25, 0.25, 0], [0, 0, 0, 0, 0]]])
    peaked, spread = Objective(np.ones((1, 4)), np.array([0]), hinge, alpha=0).scores(weights)
    np.testing.assert_array_equal(peaked, spread)  # so only the penalty can tell them apart
    assert [penalty(one)[0] for penalty in (l2, l1) for one in weights] == [1, 0.25, 1, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_cross_entropy_at_extreme_scores(dtype):
    scores = np.array([[-3000, -3001, -3002], [1e4, 0, -3000], [1e4, 1e4, 1e4]], dtype)
    with np.errstate(all="raise"):
        loss, gradient = cross_entropy(scores, [1, 2, 0])
    exact = log_softmax(scores.astype(float), axis=1)
    assert loss == pytest.approx(-exact[[0, 1, 2], [1, 2, 0]].mean(), rel=1e-6)
    np.testing.assert_allclose(3 * gradient, np.exp(exact) - np.eye(3)[[1, 2, 0]], atol=1e-6)


@given(loss=st.sampled_from(LOSSES), n=st.integers(1, 6), classes=st.integers(2, 5), seed=st.integers(0, 99))
def test_gradients_and_weights(loss, n, classes, seed):
    rng = np.random.default_rng(seed)
    scores, labels, counts = rng.normal(size=(n, classes)), rng.integers(classes, size=n), rng.integers(1, 4, n)
    value, gradient = loss(scores, labels, counts / counts.mean())
    numerical = numerical_gradient(lambda s: loss(s, labels, counts / counts.mean()), scores, 1e-6)
    np.testing.assert_allclose(gradient, numerical, atol=1e-6)
    repeated = loss(scores.repeat(counts, axis=0), labels.repeat(counts))  # a weight of k is k copies of the row
    assert value == pytest.approx(repeated[0])
    np.testing.assert_allclose(gradient, np.add.reduceat(repeated[1], np.cumsum(counts) - counts), atol=1e-12)
    assert loss(np.stack([scores, -scores]), labels)[0] == pytest.approx(
        [loss(s, labels)[0] for s in (scores, -scores)]
    )


@pytest.mark.parametrize("loss", LOSSES)
def test_objective_gradient_and_free_bias(loss):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(20, 4)), np.arange(20) % 3, rng.normal(size=(1, 3, 5))
    objective = Objective(X, y, loss, alpha=0.3)
    expected = loss(X @ weights[0, :, :4].T + weights[0, :, 4], y)[0] + 0.3 * (weights[..., :4] ** 2).sum()
    assert objective.value(weights)[0] == pytest.approx(expected)
    assert gradient_check(lambda w: (objective.value(w)[0], objective.gradient(w, slice(None), rng)), weights) < 1e-6


@pytest.mark.parametrize("gap", [0, 3e-6, -3e-6])
def test_gradient_check_is_not_fooled_by_kinks(gap):
    scores = np.array([[2.0, 1 + gap, 1 - gap], [0.0, 0.5, -1]])  # on the margin, or within a step of it
    assert np.abs(numerical_gradient(lambda s: hinge(s, [0, 0]), scores) - hinge(scores, [0, 0])[1]).max() > 0.1
    assert gradient_check(lambda s: hinge(s, [0, 0]), scores) < 1e-6
    assert gradient_check(lambda s: (hinge(s, [0, 0])[0], 1.1 * hinge(s, [0, 0])[1]), scores) > 0.05


def test_gradient_check_on_other_functions():
    point = np.linspace(0.1, 2, 5)
    assert gradient_check(lambda x: (np.sin(x).sum(), np.cos(x)), point) < 1e-7
    assert gradient_check(lambda x: (np.sin(x).sum(), 1.02 * np.cos(x)), point) > 0.01
    assert not gradient_check(lambda x: (np.sin(x).sum(), x * np.nan), point) < 1


def test_proximal_step_projection_and_dropout():
    np.testing.assert_array_equal(soft_threshold(np.array([-3, -0.5, 0.5, 2]), 1), [-2, 0, 0, 1])
    np.testing.assert_allclose(project_max_norm(np.array([[3.0, 4], [0.3, 0.4]]), 1), [[0.6, 0.8], [0.3, 0.4]])
    dropped = dropout(np.tile([1.0, -2.0], (200_000, 1)), 0.3, np.random.default_rng(0))
    np.testing.assert_allclose(dropped.mean(axis=0), [1, -2], rtol=0.01)
    assert (dropped == 0).mean() == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize("loss", [hinge, cross_entropy])
@pytest.mark.parametrize("wrong", [None, np.s_[-1], np.s_[1500], np.s_[:, 3], np.s_[700:704, 2:5], np.s_[2000, 7]])
def test_gradient_check_finds_any_wrong_part_of_a_large_gradient(loss, wrong):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(0, 60, (25, 3072)), np.ones(25)])  # pixels, and the bias
    y = rng.integers(10, size=25)

    def function(weights):
        value, by_score = loss(X @ weights, y)
        gradient = X.T @ by_score
        if wrong is not None:
            gradient[wrong] = 0
        return value, gradient

    error = gradient_check(function, rng.normal(0, 1e-4, (3073, 10)))
    assert 0 < error < 1e-5 if wrong is None else error > 0.5


@pytest.mark.parametrize("slip", [1e-6, 1e-4, 1e-2])
def test_gradient_check_reports_the_true_error(slip):
    error = gradient_check(lambda x: (np.exp(x).sum(), np.exp(x) * (1 + slip)), np.linspace(0, 1, 9))
    assert error == pytest.approx(slip, rel=0.02)


@given(smoothing=st.floats(0, 0.9), n=st.integers(1, 6), classes=st.integers(2, 5), seed=st.integers(0, 99))
def test_smoothing_is_the_cross_entropy_of_mixed_labels(smoothing, n, classes, seed):
    rng = np.random.default_rng(seed)
    scores, labels = rng.normal(0, 3, (2, n, classes)), rng.integers(classes, size=n)
    targets = (1 - smoothing) * np.eye(classes)[labels] + smoothing / classes
    logs = log_softmax(scores, axis=-1)
    loss, gradient = cross_entropy(scores, labels, smoothing=smoothing)
    assert loss == pytest.approx(-(targets * logs).sum(axis=-1).mean(axis=-1))
    np.testing.assert_allclose(n * gradient, np.exp(logs) - targets, atol=1e-12)
