"""Choosing the lattice for a fit, and verifying it afterwards."""

from collections.abc import Sequence

import numpy as np
import xarray as xr

from bayes_srt.marginal import Lattice, Mixture, cheap_lattices
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.parallel import thread_map

TOLERANCE = 0.01  # in the total log-likelihood
MAX_REFINEMENTS = 4
_CHECKED_DRAWS = 40


def choose_lattice(integrands: Sequence[Mixture]) -> Lattice:
    """Return the cheapest lattice that is well within tolerance at some typical parameters."""
    exact = [integrand.total(Lattice()) for integrand in integrands]
    for lattice in cheap_lattices(len(integrands[0].groups[0].base)):
        # The margin is for the draws that will be less typical.
        if all(
            abs(integrand.total(lattice) - total) < TOLERANCE / 3
            for integrand, total in zip(integrands, exact, strict=True)
        ):
            return lattice
    return Lattice()


def lattice_error(integrand: Mixture, lattice: Lattice) -> float:
    """Measure how far the total log-likelihood is from that on a finer, wider lattice."""
    return abs(integrand.total(lattice) - integrand.total(lattice.reference()))


def worst_lattice_error(
    likelihood: Likelihood, posterior: xr.Dataset, lattice: Lattice, cores: int
) -> float:
    """Return the largest `lattice_error` among draws spread evenly over all chains."""
    if likelihood.explicit:
        return 0.0
    # The general integral is dear, and each of its persons has been checked by doubling already.
    count = 1 if likelihood.dear else 4 if likelihood.general else _CHECKED_DRAWS
    points = likelihood.points(posterior, count)
    return float(np.max(thread_map(lambda p: lattice_error(likelihood(p), lattice), points, cores)))
