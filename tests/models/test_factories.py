import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy import stats

import bayes_srt as bs
from bayes_srt.data.bins import time_bins
from bayes_srt.models.families.scoring import scoring_functions
from tests.support import simulated

DATA = simulated(30, 4)


def log_prior(model, name, **values):
    """Evaluate one prior on its own scale."""
    point = {model[key]: value for key, value in values.items()}
    value = point.pop(model[name])
    return pm.logp(model[name], value, warn_rvs=False).eval(point, mode="FAST_COMPILE")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((2, None), [[0, 1, 2, 3], [1, 0, 0, 1]]),
        ((3, None), [[0, 1, 2, 3, 4, 5], [2, 1, 0, 0, 1, 2]]),
        ((None, [0.25]), [[-0.25, 0.75, 2.25, 3.25], [1.25, 0.25, 0.25, 1.25]]),
        ((2, None, True), [[0, 1, 2, 3, 4], [1, 0, 0, 0, 1]]),
        ((3, None, True), [[0, 1, 2, 3, 4, 5, 6], [2, 1, 0, 0, 0, 1, 2]]),
    ],
)
def test_scoring_functions(arguments, expected):
    np.testing.assert_array_equal(scoring_functions(time_bins(*arguments)), expected)


@pytest.mark.parametrize(
    ("factory", "options", "counts"),
    [
        (bs.models.srt_1d, {"variant": "coomans"}, (32, 32)),
        (bs.models.srt_1d, {"variant": "partial_credit"}, (94, 156)),
        (bs.models.srt_1d, {}, (124, 186)),
        (bs.models.srt_2d, {}, (156, 218)),
        (bs.models.nominal, {}, (186, 310)),
        (bs.models.hierarchical, {}, (125, 156)),
        (bs.models.irtree, {}, (187, 280)),
    ],
)
def test_parameter_counts_are_the_srt_papers(factory, options, counts):
    data = simulated(600, 31, intercept=np.zeros((31, 3)), speed_slope=0.6)
    assert (
        tuple(bs.maximize(factory(data, bins=m, **options)).n_parameters for m in (2, 3)) == counts
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cuts": [5, 10]}, r"shares of the deadline.*\[0.25, 0.5\]"),
        ({"cuts": [0.5, 0.2]}, "rising"),
        ({"cuts": [0, 0.5, 1]}, "between 0 and 1"),
        ({"cuts": []}, "`cuts`"),
        ({"cuts": [0.5], "bins": 3}, "make 2 bins, not 3"),
        ({"bins": [0.2, 0.5]}, "pass `cuts`"),
        ({"late": "no"}, "True or False"),
        ({"late": True, "ability_scoring": [0, 1, 2, 3]}, "must be 5 numbers"),
        ({"speed_scoring": [1, 1, 1, 1]}, "not all equal"),
        ({"speed_scoring": [6, 4, 2, 0]}, "cannot be told apart"),
        ({"persons": "latent"}, "'marginal' or 'explicit'"),
        ({"persons": "explicit", "priors": {"rho": 1}}, "fixed `rho`"),
        ({"persons": "explicit", "priors": {"speed": pm.Normal.dist()}}, r"leave \['rho'\]"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        bs.models.srt_2d(DATA, **options)


def test_a_model_names_what_its_data_lacks():
    x, t = np.eye(6), np.arange(36.0).reshape(6, 6) + 1
    for factory, data, message in [
        (bs.models.two_pl, bs.ResponseData.from_arrays(rt=t), "needs scores"),
        (bs.models.lognormal, bs.ResponseData.from_arrays(x), "needs times"),
        (bs.models.continuous_srt, bs.ResponseData.from_arrays(x, t), "deadline=30"),
        (bs.models.lognormal, bs.ResponseData.from_arrays(x, t % 9), "zero.*has 4: of person 1, 2"),
        (
            bs.models.lognormal,
            bs.ResponseData.from_arrays(x, t ** np.arange(6)),
            "equal for item 0",
        ),
    ]:
        with pytest.raises(bs.DataError, match=message):
            factory(data)


def test_default_priors_pool_the_slopes():
    model = bs.models.srt_2d(DATA)
    assert type(model) is pm.Model
    assert dict(model.named_vars_to_dims) == {
        "ability_slope": ("item",),
        "speed_slope": ("item",),
        "intercept": ("item", "score"),
        "item_index": ("person", "slot"),
        "responses": ("person", "slot"),
    }
    slopes = np.array([0.2, 0.5, 1, 2])
    actual = log_prior(
        model, "speed_slope", speed_slope=slopes, speed_slope_log_mean=-1.0, speed_slope_log_sd=0.3
    )
    np.testing.assert_allclose(
        actual, stats.lognorm(0.3, scale=np.exp(-1)).logpdf(slopes), rtol=1e-6
    )
    sd = log_prior(model, "speed_slope_log_sd", speed_slope_log_sd=0.8)
    assert sd == pytest.approx(stats.lognorm(0.5, scale=0.35).logpdf(0.8))
    level = log_prior(model, "speed_slope_log_mean", speed_slope_log_mean=0.3)
    assert level == pytest.approx(stats.norm(-0.5, 1).logpdf(0.3))
    assert log_prior(model, "rho", rho=0.9) == pytest.approx(np.log(0.5))


def test_priors_are_replaced_by_name():
    priors = {
        "intercept": pm.Normal.dist([0, 1, 2], 2),
        "ability_slope": pm.HalfNormal.dist(1),
        "speed_slope_log_sd": pm.LogNormal.dist(-1, 0.3),
        "rho": 0,
    }
    model = bs.models.srt_2d(DATA, priors=priors)
    assert [variable.name for variable in model.free_RVs] == [
        "ability_slope",
        "speed_slope_log_mean",
        "speed_slope_log_sd",
        "speed_slope",
        "intercept",
    ]
    actual = log_prior(model, "intercept", intercept=np.ones((4, 3)))
    np.testing.assert_allclose(actual, stats.norm([0, 1, 2], 2).logpdf(np.ones((4, 3))), rtol=1e-6)


def test_one_prior_for_two_names_gives_independent_variables():
    slope = pm.HalfNormal.dist(1)
    model = bs.models.srt_2d(DATA, priors={"ability_slope": slope, "speed_slope": slope})
    first, second = pm.draw([model["ability_slope"], model["speed_slope"]], mode="FAST_COMPILE")
    assert first.shape == (4,)
    assert not np.isin(first, second).any()


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"intercepts": pm.Normal.dist()}, r"no parameter \['intercepts'\].*'intercept'"),
        ({"intercept": pm.Normal}, r"\.dist\(\)"),
        ({"intercept": 2.0}, "a number cannot fix"),
        ({"speed_slope_log_sd": 0}, "must be positive"),
        ({"intercept": pm.Poisson.dist(1)}, "continuous"),
        ({"intercept": pm.Normal.dist(np.zeros(4))}, "does not broadcast"),
        ({"intercept": pm.Normal.dist(pm.Normal.dist())}, "pass a function"),
        ({"intercept": lambda name, dims: pm.Normal("other", dims=dims)}, "of that name"),
        ({"rho": pm.Normal.dist()}, "between -1 and 1"),
        ({"rho": pm.Uniform.dist(-2, 1)}, "between -1 and 1"),
        ({"rho": 1.5}, "between -1 and 1"),
        ({"speed_slope": pm.HalfNormal.dist(), "speed_slope_log_sd": 1}, "one or the other"),
    ],
)
def test_bad_priors(priors, message):
    with pytest.raises((TypeError, ValueError), match=message):
        bs.models.srt_2d(DATA, priors=priors)


