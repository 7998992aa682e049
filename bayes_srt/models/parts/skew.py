"""Log times are skewed, or have heavy tails."""

from typing import Any

import pytensor.tensor as pt

from bayes_srt.models.distributions import LogTime
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import around_one, around_zero


def _sinh_arcsinh(rt: LogTime, time_skew: Any, time_tail: Any) -> LogTime:
    def to_normal(r: Any) -> tuple[Any, Any]:
        e = pt.sinh(time_tail * pt.arcsinh(r) - time_skew)
        return e, pt.log(time_tail) + 0.5 * pt.log((1 + e**2) / (1 + r**2))

    return rt.reshaped(to_normal, lambda e: pt.sinh((pt.arcsinh(e) + time_skew) / time_tail))


def _add(family: Family, _: Any) -> Family:
    family.require("skew", "lognormal times")
    family.require_bins("skew", 3, "one cut shows nothing of the shape of an item's times")
    own = [around_zero("time_skew", 0.15), around_one("time_tail", 0.15, ceiling=20)]
    return family.adding({"rt": _sinh_arcsinh}, own)


def skew() -> Part:
    """Give each item's log times a skew and a tail weight, in a model with lognormal times.

    The standardised residual r has a sinh-arcsinh distribution (Jones and Pewsey 2009)::

        sinh(time_tail[i] asinh(r) - time_skew[i]) ~ Normal(0, 1)

    A positive ``time_skew`` stretches the slow tail, and a ``time_tail`` under 1 stretches both.

    Returns
    -------
    Part
    """
    return Part.of("skew", _add)
