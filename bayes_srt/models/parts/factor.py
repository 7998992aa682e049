"""Some items share a second ability, a text or a content area."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_srt.data import DataError
from bayes_srt.data.labels import mask_of
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import pooled
from bayes_srt.models.population import Contrast

_HOSTS = {"score": "ability", "time": "speed"}


def _lists(family: Family, own: Contrast, given: Any, items: pd.Index) -> dict[str, Any]:
    """Mark the factor's items, beside the family's other constants."""
    constants, title = dict(family.constants(items)), f"The factor {own.trait!r}"
    listed = mask_of(items, given, "items")
    if listed.sum() < 2:
        raise DataError(f"{title} needs two items or more, as it is what they share. List more.")
    if listed.all():
        raise DataError(
            f"{title} has every item, and so cannot be told from {own.added_to}. List only those "
            "that share something more."
        )
    sloped = own.added_to == "ability" or family.has_speed_slopes
    for other in (c for c in family.population.contrasts if c.added_to == own.added_to):
        if (listed == constants[other.on]).all():
            raise DataError(f"{title} has the same items as {other.trait!r}. Keep one of them.")
        if sloped and (listed != constants[other.on]).all():
            raise DataError(
                f"{title} and {other.trait!r} split the items in two, and only the difference "
                f"between two halves is identified. Leave one out: {own.added_to} serves its items."
            )
    return constants | {own.on: listed}


def _add(name: str, items: Any, host: str, family: Family, _: Any) -> Family:
    if host not in family.traits and {*_HOSTS.values()} & {*family.traits}:
        other = next(on for on, trait in _HOSTS.items() if trait != host)
        raise ValueError(
            f"The factor {name!r} needs a model with a trait named {host}, and this is "
            f"{family.title}. Pass on={other!r}, or use a model of both scores and times."
        )
    family.require("factor", f"a trait named {host}")
    own, population = Contrast(name, host, f"{name}_items"), family.population
    level = float(np.log(0.5 * population.typical_sd(host)))
    loading = pooled(f"{name}_loading", ("item",), level, scales=name, listed=own.on, ceiling=20)

    def term(**values: Any) -> Any:
        return values[host] + values[own.on] * values[loading.name] * values[name]

    # The items' slopes would take up these correlations. What factors share is their host.
    apart = [host, *(c.trait for c in population.contrasts if c.added_to == host)]
    apart += ["ability"] * ("ability_in_time" in family.parts)
    population = replace(population, contrasts=[*population.contrasts, own])
    added = family.adding({host: term}, [loading], population.adding(name, None, apart))
    return replace(added, constants=partial(_lists, family, own, items))


def factor(name: str, items: Any, *, on: Literal["score", "time"] = "score") -> Part:
    """Add a standard normal trait that counts on some items only.

    It is a second ability, a testlet, or a content area in which speeds differ. On those items::

        ability + loading[i] factor     or     speed + loading[i] factor

    take the place of ability or speed. The factor correlates neither with that trait, nor with
    other factors that are added to it.

    Parameters
    ----------
    name : str
        Of the trait. Its loadings are ``<name>_loading``.
    items : sequence of labels, or boolean mask over ``data.items``
    on : {"score", "time"}
        Whether it is added to ability or to speed.

    Returns
    -------
    Part
    """
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"A factor's name must be letters, digits and _; got {name!r}.")
    if on not in list(_HOSTS):
        raise ValueError(f"`on` must be 'score' or 'time'; got {on!r}.")
    if not pd.api.types.is_list_like(items) or isinstance(items, pd.DataFrame | dict):
        raise TypeError(f"`items` must be a list of item labels or a boolean mask; got {items!r}.")
    items = items.copy() if isinstance(items, pd.Series) else pd.Series(list(items)).tolist()
    return Part.of("factor", partial(_add, name, items, _HOSTS[on]), name=name, items=items, on=on)
