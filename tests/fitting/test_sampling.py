import sys
import threading
from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayes_srt as bs
from bayes_srt.fitting import planning, sampling
from bayes_srt.marginal import Lattice
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.posterior import compiled
from bayes_srt.posterior.curvature import Blocks
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import climb
from tests.cases import CASES
from tests.support import assert_clean, sample, simulated


@pytest.mark.parametrize("seed", range(3))
def test_fifty_persons_by_five_items(seed):
    assert_clean(sample(bs.models.srt_2d(simulated(50, 5, seed))))


def test_no_speed_dimension():
    fit = sample(bs.models.srt_2d(simulated(1000, 20, speed_slope=0)))
    assert_clean(fit)
    assert fit.items()["speed_slope"].max() < 0.25


def test_the_default_prior_suits_a_generous_deadline():
    case = CASES["continuous_srt_2d"]
    truth = {"speed_intercept": np.linspace(20, 40, 8), "speed_slope": 4, "ability_slope": 6}
    model = case.model(case.simulate(300, truth)[0])
    density = Density(model)
    posterior, blocks = partial(density, lattice=ROUGH), Blocks(density.items())
    mode = density.constrain(climb(posterior, density.start, 1e-3, blocks, 1))
    np.testing.assert_allclose(mode["speed_intercept"], truth["speed_intercept"], rtol=0.25)


def test_intervals_cover_the_true_persons():
    case = CASES["srt_1d"]
    data, persons = case.simulate(600)
    fit = sample(case.model(data))
    assert_clean(fit)
    table = fit.persons(prob=0.8)
    covered = persons["ability"].between(table["ability_lower"], table["ability_upper"])
    assert covered.mean() == pytest.approx(0.8, abs=0.06)
    assert fit.rho is None
    assert "speed" not in table


def test_the_seed_decides_the_draws_whatever_the_cores_or_the_order_of_rows(fit):
    shuffled = fit.data.to_frame().sample(frac=1, random_state=0)
    again = sample(bs.models.srt_2d(bs.read_responses(shuffled, deadline=20)), cores=1)
    xr.testing.assert_equal(again.idata.posterior, fit.idata.posterior)
    assert sample(fit.model, random_seed=2).rho != fit.rho


def test_an_inaccurate_lattice_is_refined_and_the_fit_repeated(model, monkeypatch, caplog):
    caplog.set_level("INFO")
    coarse = Lattice(spacing=3.0, depth=5.0)
    monkeypatch.setattr(planning, "choose_lattice", lambda _: coarse)
    fit = sample(model)
    assert "finer lattice" in caplog.text
    assert Lattice(*fit.idata.posterior.attrs["lattice"]).spacing < coarse.spacing
    assert fit.diagnostics.lattice_error <= 0.01


@pytest.mark.parametrize(
    ("method", "fault", "remedy"),
    [
        ("nuts", {"target_accept": 0.01}, "with smaller steps"),
        ("auto", {"draws": 130}, "for longer"),
    ],
)
def test_a_failed_run_is_repeated_more_carefully(model, monkeypatch, caplog, method, fault, remedy):
    caplog.set_level("INFO")
    first_plan = sampling.first_plan
    monkeypatch.setattr(
        sampling, "first_plan", lambda *a: sampling.replace(first_plan(*a), **fault)
    )
    assert_clean(sample(model, method=method))
    assert f"Sampling again {remedy}" in caplog.text


def test_settings_that_the_user_gives_are_kept_and_failure_is_reported(model):
    with pytest.warns(bs.ConvergenceWarning, match=r"ESS is under 400 for \w+") as caught:
        fit = bs.sample(model, draws=30, chains=2, random_seed=1, progressbar=False)
    assert caught[0].filename == __file__
    assert dict(fit.idata.posterior["rho"].sizes) == {"chain": 2, "draw": 30}
    assert "NOT converged" in repr(fit)


