"""float16, against numpy."""

import numpy as np
import pytest

from visword.features.kernels import half
from visword.pipeline.linear.rows import widened


@pytest.mark.kernel
def test_halves_equal_numpy():
    every = np.arange(2**16, dtype=np.uint16).view(np.float16)
    np.testing.assert_array_equal(widened(every[None])[0], every.astype(np.float32))
    finite = np.sort(every[np.isfinite(every)].astype(np.float32))
    middles = (finite[1:] + finite[:-1]) / 2
    values = np.concatenate([finite, middles, np.nextafter(middles, 1e9), np.nextafter(middles, -1e9)])
    out = np.empty(len(values), np.uint16)
    half.narrow(values, out)
    np.testing.assert_array_equal(out, values.astype(np.float16).view(np.uint16))
