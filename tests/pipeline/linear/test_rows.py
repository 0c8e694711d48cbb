"""A matrix in shards reads as the matrix does, and so does any copy of it."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from visword.pipeline.linear.rows import Rows


@given(lengths=st.lists(st.integers(1, 9), min_size=1, max_size=4), width=st.integers(1, 40), seed=st.integers(0, 9))
def test_shards_equal_one_matrix(lengths, width, seed):
    rng = np.random.default_rng(seed)
    parts = [rng.normal(size=(length, width)).astype(np.float16) for length in lengths]
    index = rng.integers(sum(lengths), size=7)
    expected = np.vstack(parts, dtype=np.float32)[index] - 1
    rows = Rows(*parts).subset(index).centred(np.ones(width))
    np.testing.assert_array_equal(rows, expected)
    np.testing.assert_allclose(rows.gram(), expected @ expected.T, atol=1e-3)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda rows: pickle.loads(pickle.dumps(rows))])
def test_a_copy_reads_its_own_memory(duplicate):
    matrix = np.ones((5, 8), np.float16)
    copied = duplicate(Rows(matrix[:2], matrix[2:]))
    matrix[:] = 7
    np.testing.assert_array_equal(copied, np.ones((5, 8)))
