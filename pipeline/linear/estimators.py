"""`LinearSVM` and `Softmax`: scikit-learn estimators made of the losses, penalties and optimisers beside them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ...data.support.rules import AUTO, POSITIVE, SEED, Rule, enforce, number, one_of, whole
from ...data.support.team import team
from . import losses
from .rows import Rows
from .training import Training
from .validation import HeldOut, hold_out

CLASS_WEIGHT = one_of(None, "balanced") | Rule(lambda value: isinstance(value, Mapping), "a dict of weights by class")


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """Scores are `X @ coef_.T + intercept_`, trained to minimise the mean loss plus a penalty.

    A subclass gives the loss, in `loss_and_curvature`. `Softmax` describes the parameters and the attributes.
    """

    name: ClassVar[str]
    state: ClassVar[tuple[str, ...]] = ("coef_", "intercept_")
    rules: ClassVar[dict[str, Rule]] = {
        "penalty": one_of("l2", "l1", "elasticnet", None),
        "alpha": number(0) | AUTO,
        "l1_ratio": number(0, 1, "[]"),
        "max_norm": POSITIVE | one_of(None),
        "dropout": number(0, 1),
        "optimizer": one_of("momentum", "sgd", "gd", "random"),
        "learning_rate": POSITIVE | AUTO,
        "batch_size": whole(1) | AUTO,
        "max_iter": whole(1) | AUTO,
        "class_weight": CLASS_WEIGHT,
        "random_state": SEED,
    }

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        alpha: float | str = "auto",
        l1_ratio: float = 0.5,
        max_norm: float | None = None,
        dropout: float = 0.0,
        optimizer: str = "momentum",
        learning_rate: float | str = "auto",
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.max_norm = max_norm
        self.dropout = dropout
        self.optimizer = optimizer
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.class_weight = class_weight
        self.random_state = random_state

    def loss_and_curvature(self, n_classes: int) -> tuple[losses.Loss, float]:
        """The loss, and about how sharply it curves in the scores."""
        raise NotImplementedError

    @team()
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Train on a matrix.

        Parameters
        ----------
        X : array-like of shape (n, n_features)
            Floats or integers. It may be memory-mapped, and is never copied whole.
        y : array-like of shape (n,)
            The labels.
        sample_weight : array-like of shape (n,), optional
            How much each row's loss counts.
        groups : array-like of shape (n,), optional
            Rows of one group stay on one side when alpha is chosen.
        X_val, y_val : array-like, optional
            Rows whose accuracy goes in `history_`. They change nothing else.

        Returns
        -------
        self
        """
        enforce(self, self.rules)
        training = Training(self, self._rows(X, reset=True), y, sample_weight, groups)
        held_out = None
        if self.penalty is None:
            alpha = 0.0
        elif self.alpha == "auto":
            held_out = training.search()
            alpha = held_out.alpha if held_out else training.guess
        else:
            alpha = float(self.alpha)
        checked = None if X_val is None else (self._rows(X_val), np.asarray(y_val))
        coefficients, intercepts, history = training.final(alpha, checked)
        if len(training.classes) == 2:
            coefficients = np.diff(coefficients, axis=0)
            intercepts = np.diff(intercepts)
        self.classes_ = training.classes
        self.coef_ = coefficients
        self.intercept_ = intercepts
        self.alpha_ = alpha
        self.held_out_ = held_out
        self.history_ = history
        self.n_iter_ = len(history["loss"]) - 1
        return self

    @team()
    def hold_out(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, every_row: bool = False
    ) -> HeldOut | None:
        """Score some rows, or every row, by models with the fitted alpha that were trained without them."""
        training = Training(self, self._rows(X), y, sample_weight, groups)
        objective = replace(training.objective, alpha=self.alpha_)
        return hold_out(objective, training.briefly, training.folds(every_row), every_row)

    def decision_function(self, X: Any) -> np.ndarray:
        """Scores `(n, classes)`; for two classes `(n,)`, positive for the second."""
        check_is_fitted(self)
        rows = self._rows(X)
        with np.errstate(invalid="ignore"):
            scores = rows.times(self.coef_.T) + self.intercept_
        if not np.isfinite(scores).all():
            rows.refuse_non_finite()
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The class with the highest score."""
        best = by_class(self.decision_function(X)).argmax(axis=1)
        return self.classes_[best]

    def _rows(self, X: Any, reset: bool = False) -> Rows:
        if not isinstance(X, Rows):
            return Rows(validate_data(self, X, reset=reset, ensure_all_finite=False))
        if reset:
            self.n_features_in_ = X.width
        return X


def by_class(scores: np.ndarray) -> np.ndarray:
    """`decision_function`'s result with a column for every class, also when there are two."""
    return np.stack([-scores / 2, scores / 2], axis=1) if scores.ndim == 1 else scores


