"""Histograms of oriented gradients.

It is fast because it works on one strip of cells at a time, which stays in the cache, and because it needs neither
atan2 nor scatter. The slope -gx / gy rises with the orientation from 0 to 180 degrees, so comparing it with each
bin edge's slope gives masks, and masked adds down each column give the sums.
"""

import math

import numpy as np

from ...data.support.compile import kernel
from .simd import LANES, load, splat, store, total, where_at_least

NORMS = ("L1", "L1-sqrt", "L2", "L2-Hys")
EPSILON = 1e-5  # scikit-image's
BINS_AT_A_TIME = 5  # `_column_sums` is written out for this many: their edges and sums fill the registers
FLAT = np.float32(-1e9)  # the slope of a gradient along the row: orientation 0


@kernel
def _gradients(plane: np.ndarray, width: int, top: int, rows: int, gx: np.ndarray, gy: np.ndarray) -> None:
    """Central differences of `rows` rows of a flat plane, zero across the image's borders."""
    start = top * width
    stop = (top + rows) * width
    real = gx.dtype.type
    for step, out in ((1, gx), (width, gy)):
        first = max(start, step)
        last = min(stop, len(plane) - step)
        after = plane[first + step : last + step]
        before = plane[first - step :]
        inside = out[first - start :]
        for i in range(last - first):
            inside[i] = real(after[i]) - real(before[i])
    for row in range(rows):
        gx[row * width] = gx[row * width + width - 1] = 0
    if top == 0:
        for x in range(width):
            gy[x] = 0
    if stop == len(plane):
        for x in range(width):
            gy[(rows - 1) * width + x] = 0


@kernel
def _slopes(planes: np.ndarray, width: int, top: int, rows: int, scratch: np.ndarray, work: np.ndarray) -> None:
    """Put the strongest channel's gradient in `scratch[:2]`, and its slope and magnitude in `work`."""
    gx = scratch[0]
    gy = scratch[1]
    other_x = scratch[2]
    other_y = scratch[3]
    _gradients(planes[0], width, top, rows, gx, gy)
    for channel in range(1, len(planes)):
        _gradients(planes[channel], width, top, rows, other_x, other_y)
        for i in range(rows * width):
            x = gx[i]
            y = gy[i]
            u = other_x[i]
            v = other_y[i]
            stronger = u * u + v * v > x * x + y * y
            gx[i] = u if stronger else x
            gy[i] = v if stronger else y
    slopes = work[0]
    sizes = work[1]
    for i in range(rows * width):
        x = gx[i]
        y = gy[i]
        slopes[i] = -x / y if y else FLAT
        sizes[i] = np.sqrt(x * x + y * y)


@kernel
def _column_sums(work: np.ndarray, width: int, rows: int, edges: np.ndarray, columns: np.ndarray) -> None:
    """Sum the magnitudes down each column, by bin, into `columns (bins, width rounded up)`; 5 bins at a time."""
    padded = columns.shape[1]
    magnitudes = work.shape[1]
    for low in range(0, len(columns), BINS_AT_A_TIME):
        e0 = splat(edges[low])
        e1 = splat(edges[low + 1])
        e2 = splat(edges[low + 2])
        e3 = splat(edges[low + 3])
        e4 = splat(edges[low + 4])
        e5 = splat(edges[low + 5])
        for x in range(0, width, LANES):
            s0 = s1 = s2 = s3 = s4 = s5 = splat(0)  # the magnitude at or past each edge
            for i in range(x, rows * width, width):
                slope = load(work, i, LANES)
                size = load(work, magnitudes + i, LANES)
                s0 = where_at_least(slope, e0, s0 + size, s0)
                s1 = where_at_least(slope, e1, s1 + size, s1)
                s2 = where_at_least(slope, e2, s2 + size, s2)
                s3 = where_at_least(slope, e3, s3 + size, s3)
                s4 = where_at_least(slope, e4, s4 + size, s4)
                s5 = where_at_least(slope, e5, s5 + size, s5)
            at = low * padded + x
            store(columns, at, LANES, s0 - s1)
            store(columns, at + padded, LANES, s1 - s2)
            store(columns, at + 2 * padded, LANES, s2 - s3)
            store(columns, at + 3 * padded, LANES, s3 - s4)
            store(columns, at + 4 * padded, LANES, s4 - s5)


@kernel
def _settle(scratch: np.ndarray, count: int, edges: np.ndarray, degrees: np.ndarray, slopes: np.ndarray) -> None:
    """Move the few slopes that lie within rounding of a bin edge to the side that their exact angle is on."""
    for b in range(1, len(degrees) - 1):
        edge = edges[b]
        doubt = np.float32(1e-6) * (np.float32(1) + abs(edge))
        for start in range(0, count, 256):
            run = slopes[start : min(start + 256, count)]
            near = False
            for i in range(len(run)):
                near |= abs(run[i] - edge) < doubt
            if not near:
                continue
            for i in range(len(run)):
                if abs(run[i] - edge) < doubt:
                    angle = math.atan2(scratch[1, start + i], scratch[0, start + i]) * (180 / math.pi) % 180
                    run[i] = edge if angle >= degrees[b] else edge - doubt


