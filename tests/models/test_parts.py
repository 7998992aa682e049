import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import log_expit, logsumexp
from scipy.stats import kstest, multivariate_normal, norm

import bayes_srt as bs
from bayes_srt.marginal import Lattice
from bayes_srt.models.description import graph_of
from tests.cases import BOTH, DEADLINES, SHIFT, spread
from tests.models.test_contract import evaluate, integrand
from tests.support import assert_clean, each, sample, timss

factory = bs.models.lognormal_hierarchical
SLOPES = spread(0.6, 1.6)
ADDED = {
    "speed_slopes": {"speed_slope": SLOPES / np.exp(np.log(SLOPES).mean())},
    "skew": {"time_skew": spread(-0.4, 0.5), "time_tail": spread(0.7, 1.3)},
    "spread": {"spread_sd": 0.3, "rho_ability_spread": -0.3, "rho_speed_spread": 0.5},
}
ALL = list(ADDED)
combinations = pytest.mark.parametrize("parts", [*([part] for part in ALL), ALL], ids=str)


def simulate(parts, n_persons, deadline=DEADLINES, **options):
    truth = BOTH | {name: v for part in parts for name, v in ADDED[part].items()}
    options = {"n_persons": n_persons, "deadline": deadline, "random_seed": 0} | options
    return truth, *bs.simulate(factory, truth, parts=parts, **options)


def residual(truth, i, t, speed, spread):
    """Give the normal residual, and the log of its slope in t."""
    phi, epsilon, delta = (
        np.resize(truth.get(name, neutral), 8)[i]
        for name, neutral in (("speed_slope", 1), ("time_skew", 0), ("time_tail", 1))
    )
    precision = truth["time_precision"][i] * np.exp(-spread)
    r = precision * (np.log(t) - truth["time_intensity"][i] + phi * speed)
    inner = delta * np.arcsinh(r) - epsilon
    return np.sinh(inner), np.log(np.cosh(inner) * delta / np.hypot(1, r) * precision / t)


def given_traits(truth, data, person, ability, speed, spread=0):
    total = 0
    for k in np.flatnonzero(data.person_index == person):
        i = data.item_index[k]
        e, log_slope = residual(truth, i, data.rt[k], speed, spread)
        logit = truth["ability_slope"][i] * ability + truth["intercept"][i]
        finished = norm.logpdf(e) + log_slope + log_expit((2 * data.correct[k] - 1) * logit)
        total = total + (norm.logsf(e) if data.timeout[k] else finished)
    return total


def covariance(truth):
    r = [truth.get(name, 0) for name in ("rho", "rho_ability_spread", "rho_speed_spread")]
    sd, n = np.array([1, truth["speed_sd"], truth.get("spread_sd", 1)]), 2 + ("spread_sd" in truth)
    matrix = np.array([[1, r[0], r[1]], [r[0], 1, r[2]], [r[1], r[2], 1]])
    return (matrix * np.outer(sd, sd))[:n, :n]


@combinations
def test_the_integral_against_a_grid(parts):
    truth, data, _ = simulate(parts, 8)
    assert data.n_timeouts
    root = np.linalg.cholesky(covariance(truth))
    axis = np.linspace(-6, 6, 61)
    z = np.reshape(np.meshgrid(*[axis] * len(root)), (len(root), -1))
    log_prior, traits = (norm.logpdf(z) + np.log(0.2)).sum(axis=0), root @ z
    joint = np.array([log_prior + given_traits(truth, data, p, *traits) for p in range(8)])
    weight = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))

    ours, mean, _ = integrand(factory(data, parts=parts), truth).moments(Lattice())
    assert ours.sum() == pytest.approx(logsumexp(joint, axis=1).sum(), abs=0.01)
    np.testing.assert_allclose(mean, weight @ traits.T, atol=0.01)


