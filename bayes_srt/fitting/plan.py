"""What all ways of drawing share: their settings, and the form of their result."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from arviz_base import dict_to_dataset
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants, find_observations

from bayes_srt.arrays import Floats
from bayes_srt.marginal import Lattice
from bayes_srt.posterior.density import Density


@dataclass(frozen=True)
class Plan:
    """The settings of a run. Draws are made in w, where x = center + root @ w.

    Without a root NUTS moves in x, from near the centre, and finds the scales by tuning.
    """

    center: Floats
    root: Floats | None
    lattice: Lattice
    chains: int
    draws: int
    tune: int
    target_accept: float


def to_arviz(
    density: Density, plan: Plan, x: Floats, stats: xr.Dataset, attrs: dict[str, Any]
) -> xr.DataTree:
    """Label unconstrained draws (chain, draw, parameter), and add the data."""
    points = [density.constrain(point) for point in x.reshape(-1, x.shape[-1])]
    draws = {
        name: np.reshape([point[name] for point in points], (*x.shape[:2], *first.shape))
        for name, first in points[0].items()
    }
    coords, dims = coords_and_dims_for_inferencedata(density.model)
    label = partial(dict_to_dataset, coords=coords, dims=dims)
    return xr.DataTree.from_dict(
        {
            "posterior": label(draws, attrs=attrs | {"lattice": list(plan.lattice)}),
            "sample_stats": stats,
            "observed_data": label(find_observations(density.model), sample_dims=[]),
            "constant_data": label(find_constants(density.model), sample_dims=[]),
        }
    )
