"""A Numba value of 16 floats that are worked on at once.

LLVM maps it to whatever vector registers the processor has. The kernels' loops are too
short for automatic vectorisation, and Numba has no vectorised ``exp`` or ``log``.
Arithmetic operators work between two vectors, or a vector and a float.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from bayes_srt.marginal.jit import helper, kernel

LANES = 16
type Vector = Any

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)
_BITS = ir.VectorType(ir.IntType(64), LANES)
_MANTISSA_BITS = ir.Constant(_BITS, [52] * LANES)


class _VectorType(types.Type):
    pass


_vector = _VectorType("bayes_srt.Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _shuffle(builder: Any, value: Any, lanes: range | list[int]) -> Any:
    index = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(value, value, index)


def _broadcast(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(ir.Constant(_FLOATS, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * LANES)


def _arithmetic(name: str) -> Callable[..., Any]:
    # "contract" allows fused multiply-adds, and no reordering.
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _define(function: Callable[..., Any], emit: Callable[..., Any]) -> None:
    operands = [(_vector, _vector), (_vector, types.float64), (types.float64, _vector)]
    type_callable(function)(lambda _: lambda a, b: _vector if (a, b) in operands else None)
    for pair in operands:
        lower_builtin(function, *pair)(
            lambda _, builder, __, args: emit(builder, *(_broadcast(builder, a) for a in args))
        )


_define(operator.add, _arithmetic("fadd"))
_define(operator.iadd, _arithmetic("fadd"))
_define(operator.sub, _arithmetic("fsub"))
_define(operator.isub, _arithmetic("fsub"))
_define(operator.mul, _arithmetic("fmul"))
_define(operator.truediv, _arithmetic("fdiv"))
_define(max, _larger)


def _primitive(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn ``emit(builder, *values)`` into a function that kernels can call."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return emit(builder, *values)

        typers = (
            lambda _, a: (result(a), generate),
            lambda _, a, b: (result(a, b), generate),
            lambda _, a, b, c: (result(a, b, c), generate),
            lambda _, a, b, c, d: (result(a, b, c, d), generate),
        )
        return intrinsic(typers[emit.__code__.co_argcount - 2])

    return decorate


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    while (n := value.type.count) > 1:
        low, high = range(n // 2), range(n // 2, n)
        value = combine(builder, _shuffle(builder, value, low), _shuffle(builder, value, high))
    return builder.extract_element(value, ir.IntType(32)(0))


@_primitive(_vector)
def full(builder: Any, value: Any) -> Any:
    """Repeat a float in every lane."""
    return _broadcast(builder, value)


@_primitive(_vector)
def where(builder: Any, sign: Any, above: Any, otherwise: Any) -> Any:
    """Take ``above`` in the lanes where ``sign`` exceeds zero."""
    positive = builder.fcmp_ordered(">", sign, ir.Constant(_FLOATS, None))
    return builder.select(positive, above, otherwise)


@_primitive(_vector)
def where_equal(builder: Any, first: Any, second: Any, equal: Any, otherwise: Any) -> Any:
    """Take ``equal`` in the lanes where two vectors are."""
    return builder.select(builder.fcmp_ordered("==", first, second), equal, otherwise)


def _from_llvm(name: str) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        kind, symbol = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.{name}.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, symbol), [x])

    return _primitive(_vector)(emit)


magnitude, square_root = _from_llvm("fabs"), _from_llvm("sqrt")


@_primitive(types.float64)
def total(builder: Any, vector: Any) -> Any:
    """Sum the lanes."""
    return _fold(builder, vector, _arithmetic("fadd"))


@_primitive(types.float64)
def largest(builder: Any, vector: Any) -> Any:
    """Take the largest lane."""
    return _fold(builder, vector, _larger)


@_primitive(types.int64)
def lanes_above(builder: Any, vector: Any, bound: Any) -> Any:
    """Set bit k of an integer where lane k exceeds ``bound``."""
    above = builder.fcmp_ordered(">", vector, _broadcast(builder, bound))
    return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))


@_primitive(_vector)
def _exponent(builder: Any, x: Any) -> Any:
    """Compute floor(log2(x)) for positive x."""
    biased = builder.trunc(builder.lshr(builder.bitcast(x, _BITS), _MANTISSA_BITS), _INTS)
    return builder.sitofp(builder.sub(biased, ir.Constant(_INTS, [1023] * LANES)), _FLOATS)


# Adding this rounds a float to a whole number, which its lowest bits then hold.
_ROUND = 1.5 * 2.0**52


@_primitive(_vector)
def _scale(builder: Any, x: Any, rounded: Any) -> Any:
    """Compute x * 2**n from ``rounded = n + _ROUND``."""
    shift = builder.shl(builder.bitcast(rounded, _BITS), _MANTISSA_BITS)
    return builder.bitcast(builder.add(builder.bitcast(x, _BITS), shift), _FLOATS)


def _address(context: Any, builder: Any, signature: Any, args: Any, lanes: int) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, args[0])
    index = (
        [args[1]] if index_type in types.integer_domain else cgutils.unpack_tuple(builder, args[1])
    )
    shape = cgutils.unpack_tuple(builder, array.shape)
    offset = index[0]
    for length, position in zip(shape[1:], index[1:], strict=False):
        offset = builder.add(builder.mul(offset, length), position)
    pointer = ir.VectorType(ir.DoubleType(), lanes).as_pointer()
    return builder.gep(builder.bitcast(array.data, pointer), [offset])


def _accessors(lanes: int) -> tuple[Any, Any]:
    """Make functions to read and write ``array[index]``, a last axis of a C-ordered array.

    That axis has ``lanes`` floats. LLVM drops all work on the lanes that are never stored.
    """

    def read(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_address(context, builder, signature, args, lanes), align=8)
        return _shuffle(builder, value, [lane % lanes for lane in range(LANES)])

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = _shuffle(builder, args[2], range(lanes))
        builder.store(value, _address(context, builder, signature, args, lanes), align=8)

    return (
        intrinsic(lambda _, array, index: (_vector(array, types.unliteral(index)), read)),
        intrinsic(lambda _, array, index, v: (types.void(array, types.unliteral(index), v), write)),
    )


load, store = _accessors(LANES)
load_four, store_four = _accessors(4)


@kernel
def vectors(count: int) -> Any:
    """Allocate a (count, lane) array whose rows do not straddle cache lines."""
    buffer = np.empty(count * LANES + 8)
    skip = np.int64(-buffer.ctypes.data % 64) // 8
    return buffer[skip : skip + count * LANES].reshape((count, LANES))


_LOG_2 = math.log(2)
_EXP_SERIES = tuple(
    Chebyshev.interpolate(np.exp, 9, (-_LOG_2 / 2, _LOG_2 / 2)).convert(kind=Polynomial).coef
)
_ATANH_SERIES = tuple(1 / k for k in range(1, 17, 2))


@helper
def polynomial(coefficients: tuple[float, ...], x: Vector) -> Vector:
    """Apply Horner's rule to an even number of coefficients, in two chains that run at once."""
    square, even, odd = x * x, full(coefficients[-2]), full(coefficients[-1])
    for k in range(len(coefficients) - 4, -1, -2):
        even, odd = even * square + coefficients[k], odd * square + coefficients[k + 1]
    return even + odd * x