@kernel
def cell_sums(
    batch: np.ndarray, cell: tuple[int, int], edges: np.ndarray, degrees: np.ndarray | None, out: np.ndarray
) -> None:
    """Sum gradient magnitudes into `out (n, cell rows, cell columns, bins)`.

    `edges` holds the smallest slope of each bin, then infinity up to a multiple of 5 bins and one more. A batch of
    uint8 is exact in float32. One of float64 needs the edges in `degrees` too, and is otherwise given None.
    """
    _, height, width, channels = batch.shape
    rows = cell[0]
    across = out.shape[2]
    bins = out.shape[3]
    work = np.zeros((2, (rows * width // LANES + 2) * LANES), np.float32)
    scratch = np.empty((4, work.shape[1]), (work[0, :0] + batch[0, 0, 0, :0]).dtype)
    columns = np.empty((len(edges) - 1, (width // LANES + 1) * LANES), np.float32)
    separate = np.empty((channels, height * width if channels > 1 else 0), batch.dtype)
    for i in range(len(batch)):
        pixels = batch[i].reshape(-1)
        if channels == 3:  # a fixed pitch vectorises
            red = separate[0]
            green = separate[1]
            blue = separate[2]
            for j in range(len(red)):
                red[j] = pixels[3 * j]
                green[j] = pixels[3 * j + 1]
                blue[j] = pixels[3 * j + 2]
        else:
            for channel in range(channels):
                plane = separate[channel]
                for j in range(len(plane)):
                    plane[j] = pixels[np.uintp(channels * j + channel)]
        planes = separate if channels > 1 else pixels.reshape(1, -1)
        for strip in range(out.shape[1]):
            _slopes(planes, width, strip * rows, rows, scratch, work)
            if degrees is not None:
                _settle(scratch, rows * width, edges, degrees, work[0])
            _column_sums(work, width, rows, edges, columns)
            sums = out[i, strip]
            for b in range(bins):
                for part in range(0, cell[1], LANES):
                    at = b * columns.shape[1] + part
                    count = cell[1] - part
                    for c in range(across):
                        piece = total(load(columns, at + c * cell[1], count))
                        sums[c, b] = sums[c, b] + piece if part else piece


@kernel
def _rescale(blocks: np.ndarray, squared: bool, epsilon: float, cap: float, factors: np.ndarray) -> None:
    """Divide each row by its L1 or L2 norm, and clip at `cap`. Three passes, so that no block waits for another."""
    size = blocks.shape[1]
    limit = splat(cap)
    for b in range(len(blocks)):
        sums = splat(0)
        for i in range(0, size, LANES):
            part = load(blocks, b * size + i, size - i)
            sums = sums + (part * part if squared else part)
        factors[b] = total(sums)
    small = np.float32(epsilon)
    for b in range(len(blocks)):
        factors[b] = np.float32(1) / (np.sqrt(factors[b] + small * small) if squared else factors[b] + small)
    for b in range(len(blocks)):
        for i in range(0, size, LANES):
            part = load(blocks, b * size + i, size - i) * splat(factors[b])
            store(blocks, b * size + i, size - i, where_at_least(part, limit, limit, part))


@kernel
def normalize(cells: np.ndarray, block: tuple[int, int], norm: int, area: int, out: np.ndarray) -> None:
    """Gather overlapping blocks of cell sums into `out (n, blocks, values)`, and apply `NORMS[norm]` to each."""
    n, down, across, bins = cells.shape
    run = block[1] * bins
    per_row = across - block[1] + 1
    factors = np.empty(128, np.float32)
    to = 0
    blocks = out.reshape(-1, out.shape[2])
    done = 0
    for i in range(n):
        for top in range(down - block[0] + 1):
            for left in range(per_row):
                for row in range(top, top + block[0]):
                    start = ((i * down + row) * across + left) * bins
                    for j in range(0, run, LANES):
                        store(out, to + j, run - j, load(cells, start + j, run - j))
                    to += run
                if to == (done + len(factors)) * block[0] * run or to == out.size:
                    ready = blocks[done : done + len(factors)]
                    done += len(factors)
                    # The cells hold sums, where the definition has means: scale epsilon to match.
                    _rescale(ready, norm >= 2, EPSILON * area, 0.2 if norm == 3 else np.inf, factors)
                    if norm == 3:
                        _rescale(ready, norm >= 2, EPSILON, np.inf, factors)
                    elif norm == 1:
                        flat = ready.reshape(-1)
                        for j in range(len(flat)):
                            flat[j] = np.sqrt(flat[j])
