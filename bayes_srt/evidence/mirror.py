"""The second mode that a prior with both signs gives to a trait, in reverse."""

import numpy as np
import pymc as pm

from bayes_srt.graphs import PLAIN_NUMPY
from bayes_srt.models.responses import parts_of

_SIMULATED = 1000
_NEGLIGIBLE = 0.05


def mirrored_traits(model: pm.Model, rng: np.random.Generator) -> list[str]:
    """Name the slopes whose prior lets their trait be reversed: chains never visit that mode."""
    parts, problems = parts_of(model), []
    blueprint = parts.blueprint
    for slope in blueprint.family.item_parameters:
        if slope.scales and slope.name in blueprint.priors and slope.name not in blueprint.known:
            values = parts.values[slope.name]
            try:
                drawn = pm.draw(values, _SIMULATED, random_seed=rng, mode=PLAIN_NUMPY)
            except NotImplementedError:  # a prior that has a density only
                drawn = np.array([-1.0])
            if np.mean(slope.direction(drawn) < 0) > _NEGLIGIBLE:
                problems.append(
                    f"The prior of {slope.name} lets its trait be reversed, and that mirror image "
                    "of the posterior, which can be half the evidence, is not counted. Give it a "
                    "prior that favours positive values, such as pm.Normal.dist(0.6, 0.3)."
                )
    return problems
