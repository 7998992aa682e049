"""What a fit expects of each item along one trait, with the other traits at their means."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.models.layout import Layout
from bayes_srt.results.result import Result

_DRAWS = 100  # that show where an item's times lie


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
    description = replace(fit.likelihood.graph.description, explicit=True)
    usual = description.population.usual(values)
    grid = np.tile(np.array(usual.mean, float), (41, 1))
    grid[:, k] += np.linspace(-3, 3, len(grid)) * usual.sd[k]
    item, traits, at = np.repeat(items, len(grid)), np.tile(grid, (len(items), 1)), pt.dmatrix()

    def given(slots: Any) -> dict[str, Any]:
        order, n_items = np.empty(0, np.int32), np.array(data.n_items)
        midway, known = np.zeros(slots.shape), description.constants
        layout = Layout(slots.astype(np.int32), order, n_items, data.deadline, None, known, midway)
        estimates = {name: pytensor.shared(v) for name, v in values.items()}
        return layout.variables() | estimates | {"traits": at}

    def draws() -> Any:
        drawn = description.draw(
            given(np.tile(item[:, None], _DRAWS)), pt.random.shared_rng(seed=0)
        )
        return interpret([at], [drawn[2]])(traits)[0]

    deadline = None if data.deadline is None else data.deadline[item]
    observed, weight = family.outcome.nodes(len(item), deadline, draws)

    # Each outcome is the one response of a person of its own.
    responses = pytensor.shared(observed.reshape(weight.size, 1, *observed.shape[2:]))
    log_density = description.log_likelihood(
        given(np.repeat(item, weight.shape[1])[:, None]), responses
    )
    outputs = [log_density, pt.grad(log_density.sum(), at)[:, k]]
    log_f, slope = interpret([at], outputs)(np.repeat(traits, weight.shape[1], axis=0))

    shape = len(items), len(grid), weight.shape[1]
    probability = (np.exp(log_f) * weight.ravel()).reshape(shape)
    information = (probability * np.where(probability > 0, slope.reshape(shape), 0) ** 2).sum(
        axis=-1
    )
    return Curves(
        grid[:, k], observed.reshape(shape + observed.shape[2:]), probability, information
    )
