"""Posterior draws, with the persons added and convergence checked."""

import json
from functools import cached_property
from os import PathLike
from typing import Any, Self, override
from zlib import crc32

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr

from bayes_srt.arguments import Seed
from bayes_srt.arrays import Floats
from bayes_srt.data.labels import positions_of
from bayes_srt.evidence.bridge import announce, estimate_evidence
from bayes_srt.evidence.options import Options
from bayes_srt.evidence.result import Evidence
from bayes_srt.fitting.laplace import TO_MCMC
from bayes_srt.models.description import graph_of
from bayes_srt.models.likelihood import Likelihood, Point
from bayes_srt.posterior.chains import warn
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.posterior.provenance import posterior_of, refuse_extras
from bayes_srt.results.diagnostics import Diagnostics, diagnose
from bayes_srt.results.person_summaries import PersonSummaries
from bayes_srt.results.persons import draw_persons
from bayes_srt.results.pickling import Picklable
from bayes_srt.results.saving import evidence_from_record, evidence_to_record, save_result

_KEPT, _ON_REQUEST = 10**8, 10**9  # values in the persons' draws


class Fit(Picklable):
    """The posterior of a model. `sample` returns one.

    Parameters
    ----------
    model : pymc.Model
        From one of the factories in `bayes_srt.models`.
    idata : xarray.DataTree
        Draws of that model from any sampler, such as ``pm.sample``. It is not changed.
    random_seed : int or numpy.random.Generator, optional
        For the draws of ability and speed.
    cores : int, optional
        By default, all.

    Attributes
    ----------
    idata : xarray.DataTree
        The draws for ArviZ. Its posterior also holds ``ability`` and ``speed`` by person,
        unless those would take over 800 MB; see `person_draws`.
    diagnostics : Diagnostics
        A failed check also gives a `ConvergenceWarning`.
    """

    _error_name = "sd"

    def __init__(
        self,
        model: pm.Model,
        idata: xr.DataTree,
        *,
        random_seed: Seed = None,
        cores: int | None = None,
    ) -> None:
        likelihood, cores = Likelihood(model), count_cores(cores)
        posterior = _posterior_of(model, idata)
        if not likelihood.explicit:
            posterior = posterior.drop_vars(likelihood.family.traits, errors="ignore")
        idata = idata.copy()
        idata["posterior"] = posterior
        with serial_blas():
            diagnostics = diagnose(likelihood, idata, cores)
            self._complete(
                likelihood, idata, diagnostics, np.random.default_rng(random_seed), cores
            )

    @classmethod
    def diagnosed(cls, *arguments: Any) -> Self:
        """Make a fit of draws that have been diagnosed already; see `_complete`."""
        fit = cls.__new__(cls)
        fit._complete(*arguments)
        return fit

    def _complete(
        self,
        likelihood: Likelihood,
        idata: xr.DataTree,
        diagnostics: Diagnostics,
        rng: np.random.Generator,
        cores: int,
    ) -> None:
        posterior = idata["posterior"].to_dataset()
        n_draws = posterior.sizes["chain"] * posterior.sizes["draw"]
        if likelihood.family.traits[0] not in posterior and keeps_persons(likelihood, n_draws):
            idata["posterior"] = posterior.assign(_draws_of(likelihood, posterior, rng, cores))
        self._adopt(likelihood, idata, diagnostics)

    def _adopt(self, likelihood: Likelihood, idata: xr.DataTree, diagnostics: Diagnostics) -> None:
        super().__init__(likelihood)
        posterior = idata["posterior"].to_dataset()
        self.idata, self.diagnostics = idata, diagnostics
        self.kept_evidence: Evidence | None = None
        self._not_kept = [trait for trait in self.family.traits if trait not in posterior]
        values = likelihood.parameters(*self.points(1))
        self._fixed = {name: v for name, v in values.items() if name not in posterior}
        if not diagnostics.converged:
            warn(str(diagnostics))
        self._warn_of_data()

    @cached_property
    def _summaries(self) -> PersonSummaries:
        return PersonSummaries(self.likelihood, self.idata["posterior"].to_dataset())

    def __getstate__(self) -> dict[str, Any]:
        return {key: v for key, v in super().__getstate__().items() if key != "_summaries"}

    def probability(
        self, name: str, *, above: float | None = None, below: float | None = None
    ) -> float | pd.Series:
        """Compute the posterior probability that a quantity lies above or below a cutoff.

        Parameters
        ----------
        name : str
            A variable of the posterior, such as "ability", "rho" or "speed_slope".
        above, below : float
            Give one, or both for the probability of lying between them.

        Returns
        -------
        float or Series
            One number for a scalar such as ρ, and otherwise one per person or item.
        """
        posterior = self.idata["posterior"]
        if name not in (names := [*posterior.data_vars, *self._not_kept]):
            raise ValueError(f"The posterior has no {name!r}. It has {names}.")
        low, high = -np.inf if above is None else above, np.inf if below is None else below
        if (above is None and below is None) or np.ndim(low) or np.ndim(high) or not low < high:
            raise ValueError(
                "Give one number as the cutoff: `above`, `below`, or both with above < below."
            )
        if name in self._not_kept:
            between = self._summaries.between(name, low, high)
            return pd.Series(between, self.data.persons, name="probability")
        draws = posterior[name]
        share = ((draws > low) & (draws < high)).mean(("chain", "draw"))
        if share.ndim == 0:
            return float(share)
        labels = {"person": self.data.persons, "item": self.data.items}
        own = {dim: labels[dim] for dim in labels if dim in share.dims}
        return share.assign_coords(own).to_series().rename("probability")

    def person_draws(self, persons: Any = None) -> xr.Dataset:
        """Give draws of some persons' traits, one for each draw of the other parameters.

        They come from `idata`, or are made now if the fit has too many persons to keep them.
        The same request then gives the same draws, and another one gives independent ones.

        Parameters
        ----------
        persons : sequence of labels, or boolean mask, optional
            By default, all.

        Returns
        -------
        xarray.Dataset
            Each trait by chain, draw and person.
        """
        labels, posterior = self.data.persons, self.idata["posterior"].to_dataset()
        chosen = (
            np.arange(len(labels)) if persons is None else positions_of(labels, persons, "person")
        )
        if not self._not_kept:
            return posterior[list(self.family.traits)].isel(person=chosen)
        distinct = np.union1d(chosen, self.data.person_index[:1])  # data needs a response
        responses = np.flatnonzero(np.isin(self.data.person_index, distinct))
        likelihood = self.likelihood.of_persons(distinct, responses)
        n_draws = posterior.sizes["chain"] * posterior.sizes["draw"]
        if (size := _n_values(likelihood, n_draws)) > _ON_REQUEST:
            raise ValueError(
                f"The draws of {len(chosen):,} persons would take {size * 8e-9:.0f} GB, and the "
                f"limit is {_ON_REQUEST * 8e-9:.0f}. Ask for fewer `persons` at a time."
            )
        with serial_blas():
            rng = np.random.default_rng([self.fingerprint, crc32(np.sort(chosen))])
            draws = _draws_of(likelihood, posterior, rng, count_cores(None))
        return (
            draws
            if np.array_equal(chosen, distinct)
            else draws.isel(person=distinct.searchsorted(chosen))
        )

    def evidence(self, **options: Any) -> Evidence:
        """Estimate the model's marginal likelihood by bridge sampling.

        The latest estimate is kept. A call without options returns it, and `bayes_factor`
        and `compare` use it. ``method="auto"`` returns to the default one.

        Parameters
        ----------
        **options
            Those of `bridge_sample`.

        Returns
        -------
        Evidence

        Warns
        -----
        ConvergenceWarning
            If the estimate is not reliable.
        """
        return announce(self.quiet_evidence(**options))

    def quiet_evidence(self, **options: Any) -> Evidence:
        """Do the work of `evidence`, without its warning."""
        if options or self.kept_evidence is None:
            problems = self.diagnostics.problems
            self.kept_evidence = estimate_evidence(
                self.model, self.idata, Options(**options), problems
            )
        return self.kept_evidence

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one NetCDF file, for `load` and for ArviZ.

        It holds the draws, the responses, the model's options, all priors, and any evidence.
        An earlier fit of that name is replaced in one step, or not at all.

        Parameters
        ----------
        path : path
            Such as "fit.nc".

        Warns
        -----
        UserWarning
            If a file cannot hold all of the model, such as a prior that is a function.
            The rest is saved, and `load` then needs the model, or a custom model's function.
        """
        evidence = self.kept_evidence and evidence_to_record(self.kept_evidence)
        record = {"kind": "fit", "diagnostics": vars(self.diagnostics), "evidence": evidence}
        save_result(path, self.model, self.idata, record)

    @property
    def sample_arguments(self) -> dict[str, Any]:
        """Those that `sample` was given, and its seed; none for draws from elsewhere."""
        return json.loads(self.idata["posterior"].attrs.get("sample_arguments", "{}"))

    def draws_of(self, name: str) -> Floats:
        """Return a variable by chain and draw, or its one value if it is fixed."""
        if name in self._fixed:
            return self._fixed[name][None, None]
        return self.idata["posterior"][name].to_numpy()

    @override
    def moments(self, name: str) -> tuple[Floats, Floats]:
        if name in self._not_kept:
            return self._summaries.moments(name)
        draws = self.draws_of(name)
        return draws.mean(axis=(0, 1)), draws.std(axis=(0, 1))

    @override
    def quantiles(self, name: str, shares: list[float]) -> Floats:
        if name in self._not_kept:
            return self._summaries.quantiles(name, shares)
        return np.quantile(self.draws_of(name), shares, axis=(0, 1))

    def _estimated(self) -> list[str]:
        variables = [*self.model.free_RVs, *self.model.deterministics]
        return [v.name for v in variables if v.name in self.idata["posterior"]]

    @override
    def points(self, count: int) -> list[Point]:
        return self.likelihood.points(self.idata["posterior"].to_dataset(), count)

    @override
    def trait_draws(self) -> Floats | None:
        if self._not_kept:
            return None
        shape = -1, self.data.n_persons
        return np.array([self.draws_of(trait).reshape(shape) for trait in self.family.traits])

    @override
    def status(self) -> list[str]:
        replaced = (
            self.sample_arguments.get("method") == "laplace" and self.diagnostics.pareto_k is None
        )
        return [str(self.diagnostics)] + [TO_MCMC] * replaced


def restore_fit(model: pm.Model, idata: xr.DataTree, record: dict[str, Any]) -> Fit:
    """Undo `Fit.save`, given the model."""
    fit = Fit.__new__(Fit)
    fit._adopt(Likelihood(model), idata, Diagnostics(**record["diagnostics"]))
    fit.kept_evidence = record["evidence"] and evidence_from_record(record["evidence"], model)
    return fit


def keeps_persons(likelihood: Likelihood, n_draws: int) -> bool:
    """Say whether a fit has room for the draws of its persons."""
    return _n_values(likelihood, n_draws) <= _KEPT


def _n_values(likelihood: Likelihood, n_draws: int) -> int:
    return n_draws * likelihood.data.n_persons * len(likelihood.family.traits)


def _draws_of(
    likelihood: Likelihood, posterior: xr.Dataset, rng: np.random.Generator, cores: int
) -> xr.Dataset:
    coords = {dim: posterior[dim] for dim in ("chain", "draw")}
    shape = posterior.sizes["chain"], posterior.sizes["draw"], -1
    drawn = draw_persons(likelihood, likelihood.points(posterior), rng, cores)
    return xr.Dataset(
        {
            trait: (("chain", "draw", "person"), draws.reshape(shape))
            for trait, draws in zip(likelihood.family.traits, drawn, strict=True)
        },
        coords | {"person": likelihood.data.persons.to_numpy()},
    )


def _posterior_of(model: pm.Model, idata: xr.DataTree) -> xr.Dataset:
    """Return the posterior group, if it holds draws of this model."""
    posterior, graph = posterior_of(model, idata), graph_of(model)
    needed = {*graph.reported, *graph.description.family.traits}
    if lacking := [v.name for v in model.deterministics if v.name in needed - {*posterior}]:
        raise ValueError(f"The draws lack {lacking}; add them with pm.compute_deterministics.")
    refuse_extras(model, posterior, graph.description.family.traits)
    return posterior
