"""Even the quickest answer takes some time."""

from typing import Any

import numpy as np
import pytensor.tensor as pt

from bayes_srt.data import ResponseData
from bayes_srt.models.distributions import LogTime
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import POSITIVE, FromData, Parameter, lognormal


def _wright_omega(x: Any) -> Any:
    """Solve w + ln w = x, by Newton's method in ln w, from above."""
    log_w = pt.minimum(x, pt.log(pt.maximum(x, 1)))
    for _ in range(5):
        log_w -= (pt.exp(log_w) + log_w - x) / (1 + pt.exp(log_w))
    return pt.exp(log_w)


def floored(rt: LogTime, floor_time: Any) -> LogTime:
    """Stretch the shortest log times."""

    def stretched(y: Any) -> tuple[Any, Any]:
        nearness = (floor_time * pt.exp(-y)) ** 2
        return y - nearness, pt.log1p(2 * nearness)

    return rt.clocked(stretched, lambda y: y + _wright_omega(pt.log(2 * floor_time**2) - 2 * y) / 2)


def _add(family: Family, data: ResponseData) -> Family:
    family.require("time_floor", "lognormal times")
    family.require_own_times("time_floor")
    typical = FromData("typical_log_floor", np.log(np.median(data.times[data.times > 0]) / 10))
    floor = Parameter("floor_time", (), lognormal(typical, 0.7), bounds=POSITIVE)
    return family.adding({"rt": floored}, [floor])


def time_floor() -> Part:
    """Put a soft floor under the times, in a model with lognormal times.

    It is the time that reading and responding take, whatever the person and the item::

        ln t - (floor_time / t)²     takes the place of ln t

    So times under ``floor_time`` are rare, and those of several times as much are as before.

    Returns
    -------
    Part
    """
    return Part.of("time_floor", _add)
