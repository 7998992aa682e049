"""Marginal maximum likelihood on the models that are otherwise sampled."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pymc as pm

from bayes_srt.data import DataError
from bayes_srt.data.errors import name_labels
from bayes_srt.inference.accuracy import MAX_REFINEMENTS, TOLERANCE, lattice_error
from bayes_srt.inference.density import Density, Likelihood
from bayes_srt.inference.maximum_fit import MaximumLikelihood
from bayes_srt.inference.parallel import count_cores, serial_blas
from bayes_srt.inference.peak import ROUGH, Objective, Peak, climb, survey, whiten
from bayes_srt.marginal import Lattice
from bayes_srt.marginal.lattice import Floats
from bayes_srt.marginal.normalisers import STEEPEST

# Curvature below this (an SE of 30 in logits or log slopes) means that a direction is flat:
# the likelihood only levels off along it.
_FLAT = 1e-3
_SHORTFALL = 1e-4  # of the log-likelihood from its maximum, as Newton's method predicts it
_MAX_ROUNDS = 6


def maximize(model: pm.Model, *, cores: int | None = None) -> MaximumLikelihood:
    """Maximise the marginal likelihood of a model.

    The priors play no part, except that estimates stay within their support: by default,
    slopes are positive.

    Parameters
    ----------
    model : pymc.Model
        From one of the factories in `bayes_srt.models`.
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
    likelihood, density, cores = Likelihood(model), Density(model), count_cores(cores)
    data = likelihood.data
    if model.potentials:
        raise ValueError(
            f"The Potentials {[p.name for p in model.potentials]} could be prior or likelihood. "
            "Maximise a model without them, or use bayes_srt.sample."
        )
    if len(unused := data.items[data.responses_per_item == 0]):
        raise DataError(
            f"These items have no responses, and so no estimates: {name_labels(unused)}. "
            "Leave them out with data.select(items=data.responses_per_item > 0)."
        )

    with serial_blas():
        # From the posterior mode, the search cannot stall where a log slope has run off.
        start = climb(partial(density, lattice=ROUGH), density.start, 0.5)
        free, lattice = density.in_likelihood, Lattice()
        # A slope that runs to infinity is held where the lattice still resolves it.
        ceiling = np.full(free.sum(), np.inf)
        for name, span in likelihood.family.slopes.items():
            ceiling = np.fmin(ceiling, density.unconstrain(name, STEEPEST / span)[free])

        def expand(x: Floats) -> Floats:
            whole = start.copy()
            whole[free] = x
            return whole

        def objective(x: Floats) -> tuple[float, Floats]:
            value, gradient = density(expand(np.minimum(x, ceiling)), lattice, prior=False)
            return value, np.where((x >= ceiling) & (gradient[free] > 0), 0.0, gradient[free])

        x = start[free]
        for _ in range(MAX_REFINEMENTS + 1):
            peak, converged = _find_maximum(objective, x, cores)
            x = np.minimum(peak.x, ceiling)
            if lattice_error(likelihood(density.constrain(expand(x))), lattice) <= TOLERANCE:
                break
            lattice = lattice.refined()
        else:
            raise FloatingPointError(
                "The likelihood is too steep to be maximised accurately. "
                "Use bayes_srt.sample, whose priors keep slopes finite."
            )

        def estimates(x: Floats) -> dict[str, Floats]:
            point = density.constrain(expand(x))
            return {n: point[n] for n in density.names_in_likelihood} | likelihood.parameters(point)

        values = estimates(x)
        errors = _standard_errors(estimates, replace(peak, x=x))
        moments = likelihood(density.constrain(expand(x))).moments(lattice)
    return MaximumLikelihood(
        model, peak, converged, values, errors, moments, density.names_in_likelihood
    )


def _find_maximum(objective: Objective, start: Floats, cores: int) -> tuple[Peak, bool]:
    x = climb(objective, start, 1e-4)
    for _ in range(_MAX_ROUNDS):
        peak = survey(objective, x, 1e-5, cores)
        root = peak.root(_FLAT / 100)
        if np.sum((peak.gradient @ root) ** 2) / 2 < _SHORTFALL / 10:
            return peak, True
        x = x + root @ climb(whiten(objective, x, root), np.zeros_like(x), 1e-4)
        if objective(x)[0] - peak.value < _SHORTFALL / 10:
            return peak, True
    return peak, False


def _standard_errors(
    estimates: Callable[[Floats], dict[str, Floats]], peak: Peak
) -> dict[str, Floats]:
    """Apply the delta method. A value that moves along a flat direction gets infinity."""
    flat, step = peak.curvature < _FLAT, 1e-4
    sd = np.where(flat, 0.0, 1 / np.sqrt(np.maximum(peak.curvature, _FLAT)))
    adrift = np.linalg.norm(peak.axes[:, flat], axis=1) > 0.05
    center = estimates(peak.x)
    moved = [estimates(x) for x in peak.x + step * np.eye(len(peak.x))]
    errors = {}
    for name, value in center.items():
        jacobian = np.stack([other[name] - value for other in moved], axis=-1) / step
        se = np.linalg.norm(jacobian @ (peak.axes * sd), axis=-1)
        errors[name] = np.where((jacobian[..., adrift] != 0).any(axis=-1), np.inf, se)
    return errors
