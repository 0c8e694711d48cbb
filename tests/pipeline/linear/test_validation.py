"""The search for alpha."""

import numpy as np
import pytest

from visword.pipeline.linear import validation


def search(monkeypatch, error_of):
    """The alpha that is chosen on a curve of errors by the power of 5, and how many searches that took."""
    searches = []

    def hold_out(objective, train, folds):
        alphas = np.ravel(objective.alpha)
        errors = error_of(np.log(alphas) / np.log(5))
        searches.append(alphas)
        return validation.HeldOut(alphas[errors.argmin()], None, None, 1, errors)

    monkeypatch.setattr(validation, "hold_out", hold_out)
    objective = validation.Objective([[0.0], [1.0]], [0, 1])
    return validation.choose_alpha(objective, None, None, guess=1).alpha, len(searches)


@pytest.mark.parametrize("power", [-7, -5, 0, 4, 6])
def test_a_best_alpha_beyond_the_candidates_is_reached(monkeypatch, power):
    assert search(monkeypatch, lambda powers: 0.01 * (powers - power) ** 2)[0] == pytest.approx(5.0**power)


def test_a_curve_that_has_flattened_is_not_followed(monkeypatch):
    assert search(monkeypatch, lambda powers: 0.2 + 0.2 * 5.0**powers) == (pytest.approx(5.0**-3), 1)
