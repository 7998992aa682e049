"""Precise items leave each person's speed far narrower than the population's."""

import numpy as np
import pytest

import bayes_srt as bs
from bayes_srt.fitting.planning import first_plan
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Peak

N_PERSONS = 60


def simulated(rng, n_items, precision, speed_sd, spread_sd):
    """Give a model with `spread`, and the persons' speeds in SDs."""
    ability, speed, spread = rng.standard_normal((3, N_PERSONS, 1))
    noise = np.exp(spread_sd * spread) * rng.standard_normal((N_PERSONS, n_items)) / precision
    correct = rng.logistic(ability, size=noise.shape) > 0
    data = bs.ResponseData.from_arrays(correct, np.exp(2 - speed_sd * speed + noise))
    return bs.models.lognormal_hierarchical(data, parts=["spread"]), speed


@pytest.fixture(scope="module", params=range(3))
def case(request):
    """Give a model, and the SE of the mean speed, which is nearly that of a time intensity."""
    model, speed = simulated(
        np.random.default_rng(request.param), 8, 8, speed_sd=0.8, spread_sd=0.3
    )
    return model, 0.8 * speed.std() / np.sqrt(N_PERSONS)


def test_the_whitening_has_the_scale_of_the_mean_speed(case):
    model, expected = case
    density = Density(model)
    plan = first_plan(density, Likelihood(model), 1, np.random.default_rng(0), 1)
    sd = np.linalg.norm(plan.root[density.positions("time_intensity")], axis=1)
    np.testing.assert_allclose(sd, expected, rtol=0.25)


@pytest.mark.filterwarnings("ignore:.*ability_slope runs to 0")  # as it may for so few persons
def test_standard_errors_have_it_too(case):
    model, expected = case
    np.testing.assert_allclose(bs.maximize(model).items()["time_intensity_se"], expected, rtol=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_the_centre_is_not_a_spike_around_one_steady_person(seed):
    rng = np.random.default_rng(seed)
    model, _ = simulated(rng, 6, 2, speed_sd=0.3, spread_sd=1.2)
    density = Density(model)
    plan = first_plan(density, Likelihood(model), 1, rng, 1)
    centre = density.constrain(plan.pooling(plan.center))
    assert centre["spread_sd"] < 1.8


def test_a_curvature_that_noise_cancelled_is_restored():
    true = np.array([400.0, 0.5, 50])
    peak = Peak(np.zeros(3), 0.0, np.zeros(3), np.array([-3, 0.5, 50]), np.eye(3))
    mended = peak.no_flatter_than(lambda x: (-true @ x**2 / 2, -true * x), 0.05).curvature
    assert true[0] / 4 < mended[0] <= true[0]
    assert mended[1:].tolist() == [0.5, 50]
