"""Able persons take longer on some items, and less on others."""

from typing import Any

from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import around_zero, summing_to_zero


def _slowed(speed: Any, ability: Any, time_on_ability: Any) -> Any:
    return speed - time_on_ability * ability


def _add(family: Family, _: Any) -> Family:
    family.require("ability_in_time", "lognormal times", "scores")
    free = around_zero("time_on_ability", 0.1)  # fixed items set their level instead
    slopes = summing_to_zero(free.name, *free.hyperparameters, anchored=free)
    return family.adding({"speed": _slowed}, [slopes])


def ability_in_time() -> Part:
    """Give each item's log times a slope on ability, in a model with lognormal times and scores.

    The slopes add up to 0, so that ρ keeps its meaning::

        ln t = time_intensity[i] - speed + time_on_ability[i] ability + error

    Returns
    -------
    Part
    """
    return Part.of("ability_in_time", _add)
