"""The model file: safetensors, with one metadata key of sorted JSON and a digest over everything. See docs/files.md."""

import hashlib
import json
import math
import os
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ..data.errors import DataError
from ..data.files import PathLike, replacing
from ..data.prepare import Preparation
from ..data.rules import enforce
from ..features.state import Arrays, arrays_of, build, plain, restore, settings_of, unplain
from .familiarity import Familiarity
from .linear.estimators import CLASSIFIERS

if TYPE_CHECKING:
    from .classifier import ImageClassifier

Model = TypeVar("Model", bound="ImageClassifier")
KEY, VERSION = "visword", 1


def digest(settings: dict[str, Any], arrays: Arrays) -> str:
    """SHA-256 of the settings, and of each array's name, type, shape and bytes. safetensors checks no content."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    total = hashlib.sha256(json.dumps([settings, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        total.update(arrays[name].tobytes())
    return total.hexdigest()


def _or_none(value: float) -> float | None:
    """JSON has neither infinity nor NaN."""
    return value if math.isfinite(value) else None


def save(model: "ImageClassifier", path: PathLike) -> None:
    """Write a fitted model. The same model always gives the same bytes."""
    classifier = model.classifier_
    settings = {
        "version": VERSION,
        "parameters": {name: plain(getattr(model, name)) for name in ("preset", "class_weight", "random_state")},
        "classes": {"values": plain(model.classes_.tolist()), "type": model.classes_.dtype.kind},
        "preparation": asdict(model.preparation_),
        "darkest": _or_none(model.darkest_),
        "features": settings_of(model.features_),
        "classifier": settings_of(classifier),
        "alpha": classifier.alpha_,
        "loss": classifier.history_["loss"],
        "temperature": model.temperature_,
        "choices": list(map(list, model.choices_.items())),
    }
    arrays = (
        arrays_of(model.features_, "features") | arrays_of(classifier, "classifier") | {"pictures": model.pictures_}
    )
    arrays |= {f"familiarity.{name}": array for name, array in asdict(model.familiarity_).items()}
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}  # others would be scrambled
    metadata = json.dumps(settings | {"sha256": digest(settings, arrays)}, sort_keys=True)
    with replacing(path) as file:
        file.write(safetensors.numpy.save(arrays, {KEY: metadata}))


def _read(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    if not os.path.isfile(path):
        raise DataError(f"{path} is not a file. Give the path of a model that `visword train` wrote.")
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            text = (file.metadata() or {}).get(KEY)
            if text is None:
                raise DataError(f"{path} is not a visword model, but another program's safetensors file.")
            settings, arrays = json.loads(text), {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        newer, stated = settings["version"] > VERSION, settings.pop("sha256", None)
    except DataError:
        raise
    except (SafetensorError, ValueError, TypeError, KeyError, RecursionError):
        raise DataError(
            f"{path} is cut short, damaged, or not a visword model. Copy it again, or train again."
        ) from None
    if newer:
        raise DataError(f"{path} has format version {settings['version']}, from a newer visword. Upgrade visword.")
    if stated != digest(settings, arrays):
        raise DataError(
            f"{path} has been altered or damaged: its checksum does not match. Copy it again, or train again."
        )
    return settings, arrays


def _assemble(kind: type[Model], settings: dict[str, Any], arrays: Arrays) -> Model:
    preparation = Preparation(**settings["preparation"])
    model = kind(
        features=build(settings["features"]),
        classifier=build(settings["classifier"], CLASSIFIERS),
        image_size=preparation.shape[:2],
        white_level=preparation.white or "auto",
        **{name: unplain(settings["parameters"][name]) for name in ("preset", "class_weight", "random_state")},
    )
    enforce(model, model.rules)
    stack = restore(settings["features"], arrays, "features")
    stack.validate()
    stack.check_state(preparation.shape)  # the kernels trust these shapes
    values, width = settings["classes"]["values"], len(stack.mean_)
    # Fixed-width text costs the longest label times their number, which a crafted file could make huge.
    fixed = settings["classes"]["type"] != "O" and len(values) * max(len(str(value)) for value in values) < 2**22
    classes = np.array(values, None if fixed else object)
    classifier = restore(settings["classifier"], arrays, "classifier", CLASSIFIERS)
    rows = len(classes) if len(classes) != 2 else 1
    if classes.ndim != 1 or classifier.coef_.shape != (rows, width) or classifier.intercept_.shape != (rows,):
        raise ValueError("the weights do not fit the features and the classes")
    classifier.classes_, classifier.n_features_in_, classifier.held_out_ = classes, width, None
    classifier.alpha_, classifier.n_iter_ = float(settings["alpha"]), len(settings["loss"]) - 1
    classifier.history_ = {"loss": settings["loss"], "validation_accuracy": [math.nan] * len(settings["loss"])}
    model.preparation_, model.features_, model.classifier_, model.classes_ = preparation, stack, classifier, classes
    model.familiarity_ = Familiarity(**{name: arrays[f"familiarity.{name}"] for name in Familiarity.__annotations__})
    model.familiarity_.check(width)
    model.temperature_, model.darkest_ = float(settings["temperature"]), float(settings["darkest"] or math.inf)
    model.pictures_, model.choices_ = arrays["pictures"], dict(settings["choices"])
    return model


def load(kind: type[Model], path: PathLike) -> Model:
    """Read a model, or raise a `DataError` that names the file and what is wrong with it."""
    settings, arrays = _read(path)
    try:
        return _assemble(kind, settings, arrays)
    except (ValueError, TypeError, KeyError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise DataError(f"{path} is not a valid visword model: {error}") from None