@combinations
def test_the_explicit_form_against_its_equation(parts):
    truth, data, persons = simulate(parts, 8)
    model = factory(data, parts=parts, persons="explicit")
    terms = [pm.logp(model["responses"], graph_of(model).observed, warn_rvs=False)]
    terms += [pm.logp(model[name], persons[name].to_numpy(), warn_rvs=False) for name in persons]
    likelihood, *prior = evaluate(model, terms, truth | dict(persons.items()))
    expected = [given_traits(truth, data, p, *persons.iloc[p]) for p in range(8)]
    np.testing.assert_allclose(likelihood, expected, atol=1e-9)
    normal = multivariate_normal(cov=covariance(truth))
    np.testing.assert_allclose(sum(prior), normal.logpdf(persons), atol=1e-6)


def test_simulated_times_and_traits_follow_the_equation():
    truth, data, persons = simulate(ALL, 20_000, deadline=None)
    own = persons.iloc[data.person_index]
    e, _ = residual(truth, data.item_index, data.rt, own["speed"], own["spread"])
    assert kstest(e, "norm").pvalue > 1e-3
    np.testing.assert_allclose(persons.cov(), covariance(truth), rtol=0.08)


def test_any_partial_correlations_give_a_correlation_matrix():
    names = ["a", "b", "c", "d"]
    model = bs.models.custom(
        simulate([], 5)[1],
        lambda a, b, c, d, k: {"correct": pm.Bernoulli.dist(logit_p=a + b * c + d + k)},
        traits=names,
        item_parameters={"k": pm.Normal.dist()},
    )
    point = {v.name: 0.9 * (-1) ** k for k, v in enumerate(model.free_RVs) if v.name != "k"}
    matrix = np.eye(4)
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        [matrix[i, j]] = evaluate(model, [model[f"rho_{names[i]}_{names[j]}"] + 0], point)
        matrix[j, i] = matrix[i, j]
    for given, name in ([0, 1, 2], "b_c"), ([0, 1, 3], "b_d"), ([0, 1, 2, 3], "c_d"):
        inverse = np.linalg.inv(matrix[np.ix_(given, given)])
        partial = -inverse[-1, -2] / np.sqrt(inverse[-1, -1] * inverse[-2, -2])
        assert partial == pytest.approx(point[f"partial_rho_{name}"])


@each(
    "case",
    {
        "speed_slopes": ("speed_slopes", -44695.98),
        "skew": ("skew", -44431.16),
        "spread": ("spread", -44445.73),
    },
    quick=["skew"],
)
def test_the_maxima_on_timss(case):
    ml = bs.maximize(factory(timss(), parts=[case[0]]), standard_errors=False)
    assert ml.log_likelihood == pytest.approx(case[1], abs=0.3)


@pytest.mark.thorough
def test_a_tail_that_runs_off_leaves_the_other_errors_finite():
    with pytest.warns(bs.ConvergenceWarning, match=r"for item 'ME62152' \(time_tail runs to inf"):
        ml = bs.maximize(factory(timss(), parts=ALL))
    assert ml.moments("spread_sd")[1] < 0.02


@pytest.fixture(scope="module")
def fitted():
    truth, data, persons = simulate(ALL, 300)
    return truth, persons, sample(factory(data, parts=ALL))


@pytest.mark.thorough
def test_a_fit_with_all_parts_covers_the_truth(fitted):
    truth, persons, fit = fitted
    assert_clean(fit)
    for name, value in truth.items():
        draws = fit.idata.posterior[name]
        z = (draws.mean(("chain", "draw")) - value) / draws.std(("chain", "draw"))
        assert abs(z).max() < 4, name
    table = fit.persons(prob=0.8)
    for trait, true in persons.items():
        covered = true.between(table[f"{trait}_lower"], table[f"{trait}_upper"])
        assert covered.mean() == pytest.approx(0.8, abs=0.08)
    np.testing.assert_allclose(np.log(fit.idata.posterior["speed_slope"]).sum("item"), 0, atol=1e-9)


