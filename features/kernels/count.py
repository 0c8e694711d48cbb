"""Histograms of per-pixel bin numbers, on a grid."""

import numpy as np

from ...data.support.compile import kernel

FEW_BINS = 24  # up to this many, `_sweep` is quicker than counting pixel by pixel...
LONG_RUN = 512  # ...if the run is at least this long


@kernel
def _sweep(bins: np.ndarray, tally: np.ndarray) -> None:
    """With few bins it is quicker to compare a whole vector of pixels with each bin in turn."""
    for start in range(0, len(bins), 4096):
        run = bins[start : start + 4096]
        for k in range(len(tally)):
            hits = np.uint16(0)
            wanted = np.uint16(k)
            for j in range(len(run)):
                hits = np.uint16(hits + np.uint16(run[j] == wanted))
            tally[k] += hits


@kernel
def count(bins: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """Write each bin's share of each cell of `bins (n, height, width)` into `out (n, cell row, cell column, bin)`.

    Neighbouring pixels mostly share a bin, and an increment must wait for the last one of the same counter.
    Four tallies, used in turn, keep four increments going at once.
    """
    width = bins.shape[2]
    tallies = np.empty((4, out.shape[3]), np.uint32)
    a = tallies[0]
    b = tallies[1]
    c = tallies[2]
    d = tallies[3]
    for i in range(len(bins)):
        flat = bins[i].reshape(-1)
        for row in range(len(rows) - 1):
            for column in range(len(columns) - 1):
                lines = rows[row + 1] - rows[row]
                length = columns[column + 1] - columns[column]
                share = np.float32(1 / (lines * length))
                if length == width:
                    length *= lines  # whole rows follow each other in memory, and make one long run
                    lines = 1
                tallies.fill(0)
                for line in range(lines):
                    run = flat[(rows[row] + line) * width + columns[column] :]
                    if len(a) <= FEW_BINS and length >= LONG_RUN:
                        _sweep(run[:length], a)
                        continue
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
