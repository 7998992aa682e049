"""From a model and its draws to its marginal likelihood."""

from collections.abc import Sequence
from math import hypot
from typing import Any
from zlib import crc32

import numpy as np
import pymc as pm
import xarray as xr
from pytensor.tensor import TensorVariable

from bayes_srt.arguments import Seed
from bayes_srt.evidence.estimator import Estimate
from bayes_srt.evidence.mass import Mass, prior_mass
from bayes_srt.evidence.methods import Method, run_bridge
from bayes_srt.evidence.mirror import unvisited_modes
from bayes_srt.evidence.observations import observations_of
from bayes_srt.evidence.options import Options
from bayes_srt.evidence.refusals import Roles, prior_potentials, refuse_model
from bayes_srt.evidence.result import MAX_MISFIT, Evidence, judge
from bayes_srt.evidence.target import Target
from bayes_srt.evidence.validity import valid_mass
from bayes_srt.graphs import interpret
from bayes_srt.models.description import description_of, has_responses
from bayes_srt.models.rebuild import as_built, marginal_form
from bayes_srt.posterior.chains import check_chains, warn
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.posterior.provenance import REMEDY, matches_record, posterior_of, refuse_extras

_ROUNDING = 1e-6  # PyMC works out some of a density's constants in single precision


def bridge_sample(
    model: pm.Model,
    idata: xr.DataTree | None = None,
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
        Its draws, from any sampler. A model without parameters needs none.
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
        It replaces every other correction.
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
    options = Options(method, proposal_draws, potentials, log_prior_mass, random_seed, cores)
    return announce(estimate_evidence(model, idata, options))


def announce(evidence: Evidence) -> Evidence:
    """Warn if an estimate is not reliable."""
    if not evidence.reliable:
        warn(repr(evidence))
    return evidence


def estimate_evidence(
    model: pm.Model,
    idata: xr.DataTree | None,
    options: Options,
    chain_problems: Sequence[str] | None = None,
) -> Evidence:
    """Do the work of `bridge_sample`, in silence. The chains are checked unless they have been."""
    mass_given = options.log_prior_mass is not None
    refuse_model(model, mass_given)
    unsorted = mass_given and options.potentials is None
    of_prior = [] if unsorted else prior_potentials(model, options.potentials)
    if model.free_RVs:
        with serial_blas():
            estimate, method, mass, problems = _bridge(
                model, idata, options, of_prior, chain_problems
            )
    else:
        logp, *terms = map(np.sum, interpret([], [model.logp(), *of_prior])())
        estimate, method, problems = Estimate(float(logp), 0.0, True, np.inf, 0.0), "exact", []
        mass = Mass(options.log_prior_mass or float(sum(terms)))

    explained = observations_of(model, data_in_potentials=len(of_prior) < len(model.potentials))
    notes = [f"Its prior was normalised from a log mass of {mass.log:.3f}."] if mass.log else []
    if explained.values is None and explained.outcome is None:
        notes.append("A Potential may hold its data, so those are not checked in comparisons.")
    if has_responses(model) and (selected := description_of(model).selection_note):
        notes.append(selected)
    return Evidence(
        se=estimate.se,
        problems=tuple(problems),
        notes=tuple(notes),
        log_evidence=estimate.log_z - mass.log,
        method=method,
        overlap=estimate.overlap,
        log_prior_mass=mass.log,
        observations=explained,
        title=description_of(model).family.title if has_responses(model) else model.name,
    )


def _bridge(
    model: pm.Model,
    idata: Any,
    options: Options,
    of_prior: Sequence[TensorVariable],
    chain_problems: Sequence[str] | None,
) -> tuple[Estimate, str, Mass, list[str]]:
    # Integrating explicit persons out leaves the evidence as it is, and makes it accurate.
    bridged = marginal_form(model) or model
    target = _target(model, bridged, idata, options.cores)
    seed = crc32(target.x) if options.random_seed is None else options.random_seed
    rng = np.random.default_rng(seed)
    if options.log_prior_mass is not None:
        mass = Mass(options.log_prior_mass)
    else:
        valid = Mass()  # as the default priors are throughout
        if not has_responses(model) or description_of(model).priors or not as_built(model):
            valid = valid_mass(bridged, of_prior, target.split(target.x[0, 0]), rng)
        uncut = prior_mass(bridged, of_prior, rng)
        mass = Mass(valid.log + uncut.log, hypot(valid.se, uncut.se))
    if chain_problems is None:
        chain_problems = check_chains(target.x, lambda k: target.names[k], idata).problems

    estimate, method = run_bridge(target, options.method, options.proposal_draws, rng)
    correction, its_se = target.lattice_correction()
    estimate = estimate._replace(
        log_z=estimate.log_z + correction, se=hypot(estimate.se, mass.se, its_se, _ROUNDING)
    )
    problems = judge(estimate)
    if estimate.misfit > 2 * MAX_MISFIT and not chain_problems:
        raise ValueError(problems[-1])
    return (
        estimate,
        method,
        mass,
        [*chain_problems, *problems, *unvisited_modes(model, target, rng)],
    )


def _target(model: pm.Model, bridged: pm.Model, idata: Any, cores: int | None) -> Target:
    """Evaluate the density at the draws, and refuse those of another model."""
    posterior, ours = posterior_of(model, idata), has_responses(model)
    target = Target(bridged, posterior, count_cores(1 if cores is None and not ours else cores))
    on_record = matches_record(target.logp, idata) if bridged is model else None
    if not on_record:
        refuse_extras(model, posterior, description_of(model).family.traits if ours else ())
    if on_record is False:
        raise ValueError(
            "The sampler recorded another log density for these draws than the model has, "
            f"so its priors, likelihood or transforms differ. {REMEDY}"
        )
    return target
