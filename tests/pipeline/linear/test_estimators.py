import tracemalloc

import numpy as np
import pytest
from scipy import optimize
from scipy.special import log_softmax
from sklearn.datasets import load_breast_cancer, load_digits, make_blobs, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from visword import LinearSVM, Softmax
from visword.pipeline.linear.rows import Rows
from visword.pipeline.linear.training import Training

both = pytest.mark.parametrize("kind", [Softmax, LinearSVM])
DIGITS, DIGIT_LABELS = load_digits(return_X_y=True)
TRAIN, TEST = (DIGITS[::2], DIGIT_LABELS[::2]), (DIGITS[1::2], DIGIT_LABELS[1::2])
SMALL = make_classification(150, 10, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": "Repeating rows changes SGD's batches. Tested on the loss instead."
}


@parametrize_with_checks([Softmax(), LinearSVM()], expected_failed_checks=lambda estimator: EXPECTED_FAILURES)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def data_term(name, scores, y):
    """Each loss once more, as the textbook writes it."""
    own = np.eye(scores.shape[1], dtype=bool)[y]
    if name == "softmax":
        return -log_softmax(scores, axis=1)[own].mean()
    margins = np.maximum(0, scores - scores[own][:, None] + 1)[~own]
    return (margins ** (2 if name == "squared_hinge" else 1)).sum() / len(y)


def exact_minimum(name, X, y, ridge, lasso):
    """With W = U - V and U, V >= 0 the penalty is smooth. The hinge becomes a quadratic program, with slacks."""
    size = 3 * X.shape[1]
    wrong = ~np.eye(3, dtype=bool)[y]

    def scores(z):
        return X @ (z[:size] - z[size : 2 * size]).reshape(3, -1).T + z[2 * size : 2 * size + 3]

    def penalty(z):
        return ridge * ((z[:size] - z[size : 2 * size]) ** 2).sum() + lasso * z[: 2 * size].sum()

    bounds = [(0, None)] * (2 * size) + [(None, None)] * 3
    if name != "hinge":
        options = {"ftol": 1e-14, "maxfun": 10**6}
        return optimize.minimize(
            lambda z: data_term(name, scores(z), y) + penalty(z), np.zeros(len(bounds)), bounds=bounds, options=options
        ).fun
    free = len(bounds)
    margins = np.stack([(scores(z) - scores(z)[~wrong][:, None])[wrong] for z in np.eye(free)], axis=1)
    found = optimize.minimize(
        lambda z: z[free:].sum() / len(y) + penalty(z),
        np.r_[np.zeros(free), np.ones(len(margins))],
        method="SLSQP",
        bounds=bounds + [(0, None)] * len(margins),
        constraints=optimize.LinearConstraint(np.hstack([-margins, np.eye(len(margins))]), lb=1),
        options={"ftol": 1e-10, "maxiter": 1000},
    )
    assert found.success
    return found.fun


@pytest.mark.parametrize("name", ["softmax", "hinge", "squared_hinge"])
@pytest.mark.parametrize(("penalty", "ratio"), [("l2", 0), ("l1", 1), ("elasticnet", 0.5)])
def test_converges_to_the_exact_minimum(name, penalty, ratio):
    X, y = SMALL[0][:60, :6], SMALL[1][:60]
    parameters = {"alpha": 0.02, "max_iter": 3000, "batch_size": 30}
    model = (Softmax(penalty, **parameters) if name == "softmax" else LinearSVM(penalty, loss=name, **parameters)).fit(
        X, y
    )
    ridge, lasso = 0.02 * (1 - ratio), 0.02 * ratio
    value = (
        data_term(name, model.decision_function(X), y) + ridge * (model.coef_**2).sum() + lasso * abs(model.coef_).sum()
    )
    assert value == pytest.approx(exact_minimum(name, X, y, ridge, lasso), rel=1e-3)
    assert model.history_["loss"][-1] == pytest.approx(value)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("columns", [10, 400])  # wide matrices are solved in the span of their rows
