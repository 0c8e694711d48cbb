"""Which multiply-add, at which vector width, the word encoder uses on this CPU."""

import os
from functools import cache
from typing import NamedTuple

import numpy as np
from llvmlite import binding

RUN = 12  # steps of the int6 tile between widenings of its sums
MOST_IN_RUN = 128  # 255 times this just fits in 16 bits


class Arithmetic(NamedTuple):
    """One way to multiply pixels by weights and add them up."""

    name: str  # of its class in `arithmetic.py`
    depth: int  # pixel values that one step takes for each word
    weights: type
    pixels: type


VNNI = Arithmetic("vnni", 4, np.int8, np.uint8)
SHORT_SUMS = Arithmetic("short_sums", 4, np.int8, np.uint8)  # only for words that pass `fits_short_sums`
PAIRS = Arithmetic("pairs", 2, np.int16, np.int16)
SIGNED_DOT = Arithmetic("signed_dot", 4, np.int8, np.int8)  # its pixels are less 128, which words of sum 0 do not see
FLOATS = Arithmetic("floats", 1, np.float32, np.float32)


class Path(NamedTuple):
    """One shape of the register tile."""

    needs: str  # the CPU feature
    lanes: int  # words in a vector register
    vectors: int  # registers of words in a tile: 4 where there are 32 registers, 2 where there are 16
    arithmetic: Arithmetic

    @property
    def block(self) -> int:
        return self.lanes * self.vectors


PATHS = {  # fastest first
    "int8-avx512": Path("avx512vnni", 16, 4, VNNI),
    "int6-avx512": Path("avx512bw", 16, 4, SHORT_SUMS),
    "int8-avx2": Path("avxvnni", 8, 2, VNNI),
    "int6-avx2": Path("avx2", 8, 2, SHORT_SUMS),
    "int16-avx512": Path("avx512bw", 16, 4, PAIRS),
    "int16-avx2": Path("avx2", 8, 2, PAIRS),
    "int8-neon": Path("dotprod", 4, 4, SIGNED_DOT),
    "float32-avx512": Path("avx512f", 16, 4, FLOATS),
    "float32-avx2": Path("avx2", 8, 2, FLOATS),
    "float32-128bit": Path("", 4, 4, FLOATS),  # NEON, and any other CPU
}
DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @dot(<16 x i8> %a, <16 x i8> %b) {
  %wide_a = sext <16 x i8> %a to <16 x i32>
  %wide_b = sext <16 x i8> %b to <16 x i32>
  %products = mul <16 x i32> %wide_a, %wide_b
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


@cache
def features() -> set[str]:
    """This CPU's, within what numba has been told to compile for."""
    name = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    listed = os.environ.get("NUMBA_CPU_FEATURES")
    if listed is None:
        listed = "" if name == "generic" else binding.get_host_cpu_features().flatten()
    found = {feature[1:] for feature in listed.split(",") if feature.startswith("+")}
    return found | {"dotprod"} if _has_arm_dot_products(name, listed) else found


def is_arm() -> bool:
    """Whether this is a 64-bit Arm CPU."""
    return binding.get_process_triple().startswith(("aarch64", "arm64"))


@cache
def available() -> list[str]:
    """The paths that this CPU can run."""
    return [name for name, path in PATHS.items() if not path.needs or path.needs in features()]


def _has_arm_dot_products(name: str, listed: str) -> bool:
    """On Arm, the CPU's name can imply more than LLVM lists as its features. So see what it makes of a dot product."""
    if not is_arm():
        return False
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(name, listed)
    return "sdot" in machine.emit_assembly(binding.parse_assembly(DOT_PRODUCT))


def chosen() -> str:
    """The name of the path in use: the fastest, unless VISWORD_ENCODER names another."""
    name = os.environ.get("VISWORD_ENCODER") or available()[0]
    if name not in available():
        raise ValueError(f"VISWORD_ENCODER={name} cannot run on this CPU. Use one of: {', '.join(available())}.")
    return name


def largest_short_sum(words: np.ndarray) -> np.ndarray:
    """For each word, the most that its positive weights, or its negative ones, add up to in one 16-bit sum of the tile.

    Such a sum takes the first two of every four values, or the last two, for a run of steps.
    """
    padded = np.pad(words, [(0, 0), (0, -words.shape[1] % (4 * RUN))]).reshape(len(words), -1, RUN, 2, 2)
    sizes, sums = (np.einsum("wrsij->wri", values, dtype=float) for values in (np.abs(padded.astype(float)), padded))
    return ((sizes + np.abs(sums)) / 2).max(axis=(1, 2))


def fits_short_sums(words: np.ndarray) -> np.ndarray:
    """For each word, whether no pixels can make those sums overflow."""
    return largest_short_sum(words) <= MOST_IN_RUN


def path_for(words: np.ndarray, name: str) -> Path:
    """The named path, or what these words allow at its width. A few float32 words take a narrower tile."""
    path = PATHS[name]
    if words.dtype != np.int8:
        return path._replace(arithmetic=FLOATS, vectors=2 if len(words) <= 2 * path.lanes else path.vectors)
    if path.arithmetic == SHORT_SUMS and not fits_short_sums(words).all():
        return path._replace(arithmetic=PAIRS)
    if path.arithmetic == SIGNED_DOT and words.sum(axis=1).any():
        return path._replace(arithmetic=FLOATS)
    return path
