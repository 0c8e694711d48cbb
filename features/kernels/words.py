"""Encode patches against a codebook and pool the codes.

All kernels take images as `strips (n, length)` and `scales (n, slots)` from `patches.lay_out`, and a `layout` of
(offsets, starts, shares). Slots are patches, grouped in atoms: rectangles that no pooling cell's edge crosses. Atom a
has slots `starts[a]:starts[a + 1]`, padded to whole tiles with patches of scale 0, and each of its codes counts
`shares[a, cell]` towards a cell, where `shares` is a sparse matrix as (row pointers, columns, values). So a patch is
encoded once, however many cells overlap on it.
"""

import numpy as np

from ...data.support.compile import inlined, kernel, summing_kernel
from .simd import LANES, as_bits, load, sortable, splat, store
from .tile import PATCHES, pool_tile, write_tile

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]
Layout = tuple[np.ndarray, np.ndarray, Sparse]


@inlined
def _share_out(sums: np.ndarray, gains: np.ndarray, shares: Sparse, atom: int, out: np.ndarray, image: int) -> None:
    """Add an atom's `sums (signs, padded words)`, times their gains, to its cells."""
    pointers, cells, values = shares
    _, n_cells, signs, words = out.shape
    for entry in range(pointers[atom], pointers[atom + 1]):
        share = splat(values[entry])
        for sign in range(signs):
            to = ((image * n_cells + cells[entry]) * signs + sign) * words
            start = sign * sums.shape[1]
            for word in range(0, words, LANES):
                count = words - word
                codes = load(sums, start + word, count) * load(gains, word, count)
                store(out, to + word, count, load(out, to + word, count) + share * codes)


@kernel
def pool_threshold(
    strips: np.ndarray,
    scales: np.ndarray,
    layout: Layout,
    bank: np.ndarray,
    gains: np.ndarray,
    cut: float,
    out: np.ndarray,
) -> None:
    """Add max(0, z - cut) and max(0, -z - cut) into `out (n, cells, 2, words)`, where z = gain * scale * dot."""
    offsets, starts, shares = layout
    cuts = np.empty(len(gains), np.float32)
    sums = np.empty((2, len(gains)), np.float32)
    for word in range(len(gains)):
        cuts[word] = cut / gains[word]  # the gain moves out of the tile: max(0, g y - t) = g max(0, y - t / g)
    for i in range(len(strips)):
        pixels = strips[i]
        scale = scales[i]
        for atom in range(len(starts) - 1):
            sums.fill(0)
            for block in range(len(bank)):
                for first in range(starts[atom], starts[atom + 1], PATCHES):
                    pool_tile(pixels, offsets, scale, first, bank, block, cuts, sums)
            _share_out(sums, gains, shares, atom, out, i)


@kernel
def respond(
    pixels: np.ndarray, scale: np.ndarray, offsets: np.ndarray, bank: np.ndarray, gains: np.ndarray, out: np.ndarray
) -> None:
    """Write z for every slot of one image into `out (slots, padded words)`."""
    for block in range(len(bank)):
        for first in range(0, len(offsets), PATCHES):
            write_tile(pixels, offsets, scale, first, bank, block, gains, out[first : first + PATCHES])


@kernel
def _count_nearest(z: np.ndarray, norms: np.ndarray, sums: np.ndarray) -> None:
    keys = z.view(np.int32)
    best = np.int32(2**31 - 1)
    for word in range(len(norms)):
        key = sortable(as_bits(norms[word] - np.float32(2) * z[word]))
        keys[word] = key
        best = min(best, key)
    nearest = last = np.int32(len(norms))
    for word in range(len(norms)):
        nearest = min(nearest, np.int32(word) if keys[word] == best else last)
    sums[nearest] += 1


@summing_kernel
def _add_triangle(z: np.ndarray, energy: float, norms: np.ndarray, sums: np.ndarray) -> None:
    mean = zero = np.float32(0)
    for word in range(len(norms)):
        z[word] = np.sqrt(max(energy + norms[word] - np.float32(2) * z[word], zero))
        mean += z[word]
    mean /= np.float32(len(norms))
    for word in range(len(norms)):
        sums[word] += max(mean - z[word], zero)


@kernel
def pool_distances(
    strips: np.ndarray,
    scales: np.ndarray,
    layout: Layout,
    bank: np.ndarray,
    gains: np.ndarray,
    norms: np.ndarray,
    energies: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add codes made from distances into `out (n, cells, 1, words)`; `norms` are the words' squared lengths.

    With the whitened patches' squared lengths, `energies (n, slots)`, the code is max(0, mean distance - distance).
    With an empty array there, it is 1 for the nearest word.
    """
    offsets, starts, shares = layout
    ones = np.ones(len(norms), np.float32)
    run = 8 * PATCHES  # few enough for their responses to stay in the cache
    z = np.empty((run, len(gains)), np.float32)
    sums = np.empty((1, len(norms)), np.float32)
    for i in range(len(strips)):
        for atom in range(len(starts) - 1):
            sums.fill(0)
            for first in range(starts[atom], starts[atom + 1], run):
                last = min(first + run, starts[atom + 1])
                respond(strips[i], scales[i, first:last], offsets[first:last], bank, gains, z)
                for slot in range(first, last):
                    if scales[i, slot] and energies.size:
                        _add_triangle(z[slot - first], energies[i, slot], norms, sums[0])
                    elif scales[i, slot]:
                        _count_nearest(z[slot - first], norms, sums[0])
            _share_out(sums, ones, shares, atom, out, i)
