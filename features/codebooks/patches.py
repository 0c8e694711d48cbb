"""Every patch of a batch, ready for the word kernels."""

from functools import lru_cache
from itertools import product

import numpy as np

from ...data.support.threads import spans
from ..kernels import cpu
from ..kernels.patches import SLACK, lay_out
from ..kernels.spots import code_spots
from ..kernels.tile import PATCHES, pack
from ..kernels.words import pool_distances, pool_threshold, respond
from .pooling import Pooling

PLAN_BYTES = 80  # for each patch: about ten arrays of indices
RESPONSE_ROWS = 256 * PATCHES  # few enough for their responses to stay in the cache


def patches_memory(rows: int, columns: int, size: int, stride: int, depth: int) -> int:
    """About the bytes that one image's `Patches` need, with the making of their plan."""
    strips = columns * (rows * stride + size) * size * depth * 4  # as floats, on some CPUs
    return strips + rows * columns * PLAN_BYTES


@lru_cache(maxsize=8)  # a model's codebooks, which are asked for again with every few images
def _packed(content: bytes, dtype: np.dtype, count: int, chosen: str) -> tuple[cpu.Path, np.ndarray]:
    weights = np.frombuffer(content, dtype).reshape(count, -1)
    path = cpu.path_for(weights, chosen)
    return path, pack(weights, path)


class Filters:
    """Rows of weights with a gain each, laid out for this CPU's tile."""

    def __init__(self, weights: np.ndarray, gains: np.ndarray | float = 1) -> None:
        self.path, self.bank = _packed(weights.tobytes(), weights.dtype, len(weights), cpu.chosen())
        self.count = len(weights)
        self.gains = np.ones(len(self.bank) * self.path.block, np.float32)
        self.gains[: len(weights)] = gains

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        """`vectors @ weights.T * gains` for float32 weights. Unlike with BLAS, a row never depends on the others."""
        slots = np.minimum(np.arange(len(vectors) + -len(vectors) % PATCHES, dtype=np.intp), len(vectors) - 1)
        out = np.empty((len(slots), len(self.gains)), np.float32)
        scales = np.ones(len(slots), np.float32)
        respond(vectors.reshape(-1), scales, slots * vectors.shape[1], self.bank, self.gains, out)
        return out[: len(vectors), : self.count]


class Patches:
    """The normalised size x size patches of a batch, in the slots of a pooling plan, and some filters to apply."""

    def __init__(
        self, batch: np.ndarray, size: int, stride: int, floor: float, plan: Pooling, filters: Filters
    ) -> None:
        n, height, width, channels = batch.shape
        columns = (width - size) // stride + 1
        run = size * channels
        key = columns, height, stride, run
        if key not in plan.layouts:
            row, column = np.divmod(np.maximum(plan.order, 0), columns)
            shares = plan.shares.indptr.astype(np.intp), plan.shares.indices.astype(np.intp), plan.shares.data
            plan.layouts[key] = (column * height + row * stride) * run, plan.starts, shares
        self.layout = plan.layouts[key]
        self.offsets = self.layout[0]
        self.cells = plan.shares.shape[1]
        self.filters = filters
        self.strips = np.zeros((n, columns * height * run + SLACK), filters.path.arithmetic.pixels)
        self.scales = np.empty((n, len(plan.order)), np.float32)
        lay_out(batch, int(size), int(stride), float(floor), plan.order, self.strips, self.scales)

    def energies(self) -> np.ndarray:
        """The sum of the squared responses to all the filters, `(n, slots)`."""
        energies = np.empty_like(self.scales)
        filters = self.filters
        responses = np.empty((RESPONSE_ROWS, len(filters.gains)), np.float32)
        for image, slots in product(range(len(energies)), spans(len(self.offsets), len(responses))):
            part = responses[: slots.stop - slots.start]
            respond(
                self.strips[image], self.scales[image, slots], self.offsets[slots], filters.bank, filters.gains, part
            )
            energies[image, slots] = np.einsum("ij,ij->i", part, part)
        return energies

    def _sums(self, signs: int) -> np.ndarray:
        return np.zeros((len(self.strips), self.cells, signs, self.filters.count), np.float32)

    def pool_threshold(self, cut: float) -> np.ndarray:
        """Mean threshold codes, `(n, cells, 2, filters)`."""
        out = self._sums(2)
        pool_threshold(self.strips, self.scales, self.layout, self.filters.bank, self.filters.gains, float(cut), out)
        return out

    def write_spots(self, cut: float, out: np.ndarray) -> None:
        """For a plan from `in_bands`: see `code_spots`."""
        filters = self.filters
        code_spots(self.strips, self.scales, self.offsets, (filters.bank, filters.gains, filters.count), cut, out)

    def pool_distances(self, norms: np.ndarray, energies: np.ndarray) -> np.ndarray:
        """Mean triangle codes, or with no energies the share of patches nearest each word: `(n, cells, 1, filters)`."""
        out = self._sums(1)
        pool_distances(
            self.strips, self.scales, self.layout, self.filters.bank, self.filters.gains, norms, energies, out
        )
        return out
