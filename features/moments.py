"""Second-order pooling of an image's local descriptors."""

from functools import lru_cache, partial
from typing import ClassVar, Self

import numpy as np

from ..data.support.libraries import single_threaded_libraries
from ..data.support.rules import Rule, whole
from .base import FLOAT_BYTES, Extractor, PresetContext, Shape, is_tiny
from .codebooks.roots import roots
from .descriptors import SCALES, Descriptors, preset_step
from .pooled import Pooled, preset_symmetry
from .sift import DenseSIFT
from .spots import LearnedDescriptors
from .stack import small_size
from .tints import OCTAVES, LocalColor

TUNING_COMPONENTS = 62  # are enough to compare settings
# With the place and the 1, these numbers of components fill whole vectors.
COMPONENTS = {"fast": 61, "default": 125, "best": 125}
COMPONENTS_FOR_TINY = {"fast": 29, "default": 61, "best": 125}
HELPER_COMPONENTS = 93  # for SIFT and for colour
HELPER_WEIGHT = 0.65  # since Fisher vectors pool those too
WORDS = {"fast": 32, "default": 64, "best": 128}
FINEST_SIDE = {"fast": 100, "default": 128, "best": 128}  # finer detail is left to SIFT, which costs far less
OTHER_STEP = {2: 4, 4: 2}
OTHER_SIDE = 96  # for the learned descriptors of the other step
MATRICES = 6  # held at once, for each image


@lru_cache(maxsize=8)
def _upper_half(side: int) -> tuple[np.ndarray, np.ndarray]:
    """The flat positions of a symmetric matrix's distinct entries, and factors that keep its length."""
    rows, columns = np.triu_indices(side)
    return rows * side + columns, np.where(rows == columns, 1, 2**0.5).astype(np.float32)


