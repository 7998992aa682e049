"""Giving a model that was built today the default priors of a saved fit."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pymc as pm
from pytensor.graph import graph_replace

from bayes_srt.data.covariates import Coding, learn_coding
from bayes_srt.graphs import in_double
from bayes_srt.models.description import Description, description_of
from bayes_srt.models.rebuild import rebuild
from bayes_srt.posterior.provenance import data_of, other_data
from bayes_srt.storage.values import Encoder


def levels_of(coding: Coding | None) -> list[list[str] | None]:
    """List each covariate's levels, or None for a number."""
    return [None if v is None else list(v) for v in coding.levels.values()] if coding else []


@in_double
def with_saved_priors(model: pm.Model, recipe: Mapping[str, Any]) -> pm.Model:
    """Return the model itself if it has a recipe's defaults, and otherwise a copy that does.

    The copy keeps what the user added to the model, or fixed with ``pm.do``.
    """
    description = description_of(model)
    changes = _changes(description, recipe) if description.family.name == recipe["factory"] else {}
    if not changes:
        return model
    plain = rebuild(model)
    if other_data(model, data_of(plain)):  # a copy would hide that
        return model
    copy = rebuild(model, **changes)
    _add(copy, model, [v for name, v in model.named_vars.items() if name not in plain.named_vars])
    fixed = {
        v.name: model[v.name].eval()
        for v in plain.free_RVs
        if v.name in copy and v.name in model and model[v.name].owner is None
    }
    return pm.do(copy, fixed) if fixed else copy


def _changes(description: Description, recipe: Mapping[str, Any]) -> dict[str, Any]:
    own, encode, changes = description.default_priors, Encoder(), dict[str, Any]()
    if encode({name: recipe["defaults"].get(name, p) for name, p in own.items()}) != encode(own):
        changes["defaults"] = recipe["defaults"]
    if description.prior_width != recipe["prior_width"]:
        changes["prior_width"] = recipe["prior_width"]
    if (count := recipe.get("selected_among", 0)) > description.selected_among:
        changes["selected_among"] = count
    population, persons = description.population, description.data.persons
    if population.coding and levels_of(population.coding) != recipe["levels"]:
        table = description.options["covariates"]  # version 0.1 kept each spelling of an accent
        coding = learn_coding(table, persons, verbatim=True)
        changes["population"] = replace(population, coding=coding)
        changes["covariates"] = coding.columns(table, persons)
    return changes


def _add(copy: pm.Model, model: pm.Model, added: list[Any]) -> None:
    """Make some variables of a model depend on those of its copy, and belong to that."""
    if not added:
        return
    for dim, labels in model.coords.items():
        if dim not in copy.coords:
            copy.add_coord(dim, labels, length=model.dim_lengths[dim])
    shared = {model[name]: v for name, v in copy.named_vars.items() if name in model}
    shared = {old: new for old, new in shared.items() if old.type == new.type}
    for old, new in zip(added, graph_replace(added, shared, strict=False), strict=True):
        dims = model.named_vars_to_dims.get(old.name)
        if old in model.basic_RVs:
            observed = model.rvs_to_values[old] if old in model.observed_RVs else None
            transform = model.rvs_to_transforms[old]
            copy.register_rv(
                new, old.name, observed=observed, dims=dims, default_transform=transform
            )
            continue
        for group in "deterministics", "potentials", "data_vars":
            if old in getattr(model, group):
                getattr(copy, group).append(new)
        copy.add_named_variable(new, dims)
