"""A fitted model as settings and arrays, and back. docs/files.md describes each of them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from ...data.bands import Bands
from ...data.labels import text_array
from ...data.outputs import check_outputs
from ...data.prepare import Preparation
from ...data.sources.options import GROUPING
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
from .bounds import Bounds
from .calibration import Calibration
from .familiarity import Familiarity
from .fitted import FittedModel
from .migrations import migrate
from .seen import Seen

PARAMETERS = ("preset", "class_weight", "random_state", "channel_order")  # those of the estimator that a model keeps
PLAIN_PARTS = ("familiarity", "bounds", "seen")  # those of a model that are nothing but arrays
LARGEST = 1e12  # no fitted number comes near it, and sums of products of such numbers still fit in float32
MAY_BE_INFINITE = ("familiarity.limits", "bounds.")  # how the names of limits start; there may be none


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
    check_outputs({"model": path})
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
        "temperature": model.calibration.temperature,
        "grouping": model.grouping,
        "choices": [[topic, words] for topic, words in model.choices.items()],  # a list keeps their order
    }
    arrays = {
        **arrays_of(model.stack, "features"),
        **arrays_of(model.classifier, "classifier"),
        **{f"{part}.{name}": array for part in PLAIN_PARTS for name, array in asdict(getattr(model, part)).items()},
        "calibration.offsets": model.calibration.offsets,
    }
    container.write(path, settings, arrays)


def load(path: PathLike) -> FittedModel:
    """Read a model, or raise a `DataError` that names the file and what is wrong with it."""
    settings, arrays = container.read(path)
    with blaming(path):
        migrate(settings, arrays)
        _check_numbers(arrays)
        bands = settings["preparation"].pop("bands")
        preparation = Preparation(**settings["preparation"], bands=bands and Bands(**bands))
        stack = restore_stack(settings["features"], arrays, "features")
        stack.validate()
        stack.check_state(preparation.shape)  # the kernels trust these shapes
        familiarity = _restore(Familiarity, arrays, "familiarity")
        familiarity.check(stack.slices_)
        classifier = _restore_classifier(settings, arrays, stack.n_features_out_)
        bounds = _restore(Bounds, arrays, "bounds")
        bounds.check(len(classifier.classes_))
        seen = _restore(Seen, arrays, "seen")
        seen.check(len(classifier.classes_))
        return FittedModel(
            preparation=preparation,
            darkest=float(settings["darkest"] or math.inf),
            stack=stack,
            classifier=classifier,
            calibration=_restore_calibration(settings, arrays, len(classifier.classes_)),
            familiarity=familiarity,
            bounds=bounds,
            seen=seen,
            choices=dict(settings["choices"]),
            parameters={name: unplain(settings["parameters"][name]) for name in PARAMETERS},
            grouping={name: str(value) for name, value in settings["grouping"].items() if name in GROUPING},
        )


@contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Inside the block, whatever wrong settings or arrays may raise becomes one error that names the file."""
    try:
        yield
    except (ValueError, TypeError, KeyError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise DataError(f"{path} is not a valid visword model: {error}") from None


def _check_numbers(arrays: Arrays) -> None:
    for name, array in arrays.items():
        largest = np.inf if name.startswith(MAY_BE_INFINITE) else LARGEST
        if array.dtype.kind == "f" and not float(np.abs(array).max(initial=0)) <= largest:
            raise ValueError(f"{name} holds NaN, or numbers that are far too large")


def _restore(kind: Any, arrays: Arrays, prefix: str) -> Any:
    return kind(**{field.name: arrays[f"{prefix}.{field.name}"] for field in fields(kind)})


def _restore_calibration(settings: dict[str, Any], arrays: Arrays, n_classes: int) -> Calibration:
    temperature = float(settings["temperature"])
    if not 1 / LARGEST**2 < temperature < LARGEST:
        raise ValueError(f"the temperature is {temperature}, and must be a positive number")
    if arrays["calibration.offsets"].shape != (n_classes,):
        raise ValueError("the offsets do not fit the classes")
    return Calibration(temperature, arrays["calibration.offsets"])


def _restore_classes(stored: dict[str, Any]) -> np.ndarray:
    values = stored["values"]
    if len(set(values)) < max(len(values), 2):
        raise ValueError("it needs two or more classes, all different")
    if stored["type"] == "O":
        return np.array(values, object)
    return text_array(list(map(str, values))) if any(isinstance(value, str) for value in values) else np.array(values)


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
