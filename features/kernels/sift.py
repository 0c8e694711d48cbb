"""Histograms of gradient directions in overlapping cells, from which SIFT descriptors are cut.

A gradient is split between the two nearest of eight directions as a force is, by the parallelogram rule. That takes
only differences and maxima, so whole rows go through vector instructions, with no angle ever computed.
"""

import numpy as np

from ...data.support.compile import kernel

DIRECTIONS = 8  # clockwise from "brighter to the right"
GAIN = 15.9  # the root of the strongest gradient, 255, becomes nearly the largest byte
F = np.float32
S = np.int16


@kernel
def _split_row(above: np.ndarray, row: np.ndarray, below: np.ndarray, parts: np.ndarray) -> None:
    """Write the gradients along each direction into flat `parts (DIRECTIONS, width)`. `row` has a margin of 1."""
    width = len(above)
    for sign in range(2):
        turn = S(1 - 2 * sign)
        right = parts[4 * sign * width :]
        down_right = right[width:]
        straight_down = down_right[width:]
        down_left = straight_down[width:]
        for x in range(width):
            across = S(turn * S(S(row[x + 2]) - S(row[x])))
            down = S(turn * S(S(below[x]) - S(above[x])))
            right[x] = max(S(across - S(abs(down))), S(0))
            down_right[x] = max(min(across, down), S(0))
        for x in range(width):
            across = S(turn * S(S(row[x + 2]) - S(row[x])))
            down = S(turn * S(S(below[x]) - S(above[x])))
            straight_down[x] = max(S(down - S(abs(across))), S(0))
            down_left[x] = max(min(S(-across), down), S(0))


@kernel
def direction_cells(batch: np.ndarray, tent: np.ndarray, out: np.ndarray) -> None:
    """Write the roots of the cells' mean gradients, times GAIN, into uint8 `out (n, rows, columns, DIRECTIONS)`.

    `batch (n, height + 2, width + 2)` has a margin of one pixel. A cell is twice as wide as the step from one to the
    next, and `tent` has the whole-number weights of its pixels along a side. So every sum is exact.
    """
    step = len(tent) // 2
    width = batch.shape[2] - 2
    _, rows, columns, _ = out.shape
    parts = np.empty(DIRECTIONS * width, S)
    ending = np.zeros(DIRECTIONS * width, F)  # the sums down the cells that end in this band of rows
    starting = np.zeros(DIRECTIONS * width, F)
    across = np.zeros(DIRECTIONS * width, F)
    roots = np.zeros(DIRECTIONS * width, np.uint8)
    area = F(tent.sum()) ** 2
    for i in range(len(batch)):
        for band in range(rows + 1):
            for x in range(len(parts)):
                ending[x] = starting[x]
                starting[x] = 0
            for tap in range(step):
                y = band * step + tap
                _split_row(batch[i, y, 1:-1], batch[i, y + 1], batch[i, y + 2, 1:-1], parts)
                falling = tent[step + tap]
                rising = tent[tap]
                for x in range(len(parts)):
                    ending[x] += falling * F(parts[x])
                    starting[x] += rising * F(parts[x])
            if band == 0:
                continue
            across.fill(0)
            for tap in range(2 * step):
                shifted = ending[tap:]
                weight = tent[tap]
                for x in range(len(shifted)):
                    across[x] += weight * shifted[x]
            for direction in range(DIRECTIONS):
                factor = F(GAIN**2 * (2**0.5 if direction % 2 else 1)) / area  # a diagonal is longer than its sides
                line = across[direction * width : (direction + 1) * width]
                target = roots[direction * width :]
                for x in range(width):
                    target[x] = np.uint8(np.int32(min(np.sqrt(line[x] * factor) + F(0.5), F(255))))
            cells = out[i, band - 1]
            for column in range(columns):
                for direction in range(DIRECTIONS):
                    cells[column, direction] = roots[np.uintp(direction * width + column * step)]
