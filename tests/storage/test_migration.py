"""The priors of format 1, against the densities that version 0.1 itself computed."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.graphs import interpret
from bayes_srt.models.rebuild import rebuild
from bayes_srt.storage.defaults import with_saved_priors
from bayes_srt.storage.migration import from_format_1
from bayes_srt.storage.recipe import build

GRID = np.arange(80).reshape(20, 4)
COVARIATES = {"covariates": pd.DataFrame({"age": GRID[:, 0] % 7, "group": ["a", "b"] * 10})}
TWO_PL = {"ability_slope": [1.0, 0.8], "intercept": [0.0, 0.3]}
TIMES = {"time_intensity": [2.0, 2.2], "time_precision": [1.5, 2.0]}
CONTINUOUS = {"ability_slope": 1, "difficulty": 0, "speed_slope": 1, "speed_intercept": [0.0, 1.0]}
SHIFT = {"suspect": [1, 2]}
# The factory, its options, and the log prior at widths 1 and 2.
RELEASED = [
    ("srt_1d", {}, -57.099661, -40.901009),
    ("srt_1d", {"variant": "partial_credit"}, -24.233364, -33.013436),
    ("srt_1d", {"variant": "coomans"}, -8.052958, -11.317852),
    ("srt_2d", COVARIATES, -93.330528, -55.082048),
    ("nominal", {"bins": 3, "late": True}, -80.371831, -104.417097),
    ("hierarchical", {}, -82.531655, -39.103998),
    ("irtree", {}, -122.211971, -56.617337),
    ("two_pl", {"fixed": pd.DataFrame(TWO_PL)}, -23.142173, -13.346108),
    ("continuous_srt", {}, -40.919254, -19.205425),
    ("continuous_srt", {"variant": "common_slope"}, -8.052958, -11.317852),
    ("continuous_srt_2d", {"fixed": pd.DataFrame(CONTINUOUS)}, -48.453386, -28.867054),
    ("lognormal", {"fixed": pd.DataFrame(TIMES)}, -22.057180, -12.466662),
    ("lognormal_hierarchical", COVARIATES, -84.514052, -43.315664),
    ("speed_shift", SHIFT | {"groups": False}, -41.513148, -19.096246),
    ("speed_shift", SHIFT | {"scores": True} | COVARIATES, -90.607933, -52.636586),
    (
        "speed_shift",
        SHIFT | {"scores": True, "fixed": pd.DataFrame(TWO_PL | TIMES)},
        -52.524382,
        -35.312671,
    ),
]


def data_for(options):
    deadline = None if options.get("scores") else 60
    return bs.ResponseData.from_arrays(GRID % 3 % 2, 1.0 + GRID * 7 % 18, deadline=deadline)


def log_prior(model):
    free = model.free_RVs
    shapes = [
        [len(model.coords[d]) for d in model.named_vars_to_dims.get(v.name, ())] for v in free
    ]
    terms = [pm.logp(v, v, warn_rvs=False).sum() for v in free]
    return float(sum(interpret(free, terms)(*(np.full(shape, 0.3) for shape in shapes))))


@pytest.mark.parametrize(("factory", "options", "usual", "wide"), RELEASED)
def test_format_1_has_the_priors_of_its_release(factory, options, usual, wide):
    data = data_for(options)
    record = {"recipe": {"factory": factory, "options": options}, "evidence": None}
    recipe = from_format_1(record, data)["recipe"]
    model = build(recipe, data)
    assert log_prior(model) == pytest.approx(usual, abs=1e-5)
    assert log_prior(rebuild(model, prior_width=2)) == pytest.approx(wide, abs=1e-5)
    # Nothing is left to today's declarations.
    assert {v.name.removesuffix("_free") for v in model.free_RVs} <= {*recipe["defaults"]}


def test_a_model_that_is_built_today_gets_the_levels_of_format_1():
    data, town = data_for({}), pd.Series(["a", "a", "e\u0301", "\u00e9"] * 5, name="town")
    record = {"recipe": {"factory": "two_pl", "options": {"covariates": town}}, "evidence": None}
    today = bs.models.two_pl(data, covariates=town)
    model = with_saved_priors(today, from_format_1(record, data)["recipe"])
    assert today.coords["covariate"] == ("town=\u00e9",)
    assert {*model.coords["covariate"]} == {"town=e\u0301", "town=\u00e9"}
