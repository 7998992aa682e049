"""Where a search or a chain starts, and the mode that it leads to."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import eye_array

from bayes_srt.arrays import Floats
from bayes_srt.marginal import Lattice, Rule
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.description import description_of
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.models.parameters import with_hyperparameters
from bayes_srt.models.priors import free_name
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, ascend, block_covariance, climb, hold
from bayes_srt.posterior.pooling import spreads_of

_PLACINGS = 40
LEAST_NODES, _MOST_NODES = 32, 2048
_SPIKE = 10.0  # a loss of log mass, by Laplace's approximation, that is not its noise
_SETTLED = 0.05  # the gain in log density that no longer moves the persons


def starting_point(density: Density) -> Floats:
    """Take the model's initial point, with any declared starts, and with positive slopes.

    A prior that is symmetric about zero would leave the direction of a trait to chance.
    """
    start, at_start = density.start, density.constrain(density.start)
    for parameter in with_hyperparameters(description_of(density.model).parameters):
        name = free_name(density.model, parameter.name)
        if parameter.scales and name in at_start and parameter.direction(at_start[name]) <= 0:
            moved = density.unconstrain(name, 0.5)
        elif parameter.start is not None:
            moved = density.unconstrain(parameter.name, parameter.start)
        else:
            continue
        start = np.where(np.isnan(moved), start, moved)
    return start


def rough_rule(likelihood: Likelihood, density: Density, x: Floats) -> Rule:
    """Give a rule under which the likelihood is smooth and cheap near x."""
    if not likelihood.general:
        return ROUGH
    mixture = likelihood(density.constrain(x))
    if density.n_integrals != len(mixture.groups):
        raise ValueError(
            "The model has a second likelihood of responses, as in a Potential, and nodes are "
            "placed for one only. Use pm.sample, and then bayes_srt.Fit."
        )
    survey = Survey.of([mixture], likelihood.rough)
    more = np.clip(magnification(survey), 1, _MOST_NODES / LEAST_NODES)
    return survey.nodes(LEAST_NODES * 2 ** round(np.log2(more)))


def magnification(survey: Survey) -> float:
    """Give roughly the relative error in a Hessian over that in the variance of a person's nodes.

    Where all persons shift together, the curvature is a small difference of terms as large as
    their precision. The nodes' errors in those average out over the persons.
    """
    precision = 1 / np.linalg.eigvalsh(survey.covariance)[..., 0].clip(1e-12)  # (group, person)
    return float(np.sqrt(np.mean(precision**2) / precision.shape[1]))


def climb_placing(
    objective_under: Callable[[Any], Objective],
    rule_at: Callable[[Floats], Rule],
    x: Floats,
    tolerance: float,
    blocks: Blocks,
    cores: int,
    for_mass: bool = True,
) -> tuple[Floats, Rule]:
    """`climb`, with any nodes placed anew until they stay. Return the last rule too.

    In a small sample the items can fit one person's times exactly, and make a spike that is high
    but holds no mass. With ``for_mass``, the climb stops short of it.
    """
    best: tuple[float, Floats, Rule] = -np.inf, x, ROUGH
    for _ in range(_PLACINGS):
        objective = objective_under(rule := rule_at(x))
        if isinstance(rule, Lattice):  # which serves everywhere
            break
        before = objective(x)[0]
        if for_mass and np.isfinite(before):
            variances = block_covariance(objective, x, blocks, cores).diagonal()
            if (mass := before + np.log(variances).sum() / 2) < best[0] - _SPIKE:
                return best[1:]
            best = (mass, x, rule) if mass > best[0] else best
        x = climb(objective, x, tolerance, blocks, cores, legs=1)
        # The mass lies half a unit per parameter under the mode, so a rough one serves it.
        if objective(x)[0] - before < max(_SETTLED, for_mass * len(x) / 50):
            break
    return climb(objective, x, tolerance, blocks, cores), rule


def find_mode(
    likelihood: Likelihood, density: Density, tolerance: float, cores: int
) -> tuple[Floats, Rule]:
    """Find the mode with the pools' SDs held at their start: theirs lies in a funnel's neck."""
    x, held = starting_point(density), spreads_of(density)

    def posterior(rule: Rule, start: Floats = x) -> Objective:
        return hold(partial(density, lattice=rule), held, start)

    rule_at = partial(rough_rule, likelihood, density)
    if likelihood.family.population.classes and np.isfinite((first := posterior(rule_at(x)))(x)[0]):
        # Scaled steps can leap to a mode that reads a slow minority as a fast majority.
        x = ascend(first, x, eye_array(len(x), format="csr"), 1e-2, steps=300)
    return climb_placing(posterior, rule_at, x, tolerance, Blocks(density.items()), cores)
