"""The ways to mirror and turn a picture, and the sets of them that features can be made blind to."""

from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from ..data.support.errors import DataError

# A view's number is a sum of these. The eighth of a turn comes first, and the transposition last.
MIRRORED = 1
UPSIDE_DOWN = 2
TRANSPOSED = 4
SLANTED = 8  # by an eighth of a turn; the only one that does more than rearrange the pixels

EXACT = {"none": (0,), "mirror": (0, 1), "flips": (0, 1, 2, 3), "turns": (0, 3, 5, 6), "all": tuple(range(8))}
SYMMETRIES = EXACT | {"eighths": tuple(range(16))}


def exact_part(symmetry: str) -> str:
    """The symmetry without its slanted views."""
    return "all" if symmetry == "eighths" else symmetry


def require_fit(symmetry: str, shape: tuple[int, ...]) -> None:
    """Raise if some of its views swap the height with the width, and those differ."""
    if shape[0] != shape[1] and any(number & TRANSPOSED for number in SYMMETRIES.get(symmetry, ())):
        raise DataError(f"symmetry={symmetry!r} needs square images, and these are {shape[0]}x{shape[1]}.")


def _flip(number: int) -> tuple[slice, slice]:
    down = -1 if number & UPSIDE_DOWN else 1
    across = -1 if number & MIRRORED else 1
    return np.s_[::down, ::across]


@lru_cache(maxsize=4)
def _slant(side: int) -> Any:
    """The sparse matrix that turns a flat square by an eighth, bilinearly. Beyond its edges the square is mirrored."""
    from scipy import sparse

    middle = (side - 1) / 2
    down, across = np.indices((side, side)).reshape(2, -1) - middle
    sources = middle + np.stack([down + across, across - down]) / 2**0.5
    corners = np.floor(sources).astype(np.intp)
    mirrored = np.pad(np.arange(side), side, "symmetric")
    columns = []
    weights = []
    for offset in product((0, 1), repeat=2):
        neighbours = corners + np.array(offset)[:, None]
        columns.append(np.ravel_multi_index(tuple(mirrored[neighbours + side]), (side, side)))
        weights.append((1 - np.abs(neighbours - sources)).prod(axis=0))
    rows = np.tile(np.arange(side**2), len(columns))
    return sparse.csr_array((np.concatenate(weights), (rows, np.concatenate(columns))), shape=(side**2, side**2))


def view(batch: np.ndarray, number: int) -> np.ndarray:
    """One view of a uint8 batch `(n, height, width, channels)`, contiguous."""
    if number & SLANTED:
        slanted = [_slant(len(image)) @ image.reshape(-1, image.shape[2]) for image in batch]
        batch = np.rint(slanted).astype(np.uint8).reshape(batch.shape)
    pixels = batch.view(f"V{batch.shape[3]}")[:, *_flip(number)]  # whole pixels copy faster than single bytes
    if number & TRANSPOSED:
        pixels = pixels.swapaxes(1, 2)
    return np.ascontiguousarray(pixels).view(np.uint8)


def undo(seen: np.ndarray, number: int) -> np.ndarray:
    """Bring a `(height, width)` map of a view back onto the original picture, with the same sum."""
    upright = (seen.T if number & TRANSPOSED else seen)[_flip(number)]
    if number & SLANTED:
        return (upright.ravel() @ _slant(len(upright))).reshape(upright.shape)
    return upright


def views_of(batch: np.ndarray, numbers: tuple[int, ...]) -> np.ndarray:
    """Several views of a batch, one after another as one batch. It is slanted only once."""
    if numbers == (0,):
        return batch
    slanted = view(batch, SLANTED) if max(numbers) & SLANTED else batch
    return np.concatenate([view(slanted if number & SLANTED else batch, number & ~SLANTED) for number in numbers])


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
