"""Draws that do not belong to the model, and other bad arguments."""

import numpy as np
import pymc as pm
import pytest

import bayes_srt as bs
from tests.support import as_draws

Y = (0.3, 1.2, 0.8)


def normal(prior_sd=1.0, y=Y, slope=True, size=2):
    with pm.Model() as model:
        mu = pm.Normal("mu", 0, prior_sd, shape=size).sum()
        mu += pm.Normal("slope") * np.arange(3) if slope else 0
        pm.Normal("y", mu, pm.LogNormal("sd", 0, 0.2), observed=y)
    return model


@pytest.fixture(scope="module")
def idata():
    return pm.sample(model=normal(), chains=4, random_seed=1, progressbar=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": (0.3, 1.2, 0.9)}, r"other data \('y'\)"),
        ({"prior_sd": 1.2}, "another log density"),
        ({"slope": False}, r"\['slope'\], which the model lacks"),
        ({"size": 3}, "other shapes"),
    ],
)
def test_another_model(idata, change, cause):
    with pytest.raises(ValueError, match=f"{cause}.*Pass the model"):
        bs.bridge_sample(normal(**change), idata)


def test_another_prior_shows_in_the_draws_alone(idata):
    bare = idata.copy()
    del bare["sample_stats"]
    assert bs.bridge_sample(normal(), bare).reliable
    with pytest.raises(ValueError, match="do not follow this model's density.*this very model"):
        bs.bridge_sample(normal(prior_sd=0.5), bare)


def test_own_additions_thinning_and_single_precision_do_no_harm(idata):
    more = idata.copy()
    more["posterior"]["twice"] = 2 * more["posterior"]["slope"]
    assert bs.bridge_sample(normal(), more).reliable
    assert bs.bridge_sample(normal(), more.sel(draw=slice(100, None))).reliable
    for group in "posterior", "observed_data":
        more[group] = more[group].to_dataset().astype("float32")
    assert bs.bridge_sample(normal(), more).reliable


def test_impossible_draws(idata):
    negative = idata.copy(deep=True)
    negative.posterior["sd"][0, 0] = -1
    with pytest.raises(ValueError, match=r"\['sd'\] are missing, or on or past the edge"):
        bs.bridge_sample(normal(), negative)
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Exponential("top", 1), observed=2)
    with pytest.raises(ValueError, match="100 draws are impossible"):
        bs.bridge_sample(model, as_draws(top=np.repeat([1.0, 3, 4, 5], 100)))


def test_bad_arguments(idata):
    for option in {"method": "warp"}, {"proposal_draws": 5}, {"log_prior_mass": np.nan}:
        with pytest.raises(ValueError, match=f"`{next(iter(option))}` must be"):
            bs.bridge_sample(normal(), idata, **option)
    with pytest.raises(TypeError, match="`model` must be a pm.Model"):
        bs.bridge_sample(idata, normal())
    with pytest.raises(ValueError, match="20 draws per chain; got 10"):
        bs.bridge_sample(normal(), idata.isel(draw=slice(10)))
    with pm.Model() as large:
        pm.Normal("x", shape=5001)
    with pytest.raises(ValueError, match="5,001 parameters"):
        bs.bridge_sample(large, as_draws(x=np.zeros((80, 5001))))
