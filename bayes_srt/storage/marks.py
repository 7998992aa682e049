"""What a model is told by: its variables, and its densities at one point."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

from bayes_srt.graphs import in_double, interpret
from bayes_srt.models.description import graph_of
from bayes_srt.models.layout import BY_RESPONSE

_RESPONSES = 1000


def marks_of(model: pm.Model, draws: xr.DataTree) -> dict[str, Any]:
    """Name the variables, and evaluate the prior and some responses at the first draw."""
    first = [
        np.asarray(draws["posterior"][v.name].to_numpy()[0, 0], v.dtype) for v in model.free_RVs
    ]
    log_prior, log_densities = interpret(model.free_RVs, _densities(model))(*first)
    return {
        "variables": sorted(model.named_vars),
        "log_prior": float(log_prior),
        "log_densities": log_densities,
    }


@in_double
def _densities(model: pm.Model) -> list[Any]:
    terms = [pm.logp(variable, variable, warn_rvs=False).sum() for variable in model.free_RVs]
    terms += [potential.sum() for potential in model.potentials]

    # Responses to all items, each as that of another person, whose traits are made up.
    graph = graph_of(model)
    item, observed = interpret([], [graph.values["item"], graph.observed])()
    used = item >= 0
    item, observed = item[used], observed[used]
    count, n_traits = min(len(item), _RESPONSES), len(graph.description.family.traits)
    chosen = np.argsort(item, stable=True)[np.arange(count) * len(item) // count, None]
    traits = 3 * np.sin(np.arange(count * n_traits) ** 2).reshape(count, n_traits)
    values = {**graph.values, "item": pt.constant(item[chosen]), "traits": pt.constant(traits)}
    values |= {name: values[name][used][chosen] for name in BY_RESPONSE if name in values}
    exact = replace(graph.description, explicit=True)
    return [pt.add(0.0, 0.0, *terms), exact.log_likelihood(values, pt.constant(observed[chosen]))]


def difference(marks: Mapping[str, Any], recorded: Mapping[str, Any]) -> str | None:
    """Say in what a model differs from the one on record, if in anything."""

    def same(key: str, atol: float) -> bool:
        if recorded[key] is None:  # format 1 has no densities of responses
            return True
        return np.shape(marks[key]) == np.shape(recorded[key]) and np.allclose(
            marks[key], recorded[key], 1e-6, atol, equal_nan=True
        )

    if marks["variables"] != recorded["variables"] or not same("log_prior", 1e-4):
        return "other variables or priors"
    return None if same("log_densities", 1e-6) else "another distribution of the responses"
