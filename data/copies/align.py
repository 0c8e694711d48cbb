"""Lay one thumbnail exactly over another, and measure how far their fine detail then differs.

The second is shifted and stretched along each axis by Gauss-Newton steps (the method of Lucas and Kanade), from a
coarse size to the full one. Most pairs are plainly different at the coarse size, and stop there.
"""

from typing import NamedTuple

import numpy as np

from ..support.compile import inlined, kernel, summing_kernel

COARSEST = 16  # pixels along a side; a shift of 5% is under one of them
STEPS = 3  # at that size. Each finer one starts nearly right, and gets one fewer
MOST_SHIFT = 0.08  # of the side
MOST_STRETCH = 0.12
HOPELESS = 0.45  # a mismatch at a coarse size that no copy has
DIFFERENT = 1.0  # the mismatch of pictures that have nothing in common
HALVING_GAIN = 64  # the sum of the weights that `_shrunk` gives the pixels, at half size

F = np.float32


@kernel
def _shrunk(square: np.ndarray, view: int, out: np.ndarray) -> None:
    """A view of a thumbnail, at the size of `out`. Neighbouring pixels share a tent of weights, so little aliases."""
    side = len(out)
    size = len(square)
    factor = size // side
    reach = factor // 2  # beyond a pixel's own square
    sums = np.zeros((side, side), F)
    line = np.zeros(size + 2 * reach, F)
    inside = line[reach:]
    for y in range(side):
        line[:] = 0
        for tap in range(factor + 2 * reach):
            weight = F(1 + 2 * min(tap, factor + 2 * reach - 1 - tap))
            row = square[min(max(y * factor - reach + tap, 0), size - 1)]
            for x in range(size):
                inside[x] += weight * F(row[x])
        for x in range(reach):
            line[x] = inside[0]
            inside[size + x] = inside[size - 1]
        for tap in range(factor + 2 * reach):
            weight = F(1 + 2 * min(tap, factor + 2 * reach - 1 - tap))
            for x in range(side):
                sums[y, x] += weight * line[np.uintp(x * factor + tap)]
    for y in range(side):
        from_y = side - 1 - y if view & 2 else y
        row = sums[:, from_y] if view & 4 else sums[from_y, ::1]
        for x in range(side):
            out[y, x] = row[np.uintp(side - 1 - x if view & 1 else x)]


@kernel
def _blur(values: np.ndarray, out: np.ndarray) -> None:
    """By 1 2 1 along each axis. `out` may be `values`."""
    side = len(values)
    down = np.empty((side, side), F)
    for y in range(side):
        above = values[max(y - 1, 0)]
        below = values[min(y + 1, side - 1)]
        for x in range(side):
            down[y, x] = (above[x] + F(2) * values[y, x] + below[x]) * F(1 / 16)
    for y in range(side):
        row = down[y]
        target = out[y, 1:]
        for x in range(side - 2):
            target[x] = row[x] + F(2) * row[x + 1] + row[x + 2]
        out[y, 0] = F(3) * row[0] + row[1]
        out[y, side - 1] = F(3) * row[side - 1] + row[side - 2]


@kernel
def _detail(square: np.ndarray, view: int, side: int) -> np.ndarray:
    """The finest detail at this size that survives resampling: a difference of two blurs."""
    detail = np.empty((side, side), F)
    smooth = np.empty((side, side), F)
    _shrunk(square, view, detail)
    _blur(detail, detail)
    _blur(detail, smooth)
    for y in range(side):
        for x in range(side):
            detail[y, x] -= smooth[y, x]
    return detail


@inlined
def _margin(side: int) -> int:
    """The pixels at each border that are not compared: a shift, and then a blur, may have brought anything there."""
    return side // 8 + 1


@inlined
def _place(position: int, side: int, shift: float, stretch: float) -> tuple[int, np.float32]:
    """The pixel before the place that a position moves to, and how far that lies towards the next one."""
    place = min(max(position + shift * side + stretch * (position - (side - 1) / 2), 0), side - 1.001)
    return int(place), F(place - int(place))


@kernel
def _moved(detail: np.ndarray, motion: np.ndarray, out: np.ndarray) -> None:
    """Resample by `motion`: the shift and the stretch down, and the same across."""
    side = len(detail)
    lefts = np.empty(side, np.uintp)
    shares = np.empty(side, F)
    for x in range(side):
        lefts[x], shares[x] = _place(x, side, motion[2], motion[3])
    line = np.empty(side, F)
    next_on_line = line[1:]
    for y in range(side):
        top, share = _place(y, side, motion[0], motion[1])
        upper = detail[top]
        lower = detail[top + 1]
        for x in range(side):
            line[x] = upper[x] + share * (lower[x] - upper[x])
        for x in range(side):
            out[y, x] = line[lefts[x]] + shares[x] * (next_on_line[lefts[x]] - line[lefts[x]])


