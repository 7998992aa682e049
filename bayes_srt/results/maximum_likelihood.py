"""Maximum likelihood estimates, and which of them have no interior maximum."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, NamedTuple, override

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pymc.backends.arviz import find_constants

from bayes_srt.arrays import Floats
from bayes_srt.data.errors import first_few, quote
from bayes_srt.marginal.lattice import Lattice
from bayes_srt.models.likelihood import Likelihood, Point
from bayes_srt.posterior.chains import warn
from bayes_srt.results.columns import normal_quantiles
from bayes_srt.results.diagnostics import reversed_traits
from bayes_srt.results.estimates import NAMED, name_items
from bayes_srt.results.pickling import Picklable
from bayes_srt.results.saving import save_result


class Optimum(NamedTuple):
    """Where a search ended."""

    point: Point
    lattice: Lattice
    n_parameters: int
    converged: bool
    free: list[str]  # the variables that the likelihood depends on
    values: dict[str, Floats]  # of those, and of all reported parameters
    errors: dict[str, Floats]


class _Figures(NamedTuple):
    log_likelihood: float
    n_parameters: int
    converged: bool
    free: list[str]


class MaximumLikelihood(Picklable):
    """The result of `maximize`.

    In its tables, persons have their posterior mean (EAP) and SD at the estimated item
    parameters, and every interval is the estimate plus or minus a multiple of its error.

    Attributes
    ----------
    log_likelihood : float
    n_parameters : int
        Hyperparameters and fixed values are not counted.
    converged : bool
        Whether the search reached the maximum or supremum.
    """

    _error_name = "se"

    def __init__(self, likelihood: Likelihood, optimum: Optimum) -> None:
        by_person, mean, sd = likelihood(optimum.point).moments(optimum.lattice)
        values, errors = dict(optimum.values), dict(optimum.errors)
        for k, trait in enumerate(likelihood.family.traits):
            values[trait], errors[trait] = mean[:, k], sd[:, k]
        figures = float(by_person.sum()), optimum.n_parameters, optimum.converged, optimum.free
        self._adopt(likelihood, _Figures(*figures), optimum.point, values, errors)

    def _adopt(
        self,
        likelihood: Likelihood,
        figures: _Figures,
        point: Point,
        values: dict[str, Floats],
        errors: dict[str, Floats],
    ) -> None:
        super().__init__(likelihood)
        self.log_likelihood, self.n_parameters, self.converged, self._free = figures
        self._point = point
        self._runaway = {
            p.name: self._any_by_item(np.isclose(abs(values[p.name]), p.ceiling, rtol=1e-3))
            for p in self.family.item_parameters
        }
        steep = np.any(list(self._runaway.values()), axis=0)
        for parameter in self.family.item_parameters:
            if parameter.dims:  # an item's other parameters run off with its slope
                errors[parameter.name][steep] = np.inf
        self._estimates = {name: (values[name], errors[name]) for name in values}
        if problems := self.problems():
            warn(" ".join(problems))
        self._warn_of_data()

    def _any_by_item(self, holds: np.ndarray) -> np.ndarray:
        by_item = holds.any(axis=1) if holds.ndim == 2 else holds
        return np.broadcast_to(by_item, self.data.n_items)

    @property
    def aic(self) -> float:
        """Akaike's information criterion."""
        return -2 * self.log_likelihood + 2 * self.n_parameters

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, whose n counts the persons with responses."""
        n = np.count_nonzero(self.data.responses_per_person)
        return -2 * self.log_likelihood + self.n_parameters * float(np.log(n))

    @property
    def unbounded_items(self) -> pd.Index:
        """The items with a parameter that runs off to a bound or to infinity."""
        by_item = [p.name for p in self.family.item_parameters if p.dims]
        adrift = [self._any_by_item(np.isinf(self.moments(name)[1])) for name in by_item]
        return self.data.items[np.any(adrift, axis=0)]

    def save(self, path: str | PathLike[str]) -> None:
        """Write the result to one NetCDF file, for `load`.

        It holds the estimates with their errors, the responses, and the model's options and
        priors. An earlier file of that name is replaced in one step, or not at all.

        Parameters
        ----------
        path : path
            Such as "maximum.nc".

        Warns
        -----
        UserWarning
            If a file cannot hold all of the model, as for `Fit.save`.
        """
        groups = {
            "estimate": {name: value for name, (value, _) in self._estimates.items()},
            "error": {name: error for name, (_, error) in self._estimates.items()},
            "point": self._point,
            "constant_data": find_constants(self.model),
        }
        tree = xr.DataTree.from_dict({name: self._labelled(own) for name, own in groups.items()})
        figures = _Figures(self.log_likelihood, self.n_parameters, self.converged, self._free)
        save_result(path, self.model, tree, {"kind": "maximum", "figures": figures._asdict()})

    def _labelled(self, arrays: Mapping[str, Any]) -> xr.Dataset:
        known = dict.fromkeys(self.family.traits, ("person",)) | self.model.named_vars_to_dims
        group = xr.Dataset()
        for name, values in arrays.items():
            dims = known.get(name) or [None] * np.ndim(values)
            group[name] = [dim or f"{name}_dim_{k}" for k, dim in enumerate(dims)], values
        return group.assign_coords(
            {
                dim: pd.Index(labels, tupleize_cols=False).to_numpy()
                for dim, labels in self.model.coords.items()
                if dim in group.dims and labels is not None
            }
        )

    @override
    def moments(self, name: str) -> tuple[Floats, Floats]:
        return self._estimates[name]

    @override
    def quantiles(self, name: str, shares: list[float]) -> Floats:
        return normal_quantiles(*self.moments(name), shares)

    def _estimated(self) -> list[str]:
        return self._free

    @override
    def points(self, count: int) -> list[Point]:
        return [self._point]

    @override
    def item_notes(self) -> list[str]:
        return name_items(self.odd_items.drop(self.unbounded_items, errors="ignore"))

    def problems(self) -> list[str]:
        """List what makes the estimates doubtful."""
        problems = [] if self.converged else ["The search did not converge; use bayes_srt.sample."]
        determined = {n: np.where(np.isinf(se), 0, v) for n, (v, se) in self._estimates.items()}
        problems += reversed_traits(self.likelihood, determined)
        adrift = [n for n in self._general_names() if np.isinf(self.moments(n)[1]).any()]
        unbounded = self.unbounded_items
        rows = self.items().loc[unbounded[:NAMED]].iterrows() if len(unbounded) else ()
        items = [f"item {quote(item)} ({self._cause(item, row)})" for item, row in rows]
        named = first_few(adrift + items, len(adrift) + len(unbounded), NAMED)
        if adrift or items:
            problems.append(
                f"The likelihood has no interior maximum, or a very flat one, for {named}. "
                "The log-likelihood is the supremum; the estimates with an infinite SE are only "
                "where the search stopped. bayes_srt.sample gives finite ones."
            )
        return problems

    def _cause(self, item: object, row: pd.Series) -> str:
        if item in self.odd_items:
            return self.odd_items[item]
        if empty := self.family.outcome.empty_scores(self.data.select(items=[item])):
            return f"nobody has score {' or '.join(map(str, empty))}"
        position = self.data.items.get_loc(item)
        for name, runaway in self._runaway.items():
            if runaway[position]:
                return f"{name} runs to infinity"
        adrift = [name for name in row.index if np.isinf(row.get(f"{name}_se", 0))]
        if zero := [name for name in adrift if "slope" in name and abs(row[name]) < 0.01]:
            return f"{zero[0]} runs to 0: no effect, or a reversed one"
        return f"the data hardly determine its {' and '.join(adrift)}"

    @override
    def status(self) -> list[str]:
        figures = (
            f"Log-likelihood {self.log_likelihood:.2f}, {self.n_parameters} parameters, "
            f"AIC {self.aic:.1f}, BIC {self.bic:.1f}."
        )
        return [figures, *self.problems()]


def restore_maximum(
    model: pm.Model, tree: xr.DataTree, record: dict[str, Any]
) -> MaximumLikelihood:
    """Undo `MaximumLikelihood.save`, given the model."""
    point, values, errors = (
        {str(name): v.to_numpy() for name, v in tree[group].data_vars.items()}
        for group in ("point", "estimate", "error")
    )
    result = MaximumLikelihood.__new__(MaximumLikelihood)
    result._adopt(Likelihood(model), _Figures(**record["figures"]), point, values, errors)
    return result
