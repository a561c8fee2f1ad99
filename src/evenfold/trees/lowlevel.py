"""What the tree kernels need from the compiler, and their random numbers."""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from evenfold._core.kernel import INLINED, kernel, repeated
from evenfold._core.typing import Array

# An unsigned index spares the test for a negative one.
unsigned: Any = np.uint64
# These also keep a constant argument from having a kernel compiled for its one value.
signed: Any = np.int64
flag: Any = np.bool_


def _count_bits(typing_context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


count_bits = intrinsic(_count_bits)

LANES = 16  # The numbers of one cell of a C-ordered array, which these handle as one vector.
_FLOATS, _FLAGS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(1), LANES)


def _cell(context: Any, builder: Any, kind: Any, array: Any, cell: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [cell])


_repeated = partial(repeated, lanes=LANES)


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


def _lanes_alike(_: Any, lanes: Any, value: Any) -> Any:
    """Return as bits the lanes of one cell that hold a value, bit for bit."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        x = builder.load(_cell(context, builder, lanes, arguments[0], ir.IntType(64)(0)), align=8)
        wanted = _repeated(builder, builder.bitcast(arguments[1], ir.IntType(64)))
        return _as_bits(
            builder, builder.icmp_unsigned("==", builder.bitcast(x, wanted.type), wanted)
        )

    return types.uint64(lanes, value), emit


def _lanes_by_side(_: Any, lanes: Any, cell: Any, threshold: Any, first: Any, second: Any) -> Any:
    """Return as bits the lanes that are at most a threshold or have a bit of `first`; and so on."""
    signature = types.UniTuple(types.uint64, 2)(lanes, cell, threshold, first, second)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x = builder.load(_cell(context, builder, lanes, *arguments[:2]), align=8)
        limit, *sets = (_repeated(builder, each) for each in arguments[2:])
        sides = []
        for relation, levels in zip(("<=", ">"), sets, strict=True):
            shared = builder.and_(builder.bitcast(x, levels.type), levels)
            among = builder.icmp_unsigned("!=", shared, levels.type(None))
            flags = builder.or_(builder.fcmp_ordered(relation, x, limit), among)
            sides.append(_as_bits(builder, flags))
        return context.make_tuple(builder, signature.return_type, sides)

    return signature, emit


def _add_to_lanes(_: Any, lanes: Any, cell: Any, bits: Any, value: Any) -> Any:
    """Add a value to the lanes that some bits name."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _cell(context, builder, lanes, *arguments[:2])
        flags = builder.bitcast(builder.trunc(arguments[2], ir.IntType(LANES)), _FLAGS)
        added = builder.select(flags, _repeated(builder, arguments[3]), _FLOATS(None))
        builder.store(builder.fadd(builder.load(address, align=8), added), address, align=8)

    return types.void(lanes, cell, bits, value), emit


lanes_alike = intrinsic(_lanes_alike)
lanes_by_side = intrinsic(_lanes_by_side)
add_to_lanes = intrinsic(_add_to_lanes)


@kernel(**INLINED)
def random_below(state: Array, stop: int) -> Any:
    """Draw a whole number under `stop` by SplitMix64, whose state is `state[0]`."""
    state[0] += unsigned(0x9E3779B97F4A7C15)
    z = state[0]
    z = (z ^ (z >> unsigned(30))) * unsigned(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> unsigned(27))) * unsigned(0x94D049BB133111EB)
    return signed((z >> unsigned(32)) * unsigned(stop) >> unsigned(32))


@kernel(**INLINED)
def draw_next(state: Array, items: Array, drawn: int) -> Any:
    """Draw one of the items after the first `drawn`, and move it to that position."""
    other = drawn + random_below(state, len(items) - drawn)
    items[drawn], items[other] = items[other], items[drawn]
    return signed(items[drawn])
