"""Which multiply-add, at which vector width, the word encoder uses on this CPU."""

import os
from functools import cache
from typing import NamedTuple

import numpy as np
from llvmlite import binding


class Path(NamedTuple):
    """One shape of the register tile."""

    needs: str  # the CPU feature
    lanes: int  # words in a vector register
    vectors: int  # registers of words in a tile: 4 where there are 32 registers, 2 where there are 16
    depth: int  # pixel values that one multiply-add takes for each word

    @property
    def block(self) -> int:
        return self.lanes * self.vectors

    @property
    def weights(self) -> type:
        return np.int8 if self.depth > 1 else np.float32

    @property
    def pixels(self) -> type:
        return np.uint8 if self.depth > 1 else np.float32


PATHS = {  # fastest first
    "int8-avx512": Path("avx512vnni", 16, 4, 4),
    "int8-avx2": Path("avxvnni", 8, 2, 4),
    "float32-avx512": Path("avx512f", 16, 4, 1),
    "float32-avx2": Path("avx2", 8, 2, 1),
    "float32-128bit": Path("", 4, 4, 1),  # NEON, and any other CPU
}


@cache
def available() -> list[str]:
    """The paths that this CPU can run, within what numba has been told to compile for."""
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if os.environ.get("NUMBA_CPU_NAME") == "generic" else binding.get_host_cpu_features().flatten()
    return [name for name, path in PATHS.items() if not path.needs or f"+{path.needs}" in features.split(",")]


def chosen() -> str:
    """The name of the path in use: the fastest, unless VISWORD_ENCODER names another."""
    name = os.environ.get("VISWORD_ENCODER") or available()[0]
    if name not in available():
        raise ValueError(f"VISWORD_ENCODER={name} cannot run on this CPU. Use one of: {', '.join(available())}.")
    return name


def path_for(dtype: np.dtype, words: int) -> Path:
    """The path for these words. Float32 words take the float path of the same width, and a few a narrower tile."""
    path = PATHS[chosen()]
    if dtype == np.int8:
        return path
    return path._replace(depth=1, vectors=2 if words <= 2 * path.lanes else path.vectors)