class Softmax(LinearClassifier):
    """Multinomial logistic regression, trained by minibatch SGD on any feature matrix.

    The loss is the cross-entropy, -log softmax(s)_y, of the scores s = `X @ coef_.T + intercept_`.

    Parameters
    ----------
    penalty : {"l2", "l1", "elasticnet", None}, default="l2"
        "l2" is alpha * sum(W ** 2), "l1" is alpha * sum(|W|), and "elasticnet" is `l1_ratio` of the second plus the
        rest of the first. The bias is never penalised.
    label_smoothing : float, default=0
        The share of each row's label that is spread evenly over all the classes. It often gains accuracy on thousands
        of rows with many columns. `predict_proba` is then too modest; `ImageClassifier` calibrates that away.
    alpha : float or "auto", default="auto"
        The penalty's strength. "auto" chooses it on held-out rows, and then trains on all rows.
    l1_ratio : float, default=0.5
        For "elasticnet".
    max_norm : float, optional
        No class's weight vector is longer than this.
    dropout : float, default=0
        The chance that an input is replaced by its column's mean in a training step.
    optimizer : {"momentum", "sgd", "gd", "random"}, default="momentum"
        Minibatch SGD with momentum, a schedule and preconditioning; plain minibatch SGD; full-batch gradient descent;
        or random search.
    learning_rate : float or "auto", default="auto"
        "auto" sets the step from the data. A number is used as it is, with no preconditioning.
    batch_size : int or "auto", default="auto"
        Rows in a step.
    max_iter : int or "auto", default="auto"
        Epochs. "auto" is about 8: more on small or narrow matrices, fewer on very long ones. Raise it to get nearer
        the exact minimum.
    class_weight : dict or "balanced", optional
        Each class's weight. "balanced" gives every class the same total.
    random_state : int or None, default=0
        The seed of the shuffles and of the validation split.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_, intercept_ : ndarrays of shapes (n_classes, n_features) and (n_classes,)
        Two classes share one row: the second's less the first's.
    alpha_ : float
        The strength that was used.
    history_ : dict
        Lists of "loss" and "validation_accuracy", before the first epoch and after each. The loss includes the
        penalty, and is measured on at most 2,048 rows. The accuracy is NaN unless `fit` is given `X_val`.
    held_out_ : HeldOut or None
        The held-out scores behind `alpha_`, unless it was given.

    References
    ----------
    .. [1] C. Bishop, "Pattern Recognition and Machine Learning", 2006, section 4.3.4.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from visword import Softmax
    >>> X, y = load_digits(return_X_y=True)
    >>> Softmax().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    name = "softmax"
    label_smoothing = 0.0  # for a pickle from 0.1.0, which has none
    rules: ClassVar[dict[str, Rule]] = LinearClassifier.rules | {"label_smoothing": number(0, 1)}

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        label_smoothing: float = 0.0,
        alpha: float | str = "auto",
        l1_ratio: float = 0.5,
        max_norm: float | None = None,
        dropout: float = 0.0,
        optimizer: str = "momentum",
        learning_rate: float | str = "auto",
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            penalty,
            alpha=alpha,
            l1_ratio=l1_ratio,
            max_norm=max_norm,
            dropout=dropout,
            optimizer=optimizer,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_iter=max_iter,
            class_weight=class_weight,
            random_state=random_state,
        )
        self.label_smoothing = label_smoothing

    def loss_and_curvature(self, n_classes: int) -> tuple[losses.Loss, float]:
        return partial(losses.cross_entropy, smoothing=float(self.label_smoothing)), 0.5

    def predict_proba(self, X: Any) -> np.ndarray:
        """The softmax of the scores, `(n, classes)`."""
        return losses.softmax(by_class(self.decision_function(X)))


class LinearSVM(LinearClassifier):
    """The multiclass support vector machine of Weston and Watkins, trained by minibatch SGD on any feature matrix.

    The loss is the sum over wrong classes j of max(0, s_j - s_y + margin), for scores s = `X @ coef_.T + intercept_`.

    Parameters
    ----------
    loss : {"hinge", "squared_hinge"}, default="hinge"
        Whether each term is squared.
    margin : float, default=1
        How far the right class's score must lead each other one.
    penalty, alpha, l1_ratio, max_norm, dropout
        How the weights are kept small, as in `Softmax`.
    optimizer, learning_rate, batch_size, max_iter, class_weight, random_state
        How they are trained, as in `Softmax`.

    Attributes
    ----------
    classes_, coef_, intercept_, alpha_, history_, held_out_
        As in `Softmax`.

    References
    ----------
    .. [1] J. Weston and C. Watkins, "Support vector machines for multi-class pattern recognition", ESANN, 1999.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from visword import LinearSVM
    >>> X, y = load_digits(return_X_y=True)
    >>> LinearSVM().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    name = "svm"
    rules: ClassVar[dict[str, Rule]] = LinearClassifier.rules | {
        "loss": one_of("hinge", "squared_hinge"),
        "margin": POSITIVE,
    }

    def __init__(
        self,
        penalty: str | None = "l2",
        *,
        loss: str = "hinge",
        margin: float = 1.0,
        alpha: float | str = "auto",
        l1_ratio: float = 0.5,
        max_norm: float | None = None,
        dropout: float = 0.0,
        optimizer: str = "momentum",
        learning_rate: float | str = "auto",
        batch_size: int | str = "auto",
        max_iter: int | str = "auto",
        class_weight: str | Mapping[Any, float] | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            penalty,
            alpha=alpha,
            l1_ratio=l1_ratio,
            max_norm=max_norm,
            dropout=dropout,
            optimizer=optimizer,
            learning_rate=learning_rate,
            batch_size=batch_size,
            max_iter=max_iter,
            class_weight=class_weight,
            random_state=random_state,
        )
        self.loss = loss
        self.margin = margin

    def loss_and_curvature(self, n_classes: int) -> tuple[losses.Loss, float]:
        if self.loss == "hinge":
            return partial(losses.hinge, margin=self.margin), 2 * n_classes**0.5 / self.margin
        return partial(losses.squared_hinge, margin=self.margin), 2 * n_classes


CLASSIFIERS = {kind.name: kind for kind in (Softmax, LinearSVM)}
