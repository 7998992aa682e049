"""The models' likelihood, its gradient and the persons' posteriors, against brute force."""

import itertools

import numpy as np
import pytest
from scipy.special import logit
from scipy.stats import kstest

import bayes_srt as bs
from bayes_srt.marginal import Lattice
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.density import Density
from tests.brute_force import PersonPosterior
from tests.support import from_scores, simulated, to_scores

HYPER = {f"{t}_slope_log_{own}": 0.5 for t in ("ability", "speed") for own in ("mean", "sd")}


def case(n_items, rho, scale=1.0):
    rng = np.random.default_rng(n_items)
    truth = {
        "ability_slope": scale * rng.uniform(0.3, 1.0, n_items),
        "speed_slope": scale * rng.uniform(0.5, 1.8, n_items),
        "intercept": rng.normal(0, 1.2, (n_items, 3)),
        "rho": rho,
    }
    scores = to_scores(simulated(6, n_items, **truth))
    scores[0] = 3  # all right and fast
    scores[1] = 2  # all right and slow
    scores[2, 1:] = -1  # one answer
    scores[3, rng.random(n_items) < 0.5] = -1
    return scores, truth


def per_person(model, point):
    return Likelihood(model)(point).moments(Lattice())[0]


@pytest.mark.parametrize(
    ("n_items", "rho", "scale"),
    [(20, 0.4, 1), (20, 0.98, 1), (20, -0.98, 1), (3, -0.3, 4), (20, 0.5, 0.01), (1000, 0.3, 1)],
)
def test_likelihood_and_gradient(n_items, rho, scale):
    scores, truth = case(n_items, rho, scale)
    points = 91 if n_items == 1000 else 301
    expected_value, expected = [], dict.fromkeys(truth, 0.0)
    for row in scores:
        person = PersonPosterior(row, **truth, points=points)
        expected_value.append(person.log_likelihood)
        expected = {name: expected[name] + g for name, g in person.gradient().items()}

    model = bs.models.srt_2d(from_scores(scores))
    np.testing.assert_allclose(per_person(model, truth | HYPER), expected_value, atol=1e-6, rtol=0)

    a1, a2, intercept = truth["ability_slope"], truth["speed_slope"], truth["intercept"]
    pooling = [0, 0]  # the mean and SD of a trait's log slopes
    x = np.r_[pooling, np.log(a1), pooling, np.log(a2), intercept.ravel(), logit((1 + rho) / 2)]
    value, gradient = Density(model)(x, Lattice(), prior=False)
    by_chain_rule = np.r_[
        pooling,
        expected["ability_slope"] * a1,
        pooling,
        expected["speed_slope"] * a2,
        expected["intercept"].ravel(),
        expected["rho"] * (1 - rho**2) / 2,
    ]
    assert value == pytest.approx(sum(expected_value), abs=1e-6)
    np.testing.assert_allclose(gradient, by_chain_rule, atol=1e-5, rtol=0)


@pytest.mark.parametrize("variant", ["generalized", "partial_credit", "coomans"])
def test_one_dimensional_variants(variant):
    scores, truth = case(12, 0.0)
    slope, intercept = truth["ability_slope"], truth["intercept"]
    point = {"ability_slope": slope, "intercept": intercept, "difficulty": intercept[:, 0]} | HYPER
    if variant != "generalized":
        point["ability_slope"], slope = 0.7, np.full(12, 0.7)
    if variant == "coomans":
        intercept = -0.7 * np.outer(point["difficulty"], [1, 2, 3])
    expected = [
        PersonPosterior(row, slope, 0 * slope, intercept, 0, 201).log_likelihood for row in scores
    ]
    model = bs.models.srt_1d(from_scores(scores), variant=variant)
    np.testing.assert_allclose(per_person(model, point), expected, atol=1e-6, rtol=0)


def test_simulated_patterns_have_the_probabilities_of_the_likelihood():
    _, truth = case(2, -0.6)
    patterns = np.array(list(itertools.product(range(4), repeat=2)))
    probability = np.exp(per_person(bs.models.srt_2d(from_scores(patterns)), truth | HYPER))
    assert probability.sum() == pytest.approx(1, abs=1e-7)
    n = 50_000
    counts = np.bincount(to_scores(simulated(n, 2, **truth)) @ [4, 1], minlength=16)
    assert np.abs((counts - n * probability) / np.sqrt(n * probability)).max() < 4


@pytest.mark.parametrize(("n_items", "rho", "scale"), [(20, -0.98, 1), (3, 0.3, 4), (100, 0.5, 1)])
def test_persons_are_drawn_from_their_exact_conditionals(n_items, rho, scale):
    scores, truth = case(n_items, rho, scale)
    integrand = Likelihood(bs.models.srt_2d(from_scores(scores)))(truth | HYPER)
    rng, n = np.random.default_rng(0), 20_000
    # Useless anchors must do no harm.
    anchors = [rng.normal(0, 5, own.shape) for own in integrand.new_anchors()]
    draws = np.array([integrand.draw(anchors, rng) for _ in range(n)])
    _, means, sds = integrand.moments(Lattice())
    assert len(np.unique(draws)) == draws.size
    for p, row in enumerate(scores):
        person = PersonPosterior(row, **truth, points=201)
        mean, covariance = person.moments()
        sd = np.sqrt(np.diag(covariance))
        np.testing.assert_allclose([means[p], sds[p]], [mean, sd], atol=1e-5)
        for axis in range(2):
            assert kstest(draws[:, p, axis], person.cdf(axis)).pvalue > 1e-4
        correlation = np.corrcoef(draws[:, p].T)[0, 1]
        assert correlation == pytest.approx(covariance[0, 1] / sd.prod(), abs=4 / np.sqrt(n))
    between = np.corrcoef(draws[:, :, 0].T)[np.triu_indices(len(scores), 1)]
    assert np.abs(between).max() < 4 / np.sqrt(n)
