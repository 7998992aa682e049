"""Sampling a model: plan a run from the posterior's mode, and repeat it if it falls short."""

import json
import logging
import secrets
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pymc as pm
import xarray as xr

from bayes_srt.arguments import Seed, check_count
from bayes_srt.inference.accuracy import MAX_REFINEMENTS, TOLERANCE, choose_lattice
from bayes_srt.inference.diagnostics import Diagnostics, diagnose, reversed_traits
from bayes_srt.inference.draws import Plan
from bayes_srt.inference.fit import Fit
from bayes_srt.inference.laplace import run_laplace
from bayes_srt.inference.likelihood import Likelihood, check_size
from bayes_srt.inference.nuts import run_nuts
from bayes_srt.inference.start import starting_point
from bayes_srt.marginal.lattice import Floats, Lattice
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.posterior.peak import ROUGH, Objective, climb, hold, survey

logger = logging.getLogger(__name__)

_TO_NUTS = "The normal approximation is not good enough, so NUTS takes over."
_DRAWS = 1000
_MAX_RETRIES = 2
_PROBES = 12
# SD over the probes of log posterior - log normal approximation. A good fit gives 1 or 2.
_FAR_FROM_NORMAL = 3.0
_MAYBE_EMPTY = 0.3  # SD of the log of a group's share
_COLLAPSE = 1.0  # of a log spread, from its initial value


def sample(
    model: pm.Model,
    *,
    method: Literal["nuts", "laplace"] = "nuts",
    draws: int | None = None,
    tune: int | None = None,
    chains: int = 4,
    cores: int | None = None,
    target_accept: float | None = None,
    random_seed: Seed = None,
    progressbar: bool = True,
) -> Fit:
    """Sample the posterior of a model, with each person's ability and speed.

    The run is repeated on a finer lattice if the likelihood proves inaccurate. With `draws`,
    `tune` and `target_accept` left alone, it is also repeated, longer or more carefully,
    if it has not converged.

    Parameters
    ----------
    model : pymc.Model
        From one of the factories in `bayes_srt.models`.
    method : {"nuts", "laplace"}
        "laplace" suits large samples. It draws from the normal approximation at the mode, and
        corrects it by Pareto-smoothed importance sampling. If that fails a check, NUTS takes over.
    draws : int, optional
        Per chain. By default 1,000.
    tune : int, optional
        Tuning draws per chain. By default 100, or 300 for a posterior far from normal, or
        500 with explicit persons.
    chains : int
    cores : int, optional
        By default, all. It changes no result.
    target_accept : float, optional
        By default 0.65, or 0.8 where the tuning is longer, or 0.92 for a group that may be empty.
        Higher values take smaller steps.
    random_seed : int or numpy.random.Generator, optional
        The same seed gives the same draws. Without one, one is made up, and kept for the report.
    progressbar : bool

    Returns
    -------
    Fit

    Warns
    -----
    ConvergenceWarning
        If the final run fails a check; see ``fit.diagnostics``.
    """
    if method not in ("nuts", "laplace"):
        raise ValueError(f"`method` must be 'nuts' or 'laplace'; got {method!r}.")
    given: dict[str, Any] = {
        name: check_count(name, value, least=10)
        for name, value in (("draws", draws), ("tune", tune))
        if value is not None
    }
    if target_accept is not None:
        if not 0 < target_accept < 1:
            raise ValueError(f"`target_accept` must lie between 0 and 1; got {target_accept!r}.")
        given["target_accept"] = float(target_accept)
    chains, cores = check_count("chains", chains), count_cores(cores)
    seed = secrets.randbits(32) if random_seed is None else random_seed  # so that it can be told
    rng = np.random.default_rng(seed)
    likelihood = Likelihood(model)
    if not model.free_RVs:
        raise ValueError(
            "All parameters are fixed, so there is nothing to sample. "
            "bayes_srt.maximize(model) gives the persons and the log-likelihood."
        )
    laplace = method == "laplace"
    if laplace and likelihood.explicit:
        raise ValueError(
            "method='laplace' integrates the persons out. Build the model without "
            "persons='explicit'."
        )
    idata, diagnostics = draw_parameters(
        likelihood, given, chains, rng, cores, progressbar, laplace
    )
    known: dict[str, Any] = {"random_seed": int(seed)} if isinstance(seed, Integral) else {}
    known |= {"method": method} if laplace else {}
    idata["posterior"].attrs["sample_arguments"] = json.dumps(given | {"chains": chains} | known)
    with serial_blas():
        return Fit._checked(likelihood, idata, diagnostics, rng, cores)


def draw_parameters(
    likelihood: Likelihood,
    given: dict[str, Any],
    chains: int,
    rng: np.random.Generator,
    cores: int,
    progressbar: bool,
    laplace: bool = False,
) -> tuple[xr.DataTree, Diagnostics]:
    """Draw until the draws pass their checks, with any ``given`` fields of the `Plan`."""
    check_size(likelihood)
    density, tell = Density(likelihood.model), logger.warning if progressbar else logger.info
    with serial_blas():
        plan = replace(_first_plan(density, likelihood, chains, rng, cores), **given)
        refinements, retries = MAX_REFINEMENTS, 0 if given or chains == 1 else _MAX_RETRIES
        while True:
            drawn = run_laplace(density, plan, rng, cores, progressbar) if laplace else None
            if laplace and drawn is None:
                laplace = False
                tell(_TO_NUTS)
            x, idata = drawn or run_nuts(density, plan, rng, cores, progressbar)
            diagnostics = diagnose(likelihood, idata, cores)
            if not diagnostics.lattice_error <= TOLERANCE:
                if not refinements:
                    raise FloatingPointError(
                        f"The likelihood still errs by {diagnostics.lattice_error:.2g} on a very "
                        "fine lattice. Use priors that rule out extreme slopes."
                    )
                refinements -= 1
                plan = replace(plan, lattice=plan.lattice.refined())
                tell("Sampling again on a finer lattice.")
            elif laplace and not diagnostics.converged:
                laplace = False
                tell(_TO_NUTS)
            elif retries and not (
                diagnostics.converged
                or reversed_traits(likelihood, idata["posterior"].to_dataset())
            ):
                retries -= 1
                plan = _more_careful(plan, diagnostics, x)
                tell(
                    "Sampling again %s.",
                    "with smaller steps" if diagnostics.divergences else "for longer",
                )
            else:
                return idata, diagnostics


def _first_plan(
    density: Density, likelihood: Likelihood, chains: int, rng: np.random.Generator, cores: int
) -> Plan:
    if likelihood.explicit:  # the mode is far from the mass, and the Hessian too large
        return Plan(starting_point(density), None, Lattice(), chains, _DRAWS, 500, 0.8)
    posterior, start = partial(density, lattice=ROUGH), starting_point(density)
    blocks = Blocks(density.items())

    def approximate(objective: Objective) -> tuple[Floats, Floats, Floats, bool]:
        peak = survey(
            objective,
            climb(objective, start, 1e-3, blocks, cores),
            1e-3,
            cores,
            blocks if likelihood.large else None,
        )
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
    if likelihood.family.groups:
        shares = [likelihood.parameters(point)["prevalence"] for point in points]
        if np.std(np.log(shares)) > _MAYBE_EMPTY:  # then nothing holds the group's mean: a funnel
            tune, target_accept = 300, 0.92
    return Plan(center, root, lattice, chains, _DRAWS, tune, target_accept)


def _more_careful(plan: Plan, diagnostics: Diagnostics, x: Floats) -> Plan:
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
