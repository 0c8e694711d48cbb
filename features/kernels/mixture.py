"""The sums that a Fisher vector is made of. Nearly all of a point's posteriors are next to nothing, and are skipped."""

import numpy as np

from ...data.support.compile import summing_kernel
from .simd import as_bits, as_float, sortable
from .tile import PATCHES
from .words import respond

NEGLIGIBLE = 5.3  # a component whose log-density is this far below the best has under 0.5% of its posterior
RUN = 8 * PATCHES  # points; their moments and densities stay in the nearest caches
F = np.float32


@summing_kernel
def add_posterior_sums(
    points: np.ndarray, bank: np.ndarray, gains: np.ndarray, constants: np.ndarray, sums: np.ndarray, masses: np.ndarray
) -> None:
    """For each set of `points (n, count, d)`, add posteriors.T @ [z, z ** 2] to `sums (n, components, 2 * d)`.

    The posteriors' own sums go to `masses (n, components)`. They are the softmax of the log-densities, which are
    `constants` plus the products of [z, z ** 2] with the bank's filters.
    """
    _, count, d = points.shape
    components = len(constants)
    moments = np.zeros((RUN, 2 * d), F)
    offsets = np.empty(RUN, np.intp)
    for slot in range(RUN):
        offsets[slot] = slot * 2 * d
    scales = np.ones(RUN, F)
    densities = np.empty((RUN, len(gains)), F)
    near = np.empty(components + 1, np.uintp)
    shares = np.empty(components, F)
    for i in range(len(points)):
        for first in range(0, count, RUN):
            used = min(RUN, count - first)
            for slot in range(used):
                for column in range(d):
                    value = points[i, first + slot, column]
                    moments[slot, column] = value
                    moments[slot, np.uintp(d + column)] = value * value
            respond(moments.reshape(-1), scales, offsets[: used + -used % PATCHES], bank, gains, densities)
            for slot in range(used):
                top = np.int32(-(2**31))
                for k in range(components):
                    densities[slot, k] += constants[k]
                    top = max(top, sortable(as_bits(densities[slot, k])))
                best = as_float(sortable(top))
                n_near = np.uintp(0)
                for k in range(components):
                    near[n_near] = k
                    n_near += np.uintp(densities[slot, k] >= best - F(NEGLIGIBLE))
                total = F(0)
                for j in range(n_near):
                    shares[j] = np.exp(densities[slot, near[j]] - best)
                    total += shares[j]
                for j in range(n_near):
                    share = shares[j] / total
                    chosen = near[j]
                    masses[i, chosen] += share
                    for column in range(2 * d):
                        sums[i, chosen, column] += share * moments[slot, column]
