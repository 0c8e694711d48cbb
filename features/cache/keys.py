"""Cache keys. They are made from content and from all of visword's code, and never from a name or a time."""

import json
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import xxhash

LIBRARIES = ("numpy", "scipy", "pillow", "tifffile", "imagecodecs", "scikit-learn", "numba")


@cache
def code_version() -> bytes:
    """A digest of visword's source, and of the versions of the libraries that pixels and features pass through."""
    root = Path(__file__).parents[2]
    sources = sorted(file for part in ("data", "features", "pipeline") for file in (root / part).rglob("*.py"))
    libraries = [cv2.__version__, *map(version, LIBRARIES)]
    return xxhash.xxh3_128_digest(b"".join(map(Path.read_bytes, sources)) + str(libraries).encode())


def key(*parts: Any) -> str:
    """A digest of the code's version, and of arrays, bytes, and anything that JSON can hold."""
    digest = xxhash.xxh3_128(code_version())
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype.str}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).data)
        else:
            data = part if isinstance(part, bytes) else json.dumps(part, sort_keys=True).encode()
            digest.update(len(data).to_bytes(8) + data)
    return digest.hexdigest()
