"""From a model and its draws to its marginal likelihood."""

from collections.abc import Sequence
from numbers import Real
from typing import get_args
from zlib import crc32

import numpy as np
import pymc as pm
import xarray as xr

from bayes_srt.arguments import Seed, check_count
from bayes_srt.evidence.explained import explained_by
from bayes_srt.evidence.mass import Mass, prior_mass
from bayes_srt.evidence.mirror import mirrored_traits
from bayes_srt.evidence.result import MAX_MISFIT, Evidence, judge
from bayes_srt.evidence.screening import Roles, prior_potentials, screen
from bayes_srt.evidence.target import Target
from bayes_srt.evidence.trials import Method, run_bridge
from bayes_srt.models.rebuild import marginal_form
from bayes_srt.models.responses import has_responses, parts_of
from bayes_srt.posterior.chains import check_chains, warn
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.posterior.provenance import REMEDY, matches_record, posterior_of, refuse_extras

_ROUNDING = 1e-6  # PyMC works out some of a density's constants in single precision


def bridge_sample(
    model: pm.Model,
    idata: xr.DataTree,
    *,
    method: Method = "auto",
    proposal_draws: int | None = None,
    potentials: Roles = None,
    log_prior_mass: float | None = None,
    random_seed: Seed = None,
    cores: int | None = None,
) -> Evidence:
    """Estimate a model's marginal likelihood from its posterior draws.

    Parameters
    ----------
    model : pymc.Model
        Any model with continuous parameters and proper priors.
    idata : xarray.DataTree
        Its draws, from any sampler.
    method : {"auto", "normal", "warp3"}
        Warp-III removes the posterior's skew, for twice the work. "auto" uses it for a small
        model, and for any other whose SE exceeds 0.02 without it.
    proposal_draws : int, optional
        By default as many as the posterior draws, or four times as many for a small model or
        an SE above 0.05.
    potentials : {"prior", "likelihood"} or mapping from name to one of those, optional
        What the model's Potentials are part of. Those of the prior are normalised with it.
        Those of the likelihood are taken as they are, so they must include their constants.
    log_prior_mass : float, optional
        The log of the whole prior's integral, for a prior that cannot be normalised here.
        It replaces every other correction, and `potentials`.
    random_seed : int or numpy.random.Generator, optional
        By default it follows from the draws, so the same draws give the same estimate.
    cores : int, optional
        By default all for a model of this package, and one for others, whose Ops may not be
        safe in threads. It changes no result.

    Returns
    -------
    Evidence

    Raises
    ------
    ValueError
        For improper priors, discrete parameters, a prior of unknown mass, or draws that do
        not belong to the model.

    Warns
    -----
    ConvergenceWarning
        If the estimate is not reliable.
    """
    evidence = estimate_evidence(
        model, idata, None, method, proposal_draws, potentials, log_prior_mass, random_seed, cores
    )
    return announce(evidence)


def announce(evidence: Evidence) -> Evidence:
    """Warn if an estimate is not reliable."""
    if not evidence.reliable:
        warn(repr(evidence))
    return evidence


def estimate_evidence(
    model: pm.Model,
    idata: xr.DataTree,
    chain_problems: Sequence[str] | None,
    method: Method = "auto",
    proposal_draws: int | None = None,
    potentials: Roles = None,
    log_prior_mass: float | None = None,
    random_seed: Seed = None,
    cores: int | None = None,
) -> Evidence:
    """Do the work of `bridge_sample`, in silence. The chains are checked unless they have been."""
    _check_options(method, proposal_draws, log_prior_mass)
    screen(model, mass_given=log_prior_mass is not None)
    of_prior = prior_potentials(model, potentials) if log_prior_mass is None else []
    posterior, ours = posterior_of(model, idata), has_responses(model)
    cores = count_cores(1 if cores is None and not ours else cores)
    if random_seed is None:
        random_seed = crc32(np.ascontiguousarray(posterior[model.free_RVs[0].name]))
    rng = np.random.default_rng(random_seed)

    # Integrating explicit persons out leaves the evidence as it is, and makes it accurate.
    bridged = marginal_form(model) or model
    mass = prior_mass(bridged, of_prior, rng) if log_prior_mass is None else Mass(log_prior_mass)
    with serial_blas():
        target = Target(bridged, posterior, cores)
        on_record = matches_record(target.logp, idata) if bridged is model else None
        if not on_record:
            refuse_extras(model, posterior, parts_of(model).blueprint.family.traits if ours else ())
        if on_record is False:
            raise ValueError(
                "The sampler recorded another log density for these draws than the model has, "
                f"so its priors, likelihood or transforms differ. {REMEDY}"
            )
        if chain_problems is None:
            chain_problems = check_chains(target.x, lambda k: target.names[k], idata).problems
        estimate, used = run_bridge(target, method, proposal_draws, rng)
        log_evidence = estimate.log_z + target.lattice_correction() - mass.log

    estimate = estimate._replace(se=float(np.linalg.norm([estimate.se, mass.se, _ROUNDING])))
    problems = judge(estimate)
    if estimate.misfit > 2 * MAX_MISFIT and not chain_problems:
        raise ValueError(f"{problems[-1]} {REMEDY}")
    problems = [*chain_problems, *problems, *(mirrored_traits(model, rng) if ours else ())]
    explained = explained_by(model, data_in_potentials=len(of_prior) < len(model.potentials))
    return Evidence(
        estimate.se, tuple(problems), log_evidence, used, estimate.overlap, mass.log, explained
    )


def _check_options(
    method: Method, proposal_draws: int | None, log_prior_mass: float | None
) -> None:
    if method not in (methods := list(get_args(Method.__value__))):
        raise ValueError(f"`method` must be one of {methods}; got {method!r}.")
    if proposal_draws is not None:
        check_count("proposal_draws", proposal_draws, least=100)
    if log_prior_mass is not None and not (
        isinstance(log_prior_mass, Real) and np.isfinite(log_prior_mass)
    ):
        raise ValueError(f"`log_prior_mass` must be a finite number; got {log_prior_mass!r}.")