@pytest.mark.thorough
def test_a_model_that_the_user_has_changed():
    def pooled(name, dims):
        return pm.Normal(name, pm.Normal("level", 0, 1), 1, dims=dims)

    model = bs.models.srt_2d(simulated(200, 6), priors={"intercept": pooled, "rho": 0.25}).copy()
    with model:
        pm.Deterministic("multiples", np.array([2, 3]) * model["level"])
    fit = sample(model)
    assert_clean(fit)
    estimate = fit.summary()["estimate"]
    assert estimate["multiples[1]"] == pytest.approx(3 * estimate["level"])
    assert fit.rho == 0.25


def test_a_prior_with_both_signs_keeps_the_direction_or_says_so():
    data = simulated(500, 10)
    model = bs.models.srt_1d(data, priors={"ability_slope": pm.Normal.dist(0, 1)})
    fit = sample(model)
    accuracy = data.to_frame().groupby("person")["correct"].mean()
    for result in fit, bs.maximize(model):
        assert result.persons()["ability"].corr(accuracy) > 0.8

    mirrored = fit.idata.copy(deep=True)
    mirrored.posterior["ability_slope"] *= -1
    with pytest.warns(bs.ConvergenceWarning, match="ability_slope comes out negative"):
        bs.Fit(model, mirrored)


def test_data_of_another_shape_compiles_nothing(fit):
    before = sum(map(len, compiled._made.values()))
    other = bs.models.srt_2d(simulated(40, 3))
    density = Density(other)
    Density(bs.models.srt_2d(simulated(40, 3), cuts=[0.3], speed_scoring=[1, 0, 0, 2]))
    assert sum(map(len, compiled._made.values())) == before
    expected = other.compile_logp(mode="FAST_COMPILE")(other.initial_point())
    assert density(density.start, Lattice())[0] == pytest.approx(expected)


def test_the_log_density_releases_the_gil():
    density = Density(bs.models.srt_2d(simulated(5000, 20)))
    arguments = np.array(Lattice(0.3)), np.array(1.0), *density.split(density.start)
    density._function(*arguments)
    events = []

    def work():
        events.append("began")
        density._function(*arguments)
        events.append("ended")

    # With no forced switches, this thread can run again only when the other lets go.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        seen = list(events)
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert seen == ["began"]


@pytest.mark.parametrize(
    "options", [{"draws": 0}, {"chains": 1.5}, {"cores": 0}, {"target_accept": 2}, {"method": "vi"}]
)
def test_bad_settings(model, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bs.sample(model, **options)


def test_something_other_than_a_model():
    with pytest.raises(TypeError, match="srt_2d"):
        bs.sample(pd.DataFrame())


@pytest.mark.thorough
def test_a_learned_spread_is_not_started_in_its_funnel():
    """With 40 like items, the joint mode has a spread of about 0.01, where NUTS would crawl."""
    priors = {"ability_slope_log_sd": pm.LogNormal.dist(-1, 0.3)}
    fit = sample(bs.models.two_pl(simulated(200, 40), priors=priors))
    assert_clean(fit)
    assert fit.idata.sample_stats["n_steps"].mean() < 32


@pytest.mark.filterwarnings("ignore::bayes_srt.ConvergenceWarning")
def test_nuts_takes_over_with_the_user_s_settings_after_a_divergence(monkeypatch):
    run_hmc, diverged = sampling.run_hmc, []

    def diverging(*arguments):
        diverged.append(run := run_hmc(*arguments))
        run.idata["sample_stats"]["diverging"].values[0, 0] = True
        return run

    monkeypatch.setattr(sampling, "run_hmc", diverging)
    posterior = sample(
        bs.models.srt_1d(simulated(600, 8), variant="coomans"), draws=100
    ).idata.posterior
    assert len(diverged) == 1
    assert (posterior.attrs["inference_library"], posterior.sizes["draw"]) == ("nutpie", 100)
