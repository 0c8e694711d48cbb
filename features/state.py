"""An estimator as plain data: settings that JSON can hold, and named arrays. Model files and the cache both use it."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from .base import Extractor
from .registry import extractor_class
from .stack import FeatureStack

Arrays = dict[str, np.ndarray]


def plain(value: Any) -> Any:
    """A parameter as JSON can hold it. A dict becomes pairs, since its keys need not be text."""
    if isinstance(value, Extractor):
        return settings_of(value)
    if isinstance(value, Mapping):
        return {"pairs": plain(list(value.items()))}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unplain(value: Any) -> Any:
    """The inverse of `plain`."""
    if isinstance(value, dict):
        return _extractor_from(value) if "kind" in value else dict(unplain(value["pairs"]))
    return tuple(map(unplain, value)) if isinstance(value, list) else value


def settings_of(estimator: Any) -> dict[str, Any]:
    """An estimator's kind and parameters, but for those that never change a result."""
    parameters = {name: value for name, value in estimator.get_params(deep=False).items() if name != "n_jobs"}
    blocks = [settings_of(extractor) for extractor in parameters.pop("extractors", ())]
    settings = {"kind": estimator.name, "parameters": {name: plain(value) for name, value in parameters.items()}}
    return settings | {"blocks": blocks} if blocks else settings


def arrays_of(estimator: Any, prefix: str) -> Arrays:
    """A fitted estimator's arrays, under names that start with `prefix`."""
    arrays = {_stored_name(prefix, name): getattr(estimator, name) for name in estimator.state}
    for number, extractor in enumerate(getattr(estimator, "extractors_", ())):
        arrays |= arrays_of(extractor, f"{prefix}.{number}")
    for name in getattr(estimator, "parts", ()):
        arrays |= arrays_of(getattr(estimator, f"{name}_"), f"{prefix}.{name}")
    return arrays


def parameters_from(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters in the result of `settings_of`, apart from a stack's blocks."""
    return {name: unplain(value) for name, value in settings["parameters"].items()}


def set_arrays(estimator: Any, arrays: Arrays, prefix: str) -> None:
    """Give an estimator its own arrays back, from the result of `arrays_of`."""
    for name in estimator.state:
        setattr(estimator, name, np.array(arrays[_stored_name(prefix, name)]))
    for name, part in getattr(estimator, "parts", {}).items():
        setattr(estimator, f"{name}_", copy(part))
        set_arrays(getattr(estimator, f"{name}_"), arrays, f"{prefix}.{name}")


def _extractor_from(settings: Mapping[str, Any]) -> Extractor:
    return extractor_class(settings["kind"])(**parameters_from(settings))


def restore_stack(settings: Mapping[str, Any], arrays: Arrays, prefix: str) -> FeatureStack:
    """The fitted stack with these settings and arrays. Only built-in extractors can be made."""
    blocks = list(map(_extractor_from, settings["blocks"]))
    stack = FeatureStack(blocks, **parameters_from(settings))
    set_arrays(stack, arrays, prefix)
    stack.extractors_ = [copy(block) for block in blocks]
    for number, extractor in enumerate(stack.extractors_):
        set_arrays(extractor, arrays, f"{prefix}.{number}")
        extractor.shape_ = np.array(stack.shape_for(extractor, tuple(stack.shape_.tolist())), np.int64)
    return stack


def _stored_name(prefix: str, attribute: str) -> str:
    return f"{prefix}.{attribute.removesuffix('_')}"
