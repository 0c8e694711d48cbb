"""The eight ways to mirror and turn a picture, and the sets of them that features can be made blind to.

A view's number is a sum: 1 mirrors left to right, 2 mirrors top to bottom, and then 4 swaps rows with columns.
"""

import numpy as np

SYMMETRIES = {"none": (0,), "mirror": (0, 1), "flips": (0, 1, 2, 3), "turns": (0, 3, 5, 6), "all": tuple(range(8))}


def _flip(number: int) -> tuple[slice, slice]:
    return np.s_[:: -1 if number & 2 else 1, :: -1 if number & 1 else 1]


def view(batch: np.ndarray, number: int) -> np.ndarray:
    """One view of a uint8 batch `(n, height, width, channels)`, contiguous."""
    pixels = batch.view(f"V{batch.shape[3]}")[:, *_flip(number)]  # whole pixels copy faster than single bytes
    return np.ascontiguousarray(pixels.swapaxes(1, 2) if number & 4 else pixels).view(np.uint8)


def undo(seen: np.ndarray, number: int) -> np.ndarray:
    """Bring a `(height, width)` map of a view back onto the original picture."""
    return (seen.T if number & 4 else seen)[_flip(number)]
