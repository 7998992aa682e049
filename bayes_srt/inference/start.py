"""Where a search or a chain starts."""

import numpy as np

from bayes_srt.marginal.lattice import Floats
from bayes_srt.models.priors import free_name
from bayes_srt.models.responses import parts_of
from bayes_srt.posterior.density import Density


def starting_point(density: Density) -> Floats:
    """Take the model's initial point, with any declared starts, and with positive slopes.

    A prior that is symmetric about zero would leave the direction of a trait to chance.
    """
    start, at_start = density.start, density.constrain(density.start)
    declared = parts_of(density.model).blueprint.parameters
    for parameter in (p for own in declared for p in (own, *own.hyperparameters)):
        name = free_name(density.model, parameter.name)
        if parameter.scales and name in at_start and parameter.direction(at_start[name]) <= 0:
            moved = density.unconstrain(name, 0.5)
        elif parameter.start is not None:
            moved = density.unconstrain(parameter.name, parameter.start)
        else:
            continue
        start = np.where(np.isnan(moved), start, moved)
    return start
