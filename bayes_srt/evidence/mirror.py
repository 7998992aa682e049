"""Modes that mirror the sampled one, and hold evidence that no chain has seen."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pymc as pm

from bayes_srt.arrays import Floats
from bayes_srt.evidence.target import Target
from bayes_srt.graphs import PLAIN_NUMPY
from bayes_srt.models.description import graph_of, has_responses

_SIMULATED = 1000
_NEGLIGIBLE = 0.05
_APART = 0.5  # posterior SDs between two means
_TRIED_DRAWS = 3


def unvisited_modes(model: pm.Model, target: Target, rng: np.random.Generator) -> list[str]:
    """Give a sentence for each such mode that can be found."""
    if has_responses(model):
        return list(_reversed_traits(model, rng))

    def unchanged(image: dict[str, Floats], k: int) -> bool:
        x = target.unconstrain({name: v[0, k] for name, v in (target.draws | image).items()})
        elsewhere = np.isfinite(x).all() and not np.allclose(x, target.x[0, k])
        return bool(elsewhere and abs(target(x)[0] - target.logp[0, k]) < 1e-5)

    for change, image in _images(target.draws):
        if all(unchanged(image, k) for k in range(_TRIED_DRAWS)):
            return [
                f"The density is the same with {change} {[*image]}, but the chains stay in one of "
                "those modes, so the evidence is too low. Identify the model, with an ordered "
                "transform or a positive prior."
            ]
    return []


def _images(draws: dict[str, Floats]) -> Iterator[tuple[str, dict[str, Floats]]]:
    """Relabel or negate variables, wherever that moves the draws."""

    def moves(image: dict[str, Floats]) -> bool:
        shifts = [draws[name] - other for name, other in image.items()]
        return any((abs(s.mean((0, 1))) > _APART * s.std((0, 1))).any() for s in shifts)

    for size in sorted({n for values in draws.values() for n in values.shape[2:] if n > 1}):
        order = np.array([1, 0, *range(2, size)])
        swapped = {
            name: np.take(v, order, axis=v.shape.index(size, 2))
            for name, v in draws.items()
            if size in v.shape[2:]
        }
        if moves(swapped):
            yield "two components exchanged in", swapped
    negated = {name: -values for name, values in draws.items() if moves({name: -values})}
    for names in *combinations(negated, 1), *combinations(negated, 2):
        yield "the opposite sign for", {name: negated[name] for name in names}


def _reversed_traits(model: pm.Model, rng: np.random.Generator) -> Iterator[str]:
    graph = graph_of(model)
    description = graph.description
    for slope in description.family.item_parameters:
        if (
            slope.scales
            and slope.name in description.priors
            and slope.name not in description.known
        ):
            values = graph.values[slope.name]
            try:
                drawn = pm.draw(values, _SIMULATED, random_seed=rng, mode=PLAIN_NUMPY)
            except NotImplementedError:  # a prior that has a density only
                drawn = np.array([-1.0])
            if np.mean(slope.direction(drawn) < 0) > _NEGLIGIBLE:
                yield (
                    f"The prior of {slope.name} lets its trait be reversed, and that mirror image "
                    "of the posterior, which can be half the evidence, is not counted. Use a "
                    "prior that favours positive values."
                )
