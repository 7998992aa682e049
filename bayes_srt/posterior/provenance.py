"""Whether draws belong to a model."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import xarray as xr
from pymc.backends.arviz import find_constants, find_observations

from bayes_srt.arrays import Floats

REMEDY = "Pass the model that these draws were sampled from."
# Where steps take turns, the density on record is from the middle of a draw.
_OTHER_STEPS = {"accepted", "accept", "nstep_in"}


def posterior_of(model: pm.Model, idata: xr.DataTree) -> xr.Dataset:
    """Return the posterior group, if it has the model's variables and was fitted to its data."""
    if not (isinstance(idata, xr.DataTree) and "posterior" in idata.children):
        raise TypeError(
            "`idata` must be a DataTree with a posterior group, as from pm.sample, or fit.idata; "
            f"got {type(idata).__name__}. Wrap other draws, by chain and draw, with "
            "az.from_dict({'posterior': {name: array}})."
        )
    posterior = idata["posterior"].to_dataset()
    if not {"chain", "draw"} <= {*posterior.dims}:
        raise ValueError("The draws lack a `chain` or a `draw` dimension. Pass them as sampled.")
    posterior = posterior.transpose("chain", "draw", ...)
    for variable in model.free_RVs:
        if variable.name not in posterior:
            raise ValueError(f"The draws lack the model's {variable.name!r}. {REMEDY}")
        draws, dims = posterior[variable.name], model.named_vars_to_dims.get(variable.name, ())
        if draws.ndim != variable.ndim + 2 or not all(
            dim == own and _same_labels(draws[dim].values, model.coords[dim])
            for dim, own in zip(dims, draws.dims[2:], strict=False)
            if model.coords.get(dim) is not None
        ):
            raise ValueError(
                f"The draws of {variable.name!r} have other dimensions or labels. {REMEDY}"
            )
    groups: list[Any] = [
        idata.children.get(group, {}) for group in ("observed_data", "constant_data")
    ]
    if name := other_data(model, {**groups[0], **groups[1]}):
        raise ValueError(f"The draws were fitted to other data ({name!r}). {REMEDY}")
    return posterior


def _same_labels(first: Any, second: Any) -> bool:
    # PyMC turns labels of mixed types into text.
    a, b = pd.Index([*first]), pd.Index([*second])
    return a.equals(b) or a.map(str).equals(b.map(str))


def data_of(model: pm.Model) -> dict[str, Any]:
    """Return a model's observed and constant data by name."""
    return find_observations(model) | find_constants(model)


def other_data(model: pm.Model, recorded: Mapping[Any, Any]) -> str | None:
    """Name an array that is both in a model and on record, with other values."""
    for name, values in data_of(model).items():
        if name not in recorded:
            continue
        # A value derived from the data may differ in its last digit between machines.
        rtol = 1e-6 if recorded[name].dtype == np.float32 else 1e-12
        if np.shape(recorded[name]) != np.shape(values) or not np.allclose(
            recorded[name], values, rtol, 0, equal_nan=True
        ):
            return name
    return None


def refuse_extras(model: pm.Model, posterior: xr.Dataset, allowed: Collection[str]) -> None:
    """Refuse draws of variables that the model lacks: they may be of a larger model."""
    known = {*model.named_vars, *allowed}
    if extra := [name for name in posterior if name not in known and not str(name).endswith("__")]:
        raise ValueError(
            f"The draws have {extra}, which the model lacks. {REMEDY} "
            "If you added those yourself, leave them out."
        )


def matches_record(logp: Floats, idata: xr.DataTree) -> bool | None:
    """Say whether a log density (chain, draw) is the sampler's own, or None if that is unknown."""
    stats: Any = idata.children.get("sample_stats", {})
    recorded = stats.get("logp", stats.get("lp"))
    if recorded is None or recorded.dims != ("chain", "draw") or _OTHER_STEPS & {*stats}:
        return None
    if recorded.shape != logp.shape:  # the posterior alone was cut or thinned
        return None
    tolerance = 0.02 + 1e-6 * np.abs(logp).mean()  # for lattices, and for single precision
    # A constant changes no posterior, and NumPyro records minus the log density.
    gaps = [logp - sign * recorded.to_numpy() for sign in (1, -1)]
    return any(np.median(np.abs(gap - np.median(gap))) < tolerance for gap in gaps)
