"""Where a search or a chain starts."""

import numpy as np

from bayes_srt.marginal.lattice import Floats
from bayes_srt.models.priors import free_name
from bayes_srt.models.responses import parts_of
from bayes_srt.posterior.density import Density


def starting_point(density: Density) -> Floats:
    """Take the model's initial point, with positive slopes.

    A prior that is symmetric about zero would leave the direction of a trait to chance.
    """
    start, at_start = density.start, density.constrain(density.start)
    for parameter in parts_of(density.model).blueprint.family.item_parameters:
        name = free_name(density.model, parameter.name)
        if parameter.scales and name in at_start and parameter.direction(at_start[name]) <= 0:
            positive = density.unconstrain(name, 0.5)
            start = np.where(np.isnan(positive), start, positive)
    return start
