"""Fitting, in three stages: read the images, fit the features, fit the classifier.

Cross-validation reads once and fits many times, and the benchmark fits two classifiers on the same features.
"""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...data.dataset import Dataset, checked
from ...data.facts import is_readable
from ...data.inputs import Images, evenly_spaced, is_path, refuse
from ...data.levels import darkest_peak
from ...data.prepare import Preparation
from ...data.support.errors import DataError, listing
from ...data.support.progress import log
from ...features.stack import FeatureStack
from ..engine.copies import with_copies
from ..engine.encoding import extract_features
from ..engine.images import PreparedImages
from ..engine.labelled import LabelledImages
from ..engine.workspace import Workspace
from ..linear.rows import Rows
from ..linear.targets import check_weights
from ..linear.training import training_memory
from ..model.bounds import Bounds
from ..model.familiarity import Familiarity
from ..model.file import PARAMETERS
from ..model.fitted import FittedModel
from ..model.seen import Seen
from .choices import describe
from .head import fit_head
from .learning import learn_stack
from .originals import with_originals_favoured
from .settings import Settings

# The preparation is guessed from one image in this many, within bounds. Those images are decoded twice.
GUESS_FROM_ONE_IN = 32
GUESS_FROM = (4, 32)
ROUNDS = 2  # of fitting a preparation: which bands to read is known after one, and their levels after two
ONE_PIXEL = Preparation(1, 1, 1)  # for reading images only to learn their facts


class LearnedFeatures(NamedTuple):
    """A training set, and what has been fitted on it before the classifier."""

    data: LabelledImages
    preparation: Preparation
    darkest: float
    stack: FeatureStack
    validated: list[str]  # the topics that validation chose


def read_training_set(
    settings: Settings, workspace: Workspace, dataset: Dataset, weights: np.ndarray | None = None
) -> LabelledImages:
    """Decode the images, and raise for the bad ones or leave them out. An image of weight 0 is left out too."""
    dataset = checked(dataset, sample_weight=weights)
    if weights is not None:
        check_weights(weights)
    data = LabelledImages.read(workspace, dataset, _guess_preparation(settings, workspace, dataset.images))
    if weights is not None:
        data = replace(data, weights=weights).subset(weights > 0)
    return data.usable(settings.skip_unreadable)


def _guess_preparation(settings: Settings, workspace: Workspace, images: Images) -> Preparation:
    """The preparation is fitted on the training images, which may not be known until all have been read.

    So it is guessed from a few. That is nearly always right, and then the rest are decoded only once.
    """
    count = int(np.clip(len(images) // GUESS_FROM_ONE_IN, *GUESS_FROM))
    few = evenly_spaced(images, count)
    facts = PreparedImages.read(workspace, few, ONE_PIXEL).facts
    if is_readable(facts).any():
        guess = settings.preparation_for(facts[is_readable(facts)])
        if guess.bands:
            facts = PreparedImages.read(workspace, few, guess).facts
            guess = settings.preparation_for(facts[is_readable(facts)])
        return guess
    if all(is_path(image) and not os.path.lexists(image) for image in images):  # far quicker than trying to read them
        missing = dict.fromkeys(range(len(images)), "the file cannot be opened (No such file or directory).")
        refuse(images, missing, "None of the files is there. If a table names them, pass their folder as --images.")
    return ONE_PIXEL


def check_classes(labels: np.ndarray) -> None:
    """Raise unless there is something to tell apart."""
    classes = np.unique(labels)
    if len(classes) < 2:
        raise DataError(f"All the images are of one class, {listing(classes)}. Training needs at least two classes.")


def _check_class_weights(class_weight: Any, classes: np.ndarray) -> None:
    """Raise for what is likely a slip in a name: a weight for no class, while some class has none."""
    names = set(classes.tolist())
    if isinstance(class_weight, Mapping) and set(class_weight) - names and names - set(class_weight):
        unknown = listing(map(repr, set(class_weight) - names))
        raise DataError(f"The class weights name {unknown}, and the classes are: {listing(classes, 20)}.")


def with_own_preparation(settings: Settings, data: LabelledImages) -> LabelledImages:
    """The images, with a preparation that is fitted on them."""
    for _ in range(ROUNDS):
        data = data.prepared_by(settings.preparation_for(data.images.facts))
    return data


def fit_features(settings: Settings, data: LabelledImages) -> LearnedFeatures:
    """Fit the preparation and the features on the training set."""
    data = with_own_preparation(settings, data).by_class()
    data = data.usable(settings.skip_unreadable, darkest_peak(data.images.facts))

    check_classes(data.labels)
    if data.images.are_all_the_same():
        raise DataError(
            f"All {len(data):,} images become the same picture, so there is nothing to learn. Are they blank, or white "
            "on a transparent ground, which is shown as white? Then save them on a dark one."
        )
    data = with_originals_favoured(with_copies(data))
    if data.n_copies:
        log.info(f"Training images that repeat another, exactly or nearly: {data.n_copies:,}.")
    classes, counts = np.unique(data.labels, return_counts=True)
    if (counts == 1).any():
        log.warning(f"These classes have one training image each, too few to rely on: {listing(classes[counts == 1])}.")

    _check_class_weights(settings.class_weight, classes)

    stack, validated = learn_stack(settings, data)
    return LearnedFeatures(data, data.images.preparation, darkest_peak(data.images.facts), stack, validated)


def training_rows(features: LearnedFeatures) -> Rows:
    """Extract the training set's features, unless there is too little memory to train on them."""
    data = features.data
    n_classes = len(np.unique(data.labels))
    needed = training_memory(n_rows=len(data), n_features=features.stack.n_features_out_, n_classes=n_classes)
    data.images.workspace.resources.require_memory(needed, "Training")
    return extract_features(features.stack, data.images)


def fit_classifier(settings: Settings, features: LearnedFeatures, rows: Rows) -> FittedModel:
    """Fit the classifier, its temperature, and what familiar features look like."""
    data = features.data
    classifier = settings.unfitted_classifier(data.labels)
    head = fit_head(classifier, rows, data, settings.class_weight)
    return FittedModel(
        preparation=features.preparation,
        darkest=features.darkest,
        stack=features.stack,
        classifier=classifier,
        calibration=head.calibration,
        familiarity=Familiarity.fit(data, rows, features.stack.slices_, settings.seed),
        bounds=Bounds.fit(data, settings.seed),
        seen=Seen.fit(data),
        choices=describe(features.preparation, features.stack, classifier, features.validated, head.balancing),
        parameters={name: getattr(settings, name) for name in PARAMETERS},
    )


def fit_model(settings: Settings, data: LabelledImages) -> FittedModel:
    """The last two stages together."""
    features = fit_features(settings, data)
    return fit_classifier(settings, features, training_rows(features))