class SecondOrderPooling(Pooled):
    """Which components of an image's local descriptors occur together: the root of their matrix of moments [1]_ [2]_.

    Each descriptor becomes a point z: its main principal components, half whitened, its place in the image, and a 1.
    With M the mean of z z' over the image, the columns are the upper half of the matrix square root of M, row by row.
    Entries off the diagonal are multiplied by sqrt(2), since they stand for two. Then each gets a signed square root,
    and the vector unit length. The matrix root comes from a few Newton-Schulz steps, which get it within 1% along every
    direction with over 1e-4 of M's norm, and shrink it along the others.

    Parameters
    ----------
    descriptors : DenseSIFT, LocalColor or LearnedDescriptors, optional
        By default, `LearnedDescriptors()`.
    n_components : int, default=62
        Principal components; fewer if a descriptor is shorter.
    n_roots : {1, 2}, default=1
        How many times the matrix root is taken. Twice gives rare patterns more say beside common ones.
    position : float, default=3
        The factor on a point's place in the image, which runs from -0.5 to 0.5, beside components with a mean variance
        of 1. With 0, it does not matter where things are.
    symmetry : {"none", "mirror", "flips", "turns", "all", "auto"}, default="auto"
        As in `FeatureStack`, but at the cost of one view: each descriptor is turned to whichever of its views agrees
        best with one learned pattern. "auto" is "none" unless validation sets it.
    random_state : int or None, default=0
        The seed of the sample of descriptors.
    n_jobs : int, default=1
        Threads; -1 for every core.

    Attributes
    ----------
    descriptors_ : DenseSIFT, LocalColor or LearnedDescriptors
        The fitted clone.

    References
    ----------
    .. [1] J. Carreira, R. Caseiro, J. Batista and C. Sminchisescu, "Semantic segmentation with second-order pooling",
       ECCV, 2012.
    .. [2] P. Li, J. Xie, Q. Wang and Z. Gao, "Towards faster training of global covariance pooling networks by
       iterative matrix square root normalization", CVPR, 2018.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import SecondOrderPooling
    >>> SecondOrderPooling(n_components=13).fit_transform(load("sample", "test").images).shape
    (400, 136)
    """

    name = "moments"
    presets = ("fast", "default", "best")
    usual_descriptors = LearnedDescriptors
    rules: ClassVar[dict[str, Rule]] = Pooled.rules | {"n_roots": whole(1, 2)}

    def __init__(
        self,
        descriptors: Descriptors | None = None,
        n_components: int = 62,
        n_roots: int = 1,
        position: float = 3,
        symmetry: str = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.descriptors = descriptors
        self.n_components = n_components
        self.n_roots = n_roots
        self.position = position
        self.symmetry = symmetry
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        preset, shape, _, seed = context
        step = preset_step(shape)

        def learned(step: int, side: int) -> LearnedDescriptors:
            finest = small_size(shape, side)[0] / shape[0]
            scales = tuple(round(finest * scale, 3) for scale in SCALES)
            return LearnedDescriptors(step, scales, "auto", WORDS[preset], random_state=seed)

        block = partial(cls, symmetry=preset_symmetry(context), random_state=seed)
        helpers = [block(DenseSIFT(step, stride="auto"), HELPER_COMPONENTS)]
        if is_tiny(shape):
            main = block(learned(step, FINEST_SIDE[preset]), COMPONENTS_FOR_TINY[preset])
        else:
            main = block(learned(step, FINEST_SIDE[preset]), COMPONENTS[preset], n_roots=2)
            helpers.append(block(LocalColor(step, OCTAVES, "auto"), HELPER_COMPONENTS))
            helpers.append(block(learned(OTHER_STEP[step], OTHER_SIDE), COMPONENTS[preset], n_roots=2))
        return [main, *helpers] if preset == "best" else [main]

    @property
    def usual_weight(self) -> float:
        return super().usual_weight * (1 if isinstance(self.local, LearnedDescriptors) else HELPER_WEIGHT)

    def for_tuning(self, shape: Shape) -> Self:
        return super().for_tuning(shape).set_params(n_components=min(self.n_components, TUNING_COMPONENTS))

    def n_features(self, shape: Shape) -> int:
        self.n_points(shape)  # raises if there are none
        side = self.width(shape) + 1
        return side * (side + 1) // 2

    def working_memory(self, shape: Shape) -> float:
        return super().working_memory(shape) + MATRICES * FLOAT_BYTES * (self.width(shape) + 1) ** 2

    def _roots(self, points: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """For sets of points, the roots; and matrices that make them, one after another, from the sums of z z'."""
        n, count, width = points.shape
        sums = np.empty((n, width + 1, width + 1), np.float32)
        with single_threaded_libraries():  # so that no row depends on the number of threads
            sums[:, :-1, :-1] = points.swapaxes(1, 2) @ points
            sums[:, -1, :-1] = sums[:, :-1, -1] = np.ones(count, np.float32) @ points
            sums[:, -1, -1] = count
            norms = _lengths(sums)
            root, multipliers = roots(sums / norms, self.n_roots)
        multipliers[0] /= norms
        return root, multipliers

    def pool(self, points: np.ndarray) -> np.ndarray:
        root, _ = self._roots(points)
        positions, factors = _upper_half(root.shape[1])
        return root.reshape(len(root), -1).take(positions, axis=1) * factors

    def shares(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # With the weights as a matrix W, the score is the sum of W * (V @ z z') over the points, or of z' W' V z.
        (root,), multipliers = self._roots(points[None])
        positions, factors = _upper_half(len(root))
        matrix = np.zeros(root.shape)
        matrix.flat[positions] = weights * factors
        lifted = np.pad(points, [(0, 0), (0, 1)], constant_values=1).astype(float)
        between = np.linalg.multi_dot([matrix.T, *(one[0] for one in reversed(multipliers))])
        return np.einsum("ij,ij->i", lifted @ between, lifted)


def _lengths(matrices: np.ndarray) -> np.ndarray:
    return np.sqrt(np.square(matrices, dtype=np.float64).sum(axis=(1, 2), keepdims=True)).astype(np.float32)
