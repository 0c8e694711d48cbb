"""Shrink long vectors by a count sketch: one pass over them, where a random projection is a matrix product."""

import numpy as np

from ...data.support.compile import kernel


@kernel
def fold(vectors: np.ndarray, signs: np.ndarray, edges: np.ndarray, out: np.ndarray) -> None:
    """Cut each block of `vectors * signs` into lengths of `width`, and add them up in `out (blocks, n, width)`."""
    width = out.shape[2]
    for i in range(len(vectors)):
        for block in range(len(out)):
            sums = out[block, i]
            for start in range(edges[block], edges[block + 1], width):
                values = vectors[i, start : min(start + width, edges[block + 1])]
                flips = signs[start:]
                for j in range(len(values)):
                    sums[j] += values[j] * np.float32(flips[j])
