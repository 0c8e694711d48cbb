"""The eight ways to mirror and turn a picture, and the sets of them that features can be made blind to."""

import numpy as np

from ..data.support.errors import DataError

# A view's number is a sum of these. The transposition comes last.
MIRRORED = 1
UPSIDE_DOWN = 2
TRANSPOSED = 4

SYMMETRIES = {"none": (0,), "mirror": (0, 1), "flips": (0, 1, 2, 3), "turns": (0, 3, 5, 6), "all": tuple(range(8))}


def require_fit(symmetry: str, shape: tuple[int, ...]) -> None:
    """Raise if some of its views swap the height with the width, and those differ."""
    if shape[0] != shape[1] and any(number & TRANSPOSED for number in SYMMETRIES.get(symmetry, ())):
        raise DataError(f"symmetry={symmetry!r} needs square images, and these are {shape[0]}x{shape[1]}.")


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


def order_in_view(side: int, number: int) -> np.ndarray:
    """`(side * side,)`: for each place in a view of a square, the place in the square that it shows."""
    places = np.arange(side * side).reshape(side, side)[_flip(number)]
    return (places.T if number & TRANSPOSED else places).ravel()


def vectors_in_view(vectors: np.ndarray, number: int) -> np.ndarray:
    """Where vectors `(..., 2)`, down and across, point in a view."""
    flipped = vectors * np.array([flip.step for flip in _flip(number)], vectors.dtype)
    return flipped[..., ::-1] if number & TRANSPOSED else flipped


def folded(places: np.ndarray, views: tuple[int, ...]) -> np.ndarray:
    """Places `(n, 2)`, down and across from -0.5 to 0.5, as numbers in that range that no view changes."""
    is_flipped = [any(number & flip for number in views) for flip in (UPSIDE_DOWN, MIRRORED)]
    places = np.where(is_flipped, 2 * np.abs(places) - np.float32(0.5), places)
    return np.sort(places, axis=1) if any(number & TRANSPOSED for number in views) else places
