"""What must hold for every part on every family, and for continuous models in bins."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import chi2, multivariate_normal, multivariate_t, norm, qmc

import bayes_srt as bs
from bayes_srt.graphs import interpret
from bayes_srt.marginal import Lattice
from bayes_srt.models.description import graph_of
from tests import part_equations as equations
from tests.models.test_contract import evaluate, integrand
from tests.part_cases import PART_CASES, SINGLE
from tests.support import each

every_case = pytest.mark.parametrize("case", PART_CASES.values(), ids=PART_CASES)
QUICK = ["six at once", "drift", "rapid_guessing", "text", "srt_2d, rapid_guessing"]
every_case_compiled = each("case", PART_CASES, quick=[*QUICK, "binned lognormal"])


def test_no_part_is_left_out():
    kinds = {getattr(p, "kind", p) for case in SINGLE.values() for p in case.options["parts"]}
    assert kinds == set(bs.parts.__all__)


@every_case
def test_the_explicit_form_against_its_equation(case):
    data, persons = case.simulate(12, items_per_person=6)
    model = case.model(data, persons="explicit")
    terms = [pm.logp(model["responses"], graph_of(model).observed, warn_rvs=False)]
    terms += [pm.logp(model[name], persons[name].to_numpy(), warn_rvs=False) for name in persons]
    truth = dict.fromkeys(graph_of(model).reported, 0) | case.truth
    truth.pop("difficulty" if "intercept" in truth else "", None)
    likelihood, *prior = evaluate(model, terms, truth | dict(persons.items()))
    expected = [equations.given_traits(case, data, p, persons.iloc[p]) for p in range(12)]
    np.testing.assert_allclose(likelihood, expected, atol=1e-6)
    normal = multivariate_normal(*equations.moments(case.truth, list(persons)))
    np.testing.assert_allclose(sum(prior), normal.logpdf(persons), atol=1e-6)


@every_case
def test_simulated_responses_and_traits_follow_the_equation(case):
    """Under the true parameters, the slope of the log-likelihood in each has a mean of zero."""
    data, persons = case.simulate(4000)
    mean, covariance = equations.moments(case.truth, list(persons))
    sd = np.sqrt(np.diag(covariance))
    assert abs((persons.mean() - mean) / sd).max() < 0.07
    assert abs((persons.cov() - covariance) / np.outer(sd, sd)).max(axis=None) < 0.1

    model = case.model(data, persons="explicit")
    logp = pm.logp(model["responses"], graph_of(model).observed, warn_rvs=False)
    point = case.truth | dict(persons.items())
    for name in (p.name for p in graph_of(model).description.family.item_parameters):
        up, down = (evaluate(model, [logp], point | {name: point[name] + h}) for h in (1e-5, -1e-5))
        slope = up[0] - down[0]
        assert abs(slope.mean()) < 4.2 * slope.std() / np.sqrt(len(slope)), name


def brute_force(case, data, person, names):
    """Give a log-likelihood and the traits' means, by importance sampling at Sobol's points."""
    population = multivariate_normal(*equations.moments(case.truth, names))
    u = qmc.Sobol(len(names) + 1, rng=0).random(2 ** (12 + len(names) // 2))
    z = norm.ppf(u[:, 1:]) / np.sqrt(chi2.ppf(u[:, :1], 6) / 6)
    mean, covariance = population.mean, population.cov
    for _ in range(3):
        x = mean + z @ np.linalg.cholesky(covariance).T
        joint = population.logpdf(x) - multivariate_t(mean, covariance, 6).logpdf(x)
        with np.errstate(all="ignore"):
            joint += equations.given_traits(case, data, person, dict(zip(names, x.T, strict=True)))
        weight = softmax(joint := np.nan_to_num(joint, nan=-np.inf))
        mean, covariance = weight @ x, np.atleast_2d(np.cov(x.T, aweights=weight))
    return logsumexp(joint) - np.log(len(x)), mean


@every_case_compiled
def test_the_integral_and_its_gradient_against_brute_force(case):
    data, persons = case.simulate(6, items_per_person=6)
    model = case.model(data)
    truth = dict.fromkeys(graph_of(model).reported, 0) | case.truth
    truth.pop("difficulty" if "intercept" in truth else "", None)
    ours, mean, sd = integrand(model, truth).moments(Lattice())
    for p in range(6):
        expected, own = brute_force(case, data, p, list(persons))
        assert ours[p] == pytest.approx(expected, abs=0.01)
        assert (abs(mean[p] - own) < 0.03 * sd[p]).all()

    graph = graph_of(model)
    inputs = {p.name: graph.values[p.name].type() for p in graph.description.parameters}
    total = graph.description.log_likelihood(graph.values | inputs, graph.observed).sum()
    function = interpret([*inputs.values()], [total, *pt.grad(total, [*inputs.values()])])
    rng = np.random.default_rng(0)
    for name, slope in zip(inputs, function(*map(truth.get, inputs))[1:], strict=True):
        step = 0.01 * rng.normal(size=slope.shape)
        up, down = (
            function(*(truth[own] + h if own == name else truth[own] for own in inputs))[0]
            for h in (step, -step)
        )
        assert (slope * step).sum() == pytest.approx((up - down) / 2, abs=2e-3, rel=0.02), name
