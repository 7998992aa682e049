"""Unusually quick or slow answers are more, or less, often right."""

from collections.abc import Callable
from typing import Any

from bayes_srt.models.distributions import Bernoulli, LogTime
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import around_level, normal


def _given_time(
    correct: Bernoulli, rt: LogTime, dependence_slope: Any, dependence_curve: Any
) -> Callable[[Any], Bernoulli]:
    def accuracy(t: Any) -> Bernoulli:
        e, _ = rt.residual(t)
        return Bernoulli(correct.logit + dependence_slope * e + dependence_curve * (e**2 - 1))

    return accuracy


def _add(family: Family, _: Any) -> Family:
    family.require("dependence", "lognormal times", "scores")
    family.require_own_times(
        "dependence", ", or use irtree, whose accuracy depends on the time bin"
    )
    own = [
        around_level("dependence_slope", normal(0, 0.3), 0.15),
        around_level("dependence_curve", normal(0, 0.15), 0.07),
    ]
    return family.adding({"correct": _given_time}, own)


def dependence() -> Part:
    """Let accuracy depend on the answer's own time, in a model with lognormal times and scores.

    With e the standard normal residual of the time::

        logit P(right) = ... + dependence_slope[i] e + dependence_curve[i] (e² - 1)

    Under a negative slope, answers that are slow for the person are more often wrong. Under a
    negative curve, both very quick and very slow ones are.

    Returns
    -------
    Part
    """
    return Part.of("dependence", _add)
