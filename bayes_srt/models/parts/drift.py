"""Persons speed up or slow down in the course of a test."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

from bayes_srt.data import ResponseData
from bayes_srt.data.order import check_choice, common_position, serial_position
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import standard_deviation


def _drifted(speed: Any, drift: Any, serial_position: Any) -> Any:
    return speed + drift * serial_position


def _add(order: Any, family: Family, data: ResponseData) -> Family:
    family.require("drift", "a trait named speed")
    orders_differ = (common := common_position(data, order)) is None
    # In one order for all, an item's own parameters take up whatever follows its position.
    sloped = ["speed"] * family.has_speed_slopes + ["ability"] * ("ability_in_time" in family.parts)
    sd = standard_deviation("drift_sd", 0.7 * family.population.typical_sd("speed"), 0.75)
    population = family.population.adding("drift", sd, [] if orders_differ else sloped)
    added = family.adding(
        {"speed": _drifted},
        population=population.given(None, ["drift"] * orders_differ, ()),
        locates={p.name: "drift" for p in family.item_parameters if "speed" in p.locates},
    )
    if common is None:
        return replace(added, serial_position=partial(serial_position, choice=order))
    return replace(added, serial_position=lambda own: common[own.item_index])


def drift(order: Literal["rows", "items"] | None = None) -> Part:
    """Add a trait for how much faster a person ends than they begin, in a model with a speed.

    With u the response's place in the person's order, from -0.5 to 0.5::

        speed at u = speed + drift u

    It is normal with the SD ``drift_sd``. Its mean, ``drift_mean``, is estimated where persons
    took the items in different orders. Otherwise the items' own parameters hold it.

    Parameters
    ----------
    order : {"rows", "items"}, optional
        For data that was read without an `order`: whether each person took the items in the order
        of their rows, or in that of ``data.items``. It is needed only if the two differ.

    Returns
    -------
    Part
    """
    check_choice(order)
    return Part.of("drift", partial(_add, order), order=order)
