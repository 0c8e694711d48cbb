"""Settings and arrays as one safetensors file, with one metadata key of sorted JSON and a digest over everything."""

import hashlib
import json
import os
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from ...data.support.errors import DataError
from ...data.support.files import PathLike, replacing
from ...features.state import Arrays

KEY = "visword"  # the only one, since safetensors would write several in a random order
VERSION = 2  # of the format, which docs/files.md describes


def digest(settings: dict[str, Any], arrays: Arrays) -> str:
    """SHA-256 of the settings, and of each array's name, type, shape and bytes. safetensors checks no content."""
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    total = hashlib.sha256(json.dumps([settings, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        total.update(arrays[name].tobytes())
    return total.hexdigest()


def write(path: PathLike, settings: dict[str, Any], arrays: Arrays) -> None:
    """Write a file. The same content always gives the same bytes."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}  # others would be scrambled
    metadata = json.dumps(settings | {"sha256": digest(settings, arrays)}, sort_keys=True)
    with replacing(path) as file:
        file.write(safetensors.numpy.save(arrays, {KEY: metadata}))


def read(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    """The settings and arrays in a file that is whole, ours, and no newer than this code."""
    if not os.path.isfile(path):
        raise DataError(f"{path} is not a file. Give the path of a model that `visword train` wrote.")
    try:
        with safe_open(os.fspath(path), "numpy") as file:
            text = (file.metadata() or {}).get(KEY)
            if text is None:
                raise DataError(f"{path} is not a visword model, but another program's safetensors file.")
            settings = json.loads(text)
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
        is_newer = settings["version"] > VERSION
        stated_digest = settings.pop("sha256", None)
    except DataError:
        raise
    except SafetensorError, ValueError, TypeError, KeyError, RecursionError:
        raise DataError(
            f"{path} is cut short, damaged, or not a visword model. Copy it again, or train again."
        ) from None
    if is_newer:
        raise DataError(f"{path} has format version {settings['version']}, from a newer visword. Upgrade visword.")
    if stated_digest != digest(settings, arrays):
        raise DataError(
            f"{path} has been altered or damaged: its checksum does not match. Copy it again, or train again."
        )
    return settings, arrays
