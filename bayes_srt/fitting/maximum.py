"""Marginal maximum likelihood on the models that are otherwise sampled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pymc as pm

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError
from bayes_srt.data.errors import name_labels
from bayes_srt.fitting.start import climb_placing, find_mode, magnification
from bayes_srt.marginal import Lattice, Rule
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.likelihood import Likelihood, check_size
from bayes_srt.models.priors import free_name
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.posterior.peak import Objective, Peak, ascend, hold, survey
from bayes_srt.results.integration_error import MAX_REFINEMENTS, TOLERANCE, lattice_error
from bayes_srt.results.maximum_likelihood import MaximumLikelihood, Optimum

# Curvature below this (an SE of 30 in logits or log slopes) means that a direction is flat:
# the likelihood only levels off along it.
_FLAT = 1e-3
_SHORTFALL = 1e-4  # of the log-likelihood from its maximum, as Newton's method predicts it
_LEVEL = 1e-2  # a gradient that counts as zero, where there is no Hessian to judge by
_MAX_ROUNDS = 6
_NODE_ERROR = 0.005  # in a person's log-likelihood


def maximize(
    model: pm.Model, *, standard_errors: bool = True, cores: int | None = None
) -> MaximumLikelihood:
    """Maximise the marginal likelihood of a model.

    The priors play no part, except that estimates stay within their support: by default,
    slopes are positive.

    Parameters
    ----------
    model : pymc.Model
        From one of the factories in `bayes_srt.models`.
    standard_errors : bool
        False is several times as quick, as for a simulation study. Errors and intervals of the
        parameters are then NaN, and those that the data hardly determine are not named.
    cores : int, optional
        By default, all.

    Returns
    -------
    MaximumLikelihood

    Warns
    -----
    ConvergenceWarning
        If a parameter has no finite maximum, as when an item has an empty category. The
        log-likelihood is then the supremum, and the warning names the items.
    """
    likelihood, cores = Likelihood(model), count_cores(cores)
    if likelihood.explicit:
        raise ValueError(
            "maximize integrates the persons out. Build the model without persons='explicit'."
        )
    if model.potentials:
        raise ValueError(
            f"The Potentials {[p.name for p in model.potentials]} could be prior or likelihood. "
            "Maximise a model without them, or use bayes_srt.sample."
        )
    check_size(likelihood)
    _refuse_hopeless_items(likelihood)
    with serial_blas():
        if not model.free_RVs:
            values = likelihood.parameters({})
            errors = {name: np.zeros_like(value) for name, value in values.items()}
            return MaximumLikelihood(
                likelihood, Optimum({}, Lattice(), 0, True, [], values, errors)
            )
        optimum = _search(likelihood, Density(model), standard_errors, cores)
        return MaximumLikelihood(likelihood, optimum)


def _refuse_hopeless_items(likelihood: Likelihood) -> None:
    data, model = likelihood.data, likelihood.model
    free_dims = [model.named_vars_to_dims.get(v.name) or ("",) for v in model.free_RVs]
    free = data.items.isin(
        {label for dim, *_ in free_dims if dim.endswith("item") for label in model.coords[dim]}
    )
    if len(unused := data.items[free & (data.responses_per_item == 0)]):
        raise DataError(
            f"These items have no responses, and so no estimates: {name_labels(unused)}. "
            "Leave them out with data.select(items=data.responses_per_item > 0)."
        )
    if len(spiked := data.items[free & likelihood.family.outcome.spiked_items(data)]):
        raise DataError(
            f"Item {name_labels(spiked)} has only timeouts or only times of zero, so its density "
            "has no maximum. Leave it out with data.select(items=...), or use bayes_srt.sample."
        )


def _search(likelihood: Likelihood, density: Density, with_errors: bool, cores: int) -> Optimum:
    # From the posterior mode, the search cannot stall where a log slope has run off.
    start, _ = find_mode(likelihood, density, 0.1, cores)
    free, lattice = density.in_likelihood, Lattice()
    blocks = Blocks(density.items()[free])
    # A slope that runs to infinity is held where the lattice still resolves it.
    floor, ceiling = np.full(free.sum(), -np.inf), np.full(free.sum(), np.inf)
    for parameter in likelihood.family.item_parameters:
        if np.isfinite(most := parameter.ceiling):
            name = free_name(likelihood.model, parameter.name)
            floor = np.fmax(floor, density.unconstrain(name, -most)[free])
            ceiling = np.fmin(ceiling, density.unconstrain(name, most)[free])

    def expand(x: Floats) -> Floats:
        whole = start.copy()
        whole[free] = x
        return whole

    def under(rule: Rule, x: Floats) -> tuple[float, Floats]:
        value, gradient = density(expand(x.clip(floor, ceiling)), rule, prior=False)
        held = np.where(gradient[free] > 0, x >= ceiling, x <= floor)
        return value, np.where(held, 0.0, gradient[free])

    def rule_at(x: Floats) -> Rule:
        """With these nodes the maximum is near enough, and its value comes from the lattice."""
        if not likelihood.general:
            return lattice
        mixture = likelihood(density.constrain(expand(x.clip(floor, ceiling))))
        found = Survey.of([mixture], lattice._replace(depth=ROUGH.depth + 3))
        tolerance = _NODE_ERROR / max(magnification(found) / 3, 1)
        return found.for_shifting(tolerance, np.random.default_rng(0))

    x, peak = start[free], None
    for _ in range(MAX_REFINEMENTS + 1):
        x, rule = climb_placing(
            lambda rule: partial(under, rule), rule_at, x, 1e-4, blocks, cores, for_mass=False
        )
        objective, peak = partial(under, rule), None
        converged = bool(abs(objective(x)[1]).max() < _LEVEL)
        if with_errors or not converged:
            peak, converged = _find_maximum(
                objective, x, (floor, ceiling), blocks if likelihood.large else None, cores
            )
            x = peak.x
        x = x.clip(floor, ceiling)
        point = density.constrain(expand(x))
        if lattice_error(likelihood(point), lattice) <= TOLERANCE:
            break
        lattice = lattice.refined()
    else:
        raise FloatingPointError(
            "The likelihood is too steep to be maximised accurately. "
            "Use bayes_srt.sample, whose priors keep slopes finite."
        )

    def estimates(x: Floats) -> dict[str, Floats]:
        moved = density.constrain(expand(x))
        return {n: moved[n] for n in density.names_in_likelihood} | likelihood.parameters(moved)

    values = estimates(x)
    derived = [p.name for p in likelihood.graph.description.parameters if p.formula]
    names = density.names_in_likelihood + [name for name in derived if name in likelihood.model]
    errors = {name: np.full(np.shape(value), np.nan) for name, value in values.items()}
    if with_errors and peak:
        errors = _standard_errors(estimates, replace(peak, x=x), start[free])
    return Optimum(point, lattice, len(x), converged, names, values, errors)


def _find_maximum(
    objective: Objective,
    x: Floats,
    bounds: tuple[Floats, Floats],
    blocks: Blocks | None,
    cores: int,
) -> tuple[Peak, bool]:
    for _ in range(_MAX_ROUNDS):
        # The gradient jumps at a bound, which would spoil the curvature of the other elements too.
        at_bound = (x < bounds[0] + 1e-3) | (x > bounds[1] - 1e-3)
        held = at_bound & (abs(objective(x)[1]) < _LEVEL)
        peak = survey(hold(objective, held, x, precision=0), x, 1e-5, cores, blocks)
        root = peak.root(_FLAT / 100)
        if np.sum((peak.gradient @ root) ** 2) / 2 < _SHORTFALL / 10:
            return peak, True
        x = ascend(objective, x, root, 1e-4, steps=200)
        if objective(x)[0] - peak.value < _SHORTFALL / 10:
            return peak, True
    return peak, False


def _standard_errors(
    estimates: Callable[[Floats], dict[str, Floats]], peak: Peak, inside: Floats
) -> dict[str, Floats]:
    """Apply the delta method. A value that moves along a flat direction gets infinity."""
    flat, step = peak.curvature < _FLAT, 1e-4
    sd = np.where(flat, 0.0, 1 / np.sqrt(np.maximum(peak.curvature, _FLAT)))
    adrift = np.linalg.norm(peak.axes[:, flat], axis=1) > 0.05
    center = estimates(peak.x)
    moved = [estimates(x) for x in peak.x + step * np.eye(len(peak.x))]
    # At a bound nothing moves any more, so see at a point inside what depends on what.
    before, after = estimates(inside), estimates(inside + adrift * np.sqrt(2 + np.arange(len(sd))))
    errors = {}
    for name, value in center.items():
        jacobian = np.stack([other[name] - value for other in moved], axis=-1) / step
        se = np.linalg.norm(jacobian @ (peak.axes * sd), axis=-1)
        errors[name] = np.where(before[name] != after[name], np.inf, se)
    return errors