def test_alpha_matches_logistic_regression(classes, columns):
    X, y = make_classification(150, columns, n_informative=4, n_classes=classes, shift=5, random_state=0)
    weights = np.random.default_rng(0).uniform(0.2, 3, len(y))
    ours = Softmax(alpha=0.02, max_iter=1000).fit(X, y, weights)
    alpha = 0.02 * weights.sum() * (1 if classes == 2 else 2)
    theirs = LogisticRegression(alpha=alpha, tol=1e-10, max_iter=10_000).fit(X, y, weights)
    assert ours.decision_function(X).shape == theirs.decision_function(X).shape
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=5e-3)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_smoothing_matches_logistic_regression_on_rows_with_every_label(classes):
    X, y = make_classification(150, 10, n_informative=4, n_classes=classes, random_state=0)
    ours = Softmax(alpha=0.02, label_smoothing=0.3, max_iter=1000).fit(X, y)
    shares = 0.7 * np.eye(classes)[y] + 0.3 / classes
    alpha = 0.02 * len(y) * (1 if classes == 2 else 2)
    theirs = LogisticRegression(alpha=alpha, tol=1e-10, max_iter=10_000)
    theirs.fit(X.repeat(classes, axis=0), np.tile(np.arange(classes), len(y)), shares.ravel())
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=5e-3)


def test_a_pickle_without_label_smoothing_trains_again():
    stored = Softmax()
    del stored.label_smoothing
    np.testing.assert_array_equal(stored.fit(*SMALL).coef_, Softmax().fit(*SMALL).coef_)


@both
def test_l1_gives_exact_zeros(kind):
    X, y = make_classification(2000, 100, n_informative=3, n_redundant=0, shuffle=False, random_state=0)
    coefficients = kind("l1", alpha=0.06).fit(X, y).coef_
    assert (coefficients[:, 3:] == 0).mean() > 0.85 and coefficients[:, :3].any()


@both
@pytest.mark.parametrize(
    "parameters",
    [{"penalty": "l1"}, {"penalty": "elasticnet"}, {"dropout": 0.2}, {"penalty": None}, {"max_norm": 0.2}],
    ids=str,
)
def test_every_penalty_works_untuned(kind, parameters):
    model = kind(**parameters).fit(*TRAIN)
    assert model.score(*TEST) > 0.92
    assert np.linalg.norm(model.coef_, axis=1).max() <= parameters.get("max_norm", np.inf) + 1e-9


def test_optimisers_share_an_objective_and_rank_as_expected():
    finals = []
    for optimizer in "random", "gd", "sgd", "momentum":
        model = Softmax(alpha=1e-3, optimizer=optimizer, max_iter=20).fit(*TRAIN, X_val=TEST[0], y_val=TEST[1])
        losses, accuracies = model.history_["loss"], model.history_["validation_accuracy"]
        assert len(losses) == len(accuracies) == 21 and losses[0] == pytest.approx(np.log(10))
        assert accuracies[-1] == model.score(*TEST)
        finals.append(losses[-1])
    assert np.log(10) > finals[0] > finals[1] > finals[2] > finals[3]


def test_a_given_step_is_used_as_it_is():
    X, y = SMALL[0] - SMALL[0].mean(axis=0), SMALL[1]
    model = Softmax(alpha=0, optimizer="gd", learning_rate=0.1, max_iter=1).fit(X, y)
    np.testing.assert_allclose(model.coef_, 0.1 * (np.eye(3)[y] - 1 / 3).T @ X / len(X))


@both
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-4,
        lambda X: (X * 1e4).astype(np.float32),
        lambda X: (X + 1e4).astype(np.float32),
        lambda X: X.astype(np.float16),
        lambda X: np.asfortranarray(X, np.float16),
        lambda X: X.astype(np.uint8),
        lambda X: np.hstack([X, X, X, np.full((len(X), 600), 7.0)]),
    ],
)
def test_needs_no_tuning(kind, change):
    order = np.argsort(TRAIN[1])
    model = kind().fit(change(TRAIN[0][order]), TRAIN[1][order])
    assert model.score(change(TEST[0]), TEST[1]) >= kind().fit(*TRAIN).score(*TEST) - 0.015 > 0.93


@both
def test_columns_of_very_different_scales(kind):
    X, y = load_breast_cancer(return_X_y=True)
    assert kind().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.93


