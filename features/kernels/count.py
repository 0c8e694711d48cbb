"""Histograms of per-pixel bin numbers, on a grid."""

import numpy as np

from .compile import kernel


@kernel
def count(bins: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write each bin's share of each cell of `bins (n, height, width)` into `out (n, cell row, cell column, bin)`.

    Neighbouring pixels mostly share a bin, and an increment must wait for the last one of the same counter.
    Four tallies, used in turn, keep four increments going at once.
    """
    width = bins.shape[2]
    tallies = np.empty((4, out.shape[3]), np.uint32)
    a, b, c, d = tallies[0], tallies[1], tallies[2], tallies[3]
    for i in range(len(bins)):
        flat = bins[i].reshape(-1)
        for row in range(len(rows) - 1):
            for column in range(len(columns) - 1):
                lines, length = rows[row + 1] - rows[row], columns[column + 1] - columns[column]
                share = np.float32(1 / (lines * length))
                if length == width:
                    lines, length = 1, lines * length
                tallies.fill(0)
                for line in range(lines):
                    run = flat[(rows[row] + line) * width + columns[column] :]
                    for j in range(length // 4):
                        a[run[4 * j]] += 1
                        b[run[4 * j + 1]] += 1
                        c[run[4 * j + 2]] += 1
                        d[run[4 * j + 3]] += 1
                    for j in range(length // 4 * 4, length):
                        a[run[j]] += 1
                target = out[i, row, column]
                for k in range(len(target)):
                    target[k] = np.float32(np.uint32(a[k] + b[k] + c[k] + d[k])) * share
