"""What words and phrases share: a codebook of patches, applied everywhere and pooled on a grid."""

from functools import lru_cache
from typing import ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from ..data.support.errors import DataError
from ..data.support.rules import FLAG, SEED, Rule, number, one_of, several, whole
from ..data.support.threads import spans
from .base import GRIDS, Extractor, Shape
from .codebooks.learning import learn_codebook, sample_patches
from .codebooks.patches import Filters, Patches, patches_memory
from .codebooks.pooling import Pooling, cover, grid, pooling, unpooled

DEFAULT_GRID = 3
DEFAULT_WORDS = 512
CODE_COST = 24  # turning one dot product into pooled codes takes as long as about this many multiply-adds
# K-means gets this many patches for each word, within bounds: fewer give a poor whitening, and more only cost time.
PATCHES_PER_WORD = 30
FEWEST_PATCHES = 20_000
MOST_PATCHES = 100_000
UNPOOLED_CODES = 2**21  # held at a time for an evidence map


class Lattice(NamedTuple):
    """Where the patches lie along one axis of the image."""

    n: int
    pitch: float  # pixels from one to the next
    extent: float  # pixels that each one sees

    def cover(self, length: int) -> np.ndarray:
        """`(length, n)`: each pixel's share of each patch."""
        return cover(length, np.arange(self.n) * self.pitch, self.extent)


@lru_cache(maxsize=32)
def _plan(rows: int, columns: int, levels: tuple[int, ...], smooth: bool) -> Pooling:
    return pooling([grid(rows, columns, side, smooth) for side in levels])


