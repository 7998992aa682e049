"""A model's integral over persons, at given values of its free variables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from threading import Lock
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError
from bayes_srt.graphs import interpret
from bayes_srt.marginal import GeneralIntegrand, Lattice, Mixture, Rule
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.description import ModelGraph, graph_of
from bayes_srt.posterior.compiled import compile_graph, interpret_graph

MAX_PARAMETERS = 15_000
PROBES = 12  # draws at which a rule is tried
# For nodes: it finds the persons, but the total errs by units.
COARSE = Lattice(spacing=2.0, depth=8.0)
_FEW_TRAITS = 3
_ENOUGH_DRAWS = 1000
_ROOM = 10**7  # persons times points
_LARGE = 10**8  # responses times items

type Point = Mapping[str, Any]  # values of the free variables by name


class Likelihood:
    """The integral of a model's own responses, or of others given as ``graph``."""

    def __init__(
        self, model: pm.Model, graph: ModelGraph | None = None, compiled: bool = True
    ) -> None:
        self.model, self.graph = model, graph or graph_of(model)
        description = self.graph.description
        self.family, self.data, self.explicit = (
            description.family,
            description.data,
            description.explicit,
        )
        self.names = [variable.name for variable in model.free_RVs]
        self._lock, self._make = Lock(), compile_graph if compiled else interpret_graph

    @cached_property
    def _integrand(self) -> tuple[Mixture, Any]:
        mixture = self.graph.integrand()
        return mixture, self._make(self.model.free_RVs, mixture.flatten())

    @cached_property
    def general(self) -> bool:
        """Whether the integral has no fast path, and so has nodes for each person."""
        return not self.explicit and isinstance(self.graph.integrand().groups[0], GeneralIntegrand)

    @property
    def dear(self) -> bool:
        """Whether the nodes have so many axes that each further digit costs tenfold."""
        return self.general and len(self.family.traits) > _FEW_TRAITS

    @property
    def leeway(self) -> int:
        """The factor by which averages over many draws may then err more than usual."""
        return 4 if self.dear else 1

    def eased(self, lattice: Lattice) -> Lattice:
        """Give the lattice that serves such averages."""
        return ROUGH._replace(depth=lattice.depth - 4) if self.dear else lattice

    def thinned(self, posterior: xr.Dataset) -> xr.Dataset:
        """Give the draws that serve them."""
        step = posterior.sizes["chain"] * posterior.sizes["draw"] // _ENOUGH_DRAWS
        return posterior.isel(draw=slice(None, None, min(max(step, 1), self.leeway)))

    @property
    def rough(self) -> Lattice:
        """A lattice that is good enough to find the persons."""
        return COARSE if self.dear else ROUGH

    @property
    def large(self) -> bool:
        """Whether a gradient per parameter would take too long."""
        return self.data.n_responses * self.data.n_items > _LARGE

    def points(self, posterior: xr.Dataset, count: int | None = None) -> list[Point]:
        """Take all draws, chain after chain, or some that are spread evenly over them."""
        total = posterior.sizes["chain"] * posterior.sizes["draw"]
        arrays = {
            name: posterior[name].to_numpy().reshape(total, *posterior[name].shape[2:])
            for name in self.names
        }
        return [{name: v[k] for name, v in arrays.items()} for k in spread(total, count or total)]

    def arguments(self, point: Point) -> list[Floats]:
        """List a point's values in the order of the model's free variables."""
        return [np.array(point[v.name], v.dtype, order="C") for v in self.model.free_RVs]

    def __call__(self, point: Point) -> Mixture:
        """Evaluate the integrand's arrays. Threads may do so at once."""
        with self._lock:
            mixture, function = self._integrand
        return mixture.with_arrays(function(*self.arguments(point)))

    def survey(self, points: Sequence[Point], lattice: Lattice | None = None) -> Survey:
        """Find where the persons of a general integral lie, at a few of some points."""
        mixtures = [self(points[k]) for k in spread(len(points), PROBES)]
        return Survey.of(mixtures, lattice or self.rough)

    def rule(self, points: Sequence[Point], lattice: Lattice, error: float) -> Rule:
        """Give a rule for many points: the lattice, or nodes with an ``error`` by person."""
        if not self.general or len(points) <= PROBES:
            return self.eased(lattice)
        return self.survey(points, self.eased(lattice)).for_keeping(error * self.leeway)

    def of_persons(self, persons: NDArray[np.intp], responses: NDArray[np.intp]) -> "Likelihood":
        """Keep the persons at some ascending positions, given those of all their responses."""
        data, columns = self.data.keep_responses(responses), self.graph.description.covariates
        index = np.searchsorted(persons, data.person_index).astype(np.int32)
        data = replace(
            data, persons=data.persons[persons], person_index=index, covariates=None, notes={}
        )
        return Likelihood(
            self.model, self.graph.on(data, None if columns is None else columns[persons])
        )

    def pieces(self, n_points: int) -> Iterator["Likelihood"]:
        """Split the persons, in order, so that each piece has room for a value at every point."""
        n, size = self.data.n_persons, max(_ROOM // n_points, 1)
        if n <= size:
            yield self
            return
        by_person = np.argsort(self.data.person_index, kind="stable")
        ends = np.r_[0, self.data.responses_per_person.cumsum()]
        for persons in np.split(np.arange(n), np.flatnonzero(np.diff(ends))[size::size]):
            yield self.of_persons(persons, by_person[ends[persons[0]] : ends[persons[-1] + 1]])

    @cached_property
    def _reported(self) -> Any:
        reported = self.graph.reported
        return list(reported), interpret(self.model.free_RVs, list(reported.values()))

    def parameters(self, point: Point) -> dict[str, Floats]:
        """Evaluate the parameters, be they free, derived or fixed."""
        names, function = self._reported
        return dict(zip(names, function(*self.arguments(point)), strict=True))


def lattice_of(posterior: xr.Dataset) -> Lattice:
    """Return the lattice that was verified for some draws, or else the model's own."""
    return Lattice(*posterior.attrs.get("lattice", ()))


def check_size(likelihood: Likelihood) -> None:
    """Refuse more item parameters than a dense Hessian has room for, before any time is spent."""
    model, data = likelihood.model, likelihood.data
    by_item = [model.named_vars_to_dims.get(name) or ("",) for name in likelihood.names]
    count = sum(
        prod(len(model.coords[dim]) for dim in dims)
        for dims in by_item
        if str(dims[0]).endswith("item")
    )
    if count > MAX_PARAMETERS:
        raise DataError(
            f"The model has {count:,} item parameters, for {data.n_items:,} items and "
            f"{data.n_persons:,} persons, and the limit is {MAX_PARAMETERS:,}. Check that persons "
            "and items are not swapped, use fewer bins, or put known items in `fixed`."
        )


def spread(total: int, count: int) -> NDArray[np.intp]:
    """Choose up to ``count`` evenly spaced positions among ``total``."""
    return np.unique(np.linspace(0, total - 1, count).round().astype(np.intp))
