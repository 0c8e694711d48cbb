"""A fitted model as settings and arrays, and back. docs/files.md describes each of them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from ...data.prepare import Preparation
from ...data.support.errors import DataError, listing
from ...data.support.files import PathLike
from ...data.support.origin import is_built_in
from ...features.state import (
    Arrays,
    arrays_of,
    parameters_from,
    plain,
    restore_stack,
    set_arrays,
    settings_of,
    unplain,
)
from ..linear.estimators import CLASSIFIERS, LinearClassifier
from . import container
from .familiarity import Familiarity
from .fitted import FittedModel

PARAMETERS = ("preset", "class_weight", "random_state")  # those that a model keeps, for people and for reports
# Fixed-width text costs the longest label times their number, which a crafted file could make huge.
MOST_LABEL_CHARACTERS = 2**22


def require_storable(parts: list[Any]) -> None:
    """Raise if any of these extractors and classifiers is of a user's own class."""
    custom = [type(part).__name__ for part in parts if not is_built_in(part)]
    if custom:
        raise DataError(
            f"A model file holds no code, so it cannot hold your own {listing(custom)}. "
            "Keep this model with pickle or joblib, where that code can be imported."
        )


def save(model: FittedModel, path: PathLike) -> None:
    """Write a model. The same model always gives the same bytes."""
    require_storable([*model.stack.custom_parts, model.classifier])
    settings = {
        "version": container.VERSION,
        "parameters": {name: plain(model.parameters[name]) for name in PARAMETERS},
        "classes": {"values": plain(model.classes.tolist()), "type": model.classes.dtype.kind},
        "preparation": asdict(model.preparation),
        "darkest": model.darkest if math.isfinite(model.darkest) else None,  # JSON has no infinity
        "features": settings_of(model.stack),
        "classifier": settings_of(model.classifier),
        "alpha": model.classifier.alpha_,
        "loss": model.classifier.history_["loss"],
        "temperature": model.temperature,
        "choices": [[topic, words] for topic, words in model.choices.items()],  # a list keeps their order
    }
    arrays = {
        **arrays_of(model.stack, "features"),
        **arrays_of(model.classifier, "classifier"),
        **{f"familiarity.{name}": array for name, array in asdict(model.familiarity).items()},
        "pictures": model.pictures,
    }
    container.write(path, settings, arrays)


def load(path: PathLike) -> FittedModel:
    """Read a model, or raise a `DataError` that names the file and what is wrong with it."""
    settings, arrays = container.read(path)
    with blaming(path):
        preparation = Preparation(**settings["preparation"])
        stack = restore_stack(settings["features"], arrays, "features")
        stack.validate()
        stack.check_state(preparation.shape)  # the kernels trust these shapes
        familiarity = Familiarity(**{field.name: arrays[f"familiarity.{field.name}"] for field in fields(Familiarity)})
        familiarity.check(stack.n_features_out_)
        return FittedModel(
            preparation=preparation,
            darkest=float(settings["darkest"] or math.inf),
            stack=stack,
            classifier=_restore_classifier(settings, arrays, stack.n_features_out_),
            temperature=float(settings["temperature"]),
            familiarity=familiarity,
            pictures=arrays["pictures"],
            choices=dict(settings["choices"]),
            parameters={name: unplain(settings["parameters"][name]) for name in PARAMETERS},
        )


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Inside the block, whatever wrong settings or arrays may raise becomes one error that names the file."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise DataError(f"{path} is not a valid visword model: {error}") from None


def _restore_classes(stored: dict[str, Any]) -> np.ndarray:
    values = stored["values"]
    characters = len(values) * max(len(str(value)) for value in values)
    as_objects = stored["type"] == "O" or characters >= MOST_LABEL_CHARACTERS
    return np.array(values, object if as_objects else None)


def _restore_classifier(settings: dict[str, Any], arrays: Arrays, n_features: int) -> LinearClassifier:
    classifier = CLASSIFIERS[settings["classifier"]["kind"]](**parameters_from(settings["classifier"]))
    set_arrays(classifier, arrays, "classifier")
    classes = _restore_classes(settings["classes"])
    n_rows = 1 if len(classes) == 2 else len(classes)
    if classes.ndim != 1 or classifier.coef_.shape != (n_rows, n_features) or classifier.intercept_.shape != (n_rows,):
        raise ValueError("the weights do not fit the features and the classes")
    losses = settings["loss"]
    classifier.classes_ = classes
    classifier.n_features_in_ = n_features
    classifier.alpha_ = float(settings["alpha"])
    classifier.held_out_ = None
    classifier.n_iter_ = len(losses) - 1
    classifier.history_ = {"loss": losses, "validation_accuracy": [math.nan] * len(losses)}
    return classifier