@helper
def exp_within_range(x: Vector) -> Vector:
    """Exponentiate x between -707 and 709, to 13 digits."""
    rounded = x * (1 / _LOG_2) + _ROUND
    return _scale(polynomial(_EXP_SERIES, x - (rounded - _ROUND) * _LOG_2), rounded)


@helper
def exp(x: Vector) -> Vector:
    """Exponentiate x < 709. It levels off at -200, so that products are no slow subnormals."""
    return exp_within_range(max(x, -200.0))


@helper
def log(x: Vector) -> Vector:
    """Take the logarithm of positive x, as that of 2**n plus 2 atanh((m - 1) / (m + 1))."""
    n = _exponent(x * math.sqrt(2.0))
    m = _scale(x, _ROUND - n)
    s = (m - 1.0) / (m + 1.0)
    return n * _LOG_2 + 2.0 * s * polynomial(_ATANH_SERIES, s * s)


@helper
def softmax(logits: Any) -> Vector:
    """Turn a (term, lane) array into probabilities in place, and return its log-sum-exp."""
    peak = load(logits, 0)
    for s in range(1, len(logits)):
        peak = max(peak, load(logits, s))
    norm = full(0.0)
    for s in range(len(logits)):
        weight = exp(load(logits, s) - peak)
        store(logits, s, weight)
        norm += weight
    inverse = 1.0 / norm
    for s in range(len(logits)):
        store(logits, s, load(logits, s) * inverse)
    return peak + log(norm)


_BEND = 4.0


def _scaled_tail(u: np.ndarray) -> np.ndarray:
    """Compute Φ(-a) exp(a² / 2) / t, which is smooth in t = (u + 1) / 2 = 4 / (4 + a)."""
    t = (u + 1) / 2
    return erfcx(_BEND * (1 / t - 1) / math.sqrt(2)) / (2 * t)


_TAIL_SERIES = tuple(Chebyshev.interpolate(_scaled_tail, 17).convert(kind=Polynomial).coef)


@helper
def scaled_normal_tail(a: Vector) -> Vector:
    """Compute Φ(-a) exp(a² / 2) for a ≥ 0."""
    t = _BEND / (_BEND + a)
    return t * polynomial(_TAIL_SERIES, 2.0 * t - 1.0)
