"""The products of a training step, against numpy's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from visword.pipeline.linear.rows import Rows


@pytest.fixture(autouse=True)
def always_in_place(monkeypatch):
    monkeypatch.setattr(Rows, "least_in_place", 0)


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@settings(max_examples=25)
@given(
    n=st.integers(1, 140), width=st.integers(1, 70) | st.integers(1000, 4200), models=st.integers(1, 12) | st.just(121)
)
def test_products_equal_numpys(dtype, n, width, models):
    rng = np.random.default_rng(width)
    matrix = rng.normal(size=(n, width + 3)).astype(dtype)[::-1, 1:-2]
    rows = Rows(matrix).centred(rng.normal(size=width))
    chosen = rng.integers(n, size=n)
    plain = matrix[chosen].astype(float) - rows.centre
    weights = rng.normal(size=(models, width + 1)).astype(rows.dtype)
    shares = rng.normal(size=(models, n))
    tolerance = 1e-10 if dtype == np.float64 else 2e-3

    batch = rows.batch(chosen, models)
    np.testing.assert_allclose(batch.dots(weights), weights[:, :-1] @ plain.T, atol=tolerance)
    batch.add_weighted(shares, total := weights.copy())
    np.testing.assert_allclose(total, weights + np.pad(shares @ plain, [(0, 0), (0, 1)]), atol=tolerance)


def test_weights_that_are_too_narrow_are_refused():
    with pytest.raises(ValueError, match="3 columns"):
        Rows(np.zeros((2, 4))).batch(slice(None), 1).dots(np.zeros((1, 3)))
