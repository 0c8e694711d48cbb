"""Linear classifiers for any feature matrix: losses, penalties, optimisers and the estimators made of them."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from .estimators import LinearSVM, Softmax
    from .gradients import gradient_check, numerical_gradient
    from .losses import cross_entropy, hinge, softmax, squared_hinge
    from .objective import Objective
    from .optimizers import gradient_descent, momentum_sgd, random_search, sgd
    from .penalties import dropout, l1, l2, project_max_norm, soft_threshold

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "estimators": ["LinearSVM", "Softmax"],
        "gradients": ["gradient_check", "numerical_gradient"],
        "losses": ["cross_entropy", "hinge", "softmax", "squared_hinge"],
        "objective": ["Objective"],
        "optimizers": ["gradient_descent", "momentum_sgd", "random_search", "sgd"],
        "penalties": ["dropout", "l1", "l2", "project_max_norm", "soft_threshold"],
    },
)
