"""What all ways of drawing share: their settings, and the form of their result."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from arviz_base import dict_to_dataset
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants, find_observations

from bayes_srt.arrays import Floats
from bayes_srt.marginal import Lattice, Rule
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.pooling import Pooling


@dataclass(frozen=True)
class Plan:
    """The settings of a run. Draws are made in w, where x = pooling(y) and y = center + root @ w.

    Without a root NUTS moves in x, from near the centre, and finds the scales by tuning.
    """

    center: Floats
    root: Any
    pooling: Pooling
    rule: Rule
    chains: int
    draws: int
    tune: int
    target_accept: float
    sampler: str  # "hmc" or "nuts"
    reach: float = 0.4  # the range of the lengths of trajectories, in quarter turns
    node_error: float = 0.12  # RMS, in a person's log-likelihood. It costs ESS, and no accuracy.
    verified: bool = False  # whether the nodes come from a whole run, so that tuning leaves them

    def unconstrained(self, w: Floats) -> Floats:
        """Give x."""
        return self.pooling(self.center + self.root @ w)


class Run(NamedTuple):
    """Draws of y (chain, draw, parameter), the same for ArviZ, and the plan as it was tuned."""

    y: Floats
    idata: xr.DataTree
    plan: Plan
    doubled: Callable[[], "Run"] | None = None  # lets the same chains go on


def to_arviz(
    density: Density, plan: Plan, y: Floats, stats: xr.Dataset, attrs: dict[str, Any]
) -> xr.DataTree:
    """Label draws, and add the data. Any ``logp`` among the statistics is a density of y."""
    flat = y.reshape(-1, y.shape[-1])
    points = [density.constrain(plan.pooling(own)) for own in flat]
    if "logp" in stats:
        log_jacobian = np.reshape([plan.pooling.log_jacobian(own) for own in flat], y.shape[:2])
        stats = stats.assign(logp=stats["logp"] - log_jacobian)
    lattice = plan.rule if isinstance(plan.rule, Lattice) else Lattice()
    draws = {
        name: np.reshape([point[name] for point in points], (*y.shape[:2], *first.shape))
        for name, first in points[0].items()
    }
    coords, dims = coords_and_dims_for_inferencedata(density.model)
    label = partial(dict_to_dataset, coords=coords, dims=dims)
    return xr.DataTree.from_dict(
        {
            "posterior": label(draws, attrs=attrs | {"lattice": list(lattice)}),
            "sample_stats": stats,
            "observed_data": label(find_observations(density.model), sample_dims=[]),
            "constant_data": label(find_constants(density.model), sample_dims=[]),
        }
    )