def test_a_deadline_that_leaves_one_bin_is_pointed_out():
    with pytest.warns(UserWarning, match="one time bin") as caught:
        bs.models.srt_2d(bs.read_responses(DATA.to_frame(), deadline=60))
    assert caught[0].filename == __file__


def test_bad_arguments():
    with pytest.raises(bs.DataError, match="deadline=30"):
        bs.models.srt_2d(bs.ResponseData.from_arrays([[1, 0]], [[3, 4]]))
    with pytest.raises(TypeError, match="read_responses"):
        bs.models.srt_2d(DATA.to_frame())
    with pytest.raises(ValueError, match="partial_credit"):
        bs.models.srt_1d(DATA, variant="pcm")
    with pytest.raises(ValueError, match="`bins`"):
        bs.models.srt_1d(DATA, bins=1)


def test_simulate_takes_labels_options_and_a_seed():
    truth = {"ability_slope": 1, "difficulty": pd.Series({"easy": -2.0, "mid": 0, "hard": 2})}
    options = {
        "n_persons": 500,
        "deadline": 9,
        "items_per_person": 2,
        "variant": "coomans",
        "bins": 3,
    }
    (data, persons), (again, _), (other, _) = (
        bs.simulate(bs.models.srt_1d, truth, random_seed=seed, **options) for seed in (1, 1, 2)
    )
    frame = data.to_frame()
    pd.testing.assert_frame_equal(frame, again.to_frame())
    assert not frame.equals(other.to_frame())
    assert set(data.responses_per_person) == {2}
    assert frame.groupby("item").correct.mean().sort_values().index.tolist() == [
        "hard",
        "mid",
        "easy",
    ]
    assert frame.groupby("person").correct.mean().corr(persons["ability"]) > 0.4


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rho": 2}, "between -1 and 1"),
        ({"slope": 1}, "takes the parameters"),
        ({"intercept": np.zeros((4, 4))}, r"needs \(4, 3\)"),
        ({"intercept": 0}, "pass `n_items`"),
        ({"speed_slope": np.nan}, "finite"),
    ],
)
def test_simulate_refuses_bad_parameters(changes, message):
    with pytest.raises(ValueError, match=message):
        simulated(10, 4, **changes)


def test_simulating_given_persons():
    traits = pd.DataFrame({"speed": [-1.0, 0.5]}, ["slow", "fast"])
    truth = {"time_intensity": 3, "time_precision": 2, "speed_sd": 9}
    options = {"n_persons": 2, "n_items": 2000, "random_seed": 0}
    data, persons = bs.simulate(bs.models.lognormal, truth, traits=traits, **options)
    assert persons["speed"].to_dict() == traits["speed"].to_dict()
    means = np.log(data.to_wide()).mean(axis=1).to_dict()
    assert means == pytest.approx({"slow": 4, "fast": 2.5}, abs=0.04)
    with pytest.raises(ValueError, match=r"columns \['speed'\]"):
        bs.simulate(bs.models.lognormal, truth, traits=traits.add_prefix("x"), **options)
