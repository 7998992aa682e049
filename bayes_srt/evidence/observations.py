"""What a model explains. Only models that explain the same can be compared."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pymc as pm
from pymc.backends.arviz import find_observations
from pymc.distributions.custom import CustomDistRV, CustomSymbolicDistRV

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError
from bayes_srt.data.errors import quote
from bayes_srt.data.labels import spelling
from bayes_srt.models.description import description_of, has_responses
from bayes_srt.models.outcomes import InWords


class Observations(NamedTuple):
    """A model's observations.

    Attributes
    ----------
    values
        All observed numbers, sorted; None if a Potential may hold some.
    n_discrete
        How many of them have a probability and not a density, if that is known.
    outcome, responses
        For a factory's model: what it sees of a response, and that by person and item.
    """

    values: Floats | None
    n_discrete: int | None = None
    outcome: InWords | None = None
    responses: pd.DataFrame | None = None


def observations_of(model: pm.Model, data_in_potentials: bool) -> Observations:
    """Collect what a model takes as observed."""
    observed = find_observations(model)
    if not has_responses(model):
        return Observations(
            None if data_in_potentials else _sorted(observed), _discrete(model, observed)
        )
    description = description_of(model)
    family, data = description.family, description.data
    values = _sorted(
        observed | {"responses": (seen := family.outcome.observe(data))}
    )  # without padding
    if len(observed) > 1:
        return Observations(None if data_in_potentials else values)
    labels = [data.persons.map(spelling), data.items.map(spelling)]
    index = pd.MultiIndex(labels, [data.person_index, data.item_index])
    columns = zip(("score", "time"), family.outcome.restore(seen, 1.0, 0.5), strict=True)
    responses = pd.DataFrame({name: v for name, v in columns if v is not None}, index)
    return Observations(
        None if data_in_potentials else values, None, family.outcome.in_words(data), responses
    )


def _discrete(model: pm.Model, observed: Mapping[str, Floats]) -> int | None:
    if any(isinstance(v.owner.op, CustomDistRV | CustomSymbolicDistRV) for v in model.observed_RVs):
        return None  # their dtype is often left at its default
    return sum(
        np.size(observed.get(v.name, ())) for v in model.observed_RVs if "float" not in v.dtype
    )


def _sorted(observed: Mapping[str, Floats]) -> Floats:
    return np.sort(np.concatenate([[], *observed.values()], axis=None))


def refuse_unlike(models: Mapping[str, Observations]) -> None:
    """Raise an error that names two models that explain different things, and the difference."""
    for (a, first), (b, second) in combinations(models.items(), 2):
        if difference := _difference(a, first, b, second):
            raise DataError(f"These models explain different things: {difference}.")


def _difference(a: str, first: Observations, b: str, second: Observations) -> str | None:
    if first.outcome and second.outcome:
        (what, bins, timeouts), other = first.outcome, second.outcome
        if what != other.what:
            binnable = bins != other.bins and all("scores and" in w for w in (what, other.what))
            hint = ", as by giving the continuous one the same `bins`" * binnable
            return f"{a} explains {what}, and {b} {other.what}. Compare models of one kind{hint}"
        if bins != other.bins:
            return f"{a} has time bins with {bins}, and {b} with {other.bins}. Use the same bins"
        if timeouts != other.timeouts:
            return (
                f"{a} takes timeouts as {timeouts}, and {b} as {other.timeouts}. "
                "Compare models that treat them alike, on data read with the same deadline"
            )
        if difference := _other_responses(a, first.responses, b, second.responses):
            return f"{difference}. Fit both to the same data, read in the same way"
    elif first.values is not None and second.values is not None:
        remedy = "Fit both to the same observations, on the same scale"
        if (n := first.values.size) != second.values.size:
            m = second.values.size
            return f"the observed values number {n:,} in {a}, and {m:,} in {b}. {remedy}"
        if not np.allclose(first.values, second.values, rtol=1e-6, atol=0):
            return f"{a} and {b} have other observed values. {remedy}"
        if None not in (counts := (first.n_discrete, second.n_discrete)) and len({*counts}) > 1:
            return (
                f"{counts[0]:,} observed values are discrete in {a}, and {counts[1]:,} in {b}. "
                "A probability cannot be weighed against a density, so use likelihoods of one kind"
            )
    return None


def _other_responses(a: str, first: pd.DataFrame, b: str, second: pd.DataFrame) -> str | None:
    def name(rows: pd.MultiIndex) -> str:
        person, item = map(quote, rows[0])
        return f"{len(rows):,} of the responses, such as that of person {person} to item {item}"

    for has, rows, lacks, others in (a, first, b, second), (b, second, a, first):
        if len(only := rows.index[~rows.index.isin(others.index)]):
            return f"they have other rows, since {lacks} lacks {name(only)}, which {has} has"
    differ = ~np.isclose(first, second.reindex(first.index), rtol=1e-9, atol=0)
    for column, mask in zip(first, differ.T, strict=True):
        if mask.any():
            hint = " (another deadline or unit?)" * (column == "time")
            return f"{a} and {b} see another {column}{hint} in {name(first.index[mask])}"
    return None
