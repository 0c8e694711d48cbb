"""The measure of noise, against numpy."""

import numpy as np
import pytest
from helpers import noise
from hypothesis import given
from hypothesis import strategies as st

from visword.features.kernels.noise import checker_means


@pytest.mark.kernel
@given(size=st.tuples(*[st.integers(3, 70)] * 2), channels=st.sampled_from([1, 3]), pitch=st.integers(1, 2))
def test_checker_means_equal_numpy(size, channels, pitch):
    batch = noise(2, *size, channels)
    down = batch[:, pitch:].astype(int) - batch[:, :-pitch]
    checkers = down[:, :, pitch:] - down[:, :, :-pitch]
    both = np.stack([checkers.sum(axis=3), checkers[..., 0] - checkers[..., -1]], axis=3)
    checker_means(batch, pitch, out := np.empty((2, 2)))
    np.testing.assert_allclose(out, np.abs(both).mean(axis=(1, 2)) / channels)
