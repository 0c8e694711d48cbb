"""The register tile: dot products of 6 patches with a block of words, and what follows them, without touching memory.

A matrix product through BLAS writes every response and reads it back to threshold and pool it. Here the responses
stay in registers until they have been summed. Only the multiply-add depends on the CPU, and `arithmetic.py` has
those. The words are whole numbers, and the sums stay below 2**24 for patches
of up to 500 values, so the float32 tile gets exactly the same dot products.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ...data.support.compile import intrinsic
from .arithmetic import BY_NAME
from .cpu import Path
from .simd import FLOAT, INT, Emitter, broadcast, call

PATCHES = 6


def pack(words: np.ndarray, path: Path) -> np.ndarray:
    """Lay out `(n_words, n_values)` as the tile reads it, padded with zeros: records `(block, step)`.

    A record holds the weights for one step of the tile's loop. Its type tells the compiler which path to emit.
    """
    name, depth, dtype, _ = path.arithmetic
    padded: np.ndarray = np.pad(words, [(0, -len(words) % path.block), (0, -words.shape[1] % depth)]).astype(dtype)
    steps = padded.reshape(len(padded) // path.block, path.block, -1, depth).swapaxes(1, 2)
    record = np.dtype([(name, dtype, (path.vectors, path.lanes, depth))])
    return np.ascontiguousarray(steps).reshape(*steps.shape[:2], -1).view(record)[..., 0]


class _Emitter(Emitter):
    """Emits one tile."""

    names = ("pixels", "offsets", "scales", "first", "bank", "block", "by_word", "out")

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        super().__init__(context, builder, signature, values)
        (name,) = self.kinds["bank"].dtype.fields
        self.vectors, self.lanes, self.depth = self.kinds["bank"].dtype.typeof(name).shape
        self.arithmetic = BY_NAME[name](builder, self.lanes)
        self.floats = ir.VectorType(FLOAT, self.lanes)
        self.sums = self.arithmetic.vector
        self.word = builder.mul(self.values["block"], self.index(self.vectors * self.lanes))

    def at(self, name: str, start: Any, offset: int, pointee: Any, count: Any = None) -> Any:
        return self.pointer(name, self.builder.add(start, self.index(offset)), pointee, count)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return call(self.builder, f"llvm.fmuladd.v{self.lanes}f32", self.floats, a, b, c)

    def zeros(self) -> list[Any]:
        """A variable for each vector of words and each patch."""
        return [cgutils.alloca_once_value(self.builder, self.sums(None)) for _ in range(self.vectors * PATCHES)]

    def run(self, weights: Any, patches: list[Any], start: Any, stop: Any) -> list[Any]:
        """The sums over some steps."""
        b = self.builder
        slots = self.zeros()
        with cgutils.for_range(b, stop, start=start) as step:
            row = b.gep(weights, [b.mul(step.index, self.index(self.vectors))])
            words = [b.load(b.gep(row, [INT(v)]), align=1) for v in range(self.vectors)]
            for p, patch in enumerate(patches):
                pixels = broadcast(b, b.load(b.gep(patch, [step.index]), align=1), self.lanes)
                for slot, word in zip(slots[p::PATCHES], words, strict=True):
                    b.store(self.arithmetic.multiply_add(b.load(slot), pixels, word), slot)
        return [self.arithmetic.widened(b.load(slot)) for slot in slots]

    def in_runs(self, weights: Any, patches: list[Any], steps: Any, length: Any) -> list[Any]:
        """The same over all the steps, taken `length` at a time."""
        b = self.builder
        totals = self.zeros()
        with cgutils.for_range_slice(b, self.index(0), steps, length) as (start, _):
            end = b.add(start, length)
            sums = self.run(weights, patches, start, b.select(b.icmp_signed("<", end, steps), end, steps))
            for total, more in zip(totals, sums, strict=True):
                b.store(b.add(b.load(total), more), total)
        return list(map(b.load, totals))

    def dot_products(self) -> list[list[Any]]:
        """`[vector of words][patch]`, as floats."""
        b = self.builder
        steps = self.length("bank", 1)
        weights = self.at("bank", b.mul(self.values["block"], steps), 0, self.sums, steps)
        reach = b.mul(steps, self.index(self.depth))
        offsets = [b.load(self.at("offsets", self.values["first"], p, self.index)) for p in range(PATCHES)]
        patches = [self.at("pixels", offset, 0, self.sums.element, reach) for offset in offsets]
        if self.arithmetic.run:
            sums = self.in_runs(weights, patches, steps, self.index(self.arithmetic.run))
        else:
            sums = self.run(weights, patches, self.index(0), steps)
        dots = list(map(self.arithmetic.as_floats, sums))
        return [dots[first : first + PATCHES] for first in range(0, len(dots), PATCHES)]

    def scale(self, patch: int) -> Any:
        value = self.builder.load(self.at("scales", self.values["first"], patch, FLOAT))
        return broadcast(self.builder, value, self.lanes)

    def by_word(self, vector: int) -> Any:
        return self.builder.load(self.at("by_word", self.word, vector * self.lanes, self.floats), align=4)

    def out(self, row: int, vector: int) -> Any:
        start = self.builder.add(self.builder.mul(self.length("out", 1), self.index(row)), self.word)
        return self.at("out", start, vector * self.lanes, self.floats)

    def pool(self) -> None:
        b = self.builder
        zero = self.floats(None)
        for v, dots in enumerate(self.dot_products()):
            cut = b.fneg(self.by_word(v))
            for row, signed in enumerate([dots, map(b.fneg, dots)]):
                excess = [self.fma(dot, self.scale(p), cut) for p, dot in enumerate(signed)]
                codes = [b.select(b.fcmp_ordered(">", value, zero), value, zero) for value in excess]
                b.store(b.fadd(b.load(self.out(row, v), align=4), reduce(b.fadd, codes)), self.out(row, v), align=4)

    def write(self) -> None:
        b = self.builder
        for v, dots in enumerate(self.dot_products()):
            gain = self.by_word(v)
            for p, dot in enumerate(dots):
                b.store(b.fmul(b.fmul(dot, self.scale(p)), gain), self.out(p, v), align=4)


def _tile(tail: Callable[[_Emitter], None]) -> Any:
    @intrinsic
    def tile(
        typing: Any, pixels: Any, offsets: Any, scales: Any, first: Any, bank: Any, block: Any, by_word: Any, out: Any
    ) -> Any:
        signature = types.void(pixels, offsets, scales, types.intp, bank, types.intp, by_word, out)
        return signature, lambda *arguments: tail(_Emitter(*arguments))

    return tile


# With y[p, k] = scales[first + p] * (the patch at pixels[offsets[first + p]] . word k), for the words of one block:
# out[0, k] += sum_p max(0, y - by_word[k]) and out[1, k] += sum_p max(0, -y - by_word[k])
pool_tile = _tile(_Emitter.pool)
# out[p, k] = y * by_word[k]
write_tile = _tile(_Emitter.write)
