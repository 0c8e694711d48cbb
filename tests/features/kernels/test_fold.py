"""The count sketch, against a product with its matrix."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visword.features.kernels.fold import fold


@pytest.mark.kernel
@given(lengths=st.lists(st.integers(1, 300), min_size=1, max_size=4), width=st.integers(1, 130), n=st.integers(0, 3))
def test_fold_equals_a_matrix_product(lengths, width, n):
    rng = np.random.default_rng(0)
    edges = np.cumsum([0, *lengths])
    vectors = rng.normal(size=(n, edges[-1])).astype(np.float32)
    signs = rng.choice(np.int8([-1, 1]), edges[-1])
    out = np.zeros((len(lengths), n, width), np.float32)
    fold(vectors, signs, edges, out)
    for block, columns in zip(out, np.split(vectors * signs, edges[1:-1], axis=1), strict=True):
        np.testing.assert_allclose(block, columns @ np.eye(width)[np.arange(columns.shape[1]) % width], atol=1e-4)
