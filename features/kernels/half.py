"""Conversions between float16 and float32. numpy's take 2 ns a value, and SGD converts every feature in every epoch.

numba has no float16, so halves travel as uint16, and the conversions are bit arithmetic that any CPU can vectorise.
"""

from typing import Any

import numba
import numpy as np

from ...data.support.compile import intrinsic, kernel
from .simd import as_bits, as_float


@kernel
def narrow(values: np.ndarray, out: np.ndarray) -> None:
    """Round flat float32 to the nearest half, ties to even. Values too large become the largest half."""
    for i in range(len(values)):
        size = abs(values[i])
        size = np.float32(65504) if size > np.float32(65504) else size
        bits = as_bits(size)
        normal = (bits - (112 << 23) + 0xFFF + ((bits >> 13) & 1)) >> 13
        tiny = as_bits(size + np.float32(0.5)) - 0x3F000000  # the addition rounds to a multiple of 2**-24
        out[i] = (tiny if size < np.float32(2**-14) else normal) | ((as_bits(values[i]) >> 16) & 0x8000)


@intrinsic
def _halves_at(typing: Any, address: Any) -> Any:
    pointer = numba.types.CPointer(numba.uint16)
    return pointer(address), lambda context, builder, _, values: builder.inttoptr(
        values[0], context.get_value_type(pointer)
    )


@kernel
def gather(addresses: np.ndarray, centre: np.ndarray, out: np.ndarray) -> None:
    """Widen the rows of halves at these addresses, which may lie in different files, and subtract `centre`."""
    for row in range(len(out)):
        source = numba.carray(_halves_at(addresses[row]), len(centre))
        target = out[row]
        for i in range(len(centre)):
            half = np.int32(source[i])
            bits = np.int32((half & 0x7FFF) << 13)
            tiny = as_float(np.int32(bits + (113 << 23))) - np.float32(2**-14)
            size = as_float(np.int32(bits + (224 << 23 if bits >= 31 << 23 else 112 << 23)))
            size = tiny if bits < 1 << 23 else size
            target[i] = as_float(np.int32(as_bits(size) | ((half & 0x8000) << 16))) - centre[i]
