"""The two matrix products of a training step, on rows that lie anywhere in memory and may be float16.

BLAS would need the rows gathered and widened first, and would then copy them again into its own layout. With a few
classes, those copies cost more than the arithmetic. These tiles read each row where it lies.

`addresses` has the address of each row. `kind` is an empty array of the rows' type, with uint16 for float16. A row's
values count less `centre`, whose length is the number of columns.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ...data.support.compile import intrinsic, kernel
from . import cpu
from .simd import INT, Emitter, broadcast, call

READS_HALVES = cpu.is_arm() or "f16c" in cpu.features()
REGISTER_BYTES = 64 if "avx512f" in cpu.features() else 32 if "avx" in cpu.features() else 16
MODELS = 5  # in a tile...
ACROSS = 4 if cpu.is_arm() or REGISTER_BYTES == 64 else 2  # ...by this many rows or vectors, which fills the registers
# So much is taken at a time, so that what is used again stays in the nearest caches.
COLUMNS = 1024
DOT_ROWS = 64
WEIGHTED_ROWS = 32  # these are read side by side, and the CPU cannot read ahead in many more
# The CPU cannot foresee which rows come next, so the tiles ask for them early. That halves the time of a large step.
COLUMNS_AHEAD = 128
LINE_BYTES = 64  # what the cache fetches at a time
PREFETCH_FLAGS = (0, 3, 1)  # LLVM's for: to read, into the nearest cache, as data


class _Emitter(Emitter):
    """Emits one tile, of vectors or of single values."""

    names = ("addresses", "kind", "centre", "weights", "out", "model", "row", "start", "stop")

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any, is_wide: bool) -> None:
        super().__init__(context, builder, signature, values)
        self.real = context.get_data_type(self.kinds["centre"].dtype)
        self.bits = self.kinds["centre"].dtype.bitwidth
        self.lanes = 8 * REGISTER_BYTES // self.bits if is_wide else 1
        self.vector = ir.VectorType(self.real, self.lanes)
        self.stored = ir.HalfType() if self.kinds["kind"].dtype == types.uint16 else self.real

    def in_matrix(self, name: str, row: Any, column: Any, pointee: Any) -> Any:
        return self.pointer(name, self.builder.add(self.builder.mul(row, self.length(name, 1)), column), pointee)

    def next_few(self, first: str, count: int, of: str) -> list[Any]:
        """Positions along an array's first axis. The last one stands in for any beyond it."""
        b = self.builder
        last = b.sub(self.length(of, 0), self.index(1))
        positions = [b.add(self.values[first], self.index(step)) for step in range(count)]
        return [b.select(b.icmp_signed("<", position, last), position, last) for position in positions]

    def row_at(self, row: Any) -> Any:
        return self.builder.inttoptr(
            self.builder.load(self.pointer("addresses", row, self.index)), self.stored.as_pointer()
        )

    def centred(self, row: Any, column: Any) -> Any:
        b = self.builder
        values = b.load(b.bitcast(b.gep(row, [column]), ir.VectorType(self.stored, self.lanes).as_pointer()), align=1)
        values = values if self.stored == self.real else b.fpext(values, self.vector)
        return b.fsub(values, b.load(self.pointer("centre", column, self.vector), align=1))

    def fetch_soon(self, row: Any, column: Any) -> None:
        """Ask for a value to be brought into the nearest cache. That is only a hint, so it may lie beyond the row."""
        b = self.builder
        where = b.bitcast(b.gep(row, [column]), cgutils.voidptr_t)
        call(b, "llvm.prefetch.p0", ir.VoidType(), where, *map(INT, PREFETCH_FLAGS))

    def sums(self, count: int) -> list[list[Any]]:
        zero = self.vector(None)
        return [[cgutils.alloca_once_value(self.builder, zero) for _ in range(count)] for _ in range(MODELS)]

    def multiply_add(self, slot: Any, first: Any, second: Any) -> None:
        b = self.builder
        b.store(call(b, f"llvm.fmuladd.v{self.lanes}f{self.bits}", self.vector, first, second, b.load(slot)), slot)

    def add_to(self, pointer: Any, value: Any) -> None:
        self.builder.store(self.builder.fadd(self.builder.load(pointer, align=1), value), pointer, align=1)

    def dots(self) -> None:
        b = self.builder
        two_tiles = list(map(self.row_at, self.next_few("row", 2 * ACROSS, "addresses")))
        rows, next_rows = two_tiles[:ACROSS], two_tiles[ACROSS:]
        models = self.next_few("model", MODELS, "weights")
        sums = self.sums(ACROSS)
        with cgutils.for_range_slice(b, self.values["start"], self.values["stop"], self.index(self.lanes)) as (at, _):
            values = [self.centred(row, at) for row in rows]
            for row in next_rows:
                self.fetch_soon(row, at)
            for model, slots in zip(models, sums, strict=True):
                weights = b.load(self.in_matrix("weights", model, at, self.vector), align=1)
                for slot, value in zip(slots, values, strict=True):
                    self.multiply_add(slot, value, weights)
        name = f"llvm.vector.reduce.fadd.v{self.lanes}f{self.bits}"
        for m, slots in enumerate(sums):
            for r, slot in enumerate(slots):
                model = b.add(self.values["model"], self.index(m))
                row = b.add(self.values["row"], self.index(r))
                total = call(b, name, self.real, self.real(-0.0), b.load(slot), flags=("reassoc",))
                self.add_to(self.in_matrix("out", model, row, self.real), total)

    def weighted(self) -> None:
        b = self.builder
        count = ACROSS if self.lanes > 1 else 1
        columns = [b.add(self.values["start"], self.index(step * self.lanes)) for step in range(count)]
        vectors_in_a_line = 8 * LINE_BYTES // (self.lanes * self.kinds["kind"].dtype.bitwidth)
        sums = self.sums(count)
        with cgutils.for_range(b, self.values["stop"], start=self.values["row"]) as loop:
            row = self.row_at(loop.index)
            values = [self.centred(row, column) for column in columns]
            for column in columns[::vectors_in_a_line]:
                self.fetch_soon(row, b.add(column, self.index(COLUMNS_AHEAD)))
            for m, slots in enumerate(sums):
                model = b.add(self.values["model"], self.index(m))
                weight = broadcast(b, b.load(self.in_matrix("weights", loop.index, model, self.real)), self.lanes)
                for slot, value in zip(slots, values, strict=True):
                    self.multiply_add(slot, value, weight)
        for model, slots in zip(self.next_few("model", MODELS, "out"), sums, strict=True):
            for column, slot in zip(columns, slots, strict=True):
                self.add_to(self.in_matrix("out", model, column, self.vector), b.load(slot))


