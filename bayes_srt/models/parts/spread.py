"""Some persons are steady and some erratic."""

from typing import Any

import pytensor.tensor as pt

from bayes_srt.models.distributions import LogTime
from bayes_srt.models.family import Part
from bayes_srt.models.parameters import standard_deviation


def _scaled(rt: LogTime, spread: Any) -> LogTime:
    return rt.reshaped(lambda r: (r * pt.exp(-spread), -spread), lambda e: e * pt.exp(spread))


def spread() -> Part:
    """Add a trait for how much a person's times vary, in a model with lognormal times.

    It is normal with the SD ``spread_sd``, and correlates with ability and speed::

        ln t = time_intensity[i] - speed + exp(spread) r / time_precision[i]

    Returns
    -------
    Part
    """
    return Part(
        name="spread",
        requires="lognormal times",
        traits={"spread": standard_deviation("spread_sd", 0.15, 0.75)},
        locates={"time_precision": "spread"},
        terms={"rt": _scaled},
    )
