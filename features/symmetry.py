"""The eight ways to mirror and turn a picture, and the sets of them that features can be made blind to."""

import numpy as np

# A view's number is a sum of these. The transposition comes last.
MIRRORED = 1
UPSIDE_DOWN = 2
TRANSPOSED = 4

SYMMETRIES = {"none": (0,), "mirror": (0, 1), "flips": (0, 1, 2, 3), "turns": (0, 3, 5, 6), "all": tuple(range(8))}


def needs_square(views: tuple[int, ...]) -> bool:
    """Whether some of these views swap the height with the width."""
    return any(number & TRANSPOSED for number in views)


def _flip(number: int) -> tuple[slice, slice]:
    down = -1 if number & UPSIDE_DOWN else 1
    across = -1 if number & MIRRORED else 1
    return np.s_[::down, ::across]


def view(batch: np.ndarray, number: int) -> np.ndarray:
    """One view of a uint8 batch `(n, height, width, channels)`, contiguous."""
    pixels = batch.view(f"V{batch.shape[3]}")[:, *_flip(number)]  # whole pixels copy faster than single bytes
    if number & TRANSPOSED:
        pixels = pixels.swapaxes(1, 2)
    return np.ascontiguousarray(pixels).view(np.uint8)


def undo(seen: np.ndarray, number: int) -> np.ndarray:
    """Bring a `(height, width)` map of a view back onto the original picture."""
    return (seen.T if number & TRANSPOSED else seen)[_flip(number)]
