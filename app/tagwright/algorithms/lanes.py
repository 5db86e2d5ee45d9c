"""Sixteen floats that a kernel keeps in vector registers.

The compiler vectorises a long loop well. It does not keep a short array in registers through a
loop, which is what a product with a narrow matrix needs. LLVM splits these vectors to fit any
processor. They add, subtract and multiply, and a plain number on the right stands for sixteen.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from tagwright.algorithms.jit import kernel

WIDTH = 16
_LINE_BYTES = 64
# Callers leave out the first argument, which numba's own annotations do not allow for.
_intrinsic: Callable[[Callable], Any] = intrinsic
_FLAGS = ("contract", "nsz")


class _Lanes(types.Type):
    def __init__(self, dtype: types.Type, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Lanes({dtype}, {width})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


@kernel
def aligned_zeros(size: int, like: np.ndarray) -> np.ndarray:
    """They start on a cache line. Lanes that straddle two take twice as long to load."""
    room = np.zeros(size + _LINE_BYTES, like.dtype)
    first = -np.intp(room.ctypes.data) % _LINE_BYTES // room.itemsize
    return room[first : first + size]


def in_tiles(rows: np.ndarray, n_tiles: int) -> np.ndarray:
    """Shape (tiles, columns, lanes), with a row in each lane, and then zeros."""
    padded = np.pad(rows, ((0, n_tiles * WIDTH - len(rows)), (0, 0)))
    tiles = aligned_zeros(padded.size, np.empty(0, rows.dtype)).reshape(
        n_tiles, rows.shape[1], WIDTH
    )
    tiles[:] = padded.reshape(n_tiles, WIDTH, rows.shape[1]).transpose(0, 2, 1)
    return tiles


@_intrinsic
def zeros(_: Any, like: types.Array) -> tuple:
    def generate(context: Any, *_: Any) -> ir.Value:
        return ir.Constant(context.get_value_type(_Lanes(like.dtype)), None)

    return _Lanes(like.dtype)(like), generate


def _address(
    context: Any, builder: ir.IRBuilder, array: types.Array, arguments: list, width: int = WIDTH
) -> ir.Value:
    data = context.make_array(array)(context, builder, arguments[0]).data
    vector = context.get_value_type(_Lanes(array.dtype, width))
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [arguments[1]])


@_intrinsic
def load(_: Any, array: types.Array, block: types.Integer) -> tuple:
    """The `block`-th sixteen entries of a contiguous array."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: list) -> ir.Value:
        return builder.load(_address(context, builder, array, arguments), align=4)

    return _Lanes(array.dtype)(array, types.intp), generate


@_intrinsic
def load_four(_: Any, array: types.Array, block: types.Integer) -> tuple:
    """The `block`-th four, for a loop with more running sums than registers hold sixteen of."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: list) -> ir.Value:
        return builder.load(_address(context, builder, array, arguments, 4), align=4)

    return _Lanes(array.dtype, 4)(array, types.intp), generate


@_intrinsic
def load_wide(_: Any, array: types.Array, block: types.Integer) -> tuple:
    """The same as float64, whatever the array holds."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: list) -> ir.Value:
        lanes = builder.load(_address(context, builder, array, arguments), align=4)
        if array.dtype == types.float64:
            return lanes
        return builder.fpext(lanes, ir.VectorType(ir.DoubleType(), WIDTH))

    return _Lanes(types.float64)(array, types.intp), generate


@_intrinsic
def store(_: Any, array: types.Array, block: types.Integer, lanes: _Lanes) -> tuple:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: list) -> None:
        address = _address(context, builder, array, arguments, lanes.width)
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, _Lanes(array.dtype, lanes.width)), generate


def _shuffled(builder: ir.IRBuilder, vector: ir.Value, order: list[int]) -> ir.Value:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    return builder.shuffle_vector(vector, vector, mask)


_Operation = Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]


def _lane_by_lane(operation: _Operation) -> Any:
    @_intrinsic
    def apply(_: Any, left: _Lanes, right: _Lanes | types.Number) -> tuple:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: list) -> ir.Value:
            a, b = arguments
            if right != left:
                number = context.cast(builder, b, right, left.dtype)
                b = _shuffled(
                    builder, builder.insert_element(a, number, ir.IntType(32)(0)), [0] * left.width
                )
            return operation(builder, a, b)

        return left(left, right), generate

    return apply


def _across_lanes(operation: _Operation) -> Any:
    @_intrinsic
    def apply(_: Any, lanes: _Lanes) -> tuple:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: list) -> ir.Value:
            (vector,) = arguments
            for gap in (gap for gap in (8, 4, 2, 1) if gap < lanes.width):
                partners = _shuffled(builder, vector, [lane ^ gap for lane in range(lanes.width)])
                vector = operation(builder, vector, partners)
            return builder.extract_element(vector, ir.IntType(32)(0))

        return lanes.dtype(lanes), generate

    return apply


def _arithmetic(name: str) -> _Operation:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=_FLAGS)


def _picking(comparison: str) -> _Operation:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _define(symbol: Callable, name: str) -> None:
    apply = _lane_by_lane(_arithmetic(name))

    @overload(symbol, inline="always")
    def of_lanes(a, b):  # type: ignore[no-untyped-def]  # numba wants both signatures alike
        return (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
smaller, larger = _lane_by_lane(_picking("<")), _lane_by_lane(_picking(">"))
least, total = _across_lanes(_picking("<")), _across_lanes(_arithmetic("fadd"))
