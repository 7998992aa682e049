"""The normalisers of continuous times, as functions of a row's two predictors.

Each returns its value, its two first derivatives and its three second ones, in all lanes at
once. They are inlined, so callers pay only for what they use.
"""

import math

from bayes_srt.marginal.jit import helper
from bayes_srt.marginal.simd import (
    Vector,
    exp,
    full,
    log,
    magnitude,
    polynomial,
    scaled_normal_tail,
    where,
)

# The kinds of row, by their A as a function of the predictors η_s:
CATEGORICAL = 0  # log Σ_s exp(η_s)
TRUNCATED = 1  # log Σ_s ∫ exp(r η_s) dr, over r from 0 to 1 and two predictors
CENSORED = 2  # -log Φ(η_0)
N_KINDS = 3

type Derivatives = tuple[Vector, Vector, Vector, Vector, Vector, Vector]

_NEAR_ZERO = 0.1
_SECOND_MOMENT_SERIES = tuple(1 / (math.factorial(n) * (n + 3)) for n in range(6))


@helper
def _moments(eta: Vector, peak: Vector, at_zero: Vector) -> tuple[Vector, Vector, Vector]:
    """Integrate 1, r and r² against exp(r η - peak).

    By parts, each follows from its neighbour: upwards in general, and downwards from a
    series near η = 0, where the division by η would lose all digits.
    """
    at_one, inverse = exp(eta - peak), 1.0 / eta
    m0 = (at_one - at_zero) * inverse
    m1 = (at_one - m0) * inverse
    m2 = (at_one - 2.0 * m1) * inverse
    s2 = at_zero * polynomial(_SECOND_MOMENT_SERIES, eta)
    s1 = 0.5 * (at_one - eta * s2)
    far = eta * eta - _NEAR_ZERO**2
    return where(far, m0, at_one - eta * s1), where(far, m1, s1), where(far, m2, s2)


@helper
def _truncated(first: Vector, second: Vector) -> Derivatives:
    peak = max(max(first, second), 0.0)
    at_zero = exp(0.0 - peak)
    a0, a1, a2 = _moments(first, peak, at_zero)
    b0, b1, b2 = _moments(second, peak, at_zero)
    inverse = 1.0 / (a0 + b0)
    a, b = a1 * inverse, b1 * inverse
    return peak + log(a0 + b0), a, b, a2 * inverse - a * a, 0.0 - a * b, b2 * inverse - b * b


_ROOT_TWO_PI = math.sqrt(2 * math.pi)


@helper
def _censored(eta: Vector) -> Derivatives:
    tail, half_square = scaled_normal_tail(magnitude(eta)), 0.5 * eta * eta
    # Below zero, the factor exp(-η² / 2) is kept out of Φ and φ, as it would underflow.
    bell = where(eta, exp(0.0 - half_square), full(1.0))
    cdf = where(eta, 1.0 - bell * tail, tail)
    hazard, zero = bell / (_ROOT_TWO_PI * cdf), full(0.0)
    value = where(eta, zero, half_square) - log(cdf)
    return value, 0.0 - hazard, zero, hazard * (hazard + eta), zero, zero


@helper
def curve(kind: int, first: Vector, second: Vector) -> Derivatives:
    """Evaluate a row that is not categorical."""
    return _truncated(first, second) if kind == TRUNCATED else _censored(first)
