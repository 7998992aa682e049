"""Some items separate quick persons from slow ones more than others."""

from dataclasses import replace
from typing import Any

import pytensor.tensor as pt

from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import around_one, summing_to_zero


def _add(family: Family, _: Any) -> Family:
    family.require("speed_slopes", "lognormal times")
    family.require_bins("speed_slopes", 3, "an item's time_precision is already its slope")
    free = around_one("speed_slope", 0.2, scales="speed")  # fixed items set the unit instead
    logs = summing_to_zero("log_speed_slope", *free.hyperparameters)
    slopes = replace(free, prior=None, hyperparameters=(logs,), formula=pt.exp, anchored=free)
    added = family.adding({"speed": lambda speed, speed_slope: speed_slope * speed}, [slopes])
    return replace(added, fast_path=family.fast_path)


def speed_slopes() -> Part:
    """Give each item a slope on speed, in a model with lognormal times.

    The slopes have a geometric mean of 1, so that ``speed_sd`` keeps its meaning::

        ln t = time_intensity[i] - speed_slope[i] speed + error

    Returns
    -------
    Part
    """
    return Part.of("speed_slopes", _add)