@both
@pytest.mark.parametrize(("rows", "columns", "classes"), [(20, 20_000, 2), (2000, 64, 500), (2, 3, 2)])
def test_extreme_shapes(kind, rows, columns, classes):
    X, y = make_blobs([2 * rows // classes] * classes, columns, shuffle=False, random_state=0)
    assert kind().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.98


@both
def test_constant_features_give_the_commonest_class(kind):
    assert kind().fit(np.ones((30, 3)), [0] * 10 + [1] * 20).predict(np.ones((1, 3))) == [1]


@both
def test_auto_alpha_is_near_the_best_of_a_grid(kind):
    X, y = make_classification(
        12_000, 300, n_informative=30, n_classes=3, n_clusters_per_class=1, flip_y=0.3, random_state=0
    )
    seen, unseen = (X[:2000], y[:2000]), (X[2000:], y[2000:])
    best = max(kind(alpha=alpha).fit(*seen).score(*unseen) for alpha in 10.0 ** np.arange(-4, 2))
    assert kind().fit(*seen).score(*unseen) > best - 0.01


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_memory_map_is_not_copied(tmp_path, dtype):
    y = np.arange(240_000) // 120_000
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", dtype, (len(y), 256))
    X[:, :8] = np.random.default_rng(0).normal(2 * y[:, None], 1, (len(y), 8))
    Softmax(alpha=1e-3).fit(X[::100], y[::100])  # so that compiling is not counted
    tracemalloc.start()
    accuracy = Softmax(alpha=1e-3, max_iter=1).fit(np.load(tmp_path / "X.npy", "r"), y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert accuracy > 0.99 and peak < X.nbytes / 2


@both
def test_class_weights_keep_a_rare_class(kind):
    X, y = make_classification(8000, 5, weights=[0.95], class_sep=0.6, n_clusters_per_class=1, random_state=1)
    plain, balanced = (kind(class_weight=weight).fit(X[::2], y[::2]).predict(X[1::2]) for weight in (None, "balanced"))
    assert balanced_accuracy_score(y[1::2], balanced) > balanced_accuracy_score(y[1::2], plain) + 0.05


@both
@pytest.mark.parametrize("optimizer", ["momentum", "sgd", "gd"])
def test_divergence_is_an_error(kind, optimizer):
    model = kind(alpha=1e-2, optimizer=optimizer, learning_rate=1e4)
    with pytest.raises(ValueError, match="diverged with learning_rate"):
        model.fit(*TRAIN)
    assert not hasattr(model, "coef_")


@pytest.mark.parametrize("dtype", [np.float16, np.float64])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("row", [0, 17])
def test_bad_values_are_refused_by_name(dtype, value, name, row):
    X = TRAIN[0].astype(dtype)
    X[row, 5] = value
    for call in lambda: Softmax().fit(X, TRAIN[1]), lambda: Softmax(alpha=1).fit(*TRAIN).predict(X):
        with pytest.raises(ValueError, match=f"{name}, first in row {row}, column 5"):
            call()


def test_groups_stay_out_of_their_own_validation():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 10
    X, y = rng.normal(size=(40, 60))[groups] + rng.normal(0, 0.1, (400, 60)), rng.permutation(40)[groups] % 2
    leaky, honest = (Softmax().fit(X, y, groups=given).held_out_ for given in (None, groups))
    assert np.mean(leaky.scores.argmax(axis=1) == y[leaky.rows]) > 0.95
    assert np.mean(honest.scores.argmax(axis=1) == y[honest.rows]) < 0.75


@both
def test_rows_that_are_spread_out_give_the_same_model(kind, monkeypatch):
    spread = kind(alpha=0.01).fit(*TRAIN)
    monkeypatch.setattr("visword.pipeline.linear.training.MOST_VALUES_TO_COPY", 0)
    plain = kind(alpha=0.01).fit(*TRAIN)
    np.testing.assert_allclose(spread.coef_, plain.coef_, atol=1e-6)
    np.testing.assert_allclose(spread.history_["loss"], plain.history_["loss"], rtol=1e-6)


def test_alphas_too_weak_to_act_give_the_model_of_no_penalty():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, 600)).astype(np.float32)
    y = (X[:, :3] + rng.normal(size=(len(X), 3))).argmax(axis=1)
    weakest = Training(Softmax(), Rows(X), y, None, None)._weakest_alpha()
    free, weak, strong = (np.linalg.norm(Softmax(alpha=weakest * k).fit(X, y).coef_) for k in (0, 1, 1000))
    assert strong < 0.9 * free < 0.95 * free < weak
