"""From a family and data to a PyMC model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import Constant
from pytensor.tensor import TensorVariable

from bayes_srt.data import ResponseData
from bayes_srt.data.covariates import learn_coding
from bayes_srt.graphs import in_double
from bayes_srt.models.anchors import read_anchors
from bayes_srt.models.description import Description, responses_variable
from bayes_srt.models.family import Family, Values
from bayes_srt.models.layout import lay_out
from bayes_srt.models.meaning import check_meaning
from bayes_srt.models.parameters import Parameter
from bayes_srt.models.population import Population, population_of
from bayes_srt.models.printing import show_numbers
from bayes_srt.models.priors import Priors, add_parameter, check_names

_UNCHECKED = ContextVar("unchecked", default=False)


@contextmanager
def building(unchecked: bool) -> Iterator[None]:
    """Take the options of any model as they are, as is due to a fit that was saved with them."""
    token = _UNCHECKED.set(unchecked)
    try:
        yield
    finally:
        _UNCHECKED.reset(token)


def build_model(
    family: Family,
    data: ResponseData,
    *,
    persons: Literal["marginal", "explicit"] = "marginal",
    covariates: pd.DataFrame | pd.Series | None = None,
    fixed: pd.DataFrame | pd.Series | None = None,
    priors: Priors | None = None,
) -> pm.Model:
    """Build a family's model; `factory` documents the options."""
    if not (isinstance(persons, str) and persons in ("marginal", "explicit")):
        raise ValueError(
            "`persons` must be 'marginal' or 'explicit'. A table of persons goes in `covariates`."
        )
    explicit, priors = persons == "explicit", {} if priors is None else priors
    unchecked = _UNCHECKED.get()
    coding = None if covariates is None else learn_coding(covariates, data.persons, unchecked)
    columns = coding.columns(covariates, data.persons) if coding else None
    family.observe(data)  # names anything that the data lacks
    anchors = read_anchors(family, fixed, data)
    family.check(data, anchors.known)
    population = population_of(family, coding, anchors.located, anchors.scaled)
    description = Description(family, population, data, explicit, columns, anchors.known, priors)
    check_names(priors, description.parameters, family.traits)
    if description.own_traits and not explicit:
        raise ValueError("A prior for the persons needs persons='explicit'.")
    model = assemble(replace(description, priors=dict(priors), unchecked=unchecked))
    if not unchecked:
        check_meaning(model)
    return model


@in_double
def assemble(description: Description) -> pm.Model:
    """Make the PyMC model that a description describes."""
    family, data, coding = description.family, description.data, description.population.coding
    explicit, priors, width = description.explicit, description.priors, description.prior_width
    layout, observed = lay_out(family, data, description.covariates)
    coords: dict[str, Any] = {"person": data.persons, "item": data.items, **family.coords}
    coords["slot"] = np.arange(layout.item.shape[1])
    coords |= {"measure": family.measures} if family.measures else {}
    coords |= {"covariate": coding.center.index} if coding else {}
    with pm.Model(coords=coords, model=None) as model:
        values: dict[str, TensorVariable] = {}
        if family.suspect is not None:
            values["suspect"] = pm.Data("suspect", family.suspect, dims="item")
        for p in description.parameters:
            known, needed = description.known.get(p.name), [values[name] for name in p.needs]
            values[p.name] = add_parameter(p, priors, width, known, needed)
        for name, value in family.derived(values).items():
            pm.Deterministic(name, value, dims="item")
        _refuse_one_trait_twice(values, explicit or coding is not None)

        values = layout.variables() | values
        values["item"] = pm.Data("item_index", layout.item, dims=("person", "slot"))
        if coding:
            dims = ("person", "covariate")
            values["covariates"] = pm.Data("covariates", layout.covariates, dims=dims)
        if explicit:
            values["traits"] = _add_persons(description.population, values, priors)
        model.register_rv(
            responses_variable(description, values),
            "responses",
            observed=pytensor.shared(observed, name="observed"),
            dims=("person", "slot", "measure")[: observed.ndim],
        )
    show_numbers(model)
    return model


def _refuse_one_trait_twice(values: Values, needs_two: bool) -> None:
    if needs_two and isinstance(rho := values.get("rho"), Constant) and abs(rho.data) > 0.999:
        raise ValueError(
            "With covariates or explicit persons, a fixed `rho` must lie between -0.999 and 0.999."
        )


def _add_persons(population: Population, values: Values, priors: Priors) -> TensorVariable:
    """Create each trait given the one before, and return them as (person, trait)."""
    traits: list[TensorVariable] = []
    for name in population.traits:
        trait = Parameter(name, ("person",), lambda _: population.next_trait(values, traits))
        traits.append(add_parameter(trait, priors, width=1))
    return pt.stack(traits, axis=1)