@pytest.mark.thorough
def test_the_sampler_s_persons_are_those_of_the_accurate_integral(fitted, monkeypatch):
    fit = fitted[2]
    scored, table = fit.score(fit.data, random_seed=0), fit.persons()
    for trait in fit.family.traits:
        error = az.mcse(fit.idata.posterior[trait]).values
        assert np.sqrt((((scored[trait] - table[trait]) / error) ** 2).mean()) < 1.5
        np.testing.assert_allclose(scored[f"{trait}_sd"], table[f"{trait}_sd"], rtol=0.1)

    monkeypatch.setattr("bayes_srt.results.fit._KEPT", 0)
    summarised = bs.Fit(fit.model, fit.idata).persons()
    for column in "speed", "spread_lower", "spread_upper", "ability_upper":
        gap = (summarised[column] - table[column]) / table[f"{column.split('_')[0]}_sd"]
        assert abs(gap.mean()) < 0.05
        assert gap.std() < 0.12


@pytest.mark.thorough
def test_the_evidence_favours_the_parts_that_the_data_have(fitted):
    fit = fitted[2]
    factor = bs.bayes_factor(fit, sample(factory(fit.data)))
    assert factor.reliable
    assert factor.log_bf > 20


@pytest.mark.thorough
def test_parts_on_a_model_with_classes_and_with_fixed_items():
    truth = SHIFT | ADDED["skew"] | ADDED["speed_slopes"]
    options = {"suspect": [1, 2, 4], "parts": ["skew", "speed_slopes"]}
    data, persons = bs.simulate(
        bs.models.speed_shift, truth, n_persons=300, random_seed=0, **options
    )
    known = pd.DataFrame({name: v for name, v in truth.items() if np.ndim(v)}).iloc[[0, 1, 3, 5]]
    fit = sample(bs.models.speed_shift(data, fixed=known, **options))
    assert fit.diagnostics.converged
    probability = fit.persons()["probability"]
    assert ((probability > 0.5) == persons["affected"]).mean() > 0.9
    with pytest.raises(bs.DataError, match="plain lognormal times"):
        bs.Screen(fit)


def test_parts_may_be_given_in_any_form_and_order():
    data = simulate([], 5)[1]
    titles = {
        graph_of(factory(data, parts=parts)).description.family.title
        for parts in (["skew", "spread"], (bs.parts.spread(), "skew"), [bs.parts.skew, "spread"])
    }
    assert titles == {"lognormal_hierarchical + spread + skew"}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda data: factory(data, parts=["skewed"]), "no part 'skewed'.*speed_slopes"),
        (lambda data: factory(data, parts=["skew", "skew"]), "'skew' twice"),
        (lambda data: bs.models.srt_2d(data, parts=["skew"]), "needs the lognormal times"),
        (
            lambda data: factory(data, parts="spread", priors={"rho_speed_spread": 0}),
            "partial_rho_speed_spread",
        ),
        (lambda data: bs.sample(factory(data, parts="skew"), method="nuts"), "Leave `method` out"),
        (
            lambda _: bs.simulate(
                factory,
                BOTH | {"spread_sd": 1, "rho_ability_spread": 0.9, "rho_speed_spread": 0.9},
                n_persons=5,
                parts=["spread"],
            ),
            "No traits can have these correlations",
        ),
    ],
)
def test_refusals(build, message):
    with pytest.raises(ValueError, match=message):
        build(simulate([], 5)[1])


@pytest.mark.thorough
def test_anchors_show_a_more_erratic_group():
    truth = BOTH | ADDED["spread"]
    wider = truth | {"time_precision": truth["time_precision"] * np.exp(-0.3)}
    data, _ = bs.simulate(factory, wider, parts=["spread"], n_persons=500, random_seed=0)
    anchors = pd.DataFrame({"time_precision": truth["time_precision"]}, data.items).iloc[::2]
    found = bs.maximize(factory(data, parts=["spread"], fixed=anchors)).summary().loc["spread_mean"]
    assert abs(found.iloc[0] - 0.3) < 3 * found.iloc[1] < 0.1
