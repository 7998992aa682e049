"""Whether the rule that a run used was good enough at its draws."""

import numpy as np
import xarray as xr

from bayes_srt.fitting.plan import Plan
from bayes_srt.marginal import Lattice, Rule
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.likelihood import PROBES, Likelihood
from bayes_srt.results.integration_error import MAX_REFINEMENTS, TOLERANCE, worst_lattice_error

# A posterior this much wider than its nodes has tails, or a mode, that they seldom visit.
_TOO_WIDE = 3.0


def verify(
    likelihood: Likelihood, idata: xr.DataTree, plan: Plan, rng: np.random.Generator, cores: int
) -> tuple[Rule | None, float]:
    """Return a better rule if the run has to be repeated, and the lattice's error.

    Draws under nodes are exact if the nodes reach all of each person's posterior. The lattice then
    serves later integrals only, and is refined in ``idata`` without a new run.
    """
    posterior = idata["posterior"].to_dataset()
    if isinstance(plan.rule, Lattice):
        error = worst_lattice_error(likelihood, posterior, plan.rule, cores)
        return None if error <= TOLERANCE else plan.rule.refined(), error
    lattice = Lattice()
    for _ in range(MAX_REFINEMENTS):
        if (error := worst_lattice_error(likelihood, posterior, lattice, cores)) <= TOLERANCE:
            break
        lattice = lattice.refined()
    idata["posterior"].attrs["lattice"] = list(lattice)
    count = PROBES if likelihood.dear else 2 * PROBES
    mixtures = [likelihood(point) for point in likelihood.points(posterior, count)]
    survey = Survey.of(mixtures, lattice.reference()._replace(depth=ROUGH.depth))
    short = not survey.beyond(plan.rule) < _TOO_WIDE
    return survey.for_shifting(plan.node_error, rng) if short else None, error
