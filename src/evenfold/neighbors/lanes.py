"""Sixteen float32 values, or as many *wide* float64 ones, handled as one inside kernels.

Numba's loop vectoriser will not keep a tile of sums in registers. These operations are LLVM's
generic vector instructions, which it lowers to whatever the processor has.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import repeat
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.extending import intrinsic, models, register_model

from evenfold._core.kernel import INLINED, kernel, repeated

LANES = 16
Lanes: TypeAlias = Any

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WIDE_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_WORD = ir.IntType(64)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _WIDE_VECTOR if numba_type == _wide else _VECTOR)


_lanes = _LanesType("Lanes")
_wide = _LanesType("WideLanes")
_flat = types.float32[::1]
_wide_flat = types.float64[::1]
_int = types.int64


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(builder, *operands)` callable from kernels. An array arrives as its address.

    Given tuples in place of some operands, it is applied to each item and returns a tuple.
    """

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, actual: Any, values: Any) -> Any:
            def operand(kind: Any, value: Any, item: int) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value).data
                return builder.extract_value(value, item) if _is_tuple(kind) else value

            result = actual.return_type
            items = [
                emit(builder, *map(operand, actual.args, values, repeat(item)))
                for item in range(len(result) if _is_tuple(result) else 1)
            ]
            return context.make_tuple(builder, result, items) if _is_tuple(result) else items[0]

        def resolve(*given: Any) -> Any:
            result, operands = signature.return_type, list(signature.args)
            for place, kind in enumerate(given):
                if _is_tuple(kind):
                    operands[place] = types.UniTuple(operands[place], len(kind))
                    result = types.UniTuple(signature.return_type, len(kind))
            return result(*operands), generate

        # Numba reads the number of operands from the parameters of the typing function.
        typers = (
            lambda context, a: resolve(a),
            lambda context, a, b: resolve(a, b),
            lambda context, a, b, c: resolve(a, b, c),
            lambda context, a, b, c, d: resolve(a, b, c, d),
            lambda context, a, b, c, d, e: resolve(a, b, c, d, e),
        )
        return intrinsic(typers[len(signature.args) - 1])

    return define


def _is_tuple(kind: Any) -> bool:
    return isinstance(kind, types.BaseTuple)


def _address(builder: Any, array: Any, start: Any, at: Any, vector: Any = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(array, [builder.add(start, at)]), vector.as_pointer())


_repeated = partial(repeated, lanes=LANES)


def _entry(builder: Any, array: Any, start: Any, at: Any) -> Any:
    return _repeated(builder, builder.load(builder.gep(array, [builder.add(start, at)])))


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    name = f"llvm.fmuladd.v{LANES}{a.type.element.intrinsic_name}"
    function = get_or_insert_function(builder.module, ir.FunctionType(a.type, [a.type] * 3), name)
    return builder.call(function, [a, b, c])


def _lesser(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


fill = _operation(_lanes(types.float32))(_repeated)
fill_wide = _operation(_wide(types.float64))(_repeated)
multiply_add = _operation(_lanes(_lanes, _lanes, _lanes))(_multiply_add)
lesser = _operation(_lanes(_lanes, _lanes))(_lesser)


@_operation(_lanes(_lanes, _lanes))
def greater(builder: Any, a: Any, b: Any) -> Any:
    """Return the larger value in each lane."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_operation(_lanes(_lanes, _lanes))
def add(builder: Any, a: Any, b: Any) -> Any:
    """Return a + b."""
    return builder.fadd(a, b)


@_operation(_lanes(_lanes, _lanes))
def subtract(builder: Any, a: Any, b: Any) -> Any:
    """Return a - b."""
    return builder.fsub(a, b)


@_operation(_lanes(_flat, _int, _int))
def load(builder: Any, array: Any, start: Any, at: Any) -> Any:
    """Read the lanes that begin at `array[start + at]`."""
    return builder.load(_address(builder, array, start, at), align=4)


@_operation(_lanes(_flat, _int, _int, _lanes))
def store(builder: Any, array: Any, start: Any, at: Any, value: Any) -> Any:
    """Write the lanes that begin at `array[start + at]`."""
    builder.store(value, _address(builder, array, start, at), align=4)
    return value


@_operation(_lanes(_flat, _int, _int))
def entry(builder: Any, array: Any, start: Any, at: Any) -> Any:
    """Put `array[start + at]` in every lane."""
    return _entry(builder, array, start, at)


# The next two use each entry as soon as it is read. Reading a whole tuple of entries first would
# push the sums out of their registers.
@_operation(_lanes(_lanes, _flat, _int, _int))
def subtract_entry(builder: Any, total: Any, array: Any, start: Any, at: Any) -> Any:
    """Return `total - array[start + at]`."""
    return builder.fsub(total, _entry(builder, array, start, at))


@_operation(_lanes(_lanes, _lanes, _flat, _int, _int))
def add_product(builder: Any, total: Any, factor: Any, array: Any, start: Any, at: Any) -> Any:
    """Return `total + factor * array[start + at]`."""
    return _multiply_add(builder, _entry(builder, array, start, at), factor, total)


@_operation(_wide(_wide_flat, _int, _int))
def load_wide(builder: Any, array: Any, start: Any, at: Any) -> Any:
    """Read the wide lanes that begin at `array[start + at]`."""
    return builder.load(_address(builder, array, start, at, _WIDE_VECTOR), align=8)


@_operation(_wide(_wide, _wide, _wide_flat, _int, _int))
def add_squared_gap(builder: Any, total: Any, values: Any, array: Any, start: Any, at: Any) -> Any:
    """Return `total + (values - array[start + at]) ** 2`."""
    gap = builder.fsub(values, _entry(builder, array, start, at))
    return _multiply_add(builder, gap, gap, total)


@_operation(_lanes(_wide))
def narrow(builder: Any, values: Any) -> Any:
    """Round wide lanes to float32."""
    return builder.fptrunc(values, _VECTOR)


def _least(context: Any, group: Any) -> Any:
    """Return each lane's smallest value in a tuple of lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return reduce(partial(_lesser, builder), unpack_tuple(builder, values[0]))

    return _lanes(group), generate


least = intrinsic(_least)


@_operation(_int(_lanes, _lanes))
def at_most(builder: Any, a: Any, b: Any) -> Any:
    """Return a bit for each lane, set where a <= b."""
    return builder.zext(builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES)), _WORD)


@_operation(_int(_int))
def lowest_bit(builder: Any, bits: Any) -> Any:
    """Return the position of the lowest set bit."""
    return builder.cttz(bits, ir.IntType(1)(0))


@_operation(_int(_int))
def count_bits(builder: Any, bits: Any) -> Any:
    """Return the number of set bits."""
    return builder.ctpop(bits)


@_operation(_int(_int, _int))
def place_in_tiles(builder: Any, point: Any, columns: Any) -> Any:
    """Return where a point's first value is, in a flat array ordered by tile, column and lane."""
    lane = builder.and_(point, _WORD(LANES - 1))
    return builder.add(builder.mul(builder.sub(point, lane), columns), lane)


@kernel(**INLINED)
def tiles_for(count: int) -> int:
    """Return how many sets of lanes hold `count` values."""
    return (count + LANES - 1) // LANES
