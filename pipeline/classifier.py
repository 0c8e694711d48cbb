"""`ImageClassifier`: the scikit-learn face of `fit/` and `model/`. It holds parameters and one fitted model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.exceptions import NotFittedError

from ..data.dataset import Dataset, checked
from ..data.inputs import Images, as_images, in_rgb_order
from ..data.prepare import Preparation
from ..data.support.files import PathLike
from ..data.support.rules import FLAG, JOBS, Rule, enforce
from ..features.base import Extractor
from ..features.stack import FeatureStack
from .engine.resources import Resources
from .engine.workspace import Workspace
from .fit.settings import RULES, Settings
from .fit.stages import fit_model, read_training_set
from .linear.estimators import LinearClassifier
from .linear.targets import check_labels
from .model import file
from .model.explain import Explanation, explain
from .model.fitted import FittedModel
from .model.predict import Question, collect, feature_vectors


class ImageClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Prepares images, extracts fixed features, and trains a linear classifier on them.

    Images are paths, the bytes of files, open files, PIL images, a list of arrays of any sizes, or one array
    `(n, height, width[, channels])`.
    Validation inside the training set changes only the values that are left at "auto".

    Parameters
    ----------
    preset : {"fast", "default", "best"}, default="default"
        The budget for whatever is not given below.
    features : Extractor, str or list of str, optional
        An extractor or a `FeatureStack`, which is cloned; or names such as "color,hog,words".
    classifier : Softmax, LinearSVM, "softmax" or "svm", optional
        An estimator is cloned. The default is "softmax".
    image_size : int, (int, int) or "auto", default="auto"
        The working size, as a side or (height, width).
    white_level : float or "auto", default="auto"
        The value that means white in images deeper than 8 bits.
    bands : sequence of int or "all", optional
        The bands to use, counted from 1. By default, all those of images that have bands, less any that validation
        shows to hold nothing. Four uint8 channels in an array are RGBA, unless this is given.
    channel_order : {"rgb", "bgr"}, default="rgb"
        That of arrays; "bgr" is OpenCV's. It never applies to files, bytes or PIL images. The model file keeps it, and
        it may be changed after fitting.
    grid, n_words : int or "auto", default="auto"
        For the blocks whose own is "auto", as in the presets.
    symmetry, weights : default="auto"
        As in `FeatureStack`. A value takes the place of the stack's own.
    alpha : float or "auto", default="auto"
        The strength of the penalty. A number takes the place of the classifier's own.
    class_weight : "balanced", dict or None, default="balanced"
        "balanced" makes every class count the same. It is passed over if the classifier has its own.
    skip_unreadable : bool, default=False
        Train without the images that cannot be read, rather than raise.
    cache : bool, default=True
        Keep prepared pixels and features in the cache folder.
    memory : str or int, optional
        A budget such as "2GB". The default is three quarters of what the machine or container has.
    n_jobs : int, default=-1
        Threads; -1 for every core.
    random_state : int or None, default=0
        The seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    preparation_, features_, classifier_ : Preparation, FeatureStack, and Softmax or LinearSVM
        The three fitted stages.
    temperature_ : float
        What scores are divided by, on their way to calibrated probabilities.
    choices_ : dict
        What was chosen, as {topic: words}.
    model_ : FittedModel
        The one object that holds all of those, and that `save` writes.

    References
    ----------
    .. [1] A. Coates, H. Lee and A. Ng, "An analysis of single-layer networks in unsupervised feature learning",
       AISTATS, 2011.

    Examples
    --------
    >>> from visword import ImageClassifier
    >>> from visword.data import load
    >>> train = load("sample", "train")
    >>> test = load("sample", "test")
    >>> model = ImageClassifier("fast").fit(train.images, train.labels)
    >>> model.score(test.images, test.labels) > 0.85
    True
    """

    _rules: ClassVar[dict[str, Rule]] = RULES | {"cache": FLAG, "n_jobs": JOBS}

    def __init__(
        self,
        preset: str = "default",
        *,
        features: Extractor | str | Sequence[str] | None = None,
        classifier: LinearClassifier | str | None = None,
        image_size: int | tuple[int, int] | str = "auto",
        white_level: float | str = "auto",
        bands: Sequence[int] | str | None = None,
        channel_order: str = "rgb",
        grid: int | str = "auto",
        n_words: int | str = "auto",
        symmetry: str = "auto",
        weights: str | Sequence[float] | Mapping[str, float] = "auto",
        alpha: float | str = "auto",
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
        self.bands = bands
        self.channel_order = channel_order
        self.grid = grid
        self.n_words = n_words
        self.symmetry = symmetry
        self.weights = weights
        self.alpha = alpha
        self.class_weight = class_weight
        self.skip_unreadable = skip_unreadable
        self.cache = cache
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Images, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Train on all these images.

        Parameters
        ----------
        X : images
        y : array-like of shape (n,)
            The labels.
        groups : array-like of shape (n,), optional
            Images of one group stay on one side of the validation inside, as near-copies always do.
        sample_weight : array-like of shape (n,), optional
            How much each image counts, in the loss and in validation. An image of weight 0 is left out. With
            `class_weight="balanced"`, every class still gets the same total.

        Returns
        -------
        self
        """
        settings = settings_for(self)
        dataset = checked(Dataset(in_rgb_order(X, self.channel_order), y, groups))
        check_labels(dataset.labels)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        with workspace_for(self) as workspace:
            data = read_training_set(settings, workspace, dataset, weights)
            self.model_ = fit_model(settings, data)
        return self

    def _ask(self, question: Question, X: Images) -> np.ndarray:
        return collect(fitted_model(self), question, images_for(self, X), resources_for(self))

    def predict(self, X: Images) -> np.ndarray:
        """Label images.

        Parameters
        ----------
        X : images

        Returns
        -------
        labels : ndarray of shape (n,)
        """
        return self._ask(FittedModel.labels, X)

    def predict_proba(self, X: Images) -> np.ndarray:
        """Give calibrated probabilities, at the training set's own mix of classes.

        Labels follow `class_weight`, so `predict` may name a rare class that is not the most probable one.

        Parameters
        ----------
        X : images

        Returns
        -------
        probabilities : ndarray of shape (n, n_classes)
        """
        return self._ask(FittedModel.probabilities, X)

    def decision_function(self, X: Images) -> np.ndarray:
        """Give the classifier's scores.

        Parameters
        ----------
        X : images

        Returns
        -------
        scores : ndarray of shape (n, n_classes)
            For two classes `(n,)`, and positive for the second.
        """
        scores = self._ask(FittedModel.scores, X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def unfamiliar(self, X: Images) -> np.ndarray:
        """Say which images lie so far from the training set that their label should not be trusted.

        Parameters
        ----------
        X : images

        Returns
        -------
        unfamiliar : ndarray of bool, of shape (n,)
        """
        return self._ask(FittedModel.unfamiliar, X)

    def transform(self, X: Images) -> np.ndarray:
        """Give the feature vectors.

        Parameters
        ----------
        X : images

        Returns
        -------
        features : ndarray of shape (n, n_features)
            float32, with the values rounded to float16, as in training.
        """
        return self._ask(feature_vectors, X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name each column of `transform` by its block and its number in the block, such as "hog_0"."""
        return self.features_.get_feature_names_out()

    def explain(self, image: Any, label: Any = None) -> Explanation:
        """Show where in one image the evidence for a class lies.

        Parameters
        ----------
        image : path, bytes, open file, PIL image or array
        label : optional
            The class. By default, the one that is predicted.

        Returns
        -------
        Explanation
            With a `map`, its `blocks`, and the `score` and `constant` that it accounts for.
        """
        return explain(fitted_model(self), images_for(self, [image])[0], label, resources_for(self))

    def save(self, path: PathLike) -> None:
        """Write the whole model to one file. An old file of that name stays until the new one is complete.

        Parameters
        ----------
        path : str or path-like

        Raises
        ------
        DataError
            If the model has a part of your own class, since the file holds no code.
        """
        model = fitted_model(self)
        enforce(self, {"channel_order": RULES["channel_order"]})
        file.save(replace(model, parameters=model.parameters | {"channel_order": self.channel_order}), path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a model file. It runs no code, and a damaged one is refused.

        Parameters
        ----------
        path : str or path-like

        Returns
        -------
        ImageClassifier
            Fitted, and with parameters that would train the same kind of model again.
        """
        model = file.load(path)
        with file.blaming(path):
            loaded = cls(
                features=clone(model.stack),
                classifier=clone(model.classifier),
                image_size=model.preparation.shape[:2],
                white_level="auto" if model.preparation.black else model.preparation.white or "auto",
                bands=model.preparation.bands.numbers if model.preparation.bands else None,
                **model.parameters,
            )
            enforce(loaded, loaded._rules)
        loaded.model_ = model
        return loaded

    @property
    def classes_(self) -> np.ndarray:
        return fitted_model(self).classes

    @property
    def preparation_(self) -> Preparation:
        return fitted_model(self).preparation

    @property
    def features_(self) -> FeatureStack:
        return fitted_model(self).stack

    @property
    def classifier_(self) -> LinearClassifier:
        return fitted_model(self).classifier

    @property
    def temperature_(self) -> float:
        return fitted_model(self).calibration.temperature

    @property
    def choices_(self) -> dict[str, str]:
        return fitted_model(self).choices

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.input_tags.string = True
        return tags


# The jobs and the report see an `ImageClassifier` only through these.


def settings_for(estimator: ImageClassifier) -> Settings:
    """Check the parameters, and return those that shape a model."""
    enforce(estimator, estimator._rules)
    return Settings.from_parameters({name: getattr(estimator, name) for name in RULES})


def images_for(estimator: ImageClassifier, images: Any) -> Images:
    """A list or a batch of the images, as a fitted model takes them."""
    enforce(estimator, {"channel_order": RULES["channel_order"]})
    return as_images(in_rgb_order(images, estimator.channel_order))


def resources_for(estimator: ImageClassifier) -> Resources:
    """The threads and the memory that the estimator may use."""
    return Resources(estimator.n_jobs, estimator.memory)


def workspace_for(estimator: ImageClassifier) -> Workspace:
    """A workspace with those resources."""
    return Workspace(resources_for(estimator), use_cache=estimator.cache)


def fitted_model(estimator: ImageClassifier | FittedModel) -> FittedModel:
    """The estimator's fitted model. One that is given itself passes through."""
    if isinstance(estimator, FittedModel):
        return estimator
    if not hasattr(estimator, "model_"):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call `fit`, or `load` a model.")
    return estimator.model_
