"""Eight int64 values in one variable, which LLVM maps to whatever vector registers the CPU has.

Operators work lane by lane, and the right operand may be an integer. `>>` shifts in zeros. A
comparison gives an integer with a bit for each lane.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from .jit import Pointer, helper, keep_rolled, operation, shifted

LANES = 8
EVERY_LANE = (1 << LANES) - 1

_INDEX, _WORD = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_WORD, LANES)


def _indices(values: Any) -> Any:
    return ir.Constant(ir.VectorType(_INDEX, LANES), list(values))


def _joined(builder: Any, values: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(values[0].type, LANES), None)
    for index, value in enumerate(values):
        vector = builder.insert_element(vector, value, _INDEX(index))
    return vector


def _as_vector(builder: Any, pointer: Any, element: Any) -> Any:
    return builder.bitcast(pointer, ir.VectorType(element, LANES).as_pointer())


def _read(builder: Any, pointer: Any, pointer_type: Any) -> Any:
    return builder.load(_as_vector(builder, pointer, ir.IntType(pointer_type.dtype.bitwidth)), align=1)


def _widened(builder: Any, vector: Any) -> Any:
    return vector if vector.type == _VECTOR else builder.sext(vector, _VECTOR)


def _fenced(builder: Any, vector: Any) -> Any:
    """Eight integers, which LLVM must compute as written, and not merge with the operations that use them."""
    # LLVM has a fence only for floats.
    bits = vector.type.element.width
    floats = ir.VectorType(ir.FloatType() if bits == 32 else ir.DoubleType(), LANES)
    name, kind = f"llvm.arithmetic.fence.v{LANES}f{bits}", ir.FunctionType(floats, [floats])
    fence = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.bitcast(builder.call(fence, [builder.bitcast(vector, floats)]), vector.type)


class Lanes(types.Type):
    """The Numba type. Its operators are defined in the class so that the disk cache sees edits to them."""

    # Each one's name in `operator`, then in LLVM.
    OPERATORS = (
        ("and_", "and_"), ("or_", "or_"), ("xor", "xor"), ("add", "add"), ("sub", "sub"), ("mul", "mul"),
        ("lshift", "shl"), ("rshift", "lshr"), ("eq", "=="), ("gt", ">"), ("lt", "<"),
    )  # fmt: skip

    def __init__(self) -> None:
        super().__init__("Lanes")

    def define(self, name: str, instruction: str) -> None:
        """Give the type one of Python's operators."""
        compares = not instruction.isidentifier()

        def result(left: Any, right: Any) -> Any:
            if left == self and isinstance(right, Lanes | types.Integer):
                return types.int64 if compares else self
            return None

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            left, right = args
            if signature.args[1] != self:
                right = _joined(
                    builder, [context.cast(builder, right, signature.args[1], types.int64)] * LANES
                )
            if not compares:
                return getattr(builder, instruction)(left, right)
            bits = builder.bitcast(builder.icmp_signed(instruction, left, right), ir.IntType(LANES))
            return builder.zext(bits, _WORD)

        function = getattr(operator, name)
        type_callable(function)(lambda context: result)
        for right in (Lanes, types.Integer):
            lower_builtin(function, Lanes, right)(emit)


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
for _names in Lanes.OPERATORS:
    Lanes().define(*_names)


def _lanes(*arguments: Any) -> Any:
    return Lanes()


@operation(_lanes, types.int64)
def repeat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`repeat(value)`: the value in every lane."""
    return _joined(builder, [args[0]] * LANES)


@operation(_lanes, types.int64)
def count_from(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`count_from(start)`: `start`, `start + 1`, and so on."""
    return builder.add(_joined(builder, [args[0]] * LANES), ir.Constant(_VECTOR, list(range(LANES))))


@operation(_lanes, None)
def apart(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`apart(lanes)`: the lanes, computed on their own. LLVM would regroup them into a slower chain."""
    return _fenced(builder, args[0])


@operation(_lanes, types.int64, None, None)
def where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`where(bits, a, b)`: the lanes of `a` whose bit is set, and otherwise those of `b`."""
    bits = builder.trunc(args[0], ir.IntType(LANES))
    return builder.select(builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES)), args[1], args[2])


@operation(lambda lanes: types.int64, None)
def total(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`total(lanes)`: their sum."""
    name = f"llvm.vector.reduce.add.v{LANES}i64"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, ir.FunctionType(_WORD, [_VECTOR]), name), args
    )


@operation(_lanes, None)
def load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`load(pointer)`: the next eight integers."""
    return _widened(builder, _read(builder, args[0], signature.args[0]))


@operation(_lanes, None, types.int64)
def load_chosen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`load_chosen(pointer, bits)`: those of the next eight int32s whose bit is set, then the others."""
    orders = bytearray()
    for bits in range(EVERY_LANE + 1):
        orders.extend(sorted(range(LANES), key=lambda index: not bits >> index & 1))
    byte = ir.IntType(8)
    table = builder.module.globals.get("lane_orders") or cgutils.global_constant(
        builder.module, "lane_orders", ir.Constant(ir.ArrayType(byte, len(orders)), orders), "linkonce_odr"
    )
    order = builder.load(builder.gep(_as_vector(builder, table, byte), [args[1]]), align=1)
    order, values = (
        builder.zext(order, ir.VectorType(_INDEX, LANES)),
        _read(builder, args[0], signature.args[0]),
    )
    # LLVM turns this into one instruction where the CPU has it.
    chosen = [
        builder.extract_element(values, builder.extract_element(order, _INDEX(at))) for at in range(LANES)
    ]
    # Without the fence, it would split the values up to widen them.
    return _widened(builder, _fenced(builder, _joined(builder, chosen)))


@operation(lambda pointer, lanes: types.void, None, None)
def store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`store(pointer, lanes)`: write eight integers."""
    element = ir.IntType(signature.args[0].dtype.bitwidth)
    values = args[1] if element == _WORD else builder.trunc(args[1], ir.VectorType(element, LANES))
    builder.store(values, _as_vector(builder, args[0], element), align=1)
    return context.get_dummy_value()


@operation(_lanes, None, None, types.int64, types.int64)
def gather(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`gather(table, rows, step, skew)`: in lane `k`, `table[rows[k * step] + k * skew]`."""
    values = []
    for index in map(_WORD, range(LANES)):
        row = builder.load(builder.gep(args[1], [builder.mul(index, args[2])]))
        values.append(builder.load(builder.gep(builder.gep(args[0], [row]), [builder.mul(index, args[3])])))
    return _widened(builder, _joined(builder, values))


@operation(_lanes, None, types.int64)
def push(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`push(lanes, value)`: the value, then all the lanes but the last."""
    first = _joined(builder, [args[1]] * LANES)
    return builder.shuffle_vector(first, args[0], _indices(range(LANES - 1, 2 * LANES - 1)))


@operation(lambda lanes, index: types.int64, None, types.int64)
def lane(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`lane(lanes, index)`: one of the values."""
    return builder.extract_element(*args)


@helper
def fill(pointer: Pointer, count: int, value: int) -> None:
    """Set `count` integers, rounded up to whole blocks. For a few, this is faster than `clear`."""
    for block in range(0, count, LANES):
        keep_rolled()
        store(shifted(pointer, block), repeat(value))
