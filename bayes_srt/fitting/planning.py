"""Planning a run from the posterior's mode, and a second one from what went wrong."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.fitting.plan import Plan
from bayes_srt.fitting.start import (
    LEAST_NODES,
    climb_placing,
    find_mode,
    rough_rule,
    starting_point,
)
from bayes_srt.marginal import Lattice, Nodes, Rule
from bayes_srt.models.likelihood import PROBES, Likelihood
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, block_covariance, hold, survey
from bayes_srt.posterior.pooling import Pooling, spreads_of
from bayes_srt.results.diagnostics import Diagnostics
from bayes_srt.results.integration_error import choose_lattice

_DRAWS = 1000
_LEAST_CURVATURE = 0.05
# SD over the probes of log posterior - log normal approximation. A good fit gives 1 or 2.
_FAR_FROM_NORMAL = 3.0
_MAYBE_EMPTY = 0.3  # SD of the log of a class's share
_INFORMATION = 0.2  # roughly, of one response about a log slope
# Few responses to an item leave heavy tails, which a quarter turn does not cross.
_FEW_RESPONSES, _FURTHER = 300, 1.6
_COLLAPSE = 1.0  # of a log spread, from its initial value


def first_plan(
    density: Density, likelihood: Likelihood, chains: int, rng: np.random.Generator, cores: int
) -> Plan:
    """Whiten by the normal approximation, and choose the rule and the tuning by its draws."""
    if likelihood.explicit:  # the mode is far from the mass, and the Hessian too large
        guess = _INFORMATION * likelihood.data.responses_per_item.mean()
        x = starting_point(density)
        pooling, start = Pooling.at(density, x, np.full(len(x), np.inf), least=guess)
        return Plan(start, None, pooling, Lattice(), chains, _DRAWS, 500, 0.8, "nuts")
    blocks, (x, rule) = Blocks(density.items()), find_mode(likelihood, density, 0.05, cores)
    covariance = block_covariance(partial(density, lattice=rule), x, blocks, cores)
    pooling, start = Pooling.at(density, x, covariance.diagonal())

    def approximate(held: np.ndarray, y: Floats) -> tuple[Floats, Floats, Floats, bool, Rule]:
        def under(rule: Rule) -> Objective:
            return hold(pooling.wrap(partial(density, lattice=rule)), held, density.start)

        def rule_at(y: Floats) -> Rule:
            return rough_rule(likelihood, density, pooling(y))

        mode, rule = climb_placing(under, rule_at, y, 1e-2, blocks, cores)
        peak = survey(under(rule), mode, 1e-3, cores, blocks if likelihood.large else None)
        if isinstance(rule, Nodes) and rule.count.max() > LEAST_NODES:
            # With narrow persons, the nodes' error can cancel a curvature.
            peak = peak.no_flatter_than(under(likelihood.rough), _LEAST_CURVATURE)
        root = peak.root(_LEAST_CURVATURE)
        w = rng.standard_normal((PROBES, len(root)))
        probes, posterior = peak.x + w @ root, pooling.wrap(partial(density, lattice=rule))
        gap = np.array([posterior(y)[0] for y in probes]) + (w**2).sum(axis=1) / 2
        possible = np.isfinite(gap)
        near_normal = possible.all() and gap.std() < _FAR_FROM_NORMAL
        return peak.x, root, probes[possible], near_normal, rule

    center, root, probes, near_normal, rule = approximate(np.zeros(len(x), bool), start)
    # Under other priors of the user's, the mode of a spread can still lie in a funnel's neck.
    collapsed = ~density.in_likelihood & density.transformed & (center < density.start - _COLLAPSE)
    if (collapsed := collapsed & ~spreads_of(density)).any() and not near_normal:
        center, root, probes, _, rule = approximate(collapsed, starting_point(density))
    points = [density.constrain(pooling(y)) for y in probes]
    node_error = 2 * Plan.node_error if likelihood.dear else Plan.node_error
    if not likelihood.general:
        rule = choose_lattice([likelihood(point) for point in points])
    elif isinstance(rule, Nodes) and rule.count.max() > LEAST_NODES and points:
        # Narrow persons leave the nodes of the mode as soon as the parameters move.
        rule = likelihood.survey(points).for_shifting(node_error, rng)
    tune, target_accept = 100 if near_normal else 300, 0.8
    for own in likelihood.family.population.classes:
        shares = [likelihood.parameters(point)[own.share.name] for point in points]
        if np.std(np.log(shares)) > _MAYBE_EMPTY:  # then nothing holds the class's mean: a funnel
            tune, target_accept = 300, 0.92
    plan = Plan(center, root, pooling, rule, chains, _DRAWS, tune, target_accept, "hmc")
    few = likelihood.data.responses_per_item.mean() < _FEW_RESPONSES and not likelihood.dear
    return replace(plan, reach=_FURTHER if few else plan.reach, node_error=node_error)


def more_careful(plan: Plan, diagnostics: Diagnostics, y: Floats) -> Plan:
    """Take smaller steps or more draws, after a run that drew y."""
    if plan.root is not None:
        # The draws so far correct the whitening, as far as their number allows.
        flat = y.reshape(-1, y.shape[-1])
        trust = 1 / (1 + 10 * flat.shape[1] / max(np.nan_to_num(diagnostics.min_ess_tail), 400))
        covariance = trust * np.cov(flat.T) + (1 - trust) * plan.root @ plan.root.T
        variances, axes = np.linalg.eigh(np.atleast_2d(covariance))
        root = axes * np.sqrt(variances) @ axes.T
        plan = replace(plan, center=flat.mean(axis=0), root=root, tune=500)
    plan = replace(plan, reach=_FURTHER, node_error=plan.node_error / 2, verified=False)
    if diagnostics.divergences:
        return replace(plan, target_accept=1 - (1 - plan.target_accept) / 4)
    return replace(plan, draws=2 * plan.draws)
