"""How the Numba kernels are compiled, and the few machine operations that Numba lacks.

Kernels are serial and release the GIL. They allocate nothing and index raw pointers, which skips
Numba's negative-index and reference-count code: that halves both compile time and run time.
"""

import ctypes
import secrets
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import binding, ir
from numba import types
from numba.extending import intrinsic

from .cache import cached_on_disk

Pointer = Any
Array = Any

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """On first use, compile a function that Python calls, or load it from the disk cache."""
    return cached_on_disk(numba.njit(**_OPTIONS)(function))


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `helper` that is copied into its caller. On short rows, passing its many arguments would show."""
    return numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)(function)


def operation(result: Callable[..., Any], *arguments: Any) -> Any:
    """Make an intrinsic from a function that emits LLVM. An argument type of None takes any."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def signature(*given: Any) -> Any:
            wanted = [have if want is None else want for want, have in zip(arguments, given, strict=True)]
            return result(*wanted)(*wanted), emit

        typers = {
            0: lambda context: signature(),
            1: lambda context, a: signature(a),
            2: lambda context, a, b: signature(a, b),
            3: lambda context, a, b, c: signature(a, b, c),
            4: lambda context, a, b, c, d: signature(a, b, c, d),
        }
        return intrinsic(typers[len(arguments)])

    return decorate


def _integer(*arguments: Any) -> Any:
    return types.int64


@operation(lambda array: types.CPointer(array.dtype), None)
def address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`address(array)`: a pointer to the first element of a contiguous array."""
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@operation(lambda pointer, offset: pointer, None, types.int64)
def shifted(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`shifted(pointer, offset)`: pointer arithmetic."""
    return builder.gep(args[0], [args[1]])


@operation(lambda pointer: types.CPointer(types.int64), None)
def as_int64(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`as_int64(pointer)`: the same address, as a pointer to int64."""
    return builder.bitcast(args[0], context.get_value_type(signature.return_type))


@operation(_integer, None, types.int64)
def fetch_add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`fetch_add(pointer, amount)`: add atomically, and return the value before."""
    return builder.atomic_rmw("add", args[0], args[1], "monotonic")


@operation(_integer, types.int64, types.int64, types.int64)
def hash_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`hash_bits(key, multiplier, shift)`: the top bits of the product, which may wrap."""
    return builder.lshr(builder.mul(args[0], args[1]), args[2])


@operation(_integer, types.boolean, types.int64, types.int64)
def choose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`choose(condition, a, b)`: `a if condition else b`, never compiled to a branch."""
    chosen = builder.select(*args)
    chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
    return chosen


@operation(lambda condition: condition, types.boolean)
def rarely(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`rarely(condition)`: the condition, with a hint to keep the code that it guards out of the way."""
    bit = args[0].type
    expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
    return builder.call(expect, [args[0], bit(0)])


@operation(lambda: types.void)
def keep_rolled(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`keep_rolled()`: stop LLVM from unrolling this loop, which is slow to compile and to leave."""
    builder.call(ir.InlineAsm(ir.FunctionType(ir.VoidType(), []), "", ""), [], attrs=["convergent"])
    return context.get_dummy_value()


@operation(_integer, types.int64)
def opaque(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`opaque(value)`: the value, hidden from the optimiser so that it stays plain arithmetic."""
    word = ir.IntType(64)
    return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", args, side_effect=False)


_SECRET = ctypes.c_int64(secrets.randbits(63) | 1)
binding.add_symbol("tensor_metrics_secret", ctypes.addressof(_SECRET))


@operation(_integer)
def secret(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`secret()`: an odd number that each process draws. A constant would be frozen into cached code."""
    name, module = "tensor_metrics_secret", builder.module
    return builder.load(module.globals.get(name) or ir.GlobalVariable(module, ir.IntType(64), name))


@operation(_integer, types.int64)
def popcount(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`popcount(value)`: the number of set bits."""
    return builder.ctpop(args[0])


@operation(_integer, types.int64)
def bit_length(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`bit_length(value)`: the position of the highest set bit, from 1."""
    return builder.sub(args[0].type(64), builder.ctlz(args[0], ir.IntType(1)(0)))


@operation(_integer, types.int64)
def low_bits(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`low_bits(count)`: a word with that many of its lowest bits set, or all 64."""
    count, word = args[0], args[0].type
    return builder.select(
        builder.icmp_signed("<", count, word(64)), builder.not_(builder.shl(word(-1), count)), word(-1)
    )


@operation(_integer, types.int64, types.int64)
def wrapping_add(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`wrapping_add(a, b)`: the sum's low 64 bits. With `+`, the optimiser assumes that nothing overflows."""
    return builder.add(*args)


@operation(lambda pointer, count: types.void, None, types.int64)
def clear(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`clear(pointer, count)`: set that many elements to zero."""
    size = context.get_constant(types.int64, signature.args[0].dtype.bitwidth // 8)
    numba.core.cgutils.memset(builder, args[0], builder.mul(args[1], size), 0)
    return context.get_dummy_value()


@operation(lambda pointer: types.void, None)
def prefetch(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`prefetch(pointer)`: start to load that address into the cache."""
    byte_pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [byte_pointer, number, number, number])
    function = numba.core.cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    # For reading, into every cache level, as data.
    builder.call(function, [builder.bitcast(args[0], byte_pointer), number(0), number(3), number(1)])
    return context.get_dummy_value()
