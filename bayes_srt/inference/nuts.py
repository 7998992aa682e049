"""One run of nutpie's NUTS in a whitened space, returned as ArviZ data."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import nutpie
import xarray as xr
from arviz_base import dict_to_dataset
from nutpie.compiled_pyfunc import from_pyfunc
from pymc.backends.arviz import coords_and_dims_for_inferencedata, find_constants, find_observations

from bayes_srt.marginal import Lattice
from bayes_srt.marginal.lattice import Floats
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, whiten


@dataclass(frozen=True)
class Plan:
    """The settings of a run. NUTS moves in w, where x = center + root @ w.

    Without a root it moves in x, from near the centre, and finds the scales by tuning.
    """

    center: Floats
    root: Floats | None
    lattice: Lattice
    chains: int
    draws: int
    tune: int
    target_accept: float


def run_nuts(
    density: Density, plan: Plan, rng: np.random.Generator, cores: int, progressbar: bool
) -> tuple[Floats, xr.DataTree]:
    """Return the unconstrained draws (chain, draw, parameter), and the same for ArviZ."""
    n = len(plan.center)
    logp: Objective = partial(density, lattice=plan.lattice)
    middle, jitter = plan.center, 0.3  # too little to reverse a trait
    if plan.root is not None:
        logp, middle, jitter = whiten(logp, plan.center, plan.root), np.zeros(n), 1.0
    target = from_pyfunc(
        n,
        lambda: logp,
        lambda *_: lambda w: {"w": w.copy()},
        [np.dtype(float)],
        [(n,)],
        ["w"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).normal(middle, jitter),
    )
    sampler = nutpie.sample(
        target,
        draws=plan.draws,
        tune=plan.tune,
        chains=plan.chains,
        cores=min(cores, plan.chains),
        seed=int(rng.integers(2**63)),
        target_accept=plan.target_accept,
        save_warmup=False,
        progress_bar=progressbar,
        blocking=False,  # a blocking run would return half-empty chains when interrupted
    )
    try:
        trace = sampler.wait()
    except BaseException:
        sampler.cancel()
        raise
    w = trace["posterior"]["w"].to_numpy()
    x = w if plan.root is None else plan.center + w @ plan.root.T
    return x, _to_arviz(density, plan, x, trace["sample_stats"].to_dataset())


def _to_arviz(density: Density, plan: Plan, x: Floats, stats: xr.Dataset) -> xr.DataTree:
    points = [density.constrain(point) for point in x.reshape(-1, x.shape[-1])]
    draws = {
        name: np.reshape([point[name] for point in points], (*x.shape[:2], *first.shape))
        for name, first in points[0].items()
    }
    coords, dims = coords_and_dims_for_inferencedata(density.model)
    label = partial(dict_to_dataset, coords=coords, dims=dims, inference_library=nutpie)
    attrs = {"lattice": list(plan.lattice), "tuning_steps": plan.tune}
    return xr.DataTree.from_dict(
        {
            "posterior": label(draws, attrs=attrs),
            "sample_stats": stats,
            "observed_data": label(find_observations(density.model), sample_dims=[]),
            "constant_data": label(find_constants(density.model), sample_dims=[]),
        }
    )
