"""Mathematical functions of a SIMD vector, for any argument, under PyTensor's names for them.

A truth value is 1 or 0 in each lane.
"""

import math

from bayes_srt.marginal.jit import helper
from bayes_srt.marginal.simd import (
    Vector,
    exp_within_range,
    full,
    log,
    magnitude,
    scaled_normal_tail,
    square_root,
    where,
    where_equal,
)

_LARGEST, _SMALLEST = 1.7e308, 2.3e-308


@helper
def _exp(x: Vector) -> Vector:
    inside = exp_within_range(max(x, -707.0))
    result = where(x - 709.0, full(math.inf), where(x + 707.0, inside, full(0.0)))
    return where_equal(x, x, result, x)


@helper
def _log(x: Vector) -> Vector:
    positive = where(x - _LARGEST / 2, full(math.inf), log(max(x, _SMALLEST)))
    return where(x, positive, where_equal(x, full(0.0), full(-math.inf), full(math.nan)))


@helper
def _log1p(x: Vector) -> Vector:
    return where(magnitude(x) - 1e-4, _log(1.0 + x), x * (1.0 - x * (0.5 - x * (1 / 3))))


@helper
def _expm1(x: Vector) -> Vector:
    series = x * (1.0 + x * (0.5 + x * (1 / 6 + x * (1 / 24))))
    return where(magnitude(x) - 2e-3, _exp(x) - 1.0, series)


@helper
def _decay(x: Vector) -> Vector:
    """Compute exp(-|x|), which a softplus and its slope share."""
    return exp_within_range(max(0.0 - magnitude(x), -707.0))


@helper
def _softplus(x: Vector) -> Vector:
    small = _decay(x)
    return max(0.0, x) + where(small - 1e-6, log(1.0 + small), small * (1.0 - 0.5 * small))


@helper
def _sigmoid(x: Vector) -> Vector:
    small = _decay(x)
    return where(x, full(1.0), small) / (1.0 + small)


@helper
def _log1mexp(x: Vector) -> Vector:
    return where(x + 0.7, _log(0.0 - _expm1(x)), _log1p(0.0 - _exp(x)))


@helper
def _arcsinh(x: Vector) -> Vector:
    size = _log(magnitude(x) + square_root(1.0 + x * x))
    return where(x, size, 0.0 - size)


@helper
def _erfcx(x: Vector) -> Vector:
    positive = 2.0 * scaled_normal_tail(math.sqrt(2) * magnitude(x))
    return where(x, positive, 2.0 * _exp(x * x) - positive)


@helper
def _erfc(x: Vector) -> Vector:
    positive = 2.0 * scaled_normal_tail(math.sqrt(2) * magnitude(x)) * _exp(0.0 - x * x)
    return where(x, positive, 2.0 - positive)


_TRUE, _FALSE = "full(1.0)", "full(0.0)"

# By the name of a scalar Op's class, an expression in its arguments.
EXPRESSIONS = {
    "Abs": "magnitude({0})",
    "ArcSinh": "_arcsinh({0})",
    "Clip": "where({1} - {0}, {1}, where({0} - {2}, {2}, {0}))",
    "Cosh": "0.5 * (_exp({0}) + 1.0 / _exp({0}))",
    "EQ": f"where_equal({{0}}, {{1}}, {_TRUE}, {_FALSE})",
    "Erfc": "_erfc({0})",
    "Erfcx": "_erfcx({0})",
    "Exp": "_exp({0})",
    "Expm1": "_expm1({0})",
    "GE": f"where_equal({{0}}, {{1}}, {_TRUE}, where({{0}} - {{1}}, {_TRUE}, {_FALSE}))",
    "GT": f"where({{0}} - {{1}}, {_TRUE}, {_FALSE})",
    "Identity": "{0}",
    "IsInf": f"where(magnitude({{0}}) - {_LARGEST}, {_TRUE}, {_FALSE})",
    "IsNan": f"where_equal({{0}}, {{0}}, {_FALSE}, {_TRUE})",
    "LE": f"where_equal({{0}}, {{1}}, {_TRUE}, where({{1}} - {{0}}, {_TRUE}, {_FALSE}))",
    "LT": f"where({{1}} - {{0}}, {_TRUE}, {_FALSE})",
    "Log": "_log({0})",
    "Log1mexp": "_log1mexp({0})",
    "Log1p": "_log1p({0})",
    "Maximum": "max({0}, {1})",
    "Minimum": "where({0} - {1}, {1}, {0})",
    "NEQ": f"where_equal({{0}}, {{1}}, {_FALSE}, {_TRUE})",
    "Neg": "-1.0 * {0}",
    "Reciprocal": "1.0 / {0}",
    "Second": "{1}",
    "Sigmoid": "_sigmoid({0})",
    "Sign": f"where({{0}}, {_TRUE}, where(0.0 - {{0}}, full(-1.0), {{0}}))",
    "Sinh": "0.5 * (_exp({0}) - 1.0 / _exp({0}))",
    "Softplus": "_softplus({0})",
    "Sqr": "{0} * {0}",
    "Sqrt": "square_root({0})",
    "Sub": "{0} - {1}",
    "Switch": f"where_equal({{0}}, {_FALSE}, {{2}}, {{1}})",
    "Tanh": "2.0 * _sigmoid(2.0 * {0}) - 1.0",
    "TrueDiv": "{0} / {1}",
}
ON_TRUTH_VALUES = {"AND": "{0} * {1}", "Invert": "1.0 - {0}", "OR": "max({0}, {1})"}
# These hold where the first argument is positive in all lanes.
WHERE_POSITIVE = {"Pow": "_exp({1} * _log({0}))"}
