"""The speed shift model against sums over a grid, and what is particular to it."""

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import logsumexp
from scipy.stats import kstest, loguniform, multivariate_normal, norm

import bayes_srt as bs
from bayes_srt.marginal import Lattice
from bayes_srt.models.description import graph_of
from bayes_srt.models.log_uniform import LogUniform
from tests import equations
from tests.cases import CASES, SUSPECT, UNSHIFTED
from tests.models.test_contract import assert_posterior, evaluate, integrand
from tests.support import sample

SHIFTED = {name: case for name, case in CASES.items() if name not in UNSHIFTED}
shifted = pytest.mark.parametrize("case", SHIFTED.values(), ids=SHIFTED)
AGE = pd.Series(np.arange(8.0) ** 2, name="age")
MEANS = {"ability": 0.4, "gain": -0.2, "speed": -0.3, "shift": 0.1}
EFFECTS = {"ability": 0.01, "gain": 0.005, "speed": -0.004, "shift": 0.003}


def setting(case, **options):
    """Return a model with every parameter of the population free, and values for them."""
    data, persons = case.simulate(8, items_per_person=6)
    traits = [name for name in MEANS if name in persons]
    truth = case.truth | {"ability_sd": 1.2}
    truth |= {f"{t}_mean": MEANS[t] for t in traits} | {f"{t}_effect": [EFFECTS[t]] for t in traits}
    model = case.model(data, covariates=AGE, fixed=case.item_table(), **options)
    return data, model, traits, truth


def log_likelihood(truth, data, person, ability=0, gain=0, speed=0, shift=0):
    listed = data.items.isin(SUSPECT["suspect"])
    items = {name: v for name, v in truth.items() if "effect" not in name}
    secure, suspect = data.select(items=~listed), data.select(items=listed)
    parts = (secure, ~listed, ability, speed), (suspect, listed, ability + gain, speed + shift)
    return sum(
        equations.given_traits(
            equations.lognormal,
            {name: v[kept] if np.ndim(v) else v for name, v in items.items()},
            own,
            person,
            *at,
        )
        for own, kept, *at in parts
    )


def groups(truth, traits, person):
    """List the share and the normal distribution of each group."""
    sd = np.array([truth[f"{t}_sd"] for t in traits])
    correlation = np.eye(len(traits))
    if "ability" in traits:
        correlation[0, 2] = correlation[2, 0] = truth["rho"]
    usual = np.array([MEANS[t] + EFFECTS[t] * (AGE[person] - AGE.mean()) for t in traits])
    raised = usual + np.array([truth.get(f"mean_{t}", 0) for t in traits])
    share, covariance = truth.get("prevalence", 0), correlation * np.outer(sd, sd)
    both = zip((1 - share, share), (usual, raised), strict=True)
    return [(w, multivariate_normal(mean, covariance)) for w, mean in both if w]


def brute_force(truth, data, traits, person):
    """Return each group's log joint probability, and points with their posterior weights."""
    z = np.linspace(-6.5, 6.5, 35 if len(traits) == 4 else 131)
    standard = np.reshape(np.meshgrid(*[z] * len(traits)), (len(traits), -1))
    log_weight = (norm.logpdf(standard) + np.log(z[1] - z[0])).sum(axis=0)
    points, joint = [], []
    for share, normal in groups(truth, traits, person):
        points.append(normal.mean[:, None] + np.linalg.cholesky(normal.cov) @ standard)
        own = log_likelihood(truth, data, person, **dict(zip(traits, points[-1], strict=True)))
        joint.append(np.log(share) + log_weight + own)
    return logsumexp(joint, axis=1), np.hstack(points), np.exp(np.hstack(joint) - logsumexp(joint))


@shifted
def test_the_marginal_form_against_brute_force(case):
    data, model, traits, truth = setting(case)
    assert (data.n_timeouts > 0) == (case.deadline is not None)
    own = integrand(model, {v.name: truth[v.name] for v in model.free_RVs})
    total, mean, sd = own.moments(Lattice())
    rng, anchors, n = np.random.default_rng(0), own.new_anchors(), 3000
    draws = np.array([own.draw(anchors, rng) for _ in range(n)])
    for p in range(0, 8, len(traits) // 2):
        joint, points, weight = brute_force(truth, data, traits, p)
        assert total[p] == pytest.approx(logsumexp(joint), abs=1e-5)
        membership = np.exp(joint - logsumexp(joint))
        np.testing.assert_allclose(own.membership(Lattice())[:, p], membership, atol=1e-5)
        assert_posterior(mean[p], sd[p], draws[:, p], points, weight, atol=1e-4, tails=4)


@shifted
def test_the_explicit_form_against_its_equation(case):
    data, model, traits, truth = setting(case, persons="explicit")
    values = np.random.default_rng(0).normal(size=(len(traits), 8))
    persons = dict(zip(traits, values, strict=True))
    terms = [pm.logp(model["responses"], graph_of(model).observed, warn_rvs=False)]
    terms += [pm.logp(model[name], persons[name], warn_rvs=False) for name in traits]
    point = {v.name: (truth | persons)[v.name] for v in model.free_RVs}
    likelihood, *prior = evaluate(model, terms, point)
    for p in range(8):
        own = {name: v[p] for name, v in persons.items()}
        assert likelihood[p] == pytest.approx(log_likelihood(truth, data, p, **own))
        density = sum(
            share * normal.pdf(values[:, p]) for share, normal in groups(truth, traits, p)
        )
        assert sum(prior)[p] == pytest.approx(np.log(density))


def test_the_log_uniform_distribution():
    ours, theirs = LogUniform.dist(0.0005, 0.4), loguniform(0.0005, 0.4)
    x = np.array([0.0004, 0.001, 0.39, 0.41])
    np.testing.assert_allclose(pm.logp(ours, x).eval(mode="FAST_COMPILE"), theirs.logpdf(x))
    draws = pm.draw(LogUniform.dist(0.0005, 0.4, size=5000), random_seed=0, mode="FAST_COMPILE")
    assert kstest(draws, theirs.cdf).pvalue > 1e-3


@pytest.mark.parametrize("prevalence", [0, 0.1])
@pytest.mark.thorough
def test_the_bayes_factor_against_lognormal_says_whether_there_was_a_leak(prevalence):
    case = CASES["speed_shift"]
    data, _ = case.simulate(1000, {"prevalence": prevalence, "shift_sd": 0})
    factor = bs.bayes_factor(sample(case.model(data)), sample(bs.models.lognormal(data)))
    assert factor.reliable
    # A tiny prevalence is as good as none, so no leak gives no evidence either way.
    assert factor.log_bf > 10 if prevalence else factor.log_bf < 1


def test_the_usual_shift_is_free_only_if_both_lists_have_fixed_items():
    case = CASES["speed_shift"]
    data, table = case.simulate(20)[0], case.item_table()
    assert "shift_mean" in case.model(data, fixed=table.loc[[0, 1]])
    assert "shift_mean" not in case.model(data, fixed=table.loc[[0, 3]])
    assert "shift_mean" not in case.model(data)


def test_scores_under_a_deadline_are_refused():
    data = CASES["lognormal_hierarchical censored"].simulate(20)[0]
    with pytest.raises(bs.DataError, match="Use the times alone"):
        bs.models.speed_shift(data, [1], scores=True)
