"""A model as the call that built it, and the proof that the call gives it back."""

import json
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from bayes_srt import models
from bayes_srt.data import ResponseData
from bayes_srt.data.labels import rows_for
from bayes_srt.graphs import in_double, interpret
from bayes_srt.models.build import as_saved
from bayes_srt.models.description import description_of
from bayes_srt.models.rebuild import as_built
from bayes_srt.storage.values import Encoder, decode


@in_double
def log_prior(model: pm.Model, idata: xr.DataTree) -> float:
    """Evaluate the prior, and any Potentials, at the first draw. That tells priors apart."""
    terms = [pm.logp(variable, variable, warn_rvs=False).sum() for variable in model.free_RVs]
    terms += [potential.sum() for potential in model.potentials]
    first = [
        np.asarray(idata["posterior"][v.name].to_numpy()[0, 0], v.dtype) for v in model.free_RVs
    ]
    return float(np.sum(interpret(model.free_RVs, terms)(*first)))


def same_prior(model: pm.Model, idata: xr.DataTree, recorded: float) -> bool:
    """Say whether a model has the prior on record."""
    return bool(np.isclose(log_prior(model, idata), recorded, rtol=1e-6, atol=1e-4))


def write_recipe(model: pm.Model, idata: xr.DataTree) -> tuple[dict[str, Any], list[str]]:
    """Return the factory's name and arguments, and whatever they leave out of the model."""
    description = description_of(model)
    data, options, lost = description.data, dict(description.options), []
    if options.get("covariates") is not None:  # the table may list persons who are not in the fit
        table = rows_for(options["covariates"], data.persons, "person", "covariates")
        options["covariates"] = table.set_axis(data.persons)
    options["priors"] = {}
    for name, prior in description.priors.items():
        if obstacle := _obstacle(prior):
            lost.append(f"the prior of {name!r}, which is {obstacle}")
        else:
            options["priors"][name] = prior

    recipe = {
        "factory": description.family.name,
        "options": options,
        "unchecked": description.unchecked,
    }
    if recipe["factory"] not in models.__all__:
        lost.append("a factory of your own")
    if not lost:
        again = build(json.loads(json.dumps(Encoder()(recipe)), object_hook=decode), data)
        if added := sorted({*model.named_vars} - {*again.named_vars}):
            lost.append(f"the variables {added}, which were added to the model")
        elif not (as_built(model) and same_prior(again, idata, log_prior(model, idata))):
            lost.append("the changes made to the model after it was built")
    return recipe, lost


def _obstacle(prior: Any) -> str | None:
    if callable(prior):
        return "a function"
    try:
        Encoder()(prior)
    except TypeError as error:
        return str(error)
    return None


def build(recipe: Mapping[str, Any], data: ResponseData, own: Any = None) -> pm.Model:
    """Call the factory that a recipe names, or the user's own function of the data."""
    with as_saved({}, unchecked=recipe.get("unchecked", True)):  # version 0.1 does not say
        if own is not None:
            return own(data)
        factory = {name: getattr(models, name) for name in models.__all__}[recipe["factory"]]
        with warnings.catch_warnings(action="ignore"):  # they were given when it was first built
            return factory(data, **recipe["options"])
