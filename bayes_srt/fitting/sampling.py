"""Sampling a model, and doing so again if the draws fall short."""

import json
import logging
import secrets
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
import pymc as pm
import xarray as xr

from bayes_srt.arguments import Seed, check_count
from bayes_srt.fitting.hmc import run_hmc
from bayes_srt.fitting.laplace import TO_MCMC, run_laplace
from bayes_srt.fitting.nuts import run_nuts
from bayes_srt.fitting.plan import Plan, Run
from bayes_srt.fitting.planning import first_plan, more_careful
from bayes_srt.fitting.verifying import verify
from bayes_srt.models.likelihood import Likelihood, check_size
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.results.diagnostics import Diagnostics, diagnose, reversed_traits
from bayes_srt.results.fit import Fit
from bayes_srt.results.integration_error import MAX_REFINEMENTS

logger = logging.getLogger(__name__)

_MAX_RETRIES = 2


def sample(
    model: pm.Model,
    *,
    method: Literal["auto", "nuts", "laplace"] = "auto",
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
    method : {"auto", "nuts", "laplace"}
        "auto" is Hamiltonian Monte Carlo that follows the normal part of the posterior exactly,
        and NUTS where that proves slow or diverges. "laplace" suits large samples. It draws
        from the normal approximation at the mode, and corrects it by Pareto-smoothed importance
        sampling. If the weights are poor, "auto" takes over, and only then do `tune` and
        `target_accept` matter. A model with parts, or a custom one, is always sampled by "auto".
    draws : int, optional
        Per chain. By default 1,000.
    tune : int, optional
        Tuning draws per chain. By default 100, or 300 for a posterior far from normal, or
        500 with explicit persons.
    chains : int
    cores : int, optional
        By default, all. It changes no result.
    target_accept : float, optional
        By default 0.9; 0.8 under NUTS or with over three traits; 0.92 for a group that may be
        empty. Higher values take smaller steps.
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
    if method not in ("auto", "nuts", "laplace"):
        raise ValueError(f"`method` must be 'auto', 'nuts' or 'laplace'; got {method!r}.")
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
    if method == "laplace" and likelihood.explicit:
        raise ValueError(
            "method='laplace' integrates the persons out. Build the model without "
            "persons='explicit'."
        )
    if method == "nuts" and likelihood.general:
        raise ValueError(
            "NUTS cannot renew the nodes that this model's integral has for each person. Leave "
            "`method` out, or build the model with persons='explicit'."
        )
    idata, diagnostics = draw_parameters(likelihood, given, chains, rng, cores, progressbar, method)
    known: dict[str, Any] = {"random_seed": int(seed)} if isinstance(seed, Integral) else {}
    known |= {"method": method} if method != "auto" else {}
    idata["posterior"].attrs["sample_arguments"] = json.dumps(given | {"chains": chains} | known)
    with serial_blas():
        return Fit.diagnosed(likelihood, idata, diagnostics, rng, cores)


def draw_parameters(
    likelihood: Likelihood,
    given: dict[str, Any],
    chains: int,
    rng: np.random.Generator,
    cores: int,
    progressbar: bool,
    method: str = "auto",
) -> tuple[xr.DataTree, Diagnostics]:
    """Draw until the draws pass their checks, with any ``given`` fields of the `Plan`."""
    check_size(likelihood)
    density, tell = Density(likelihood.model), logger.warning if progressbar else logger.info

    def run(plan: Plan, laplace: bool) -> Run:
        arguments = density, plan, rng, cores, progressbar
        if laplace and (drawn := run_laplace(*arguments)):
            return drawn
        if laplace:
            tell(TO_MCMC)
        if plan.sampler == "hmc":
            least = 0.8 if likelihood.dear else 0.9
            steady = replace(
                plan, target_accept=given.get("target_accept", max(plan.target_accept, least))
            )
            if drawn := run_hmc(likelihood, density, steady, *arguments[2:]):
                return drawn
        return run_nuts(density, replace(plan, sampler="nuts"), *arguments[2:])

    with serial_blas():
        plan = replace(first_plan(density, likelihood, chains, rng, cores), **given)
        plan, laplace = (
            replace(plan, sampler="nuts") if method == "nuts" else plan,
            method == "laplace",
        )
        refinements, retries = MAX_REFINEMENTS, 0 if given or chains == 1 else _MAX_RETRIES
        longer: Callable[[], Run] | None = None
        while True:
            y, idata, plan, doubled = longer() if longer else run(plan, laplace)
            longer = None
            finer, error = verify(likelihood, idata, plan, rng, cores)
            diagnostics = diagnose(likelihood, idata, cores, error)
            laplace = diagnostics.pareto_k is not None
            if finer:
                if not refinements:
                    raise FloatingPointError(
                        "The likelihood is still inaccurate on a very fine lattice, as when few "
                        "persons are each measured almost exactly. Use priors that rule out "
                        "extreme slopes and precisions."
                    )
                refinements, plan = refinements - 1, replace(plan, rule=finer, verified=True)
                tell("Sampling again on a finer lattice.")
            elif laplace and not diagnostics.converged and (retries or _poor(diagnostics, plan)):
                laplace = False
                tell(TO_MCMC)
            elif not (laplace or likelihood.general) and _stuck(diagnostics, plan):
                plan = replace(plan, sampler="nuts")
                tell("Sampling again by NUTS.")
            elif retries and not (
                diagnostics.converged
                or reversed_traits(likelihood, idata["posterior"].to_dataset())
            ):
                retries -= 1
                if likelihood.dear and not diagnostics.divergences:
                    longer = doubled  # a new run would cost several times as much
                else:
                    plan = more_careful(plan, diagnostics, y)
                tell(
                    "Sampling again %s.",
                    "with smaller steps" if diagnostics.divergences else "for longer",
                )
            else:
                return idata, diagnostics


def _stuck(diagnostics: Diagnostics, plan: Plan) -> bool:
    """Say whether quarter turns met a tail far from normal, which tuning had not shown."""
    slow = diagnostics.min_ess_tail < plan.chains * plan.draws / 20
    return plan.sampler == "hmc" and (slow or diagnostics.divergences > 0)


def _poor(diagnostics: Diagnostics, plan: Plan) -> bool:
    """Say whether the weights are to blame for a failed check, and not a request for few draws."""
    return not diagnostics.min_ess_bulk > plan.chains * plan.draws / 10
