"""Planning a run from the posterior's mode, and a second one from what went wrong."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.fitting.plan import Plan
from bayes_srt.fitting.start import find_mode, starting_point
from bayes_srt.marginal.lattice import ROUGH, Lattice
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, hold, survey
from bayes_srt.results.diagnostics import Diagnostics
from bayes_srt.results.integration_error import choose_lattice
from bayes_srt.results.likelihood import Likelihood

_DRAWS = 1000
_PROBES = 12
# SD over the probes of log posterior - log normal approximation. A good fit gives 1 or 2.
_FAR_FROM_NORMAL = 3.0
_MAYBE_EMPTY = 0.3  # SD of the log of a group's share
_COLLAPSE = 1.0  # of a log spread, from its initial value


def first_plan(
    density: Density, likelihood: Likelihood, chains: int, rng: np.random.Generator, cores: int
) -> Plan:
    """Whiten by the normal approximation, and choose the lattice and the tuning by its draws."""
    if likelihood.explicit:  # the mode is far from the mass, and the Hessian too large
        return Plan(starting_point(density), None, Lattice(), chains, _DRAWS, 500, 0.8)
    posterior, start = partial(density, lattice=ROUGH), starting_point(density)
    blocks = Blocks(density.items()) if likelihood.large else None

    def approximate(objective: Objective) -> tuple[Floats, Floats, Floats, bool]:
        mode = find_mode(density, objective, start, 1e-3, cores)
        peak = survey(objective, mode, 1e-3, cores, blocks)
        root = peak.root(least_curvature=0.05)
        w = rng.standard_normal((_PROBES, len(root)))
        probes = peak.x + w @ root
        gap = np.array([posterior(x)[0] for x in probes]) + (w**2).sum(axis=1) / 2
        possible = np.isfinite(gap)
        return peak.x, root, probes[possible], possible.all() and gap.std() < _FAR_FROM_NORMAL

    center, root, probes, near_normal = approximate(posterior)
    # The mode of a learned spread can lie in the neck of its funnel, far from all the mass.
    collapsed = ~density.in_likelihood & density.transformed & (center < start - _COLLAPSE)
    if collapsed.any() and not near_normal:
        center, root, probes, _ = approximate(hold(posterior, collapsed, start))
    points = [density.constrain(x) for x in probes]
    lattice = choose_lattice([likelihood(point) for point in points])
    # For a normal posterior, an acceptance rate of 0.65 gives most per gradient.
    tune, target_accept = (100, 0.65) if near_normal else (300, 0.8)
    if likelihood.family.population.classes:
        shares = [likelihood.parameters(point)["prevalence"] for point in points]
        if np.std(np.log(shares)) > _MAYBE_EMPTY:  # then nothing holds the group's mean: a funnel
            tune, target_accept = 300, 0.92
    return Plan(center, root, lattice, chains, _DRAWS, tune, target_accept)


def more_careful(plan: Plan, diagnostics: Diagnostics, x: Floats) -> Plan:
    """Take smaller steps or more draws, after a run that drew x."""
    if plan.root is not None:
        # The draws so far correct the whitening, as far as their number allows.
        flat = x.reshape(-1, x.shape[-1])
        trust = 1 / (1 + 10 * flat.shape[1] / max(np.nan_to_num(diagnostics.min_ess_tail), 400))
        covariance = trust * np.cov(flat.T) + (1 - trust) * plan.root @ plan.root.T
        root = np.linalg.cholesky(np.atleast_2d(covariance))
        plan = replace(plan, center=flat.mean(axis=0), root=root, tune=500)
    if diagnostics.divergences:
        return replace(plan, target_accept=1 - (1 - plan.target_accept) / 4)
    return replace(plan, draws=2 * plan.draws)
