"""Exact, independent draws from each person's posterior given the item parameters.

The log density f(z) = T · z - z'Qz / 2 - Σ A_r(z) - |z|² / 2 is concave, so it lies under its
tangent planes at any three anchors. Under the lowest of the planes, with density exp(y), the gaps
between a point (z, y) and the three planes are independent exponentials. Drawing the gaps
gives (z, y), and keeping it when y ≤ f(z) is rejection sampling. The anchors decide only how
often a draw is kept (about 44% at best), so they are reused while they serve: from draw to
draw, and from a person to a like one.

With one axis, the second coordinate is a standard normal that is thrown away.
"""

from typing import NamedTuple

import numpy as np

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import helper, kernel
from bayes_srt.marginal.log_concave.normalisers import (
    Packed,
    Pair,
    curvature_of,
    new_packed,
    pack,
    sum_at,
)
from bayes_srt.marginal.log_concave.quadrature import same_rows

_PATIENCE = 12  # rejections in a row after which the anchors are renewed
_RENEWALS = 1000
_LEAST_RATE = 0.13  # all three are 1/3 at best


class Person(NamedTuple):
    """The part of f that persons with the same items share."""

    rows: Packed
    curvature: tuple[float, float, float]


@helper
def _log_density(
    person: Person, t: Pair, z: Pair
) -> tuple[float, Pair, tuple[float, float, float]]:
    """Return f, its gradient and minus its Hessian."""
    a, (a1, a2), (a11, a12, a22) = sum_at(person.rows, z)
    q11, q12, q22 = person.curvature
    back1, back2 = (1 + q11) * z[0] + q12 * z[1], q12 * z[0] + (1 + q22) * z[1]
    return (
        (t[0] - back1 / 2) * z[0] + (t[1] - back2 / 2) * z[1] - a,
        (t[0] - back1 - a1, t[1] - back2 - a2),
        (1 + q11 + a11, q12 + a12, 1 + q22 + a22),
    )


@helper
def _mode(person: Person, t: Pair, z: Pair) -> tuple[Pair, tuple[float, float, float]]:
    """Climb from z by Newton steps, halved while they overshoot."""
    best, step = -np.inf, (0.0, 0.0)
    for _ in range(200):
        trial = (z[0] + step[0], z[1] + step[1])
        value, (g1, g2), (h11, h12, h22) = _log_density(person, t, trial)
        if value < best:
            step = (step[0] / 2, step[1] / 2)
            continue
        best, z, det = value, trial, h11 * h22 - h12 * h12
        step = ((h22 * g1 - h12 * g2) / det, (h11 * g2 - h12 * g1) / det)
        if g1 * step[0] + g2 * step[1] < 1e-4:
            break
    return z, (h11, h12, h22)


@helper
def _renew(person: Person, t: Pair, anchors: Floats, attempt: int) -> None:
    """Put the anchors where f has the gradients that suit a normal density best.

    Beside a steep wall those lie far out on the flat side, so later attempts draw them in.
    """
    reach = np.sqrt(2) * 0.7 ** ((attempt - 1) % 12)
    mode, (h11, h12, h22) = _mode(person, t, (anchors[0, 0], anchors[0, 1]))
    l11 = np.sqrt(h11)
    l21 = h12 / l11
    l22 = np.sqrt(h22 - l21 * l21)
    for j in range(3):
        d1, d2 = reach * np.cos(2 * np.pi * j / 3), reach * np.sin(2 * np.pi * j / 3)
        tilted = (t[0] + l11 * d1, t[1] + l21 * d1 + l22 * d2)
        anchors[j, 0], anchors[j, 1] = _mode(person, tilted, mode)[0]


@helper
def _touch(person: Person, anchors: Floats, planes: Floats) -> None:
    """Find the tangent planes of f - T · z, which all persons with these rows can use."""
    for j in range(3):
        z = (anchors[j, 0], anchors[j, 1])
        value, (g1, g2), _ = _log_density(person, (0.0, 0.0), z)
        planes[0, j], planes[1, j], planes[2, j] = value - g1 * z[0] - g2 * z[1], g1, g2


@helper
def _try_planes(person: Person, t: Pair, planes: Floats, rng: np.random.Generator) -> Pair:
    """Return a draw, or NaN if the planes do not serve this person."""
    c = planes[0]
    u = (planes[1, 0] + t[0], planes[1, 1] + t[0], planes[1, 2] + t[0])
    v = (planes[2, 0] + t[1], planes[2, 1] + t[1], planes[2, 2] + t[1])

    # The rates of the gaps are the weights under which the three gradients average to zero.
    area = (u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0])
    det = area[0] + area[1] + area[2]
    rate = (area[0] / det, area[1] / det, area[2] / det)
    if rate[0] > _LEAST_RATE and rate[1] > _LEAST_RATE and rate[2] > _LEAST_RATE:
        for _ in range(_PATIENCE):
            c0 = c[0] - rng.standard_exponential() / rate[0]
            c1 = c[1] - rng.standard_exponential() / rate[1]
            c2 = c[2] - rng.standard_exponential() / rate[2]
            # Solve y = c_j + u_j z1 + v_j z2 for j = 0, 1, 2.
            y = rate[0] * c0 + rate[1] * c1 + rate[2] * c2
            z = (
                ((c0 - c1) * (v[2] - v[0]) - (c0 - c2) * (v[1] - v[0])) / det,
                ((c0 - c2) * (u[1] - u[0]) - (c0 - c1) * (u[2] - u[0])) / det,
            )
            if y <= _log_density(person, t, z)[0]:
                return z
    return np.nan, np.nan


@kernel
def draw_conditional(
    statistic: Floats,
    curvature: Floats,
    terms: Floats,
    kinds: Indices,
    rows: Indices,
    order: Indices,
    anchors: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Draw z once for every person.

    Parameters
    ----------
    statistic, curvature, terms, kinds, rows, order
        As for `bayes_srt.marginal.log_concave.quadrature.integrate`.
    anchors : (person, 3, 2)
        Zeros at first. They are updated in place, to be passed again.
    rng

    Returns
    -------
    z : (person, axis)
    """
    n_persons, n_axes = statistic.shape
    packed = new_packed(rows.shape[1], terms.shape[1])
    planes, draws = np.empty((3, 3)), np.empty((n_persons, n_axes))
    for i, p in enumerate(order):
        t, z = (statistic[p, 0], statistic[p, 1] if n_axes == 2 else 0.0), (np.nan, np.nan)
        person, previous = Person(packed, curvature_of(curvature, p)), order[i - 1]
        alike = i > 0 and person.curvature == curvature_of(curvature, previous)
        if alike and same_rows(rows[p], rows[previous]):
            z = _try_planes(person, t, planes, rng)
        else:
            pack(packed, terms, kinds, rows[p])
        attempt = 0
        while np.isnan(z[0]):
            if attempt == _RENEWALS:
                raise FloatingPointError("Persons cannot be drawn: a parameter is not finite.")
            if attempt > 0:
                _renew(person, t, anchors[p], attempt)
            _touch(person, anchors[p], planes)
            z = _try_planes(person, t, planes, rng)
            attempt += 1
        for axis in range(n_axes):
            draws[p, axis] = z[axis]
    return draws
