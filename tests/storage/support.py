"""Quick fits, and models that a file cannot hold."""

import arviz as az
import pandas as pd
import pymc as pm
import xarray as xr

import bayes_srt as bs
from bayes_srt.graphs import PLAIN_NUMPY


def rough_fit(model):
    names = [v.name for v in model.free_RVs + model.deterministics]
    draws = pm.draw([model[name] for name in names], 10, random_seed=1, mode=PLAIN_NUMPY)
    idata = az.from_dict(
        {
            "posterior": {
                n: v.reshape(2, 5, *v.shape[1:]) for n, v in zip(names, draws, strict=True)
            }
        },
        coords={dim: list(labels) for dim, labels in model.coords.items()},
        dims={name: list(dims) for name, dims in model.named_vars_to_dims.items()},
    )
    return bs.Fit(model, idata, random_seed=1)


def assert_same(fit, other):
    assert type(fit) is type(other)
    if isinstance(fit, bs.Fit):
        xr.testing.assert_equal(fit.idata, other.idata)
    assert repr(fit) == repr(other)
    for table in "persons", "items", "summary":
        pd.testing.assert_frame_equal(getattr(fit, table)(), getattr(other, table)())
    pd.testing.assert_frame_equal(fit.data.to_frame(), other.data.to_frame())
    assert repr(fit.data) == repr(other.data)


def with_function(data, sd=2):
    def pooled(name, dims):
        return pm.Normal(name, pm.Normal("level"), sd, dims=dims)

    return bs.models.srt_2d(data, priors={"intercept": pooled})


def with_addition(data):
    with bs.models.srt_2d(data) as model:
        pm.Deterministic("shared", model["rho"] ** 2)
    return model


def guessing(floor):
    def response(ability, easiness, slope):
        p = floor + (1 - floor) * pm.math.sigmoid(slope * ability + easiness)
        return {"correct": pm.Bernoulli.dist(p=p)}

    return response


def custom(data, easiness=None):
    return bs.models.custom(
        data,
        guessing(0.2),
        traits=["ability"],
        item_parameters={"easiness": pm.Normal.dist(0.5, 2) if easiness is None else easiness},
        parameters={"slope": 1.5},
    )