def _tile(body: Callable[[_Emitter], None], is_wide: bool) -> Any:
    @intrinsic
    def tile(typing: Any, at: Any, kind: Any, centre: Any, by: Any, out: Any, m: Any, r: Any, a: Any, z: Any) -> Any:
        signature = types.void(at, kind, centre, by, out, *[types.intp] * 4)
        return signature, lambda context, builder, _, given: body(_Emitter(context, builder, signature, given, is_wide))

    return tile


# For MODELS models and ACROSS rows: out[model, row] += weights[model, start:stop] . rows[row, start:stop]
_dots = _tile(_Emitter.dots, is_wide=True)
_last_dots = _tile(_Emitter.dots, is_wide=False)
# For MODELS models, and ACROSS vectors of columns from `start`: out[model] += weights[row:stop, model] . rows[row:stop]
_weighted = _tile(_Emitter.weighted, is_wide=True)
_last_weighted = _tile(_Emitter.weighted, is_wide=False)


@kernel
def add_dots(
    addresses: np.ndarray, kind: np.ndarray, centre: np.ndarray, weights: np.ndarray, out: np.ndarray, columns: Any
) -> None:
    """`out += weights @ rows.T`, over a (start, stop) of the columns. `out` is padded to whole tiles."""
    whole = columns[1] - (columns[1] - columns[0]) % (REGISTER_BYTES // centre.itemsize)
    for first in range(0, len(addresses), DOT_ROWS):
        last = min(first + DOT_ROWS, len(addresses))
        for start in range(columns[0], whole, COLUMNS):
            for model in range(0, len(weights), MODELS):
                for row in range(first, last, ACROSS):
                    _dots(addresses, kind, centre, weights, out, model, row, start, min(start + COLUMNS, whole))
        for model in range(0, len(weights) * (whole < columns[1]), MODELS):
            for row in range(first, last, ACROSS):
                _last_dots(addresses, kind, centre, weights, out, model, row, whole, columns[1])


@kernel
def add_weighted(
    addresses: np.ndarray, kind: np.ndarray, centre: np.ndarray, weights: np.ndarray, out: np.ndarray, columns: Any
) -> None:
    """`out += weights.T @ rows`, for a (start, stop) of the columns. `weights` is padded with zeros to whole tiles."""
    pitch = ACROSS * REGISTER_BYTES // centre.itemsize
    for start in range(columns[0], columns[1], COLUMNS):
        stop = min(start + COLUMNS, columns[1])
        whole = stop - (stop - start) % pitch
        for row in range(0, len(addresses), WEIGHTED_ROWS):
            last = min(row + WEIGHTED_ROWS, len(addresses))
            for column in range(start, whole, pitch):
                for model in range(0, len(out), MODELS):
                    _weighted(addresses, kind, centre, weights, out, model, row, column, last)
            for column in range(whole, stop):
                for model in range(0, len(out), MODELS):
                    _last_weighted(addresses, kind, centre, weights, out, model, row, column, last)
