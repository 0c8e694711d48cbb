"""The tile's multiply-adds, as LLVM instructions. Pixels, words and sums all travel as vectors of 32-bit lanes.

A lane belongs to one word. It holds as many of that word's weights as fit, and every lane of the pixels holds the same
values. On whole-number words, all of these give exactly the same sums.
"""

from typing import Any

from llvmlite import ir

from .cpu import RUN
from .simd import FLOAT, INT, call


class Floats:
    """One value to a lane, on any CPU."""

    element: Any = FLOAT
    run: int | None = None  # the most steps before the sums must be widened

    def __init__(self, builder: Any, lanes: int) -> None:
        self.builder = builder
        self.lanes = lanes
        self.vector = ir.VectorType(self.element, lanes)

    def multiply_add(self, sums: Any, pixels: Any, words: Any) -> Any:
        return call(self.builder, f"llvm.fmuladd.v{self.lanes}f32", self.vector, pixels, words, sums)

    def widened(self, sums: Any) -> Any:
        return sums

    def as_floats(self, sums: Any) -> Any:
        return sums


class _Integers(Floats):
    element = INT

    def split(self, vector: Any, bits: int) -> Any:
        """The same register, as narrower numbers."""
        return self.builder.bitcast(vector, ir.VectorType(ir.IntType(bits), self.lanes * 32 // bits))

    def pair_sums(self, first: Any, second: Any) -> Any:
        """vpmaddwd: the two products of 16-bit numbers in each lane, added."""
        name = "llvm.x86.avx2.pmadd.wd" if self.lanes == 8 else "llvm.x86.avx512.pmaddw.d.512"
        return call(self.builder, name, self.vector, self.split(first, 16), self.split(second, 16))

    def as_floats(self, sums: Any) -> Any:
        return self.builder.sitofp(sums, ir.VectorType(FLOAT, self.lanes))


class Vnni(_Integers):
    """Four bytes to a lane, in one instruction."""

    def multiply_add(self, sums: Any, pixels: Any, words: Any) -> Any:
        # Newer LLVM takes vectors of bytes here, and upgrades this older form by itself.
        return call(self.builder, f"llvm.x86.avx512.vpdpbusd.{32 * self.lanes}", self.vector, sums, pixels, words)


class SignedDot(_Integers):
    """The same on Arm, where both sides must be signed."""

    def multiply_add(self, sums: Any, pixels: Any, words: Any) -> Any:
        name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
        return call(self.builder, name, self.vector, sums, self.split(words, 8), self.split(pixels, 8))


class Pairs(_Integers):
    """Two 16-bit values to a lane. The addition runs beside the multiplication, so this is up to twice `Floats`."""

    def multiply_add(self, sums: Any, pixels: Any, words: Any) -> Any:
        return self.builder.add(sums, self.pair_sums(pixels, words))


class ShortSums(_Integers):
    """Four bytes to a lane without VNNI, by vpmaddubsw.

    That gives two 16-bit sums to a lane, and widening them would take a second multiplication in every step. Words
    with small enough weights can go for a whole run of steps without it, which is up to four times `Floats`.
    """

    run = RUN

    def multiply_add(self, sums: Any, pixels: Any, words: Any) -> Any:
        name = "llvm.x86.avx2.pmadd.ub.sw" if self.lanes == 8 else "llvm.x86.avx512.pmaddubs.w.512"
        shorts = self.split(sums, 16)
        products = call(self.builder, name, shorts.type, self.split(pixels, 8), self.split(words, 8))
        return self.builder.bitcast(self.builder.add(shorts, products), self.vector)

    def widened(self, sums: Any) -> Any:
        return self.pair_sums(sums, ir.VectorType(ir.IntType(16), 2 * self.lanes)([1] * 2 * self.lanes))


BY_NAME = {"floats": Floats, "vnni": Vnni, "signed_dot": SignedDot, "pairs": Pairs, "short_sums": ShortSums}
