"""What a fit expects of each item along one trait, with the other traits at their means."""

from typing import Any, NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.models.layout import Layout
from bayes_srt.results.result import Result


class Curves(NamedTuple):
    """Outcomes with their probabilities as (item, level, node), and information (item, level)."""

    levels: Floats
    observed: NDArray[Any]
    probability: Floats
    information: Floats


def trait_curves(fit: Result, trait: str, items: NDArray[np.intp]) -> Curves:
    """Evaluate some items at the estimates, over 3 population SDs each way."""
    family, data, values = fit.family, fit.data, fit.parameters
    if trait not in family.traits:
        raise ValueError(f"{family.title} has no trait {trait!r}. It has {list(family.traits)}.")
    k = family.traits.index(trait)
    grid = np.tile([values.get(f"{name}_mean", 0.0) for name in family.traits], (41, 1))
    grid[:, k] += np.linspace(-3, 3, len(grid)) * values.get(f"{trait}_sd", 1.0)

    item, traits = np.repeat(items, len(grid)), np.tile(grid, (len(items), 1))
    by_case = {p.name: values[p.name][item] for p in family.item_parameters if p.dims}
    by_case |= {} if data.deadline is None else {"deadline": data.deadline[item]}
    observed, weight = family.outcomes(by_case, traits)

    # Each outcome is the one response of a person of its own.
    slots = np.repeat(item, weight.shape[1]).astype(np.int32)[:, None]
    layout = Layout(
        slots, np.empty(0, np.int32), np.array(data.n_items), data.deadline, None, family.suspect
    )
    known = layout.variables() | {name: pytensor.shared(v) for name, v in values.items()}
    responses = pytensor.shared(observed.reshape(len(slots), 1, *observed.shape[2:]))
    at = pt.dmatrix()
    log_density = family.form(known, responses).log_likelihood(at)
    outputs = [log_density, pt.grad(log_density.sum(), at)[:, k]]
    log_f, slope = interpret([at], outputs)(np.repeat(traits, weight.shape[1], axis=0))

    shape = len(items), len(grid), weight.shape[1]
    probability = (np.exp(log_f) * weight.ravel()).reshape(shape)
    information = (probability * slope.reshape(shape) ** 2).sum(axis=-1)
    return Curves(
        grid[:, k], observed.reshape(shape + observed.shape[2:]), probability, information
    )
