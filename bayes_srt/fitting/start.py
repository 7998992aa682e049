"""Where a search or a chain starts, and the mode that it leads to."""

import numpy as np
from scipy.sparse import eye_array

from bayes_srt.arrays import Floats
from bayes_srt.models.description import description_of
from bayes_srt.models.priors import free_name
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, ascend, climb


def starting_point(density: Density) -> Floats:
    """Take the model's initial point, with any declared starts, and with positive slopes.

    A prior that is symmetric about zero would leave the direction of a trait to chance.
    """
    start, at_start = density.start, density.constrain(density.start)
    declared = description_of(density.model).parameters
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


def find_mode(
    density: Density, posterior: Objective, x: Floats, tolerance: float, cores: int
) -> Floats:
    """Climb from a starting point x."""
    if description_of(density.model).family.population.classes and np.isfinite(posterior(x)[0]):
        # Scaled steps can leap to a mode that reads a slow minority as a fast majority.
        x = ascend(posterior, x, eye_array(len(x), format="csr"), 1e-2, steps=300)
    return climb(posterior, x, tolerance, Blocks(density.items()), cores)
