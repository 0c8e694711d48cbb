"""The improved Fisher vector of an image's local descriptors."""

from functools import partial
from typing import ClassVar, Self

import numpy as np

from ..data.support.rules import Rule, whole
from ..data.support.threads import spans
from .base import Extractor, PresetContext, Shape, is_tiny
from .codebooks.mixture import Mixture, Scorer, learn_mixture
from .descriptors import Descriptors, preset_step
from .pooled import Pooled, preset_symmetry
from .sift import DenseSIFT
from .tints import OCTAVES, LocalColor

COLOR_COMPONENTS = 30  # with the place, they fill whole vectors
TUNING_GAUSSIANS = 32  # are enough to compare settings
POINTS_AT_A_TIME = 128  # for an evidence map, in which each has a vector of its own
GAUSSIANS = {"fast": 32, "default": 64, "best": 128}
MOST_FOR_TINY = 64  # Gaussians; such an image has too few descriptors to fill more


class FisherVector(Pooled):
    """How an image's local descriptors differ from a mixture of Gaussians that was fitted on the training set's [1]_.

    Each descriptor becomes a point z: its main principal components, half whitened, and then its place in the image
    [2]_. With g the posterior of a Gaussian of weight w, mean m and standard deviation s, the columns are the means
    over the points of

    - (g - w) / sqrt(w), for each Gaussian;
    - g (z - m) / s / sqrt(w), for each Gaussian and column of z;
    - g (1 - ((z - m) / s) ** 2) / sqrt(2 w), likewise.

    Then each gets a signed square root, and the vector unit length. The order and the signs are those of
    `skimage.feature.fisher_vector` with `improved=True`. Posteriors under 0.5% of a point's largest count as 0.

    Parameters
    ----------
    descriptors : DenseSIFT, LocalColor or LearnedDescriptors, optional
        By default, `DenseSIFT()`.
    n_gaussians : int, default=64
        The size of the mixture.
    n_components : int, default=46
        Principal components; fewer if a descriptor is shorter.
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
    weights_ : ndarray of shape (n_gaussians,)
    means_, variances_ : ndarrays of shape (n_gaussians, n_components + 2)

    References
    ----------
    .. [1] F. Perronnin, J. Sanchez and T. Mensink, "Improving the Fisher kernel for large-scale image classification",
       ECCV, 2010.
    .. [2] J. Sanchez, F. Perronnin and T. de Campos, "Modeling the spatial layout of images beyond spatial pyramids",
       Pattern Recognition Letters, 2012.

    Examples
    --------
    >>> from visword.data import load
    >>> from visword.features import DenseSIFT, FisherVector
    >>> tiles = load("sample", "test").images
    >>> FisherVector(DenseSIFT(step=2), n_gaussians=8, n_components=14).fit_transform(tiles).shape
    (400, 264)
    """

    name = "fisher"
    presets = ("fast", "default", "best")
    usual_descriptors = DenseSIFT
    state: ClassVar[tuple[str, ...]] = (*Pooled.state, "weights_", "means_", "variances_")
    rules: ClassVar[dict[str, Rule]] = Pooled.rules | {"n_gaussians": whole(1, 2**12)}

    def __init__(
        self,
        descriptors: Descriptors | None = None,
        n_gaussians: int = 64,
        n_components: int = 46,
        position: float = 3,
        symmetry: str = "auto",
        random_state: int | None = 0,
        n_jobs: int | None = 1,
    ) -> None:
        self.descriptors = descriptors
        self.n_gaussians = n_gaussians
        self.n_components = n_components
        self.position = position
        self.symmetry = symmetry
        self.random_state = random_state
        self.n_jobs = n_jobs

    @classmethod
    def for_preset(cls, context: PresetContext) -> list[Extractor]:
        step = preset_step(context.shape)
        for_sift = for_colour = GAUSSIANS[context.preset]
        if is_tiny(context.shape):
            for_sift = min(for_sift, MOST_FOR_TINY)
            for_colour = for_sift // 2
        block = partial(cls, symmetry=preset_symmetry(context), random_state=context.seed)
        return [
            block(DenseSIFT(step, stride="auto"), for_sift),
            block(LocalColor(step, OCTAVES, "auto"), for_colour, COLOR_COMPONENTS),
        ]

    def for_tuning(self, shape: Shape) -> Self:
        return super().for_tuning(shape).set_params(n_gaussians=min(self.n_gaussians, TUNING_GAUSSIANS))

    def n_features(self, shape: Shape) -> int:
        self.n_points(shape)  # raises if there are none
        return self.n_gaussians * (1 + 2 * self.width(shape))

    def learn_pooling(self, points: np.ndarray, rng: np.random.Generator) -> None:
        self.weights_, self.means_, self.variances_ = learn_mixture(points, self.n_gaussians, rng)

    def state_shapes(self, shape: Shape) -> list[Shape]:
        table = self.n_gaussians, self.width(shape)
        return [*super().state_shapes(shape), (self.n_gaussians,), table, table]

    def _scorer(self) -> Scorer:
        return Scorer(Mixture(self.weights_, self.means_, self.variances_))

    def pool(self, points: np.ndarray) -> np.ndarray:
        return self.kept(self._scorer).gradients(points)

    def shares(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        # An image's vector is the mean of its points' own.
        runs = spans(len(points), POINTS_AT_A_TIME)
        return np.concatenate([self.pool(points[run, None]) @ weights for run in runs]) / len(points)
