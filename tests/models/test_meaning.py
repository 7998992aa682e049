"""No option drops another, and every parameter that is reported means what its name says."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.graphs import PLAIN_NUMPY
from bayes_srt.reporting.priors import prior_in_numbers
from tests.support import simulated

DATA = simulated(400, 4)
PEOPLE = pd.DataFrame({"age": np.arange(400) % 2 * 4.0, "group": list("aabb") * 100}, DATA.persons)
SCHOOL = np.arange(400) % 20
NORMAL, STUDENT = pm.Normal.dist(0, 1), pm.StudentT.dist(5, sigma=(3 / 5) ** 0.5)
SLOPES = pd.Series(1.0, DATA.items, name="ability_slope")
INTENSITIES = pd.Series(2.0, DATA.items, name="time_intensity")


def build(priors, **options):
    return bs.models.lognormal_hierarchical(DATA, persons="explicit", priors=priors, **options)


def regressed(name, dims):
    model = pm.modelcontext(None)
    mean = model["covariates"] @ model[f"{name}_effect"]
    return pm.StudentT(name, 5, mu=mean, sigma=(3 / 5) ** 0.5, dims=dims)


def multilevel(name, dims):
    school = pm.Normal("school", 0, pm.HalfNormal("between"), shape=20)
    return pm.Deterministic(name, school[SCHOOL] + pm.Normal("within", shape=400), dims=dims)


def learned(name, dims):
    return pm.Normal(name, 0, pm.HalfNormal("spread"), dims=dims)


@pytest.mark.parametrize(
    ("priors", "options", "message"),
    [
        ({"ability": NORMAL}, {"covariates": PEOPLE}, "covariates without any effect"),
        ({"speed": NORMAL, "rho": 0, "speed_sd": 1}, {"covariates": PEOPLE}, "'speed_effect'"),
        ({"ability": NORMAL}, {"fixed": SLOPES}, r"leave \['ability_sd'\]"),
        ({"speed": NORMAL, "rho": 0.5, "speed_sd": 1}, {}, r"leave \['rho'\]"),
        ({"speed": NORMAL, "rho": 0, "speed_sd": 0.3}, {}, "`speed_sd` would not be it"),
        ({"ability": pm.Normal.dist(0, 3)}, {}, "SD of [23].*`rho` would be no correlation"),
        ({"ability": pm.StudentT.dist(4)}, {}, r"SD of 1\.[34]"),
        ({"ability": learned}, {}, "`rho` would be no correlation"),
        ({"ability": pm.Flat.dist()}, {}, "no SD that can be checked"),
        ({"ability": pm.Normal.dist(2, 1)}, {"fixed": INTENSITIES}, "means would be wrong"),
        ({}, {"fixed": 0 * SLOPES}, r"say nothing about \['rho'\]"),
    ],
)
def test_options_that_would_mislead_are_refused(priors, options, message):
    with pytest.raises(ValueError, match=message):
        build(priors, **options)


@pytest.mark.parametrize("priors", [{"shift": NORMAL}, {"speed": NORMAL}, {"prevalence": 0}])
def test_the_affected_group_cannot_be_cut_off(priors):
    with pytest.raises(ValueError, match="groups=False"):
        bs.models.speed_shift(DATA, [2, 3], persons="explicit", priors=priors)


@pytest.mark.parametrize(
    ("prior", "options"), [(STUDENT, {}), (regressed, {"covariates": PEOPLE}), (multilevel, {})]
)
def test_under_a_prior_that_is_accepted_the_parameters_mean_what_they_say(prior, options):
    model = build({"ability": prior}, **options)
    truth = {"rho": 0.6, "speed_sd": 0.4, "school": np.linspace(-2, 2, 20)}
    truth |= {"ability_effect": np.array([0.2, 1]), "speed_effect": np.array([0, -0.5])}
    model = pm.do(model, {name: v for name, v in truth.items() if name in model.named_vars})
    ability, speed = pm.draw([model["ability"], model["speed"]], 50, 0, mode=PLAIN_NUMPY)
    own = [(trait - trait.mean(axis=0)).ravel() for trait in (ability, speed)]
    assert np.corrcoef(own)[0, 1] == pytest.approx(0.6, abs=0.025)
    assert own[1].std() == pytest.approx(0.4, abs=0.015)
    if options:
        sign = np.where(PEOPLE["group"] == "b", 2, -2)
        effects = np.mean(ability * sign), np.mean(speed * sign)
        assert effects == pytest.approx((1, -0.5), abs=0.05)


@pytest.mark.parametrize(
    ("slope", "rest", "accepted"),
    [(1, 1, True), (1, 0, False), (0, 1, False), (-1, 1, False)],
)
def test_a_prior_for_speed_must_have_rho_as_its_correlation(slope, rest, accepted):
    def speed(name, dims):
        model = pm.modelcontext(None)
        sd = pm.math.sqrt(1 - rest * model["rho"] ** 2) / np.sqrt(2)
        return pm.Laplace(name, slope * model["rho"] * model["ability"], sd, dims=dims)

    with nullcontext() if accepted else pytest.raises(ValueError, match="a correlation of"):
        bs.models.srt_2d(DATA, persons="explicit", priors={"speed": speed})


def test_levels_in_two_cases_and_a_code_among_ages():
    with pytest.raises(bs.DataError, match="only in case: 'A', 'a'"):
        bs.models.two_pl(DATA, covariates=PEOPLE.assign(group=list("aAbb") * 100))
    with pytest.warns(bs.DataWarning, match="'age' is -99"):
        bs.models.two_pl(DATA, covariates=PEOPLE.assign(age=np.resize([-99, *range(21, 40)], 400)))


def test_any_scale_serves_where_nothing_rests_on_it():
    assert "spread" in build({"ability": learned, "rho": 0}).named_vars


def test_an_accent_in_both_forms_is_one_level():
    town = pd.Series(np.resize(["Zo\xeb", "Zoe\u0308", "A"], 400), DATA.persons, name="town")
    model = bs.models.two_pl(DATA, covariates=town)
    assert model.coords["covariate"] == ("town=Zo\xeb",)
    np.testing.assert_allclose(model["covariates"].get_value()[:3, 0], [1 / 3, 1 / 3, -2 / 3], 0.01)
    with pytest.raises(bs.DataError, match="never varies"):
        bs.models.two_pl(DATA, covariates=town.replace("A", "Zo\xeb"))


def test_priors_print_their_numbers():
    mixed = pm.Mixture.dist([0.3, 0.7], [pm.Normal.dist(0, 1), pm.Normal.dist(1, 2)])
    priors = {"intercept": pm.Normal.dist([1, 2, 3, 4], 2), "time_intensity": mixed}
    priors["speed_sd"] = pm.Gamma.dist(mu=0.3, sigma=0.1)
    model = bs.models.lognormal_hierarchical(DATA, covariates=PEOPLE, priors=priors)
    shown = {v.name: prior_in_numbers(model, v) for v in model.free_RVs}
    assert shown["ability_effect"] == "Normal(0, [0.5, 1])"
    assert shown["speed_sd"] == "Gamma(alpha=9, beta=30)"
    assert shown["intercept"] == "Normal([1, 2, 3, 4], 2)"
    assert shown["time_intensity"].endswith("([0.3, 0.7], Normal(0, 1), Normal(1, 2))")
    assert shown["ability_slope"] == "LogNormal(ability_slope_log_mean, ability_slope_log_sd)"
    assert "speed_effect ~ Normal(0, [0.5, 1])" in model.str_repr()
    assert "[0.5, 1]" in model._repr_latex_()
