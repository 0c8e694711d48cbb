"""`ImageClassifier`: images in, labels out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from ..data.errors import listing
from ..data.files import PathLike
from ..data.inputs import Images, as_images
from ..data.prepare import LONGEST_SIDE
from ..data.rules import FLAG, JOBS, POSITIVE, SEED, Rule, enforce, one_of, several, whole
from ..features import BLOCKS
from ..features.base import Extractor
from ..features.stack import WEIGHTS
from ..features.symmetry import SYMMETRIES
from . import fitting, modelfile
from .explanation import Explanation, explain
from .familiarity import Familiarity
from .fitting import Encoded, Labelled
from .linear.estimators import AUTO, CLASS_WEIGHT, CLASSIFIERS, LinearClassifier
from .linear.losses import softmax
from .linear.training import check_labels
from .presets import PRESETS
from .run import Run
from .streaming import Chunk, stream

_NAMES = several(one_of(*BLOCKS))
FEATURES = Rule(
    lambda value: (
        value is None
        or isinstance(value, Extractor)
        or _NAMES.accepts(value.replace(",", " ").split() if isinstance(value, str) else value)
    ),
    f"an extractor, a FeatureStack, None, or some of the names {listing(BLOCKS)}",
)


class ImageClassifier(ClassifierMixin, BaseEstimator):
    """Prepares images, extracts fixed features, and trains a linear classifier on them.

    Images are paths, PIL images, a list of arrays of any sizes, or one array `(n, height, width[, channels])`, in RGB.
    Validation inside the training set changes only the values that are left at "auto".

    Parameters
    ----------
    preset : "fast", "default" or "best": the budget for whatever is not given below.
    features : an extractor or a `FeatureStack`, which is cloned; or names such as "color,hog,words".
    classifier : a `Softmax` or a `LinearSVM`, which is cloned; or "softmax" or "svm".
    image_size : the working size, as a side or (height, width).
    white_level : the value that means white in images deeper than 8 bits.
    grid, n_words : for the blocks whose own is "auto", as in the presets.
    symmetry, weights : as in `FeatureStack`.
    class_weight : "balanced" makes every class count the same. Also None, or {class: weight}. Passed over if the
        classifier has its own.
    skip_unreadable : train without the images that cannot be read, rather than raise.
    cache : keep prepared pixels and features in the cache folder.
    memory : a budget such as "2GB". None is three quarters of what the machine or container has.
    n_jobs : threads; -1 for every core.
    random_state : the seed.

    Attributes
    ----------
    classes_ : the labels, sorted.
    preparation_, features_, classifier_ : the three fitted stages.
    temperature_ : what scores are divided by to give calibrated probabilities.
    choices_ : what was chosen, as {topic: words}.
    """

    rules: ClassVar[dict[str, Rule]] = {
        "preset": one_of(*PRESETS),
        "features": FEATURES,
        "classifier": one_of(None, *CLASSIFIERS)
        | Rule(lambda value: type(value) in CLASSIFIERS.values(), "one of those"),
        "image_size": AUTO | whole(1, LONGEST_SIDE) | several(whole(1, LONGEST_SIDE), 2),
        "white_level": AUTO | POSITIVE,
        "grid": AUTO | whole(1),
        "n_words": AUTO | whole(1, 2**16),
        "symmetry": one_of("auto", *SYMMETRIES),
        "weights": WEIGHTS,
        "class_weight": CLASS_WEIGHT,
        "skip_unreadable": FLAG,
        "cache": FLAG,
        "n_jobs": JOBS,
        "random_state": SEED,
    }

    def __init__(
        self,
        preset: str = "default",
        *,
        features: Extractor | str | Sequence[str] | None = None,
        classifier: LinearClassifier | str | None = None,
        image_size: int | tuple[int, int] | str = "auto",
        white_level: float | str = "auto",
        grid: int | str = "auto",
        n_words: int | str = "auto",
        symmetry: str = "auto",
        weights: str | Sequence[float] | Mapping[str, float] = "auto",
        class_weight: str | Mapping[Any, float] | None = "balanced",
        skip_unreadable: bool = False,
        cache: bool = True,
        memory: str | int | None = None,
        n_jobs: int | None = -1,
        random_state: int | None = 0,
    ) -> None:
        self.preset = preset
        self.features = features
        self.classifier = classifier
        self.image_size = image_size
        self.white_level = white_level
        self.grid = grid
        self.n_words = n_words
        self.symmetry = symmetry
        self.weights = weights
        self.class_weight = class_weight
        self.skip_unreadable = skip_unreadable
        self.cache = cache
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Images, y: Any, groups: Any = None) -> Self:
        """Train on all these images. Those of one group stay on one side of the validation inside."""
        with self.run() as run:
            check_labels(y)
            return self.fit_read(fitting.read(self, run, as_images(X), y, groups))

    def run(self) -> Run:
        """Check the parameters, and return the resources for one job."""
        enforce(self, self.rules)
        if isinstance(self.classifier, LinearClassifier):
            enforce(self.classifier, self.classifier.rules)
        return Run(self.n_jobs, self.memory, self.cache)

    def seed(self) -> int:
        """`random_state`, or a fresh seed if that is None."""
        return int(np.random.default_rng().integers(2**32) if self.random_state is None else self.random_state)

    def fit_read(self, data: Labelled) -> Self:
        """`fit`, from images that have been read."""
        return self.fit_encoded(fitting.encode(self, data, self.seed()))

    def fit_encoded(self, encoded: Encoded) -> Self:
        """The second stage of `fit`: the classifier, its temperature, and what familiar features look like."""
        (data, stack, validated, rows), seed = encoded, self.seed()
        classifier = fitting.planned_classifier(self, seed)
        training = rows, data.labels, fitting.balancing_weights(self, classifier, data.labels), data.units
        held_out = classifier.fit(*training).held_out_ or classifier.hold_out(*training)
        familiarity = Familiarity.fit(rows, stack.slices_, data.pictures.facts["grain"], data.labels, data.units, seed)
        self.preparation_, self.features_, self.classifier_ = data.pictures.preparation, stack, classifier
        self.classes_, self.familiarity_ = classifier.classes_, familiarity
        self.temperature_ = held_out.temperature if held_out else fitting.UNCALIBRATED
        self.darkest_, self.pictures_ = fitting.darkest(data.pictures.facts), np.unique(data.pictures.facts["picture"])
        self.choices_ = fitting.describe(self, validated)
        return self

    def chunks(self, X: Images, *wanted: str, strict: bool = True) -> Iterator[Chunk]:
        """Go through any number of images, a chunk at a time, for their "features", "scores" or "distances".

        Unless `strict`, a bad image raises nothing: it is listed in its chunk's `errors`.
        """
        if not hasattr(self, "classifier_"):  # asked first, since scikit-learn's check is slow beside one small image
            check_is_fitted(self, "classifier_")
        return stream(self, as_images(X), wanted, strict)

    def _collect(self, X: Images, wanted: str) -> np.ndarray:
        return np.concatenate([getattr(chunk, wanted) for chunk in self.chunks(X, wanted)])

    def transform(self, X: Images) -> np.ndarray:
        """The feature vectors, `(n, n_features)`, in float32. Their values are rounded to float16, as in training."""
        return self._collect(X, "features")

    def decision_function(self, X: Images) -> np.ndarray:
        """Scores `(n, classes)`; for two classes `(n,)`, positive for the second."""
        scores = self._collect(X, "scores")
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Images) -> np.ndarray:
        """Each image's label."""
        best = self._collect(X, "scores").argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Images) -> np.ndarray:
        """Calibrated probabilities `(n, classes)`, for the mix of classes that `class_weight` implies."""
        return self.probabilities(self._collect(X, "scores"))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Calibrated probabilities from scores `(n, classes)`."""
        return softmax(scores.astype(np.float64) / self.temperature_)

    def unfamiliar(self, X: Images) -> np.ndarray:
        """Whether each image lies so far from the training images that its label should not be trusted."""
        return self._collect(X, "distances") > 1

    def explain(self, image: Any, label: Any = None) -> Explanation:
        """Where in one image the evidence for a class lies; by default, for the class that is predicted."""
        check_is_fitted(self, "classifier_")
        return explain(self, image, label)

    def save(self, path: PathLike) -> None:
        """Write the whole model to one file. An old file of that name stays until the new one is complete."""
        check_is_fitted(self, "classifier_")
        modelfile.save(self, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file. It runs no code, and a damaged one is refused."""
        return modelfile.load(cls, path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        tags.transformer_tags = TransformerTags()
        return tags
