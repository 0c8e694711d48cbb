"""Cut local descriptors out of maps, turn each one upright, and project it on a few directions.

Nothing is really turned. A view only rearranges a descriptor's values, so each view has its own rearranged filters,
and the descriptors that want one view go through its filters together.
"""

import numpy as np

from ...data.support.compile import kernel, summing_kernel
from .simd import copy32
from .tile import PATCHES
from .words import respond

RUN = 32 * PATCHES  # windows at a time: enough to fill each view's tiles, and few enough to stay in the cache

Cuts = tuple[np.ndarray, np.ndarray, int, int]  # each window's start and row pitch; its number of rows and their length


@summing_kernel
def _cut(source: np.ndarray, cuts: Cuts, first: int, floor: float, windows: np.ndarray, scales: np.ndarray) -> None:
    """Copy some windows end to end. With a positive `floor`, the scales become 1 / sqrt(squared length + floor)."""
    starts, pitches, rows, length = cuts
    for slot in range(len(scales)):
        squares = np.int32(0)
        for row in range(rows):
            start = starts[first + slot] + row * pitches[first + slot]
            for step in range(0, length, 32):
                copy32(windows, (slot * rows + row) * length + step, source, start + step)
            for step in range(length if floor > 0 else 0):
                value = np.int32(source[np.uintp(start + step)])
                squares = np.int32(squares + np.int32(value * value))
        scales[slot] = 1 / np.sqrt(squares + floor) if floor > 0 else 1


@kernel
def project(
    maps: np.ndarray,
    cuts: Cuts,
    floor: float,
    banks: tuple[np.ndarray, np.ndarray, np.ndarray],
    columns: tuple[np.ndarray, np.ndarray],
    places: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each window's point into `out (n, windows, width)`: its responses, and last its two `places`.

    `maps (n, length)` has slack at its end. `banks` has the compasses, two for each view; the filters of each view;
    and an empty array of the type in which the tile takes pixels. A window gets the view whose first compass responds
    most, or on a tie whose second does. `columns` has the gain and the shift of each response.
    """
    compasses, by_view, kind = banks
    gains, shifts = columns
    _, count, width = out.shape
    values = cuts[2] * cuts[3]
    windows = np.zeros(RUN * values + 64, kind.dtype)
    scales = np.ones(RUN, np.float32)
    ones = np.ones(RUN, np.float32)
    bearings = np.empty((RUN, 16), np.float32)
    views = np.zeros(RUN, np.intp)
    members = np.zeros(RUN + 1, np.intp)
    offsets = np.zeros(RUN, np.intp)
    their_scales = np.ones(RUN, np.float32)
    responses = np.empty((RUN, len(gains)), np.float32)
    for i in range(len(maps)):
        for first in range(0, count, RUN):
            used = min(RUN, count - first)
            _cut(maps[i], cuts, first, floor, windows, scales[:used])
            if len(by_view) > 1:
                for slot in range(used):
                    offsets[slot] = slot * values
                respond(windows, ones, offsets[: used + -used % PATCHES], compasses, ones, bearings)
                for slot in range(used):
                    best = -np.inf
                    for view in range(len(by_view)):
                        bearing = bearings[slot, 2 * view] * 2.0**25 + bearings[slot, 2 * view + 1]  # exact in float64
                        views[slot] = view if bearing > best else views[slot]
                        best = max(best, bearing)
            for view in range(len(by_view)):
                size = 0
                for slot in range(used):
                    members[size] = slot
                    size += views[slot] == view
                for member in range(size):
                    offsets[member] = members[member] * values
                    their_scales[member] = scales[members[member]]
                respond(windows, their_scales, offsets[: size + -size % PATCHES], by_view[view], gains, responses)
                for member in range(size):
                    at = np.uintp(first + members[member])
                    for column in range(width):
                        out[i, at, column] = responses[member, column] + shifts[column]
                    out[i, at, width - 2] = places[at, 0]
                    out[i, at, width - 1] = places[at, 1]
