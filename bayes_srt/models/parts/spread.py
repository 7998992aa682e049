"""Some persons are steady and some erratic."""

from typing import Any

import pytensor.tensor as pt

from bayes_srt.models.distributions import LogTime
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import standard_deviation


def _scaled(rt: LogTime, spread: Any) -> LogTime:
    return rt.reshaped(lambda r: (r * pt.exp(-spread), -spread), lambda e: e * pt.exp(spread))


def _add(family: Family, _: Any) -> Family:
    family.require("spread", "lognormal times")
    population = family.population.adding("spread", standard_deviation("spread_sd", 0.15, 0.75))
    return family.adding({"rt": _scaled}, (), population, locates={"time_precision": "spread"})


def spread() -> Part:
    """Add a trait for how much a person's times vary, in a model with lognormal times.

    It is normal with the SD ``spread_sd``, and correlates with ability and speed::

        ln t = time_intensity[i] - speed + exp(spread) r / time_precision[i]

    Returns
    -------
    Part
    """
    return Part.of("spread", _add)
