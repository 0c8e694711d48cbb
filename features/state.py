"""An estimator as plain data: settings that JSON can hold, and named arrays. Model files and the cache both use it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .color import ColorHistogram
from .hog import HOG
from .lbp import LBP
from .phrases import VisualPhrases
from .raw import RawPixels
from .stack import FeatureStack
from .words import BagOfVisualWords

Arrays = dict[str, np.ndarray]
EXTRACTORS = {kind.name: kind for kind in (RawPixels, ColorHistogram, HOG, LBP, BagOfVisualWords, VisualPhrases)}


def plain(value: Any) -> Any:
    """A parameter as JSON can hold it. A dict becomes pairs, since its keys need not be text."""
    if isinstance(value, Mapping):
        return {"pairs": plain(list(value.items()))}
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def unplain(value: Any) -> Any:
    """The inverse of `plain`."""
    if isinstance(value, dict):
        return dict(unplain(value["pairs"]))
    return tuple(map(unplain, value)) if isinstance(value, list) else value


def settings_of(estimator: Any) -> dict[str, Any]:
    """An estimator's kind and parameters, but for those that never change a result."""
    parameters = {name: value for name, value in estimator.get_params(deep=False).items() if name != "n_jobs"}
    blocks = [settings_of(extractor) for extractor in parameters.pop("extractors", ())]
    settings = {"kind": estimator.name, "parameters": {name: plain(value) for name, value in parameters.items()}}
    return settings | {"blocks": blocks} if blocks else settings


def arrays_of(estimator: Any, prefix: str) -> Arrays:
    """A fitted estimator's arrays, under names that start with `prefix`."""
    arrays = {f"{prefix}.{name.rstrip('_')}": getattr(estimator, name) for name in estimator.state}
    for number, extractor in enumerate(getattr(estimator, "extractors_", ())):
        arrays |= arrays_of(extractor, f"{prefix}.{number}")
    return arrays


def build(settings: Mapping[str, Any], kinds: Mapping[str, Any] = EXTRACTORS) -> Any:
    """The unfitted estimator with these settings. Only a stack, or one of `kinds`, can be made."""
    parameters = {name: unplain(value) for name, value in settings["parameters"].items()}
    if settings["kind"] == FeatureStack.name:
        return FeatureStack([build(block) for block in settings["blocks"]], **parameters)
    return kinds[settings["kind"]](**parameters)


def restore(settings: Mapping[str, Any], arrays: Arrays, prefix: str, kinds: Mapping[str, Any] = EXTRACTORS) -> Any:
    """The fitted estimator with these settings and arrays."""
    estimator = build(settings, kinds)
    for name in estimator.state:
        setattr(estimator, name, np.array(arrays[f"{prefix}.{name.rstrip('_')}"]))
    if "blocks" in settings:
        estimator.extractors_ = [restore(block, arrays, f"{prefix}.{i}") for i, block in enumerate(settings["blocks"])]
    return estimator