class Bag(Extractor):
    """Subclasses say which uint8 maps of an image the patches are cut from."""

    state: ClassVar[tuple[str, ...]] = ("whitening_", "filters_", "gains_", "norms_")
    histogram = True
    leads = True
    usual_weight = 0.5
    finest_grid = max(GRIDS)
    chunk_pixels = 2**15  # patches take many times the memory of their pixels
    rules: ClassVar[dict[str, Rule]] = {
        "n_words": whole(1, 2**16) | one_of("auto"),
        "patch_size": whole(1, 32),
        "threshold": number(0),
        "grid": whole(1) | several(whole(1)) | one_of("auto"),
        "smooth": FLAG,
        "random_state": SEED,
    }
    whitening_floor: ClassVar[float]  # added to each variance before whitening, so that noise is not blown up
    tuning_words: ClassVar[int]  # a codebook this small is enough to compare settings
    n_words: int | str
    patch_size: int
    threshold: float
    grid: int | tuple[int, ...] | str
    smooth: bool
    random_state: int | None
    stride = 1
    encoding = "threshold"

    def maps(self, batch: np.ndarray) -> list[np.ndarray]:
        """Batches `(n, height, width, depth)` of uint8 to cut patches from."""
        raise NotImplementedError

    def lattices(self, shape: Shape) -> list[tuple[Lattice, Lattice]]:
        """For each map, where its patches lie in an image of this shape, down and across."""
        raise NotImplementedError

    def depth(self, shape: Shape) -> int:
        """The number of channels in a map."""
        raise NotImplementedError

    @property
    def floor(self) -> float:
        """What is added to a patch's variance before dividing by its square root."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        """The number of words."""
        return DEFAULT_WORDS if isinstance(self.n_words, str) else self.n_words

    @property
    def levels(self) -> tuple[int, ...]:
        """The side of each grid."""
        return (DEFAULT_GRID,) if self.grid == "auto" else tuple(np.atleast_1d(self.grid).tolist())

    @property
    def words_(self) -> np.ndarray:
        return np.linalg.solve(self.whitening_, (self.filters_ * self.gains_[:, None]).T).T

    def n_features(self, shape: Shape) -> int:
        lattices = self.lattices(shape)
        if min(axis.n for axes in lattices for axis in axes) < max(self.levels):
            raise DataError(
                f"Images of {shape[0]}x{shape[1]} pixels are too small for {self!r}: a cell would have no patch. "
                "Enlarge them, or use a smaller grid or patch_size."
            )
        cells = sum(side**2 for side in self.levels)
        signs = 2 if self.encoding == "threshold" else 1
        return len(lattices) * cells * signs * self.size

    def for_tuning(self, shape: Shape) -> Self:
        cheap = clone(self)
        cheap.n_words = min(self.size, self.tuning_words)
        return cheap

    def work(self, shape: Shape) -> int:
        """About the multiply-adds that one word costs on one image."""
        patches = sum(down.n * across.n for down, across in self.lattices(shape))
        return patches * (self.patch_size**2 * self.depth(shape) + CODE_COST)

    def working_memory(self, shape: Shape) -> float:
        total = super().working_memory(shape)
        for down, across in self.lattices(shape):
            total += patches_memory(down.n, across.n, self.patch_size, self.stride, self.depth(shape))
        return total

    def learn(self, batch: np.ndarray) -> None:
        if not len(batch):
            raise DataError("There are no images to learn a codebook from.")
        rng = np.random.default_rng(self.random_state)
        maps = self.maps(batch)
        wanted = np.clip(PATCHES_PER_WORD * self.size, FEWEST_PATCHES, MOST_PATCHES)
        wanted = max(wanted, 2 * self.size)  # even the largest codebook needs more patches than words
        from_each = wanted // len(maps) + 1
        patches = np.vstack([sample_patches(one, self.patch_size, from_each, self.floor, rng) for one in maps])
        codebook = learn_codebook(
            patches,
            self.size,
            floor=self.floor,
            epsilon=self.whitening_floor,
            unit=self.encoding == "threshold",
            seed=int(rng.integers(2**31)),
        )
        self.whitening_ = codebook.whitening
        self.filters_ = codebook.filters
        self.gains_ = codebook.gains
        self.norms_ = codebook.norms

    def state_shapes(self, shape: Shape) -> list[Shape]:
        """The shape of each array in `state`."""
        values = self.patch_size**2 * self.depth(shape)
        return [(values, values), (self.size, values), (self.size,), (self.size,)]

    def check_state(self, shape: Shape) -> None:
        check_is_fitted(self, "filters_")
        for name, expected in zip(self.state, self.state_shapes(shape), strict=True):
            array = getattr(self, name)
            if array.shape != expected or array.dtype != (np.int8 if name.endswith("filters_") else np.float32):
                raise DataError(f"The codebook was not fitted for {self!r} on {shape[2]}-channel images. Fit it again.")

    def pool(self, maps: np.ndarray, plan: Pooling, filters: Filters) -> np.ndarray:
        """Mean codes `(n, cells, signs, words)`."""
        patches = Patches(maps, self.patch_size, self.stride, self.floor, plan, filters)
        if self.encoding == "threshold":
            return patches.pool_threshold(self.threshold)
        if self.encoding == "hard":
            return patches.pool_distances(self.norms_, np.empty((0, 0), np.float32))
        whitening = Filters(self.whitening_ - self.whitening_.mean(axis=1, keepdims=True))  # centring folded in
        white = Patches(maps, self.patch_size, self.stride, self.floor, plan, whitening)
        return patches.pool_distances(self.norms_, white.energies())

    def encode(self, batch: np.ndarray, out: np.ndarray) -> None:
        filters = Filters(self.filters_, self.gains_)
        lattices = self.lattices(batch.shape[1:])
        columns_by_map = np.hsplit(out, len(lattices))
        for maps, (down, across), columns in zip(self.maps(batch), lattices, columns_by_map, strict=True):
            plan = _plan(down.n, across.n, self.levels, bool(self.smooth))
            columns[:] = self.pool(maps, plan, filters).reshape(columns.shape)

    def _by_patch(self, down: Lattice, across: Lattice) -> np.ndarray:
        """`(patches, cells)`: each patch's weight in each cell."""
        return np.vstack([np.kron(*grid(down.n, across.n, side, self.smooth)) for side in self.levels]).T

    def attribute(self, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
        filters = Filters(self.filters_, self.gains_)
        lattices = self.lattices(image.shape)
        total = 0
        for maps, axes, part in zip(self.maps(image[None]), lattices, np.split(weights, len(lattices)), strict=True):
            shares = self._by_patch(*axes)
            earned = []
            for run in spans(len(shares), max(1, UNPOOLED_CODES // self.size)):
                codes = self.pool(maps, unpooled(np.arange(run.start, run.stop)), filters).reshape(len(shares[run]), -1)
                earned.append((codes @ part.reshape(shares.shape[1], -1).T * shares[run]).sum(axis=1))
            total += _onto_pixels(image.shape, *axes, np.concatenate(earned))
        return np.asarray(total)

    def footprint(self, shape: Shape, amounts: np.ndarray) -> np.ndarray:
        lattices = self.lattices(shape)
        total = 0
        for axes, part in zip(lattices, np.split(amounts, len(lattices)), strict=True):
            shares = self._by_patch(*axes)
            total += _onto_pixels(shape, *axes, shares @ part.reshape(shares.shape[1], -1).sum(axis=1))
        return np.asarray(total)


def _onto_pixels(shape: Shape, down: Lattice, across: Lattice, by_patch: np.ndarray) -> np.ndarray:
    """Spread each patch's amount evenly over the pixels that it sees."""
    return down.cover(shape[0]) @ by_patch.reshape(down.n, across.n) @ across.cover(shape[1]).T
