"""Bring the settings and arrays of an older model file up to the current format. The model predicts as it did."""

from typing import Any

import numpy as np

from ...data.copies.outlines import LENGTH
from ...features.state import Arrays
from .bounds import N_NOISES
from .container import VERSION

Settings = dict[str, Any]


def _from_version_1(settings: Settings, arrays: Arrays) -> None:
    """Version 2 adds a black level, bands, offsets to probabilities, bounds, groups and outlines. All are neutral."""
    n_classes = len(settings["classes"]["values"])
    settings["preparation"] |= {"black": 0.0, "bands": None}
    settings["parameters"]["channel_order"] = "rgb"
    settings["grouping"] = {}
    arrays["calibration.offsets"] = np.zeros(n_classes)
    arrays["bounds.sides"] = np.array([[-np.inf, -np.inf], [np.inf, np.inf]])
    arrays["bounds.noises"] = np.full((n_classes, N_NOISES), np.inf)
    arrays["bounds.least_noise"] = np.array([-np.inf])
    arrays["bounds.lost_colour"] = np.array([np.inf])
    arrays["seen.pictures"] = arrays.pop("pictures")
    arrays["seen.groups"] = np.empty(0, np.uint64)
    arrays["seen.outlines"] = np.empty((0, LENGTH), np.int8)
    arrays["seen.counts"] = np.zeros(n_classes, np.int64)
    arrays["seen.limits"] = np.zeros(n_classes, np.float32)


STEPS = {1: _from_version_1}  # each makes the next version


def migrate(settings: Settings, arrays: Arrays) -> None:
    """Change them in place."""
    for version in range(settings["version"], VERSION):
        STEPS[version](settings, arrays)
    settings["version"] = VERSION
