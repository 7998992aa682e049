"""From a family and data to a PyMC model."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import numpy as np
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
from bayes_srt.models.family import Family
from bayes_srt.models.layout import lay_out
from bayes_srt.models.meaning import check_meaning
from bayes_srt.models.parameters import Parameter, Prior, Values
from bayes_srt.models.population import Population
from bayes_srt.models.printing import show_numbers
from bayes_srt.models.priors import Choices, Priors, add_parameter, check_names

_SAVED: ContextVar[Mapping[str, Any] | None] = ContextVar("saved", default=None)


@contextmanager
def as_saved(defaults: Mapping[str, Prior | float], unchecked: bool) -> Iterator[None]:
    """Build any model with a saved fit's default priors, and perhaps its options as they are."""
    token = _SAVED.set({"defaults": defaults, "unchecked": unchecked})
    try:
        yield
    finally:
        _SAVED.reset(token)


def build_model(family: Family, data: ResponseData, options: Mapping[str, Any]) -> pm.Model:
    """Build a family's model, given all of its factory's arguments."""
    model = assemble(description := describe(family, data, options))
    if not description.unchecked:
        check_meaning(model)
    return model


def describe(family: Family, data: ResponseData, options: Mapping[str, Any]) -> Description:
    """Check a factory's arguments against its family, and gather all that the model needs."""
    persons, covariates = options.get("persons", "marginal"), options.get("covariates")
    if not (isinstance(persons, str) and persons in ("marginal", "explicit")):
        raise ValueError(
            "`persons` must be 'marginal' or 'explicit'. A table of persons goes in `covariates`."
        )
    saved = _SAVED.get() or {"unchecked": False}
    coding = None
    if covariates is not None:
        coding = learn_coding(covariates, data.persons, saved["unchecked"])
    columns = coding.columns(covariates, data.persons) if coding else None
    family.outcome.observe(data)  # names anything that the data lacks
    anchors = read_anchors(family, options.get("fixed"), data)
    family.outcome.check(data)
    for p in family.item_parameters:
        if p.check and p.name in anchors.known:
            p.check(data, anchors.known[p.name])
    population = family.population.given(coding, anchors.located, anchors.scaled)
    description = Description(
        family, population, data, persons == "explicit", columns, anchors.known, **saved
    )
    priors = {} if options.get("priors") is None else options["priors"]
    check_names(priors, description.parameters, family.traits)
    _refuse_priors_for_correlations(population, priors)
    # The priors that a family was given are idle for an item parameter that is fixed throughout.
    fixed = [name for name, known in anchors.known.items() if not np.isnan(known).any()]
    given = {name: prior for name, prior in family.priors.items() if name not in fixed}
    description = replace(description, priors=given | dict(priors), options=options)
    if description.own_traits and not description.explicit:
        raise ValueError("A prior for the persons needs persons='explicit'.")
    return description


def _refuse_priors_for_correlations(population: Population, priors: Priors) -> None:
    for p in population.correlations.values():
        if p.formula and p.name in priors:
            raise ValueError(
                f"Not every {p.name!r} goes with the other correlations. Give the prior to "
                f"{p.hyperparameters[0].name!r}, its correlation given some earlier traits."
            )


@in_double
def assemble(description: Description) -> pm.Model:
    """Make the PyMC model that a description gives."""
    family, data, population = description.family, description.data, description.population
    coding, measures = population.coding, family.outcome.measures
    choices = Choices(description.priors, description.defaults, description.prior_width)
    layout, observed = lay_out(family, data, description.covariates)
    coords: dict[str, Any] = {"person": data.persons, "item": data.items, **family.coords}
    coords["slot"] = np.arange(layout.item.shape[1])
    coords |= {"measure": measures} if measures else {}
    coords |= {"covariate": coding.center.index} if coding else {}
    with pm.Model(coords=coords, model=None) as model:
        values = {name: pm.Data(name, v, dims="item") for name, v in layout.constants.items()}
        declared = {p.name: p for p in description.parameters}

        def add(name: str) -> TensorVariable:
            if name not in values:
                p, known = declared[name], description.known.get(name)
                if p.listed:
                    known = np.where(
                        layout.constants[p.listed], np.nan if known is None else known, 0
                    )
                values[name] = add_parameter(p, choices, known, [*map(add, p.needs)])
            return values[name]

        for name in declared:
            add(name)
        for name, value in family.derived(values).items():
            pm.Deterministic(name, value, dims="item")
        _refuse_one_trait_twice(values, description.explicit or coding is not None)

        values = layout.variables() | values
        values["item"] = pm.Data("item_index", layout.item, dims=("person", "slot"))
        if (position := layout.serial_position) is not None:
            values["serial_position"] = pm.Data(
                "serial_position", position, dims=("person", "slot")
            )
        if coding:
            dims = ("person", "covariate")
            values["covariates"] = pm.Data("covariates", layout.covariates, dims=dims)
        if description.explicit:
            values["traits"] = _add_persons(population, values, description.priors)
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
        trait = Parameter(name, ("person",), formula=lambda: population.next_trait(values, traits))
        traits.append(add_parameter(trait, Choices(priors)))
    return pt.stack(traits, axis=1)
