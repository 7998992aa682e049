"""Item parameters that are fixed at known values, and what they identify."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.errors import name_labels, quote
from bayes_srt.data.labels import labelled, locate, refuse_repeats, spelling
from bayes_srt.models.family import Family
from bayes_srt.models.identification import pinned_down
from bayes_srt.models.parameters import Parameter

# What `items()` gives beside the estimates.
COMPANIONS = ("_sd", "_se", "_lower", "_upper")


class Anchors(NamedTuple):
    """Known values by parameter, NaN for its free items, and the traits that they pin down."""

    known: Mapping[str, Floats]
    located: frozenset[str] = frozenset()
    scaled: frozenset[str] = frozenset()


def column_names(family: Family, parameter: Parameter) -> list[str]:
    """Name a parameter's columns in a table by item."""
    if len(parameter.dims) < 2:
        return [parameter.name]
    return [f"{parameter.name}_{label}" for label in family.coords[parameter.dims[1]]]


def read_anchors(family: Family, table: Any, data: ResponseData) -> Anchors:
    """Check a table of known values against a family and the data's items."""
    if table is None:
        return Anchors({})
    items = data.items
    frame = labelled(table, items, "item", "fixed")
    _check_calibration(family, table.attrs.get("calibration"), frame.index, data)
    frame = _by_item(family, frame, items)
    if family.has_difficulty:
        rewritten = -frame["ability_slope"] * frame["difficulty"]
        _refuse(items, frame["difficulty"].notna() & rewritten.isna(), _needs("difficulty"))
        frame["intercept"] = frame["intercept"].fillna(rewritten)

    given: dict[str, pd.DataFrame] = {}
    for parameter in family.item_parameters:
        values = frame[column_names(family, parameter)]
        some, (low, high) = values.notna().any(axis=1), parameter.bounds
        _refuse(
            items,
            some & values.isna().any(axis=1),
            f"lacks part of {list(values)}, as if for other bins",
        )
        bad = ((values <= low) | (values >= high)).any(axis=1)
        _refuse(items, bad, f"needs {parameter.name} between {low} and {high}")
        if some.any():
            given[parameter.name] = values
    if not given:
        raise DataError("`fixed` has no values. Give it some, or leave it out.")

    known, located, scaled = {}, set[str](), set()
    slopes = {p.scales: p.name for p in family.item_parameters}
    for parameter in (p for p in family.item_parameters if p.name in given):
        values = given[parameter.name]
        known[parameter.name] = _in_shape(parameter, values)
        located |= _located(family, parameter, values.notna().all(axis=1).to_numpy(), items)
        if parameter.scales and values.abs().max(axis=None) > 0:
            scaled.add(parameter.scales)
        for name in (slopes[trait] for trait in parameter.locates if trait in slopes):
            with_slope = given[name].notna().all(axis=1) if name in given else False
            lacking = values.notna().all(axis=1) > with_slope
            _refuse(items, lacking, _needs(parameter.name, name))
    if not any(family.traits[0] in p.locates for p in family.item_parameters):
        own_located, own_scaled = pinned_down(family.plain or family, known, data)
        located, scaled = located | own_located, scaled | own_scaled
    return Anchors(known, frozenset(located), frozenset(scaled))


def _located(family: Family, parameter: Parameter, fixed: Any, items: pd.Index) -> set[str]:
    """Free a contrast's mean too if both its lists have fixed items, so that drift flags nobody."""
    contrasts = (c for c in family.population.contrasts if c.added_to in parameter.locates)
    lists = family.constants(items)
    return {*parameter.locates, *(c.trait for c in contrasts if len({*lists[c.on][fixed]}) == 2)}


def _check_calibration(family: Family, theirs: Any, anchors: pd.Index, data: ResponseData) -> None:
    """Refuse a table from `items()` whose values meant something else."""
    if theirs is None:
        return
    ours, remedy = (
        family.calibrated_for(data),
        "To use them anyway, call .attrs.clear() on the table.",
    )
    if theirs["model"] != ours["model"]:
        raise DataError(
            f"The values in `fixed` hold for {theirs['model']}, and this is {ours['model']}. "
            + remedy
        )
    for item in map(spelling, anchors):
        before, now = theirs["deadline"].get(item), ours["deadline"].get(item)
        if before and now and not np.isclose(before, now, atol=0):
            raise DataError(
                f"The values in `fixed` hold for a deadline of {before:g} on item {item}, and "
                f"this data has {now:g}. {remedy}"
            )


def _needs(name: str, slope: str = "ability_slope") -> str:
    return f"has {name}, which means nothing without the unit that {slope} sets; give that too"


def _refuse(items: pd.Index, bad: pd.Series, fault: str) -> None:
    if bad.any():
        raise DataError(f"In `fixed`, item {name_labels(items[bad.to_numpy()])} {fault}.")


def _by_item(family: Family, frame: pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """Return floats with a row for every item and a column for every value."""
    valid = [name for p in family.item_parameters for name in column_names(family, p)]
    valid += ["difficulty"] if family.has_difficulty else []
    ignored = {"n_responses", *(name + suffix for name in valid for suffix in COMPANIONS)}
    if unknown := [name for name in frame if name not in valid and name not in ignored]:
        raise DataError(
            f"`fixed` has the column {name_labels(unknown)}, which is no item parameter of "
            f"{family.title}. Those are {valid}."
        )
    try:
        positions = locate(items, frame.index, "item")
    except DataError as error:
        raise DataError(f"{error} Keep only rows for those in `fixed`.") from None
    refuse_repeats(items[positions], "`fixed` item")

    frame = frame.set_axis(positions).reindex(index=range(len(items)), columns=valid)
    numbers = frame.apply(pd.to_numeric, errors="coerce").astype(float)
    for name in valid:
        bad = frame[name].notna() & ~np.isfinite(numbers[name])
        _refuse(items, bad, f"needs a finite number as its {name}")
    return numbers


def _in_shape(parameter: Parameter, values: pd.DataFrame) -> Floats:
    if parameter.dims:
        return values.to_numpy(copy=True).reshape(values.shape[: len(parameter.dims)])
    distinct = values[parameter.name].dropna().unique()
    if len(distinct) > 1:
        raise DataError(
            f"All items share one {parameter.name} in this model, but `fixed` has both "
            f"{quote(distinct[0])} and {quote(distinct[1])}. Give one, or use another `variant`."
        )
    return np.array(distinct[0])