@summing_kernel
def _products(first: np.ndarray, second: np.ndarray) -> tuple[np.float32, np.float32, np.float32]:
    """The dot products of two details with themselves and with each other, away from the border."""
    margin = _margin(len(first))
    own = other = both = F(1e-12)
    for y in range(margin, len(first) - margin):
        a = first[y, margin:-margin]
        b = second[y, margin:-margin]
        for x in range(len(a)):
            own += a[x] * a[x]
            other += b[x] * b[x]
            both += a[x] * b[x]
    return own, other, both - F(1e-12)


@summing_kernel
def _improve(fixed: np.ndarray, moved: np.ndarray, gain: float, motion: np.ndarray) -> None:
    """One step for each of the four numbers of `motion`. They are nearly independent, so each is taken alone."""
    side = len(fixed)
    margin = _margin(side)
    pulls = np.zeros(4)
    curves = np.full(4, 1e-6)
    for y in range(margin, side - margin):
        pull_down = curve_down = pull_across = curve_across = pull_wider = curve_wider = F(0)
        above = fixed[y - 1, margin:]
        below = fixed[y + 1, margin:]
        row = fixed[y, margin - 1 :]
        other = moved[y, margin:]
        for x in range(side - 2 * margin):
            miss = row[x + 1] - F(gain) * other[x]
            down = (below[x] - above[x]) * F(0.5)
            across = (row[x + 2] - row[x]) * F(0.5)
            wider = across * (F(x + margin) - F((side - 1) / 2))
            pull_down += miss * down
            curve_down += down * down
            pull_across += miss * across
            curve_across += across * across
            pull_wider += miss * wider
            curve_wider += wider * wider
        height = y - (side - 1) / 2
        pulls[0] += pull_down / side
        curves[0] += curve_down
        pulls[1] += pull_down * height
        curves[1] += curve_down * height * height
        pulls[2] += pull_across / side
        curves[2] += curve_across
        pulls[3] += pull_wider
        curves[3] += curve_wider
    for i in range(4):
        most = MOST_STRETCH if i % 2 else MOST_SHIFT
        motion[i] = min(max(motion[i] + 0.8 * pulls[i] / curves[i], -most), most)  # a full step overshoots on detail


@kernel
def _align(fixed: np.ndarray, loose: np.ndarray, steps: int, motion: np.ndarray) -> float:
    """Improve `motion` in place, and return the least mismatch on the way."""
    moved = np.empty_like(loose)
    least = DIFFERENT
    for step in range(steps + 1):
        _moved(loose, motion, moved)
        own, other, both = _products(fixed, moved)
        least = min(least, 1 - both / np.sqrt(own) / np.sqrt(other))
        if step < steps:
            _improve(fixed, moved, np.sqrt(own / other), motion)
    return least


@kernel
def _opposed(fixed: np.ndarray, loose: np.ndarray, motion: np.ndarray) -> float:
    """The share of the pixels at which one picture's detail is lighter and the other's darker, however faintly."""
    moved = np.empty_like(loose)
    _moved(loose, motion, moved)
    margin = _margin(len(fixed))
    count = 0
    for y in range(margin, len(fixed) - margin):
        for x in range(margin, len(fixed) - margin):
            count += fixed[y, x] * moved[y, x] < 0
    return count / (len(fixed) - 2 * margin) ** 2


@kernel
def _measure(squares: np.ndarray, pairs: np.ndarray, out: np.ndarray) -> None:
    full = squares.shape[1]
    for i in range(len(pairs)):
        first, second, view = pairs[i]
        motion = np.zeros(4)
        side = min(COARSEST, full)  # as a literal, it would be compiled apart
        mismatch = 0.0
        while side <= full and mismatch < HOPELESS:
            fixed = _detail(squares[first], view - view, side)  # and so would a plain 0
            loose = _detail(squares[second], view, side)
            mismatch = _align(fixed, loose, STEPS - (side > COARSEST), motion)
            if side == full:
                out[i, 1] = mismatch
            elif side == full // 2:
                out[i, 0] = mismatch
                out[i, 2] = _opposed(fixed, loose, motion)
                energy = _products(fixed, fixed)[0] / (side - 2 * _margin(side)) ** 2
                out[i, 3] = np.sqrt(2 * energy * max(mismatch, 0)) / HALVING_GAIN
            side *= 2


class Comparison(NamedTuple):
    """How pairs of thumbnails differ, once aligned."""

    mismatches: np.ndarray  # (pairs, 2): one less the correlation of their detail, at half size and at full size
    opposed: np.ndarray  # (pairs,) at half size. One strong edge can decide a correlation, but not this
    residuals: np.ndarray  # (pairs,) at half size: how far the details differ, in grey levels, as a root mean square


def compare(squares: np.ndarray, first: np.ndarray, second: np.ndarray, views: np.ndarray) -> Comparison:
    """Compare each first thumbnail with a view of the second."""
    out = np.full((len(first), 4), DIFFERENT)
    _measure(np.asarray(squares), np.stack([first, second, views], axis=1, dtype=np.intp), out)
    return Comparison(out[:, :2], out[:, 2], out[:, 3])
