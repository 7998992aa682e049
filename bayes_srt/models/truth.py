"""The parameter values that a user gives to `simulate`, checked and in their full shapes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.arguments import check_count
from bayes_srt.arrays import Floats
from bayes_srt.models.description import Description
from bayes_srt.models.parameters import Parameter


def read_truth(
    description: Description, given: Mapping[str, Any], n_items: int | None
) -> tuple[pd.Index, dict[str, Floats]]:
    """Return the items' labels, and the values by name."""
    family, coding, given = description.family, description.population.coding, dict(given.items())
    as_difficulty = family.has_difficulty and "difficulty" in given and "intercept" not in given
    if as_difficulty:
        given["intercept"] = given.pop("difficulty")
    names = [parameter.name for parameter in description.parameters]
    optional = [p.name for p in description.population.correlations.values() if p.name != "rho"]
    optional += [f"{trait}_mean" for trait in description.population.located]
    given = {**dict.fromkeys(optional, np.zeros(())), **given}
    if set(given) != set(names):
        lacking = [name for name in names if name not in given]
        unknown = [name for name in given if name not in names]
        unused = coding is None and any(str(name).endswith("_effect") for name in given)
        raise ValueError(
            f"{family.title} takes the parameters {names}."
            + bool(lacking) * f" Give a value for {lacking} too."
            + bool(unknown) * f" It has no {unknown}: check the spelling, and the `parts`."
            + unused * " Effects need `covariates`."
        )

    by_item = [
        given[p.name]
        for p in family.item_parameters
        if p.dims and np.ndim(given[p.name]) == len(p.dims)
    ]
    labelled = [value.index for value in by_item if isinstance(value, pd.Series | pd.DataFrame)]
    if not all(index.equals(labelled[0]) for index in labelled):
        raise ValueError("The parameters list different items; give them all the same index.")
    if n_items is None and not by_item:
        raise ValueError("No parameter has a value per item, so pass `n_items`.")
    count = check_count("n_items", max(map(len, by_item)) if n_items is None else n_items)

    coords = {"item": range(count), "covariate": coding.center.index if coding else []}
    coords |= family.coords
    values = {p.name: _full(p, given[p.name], coords) for p in description.parameters}
    _check_correlations(description, values)
    if as_difficulty:
        values["intercept"] *= -values["ability_slope"]
    return (labelled[0] if labelled else pd.RangeIndex(count)).rename("item"), values


def _check_correlations(description: Description, values: Mapping[str, Floats]) -> None:
    population = description.population
    matrix = np.eye(len(population.traits))
    for (i, j), r in population.usual(values).correlations.items():
        matrix[i, j] = matrix[j, i] = r
    if np.linalg.eigvalsh(matrix)[0] < -1e-9:
        names = [p.name for p in population.correlations.values()]
        raise ValueError(f"No traits can have these correlations at once: {names}. Weaken one.")


def _full(parameter: Parameter, value: Any, coords: Mapping[str, Any]) -> Floats:
    name, dims, (low, high) = parameter.name, parameter.dims, parameter.bounds
    if dims == ("covariate",) and isinstance(value, Mapping | pd.Series):
        if set(value.keys()) != set(coords["covariate"]):
            raise ValueError(f"{name!r} needs a value for each of {list(coords['covariate'])}.")
        value = [value[label] for label in coords["covariate"]]
    if len(dims) == 2 and isinstance(value, pd.DataFrame) and set(value) == set(coords[dims[1]]):
        value = value.sort_index(axis=1)
    value, shape = np.asarray(value, dtype=float), tuple(len(coords[dim]) for dim in dims)
    try:
        value = np.broadcast_to(value, shape).copy()
    except ValueError:
        raise ValueError(
            f"{name!r} has shape {value.shape}, but needs {shape} for {dims}."
        ) from None
    if not np.isfinite(value).all():
        raise ValueError(f"{name!r} must be finite.")
    zero = low == 0 and np.any(value == 0) and not parameter.may_be_zero
    if zero or not np.all((low <= value) & (value <= high)):
        raise ValueError(f"{name!r} must lie between {low} and {high}.")
    return value
