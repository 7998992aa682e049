"""Some items separate quick persons from slow ones more than others."""

from dataclasses import replace

import pytensor.tensor as pt

from bayes_srt.models.family import Part
from bayes_srt.models.parameters import Parameter, Prior, around_one


def speed_slopes() -> Part:
    """Give each item a slope on speed, in a model with lognormal times.

    The slopes have a geometric mean of 1, so that ``speed_sd`` keeps its meaning::

        ln t = time_intensity[i] - speed_slope[i] speed + error

    Returns
    -------
    Part
    """
    free = around_one("speed_slope", 0.2, scales="speed")  # fixed items set the unit instead
    [sd] = free.hyperparameters
    logs = Parameter(
        "log_speed_slope", ("item",), Prior("ZeroSumNormal", {"sigma": sd.name}), (sd,)
    )
    slopes = replace(free, prior=None, hyperparameters=(logs,), formula=pt.exp, anchored=free)
    return Part(
        name="speed_slopes",
        requires="lognormal times",
        item_parameters=[slopes],
        terms={"speed": lambda speed, speed_slope: speed_slope * speed},
        in_fast_paths=True,
    )
