"""Persons hurry as the deadline nears."""

from typing import Any

import pytensor.tensor as pt

from bayes_srt.data import ResponseData
from bayes_srt.models.distributions import LogTime
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import POSITIVE, Parameter, lognormal, uniform

_BEND = 0.04  # in log time. At a sharp corner the likelihood would jump with the onset
_NEVER = 1e30  # the deadline of new data that has none


def hurried(rt: LogTime, hurry_onset: Any, hurry_rate: Any, deadline: Any = _NEVER) -> LogTime:
    """Bend the log time at the onset, along a hyperbola, whose inverse is one too."""
    onset, half = pt.log(hurry_onset * deadline), (hurry_rate - 1) / 2

    def unhurried(y: Any) -> tuple[Any, Any]:
        past = y - onset
        size = pt.sqrt(past**2 + _BEND**2)
        return y + half * (past + size), pt.log1p(half * (1 + past / size))

    def sooner(y: Any) -> Any:
        past = y - onset
        size = pt.sqrt(past**2 + hurry_rate * _BEND**2)
        return y - half / hurry_rate * (past + size)

    return rt.clocked(unhurried, sooner)


def _add(family: Family, data: ResponseData) -> Family:
    family.require("hurrying", "lognormal times")
    family.require_own_times("hurrying")
    if data.deadline is None:
        raise ValueError(
            "The part 'hurrying' needs a deadline, and the data has none. If the items had a time "
            "limit, read the data with `deadline`."
        )
    own = [
        Parameter("hurry_onset", (), uniform(0.5, 0.95), bounds=(0, 1), reaches_bounds=True),
        Parameter("hurry_rate", (), lognormal(0, 0.7), bounds=POSITIVE),
    ]
    return family.adding({"rt": hurried}, own)


def hurrying() -> Part:
    """Let answers that would be late come sooner, in a model with lognormal times and a deadline.

    From the share ``hurry_onset`` of the deadline on, work goes ``hurry_rate`` times as fast, on
    the scale of log time. Apart from a rounded corner::

        ln t + (hurry_rate - 1) max(0, ln(t / (hurry_onset deadline)))     takes the place of ln t

    A rate above 1 heaps answers before the deadline, and leaves fewer timeouts.

    Returns
    -------
    Part
    """
    return Part.of("hurrying", _add)
