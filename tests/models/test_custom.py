from functools import partial

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import bayes_srt as bs
from bayes_srt.marginal import Lattice
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.models.description import description_of
from bayes_srt.posterior.density import Density
from tests.cases import BOTH, CASES, DEADLINES, spread
from tests.models.test_contract import integrand
from tests.support import assert_clean, each, sample, timss

custom, NORMAL = bs.models.custom, pm.Normal.dist(0, 2)


def lognormal(ability, speed, slope, intercept, intensity, sigma, speed_sd):
    return {
        "correct": pm.Bernoulli.dist(logit_p=slope * ability + intercept),
        "rt": pm.LogNormal.dist(intensity - speed_sd * speed, sigma),
    }


def with_speed_slopes(ability, speed, slope, intercept, intensity, sigma, speed_slope):
    return lognormal(ability, speed, slope, intercept, intensity, sigma, speed_slope)


ITEMS = {
    "slope": pm.LogNormal.dist(0, 0.5),
    "intercept": NORMAL,
    "intensity": pm.Normal.dist(3, 2),
    "sigma": pm.LogNormal.dist(-0.5, 0.5),
}
TRAITS = {"traits": ["ability", "speed"]}
PLAIN = TRAITS | {"item_parameters": ITEMS, "parameters": {"speed_sd": pm.HalfNormal.dist(1)}}
TRUTH = {
    "slope": BOTH["ability_slope"],
    "intercept": BOTH["intercept"],
    "intensity": BOTH["time_intensity"],
    "sigma": 1 / BOTH["time_precision"],
    "speed_sd": BOTH["speed_sd"],
    "rho": BOTH["rho"],
}
CENSORED = CASES["lognormal_hierarchical censored"]


@each(
    "case",
    {
        "plain": (lognormal, PLAIN, -44779.90),
        "speed slopes": (
            with_speed_slopes,
            TRAITS | {"item_parameters": ITEMS | {"speed_slope": pm.LogNormal.dist(-1, 0.5)}},
            -44695.98,
        ),
    },
    quick=["plain"],
)
def test_the_maxima_on_timss(case):
    response, options, expected = case
    ml = bs.maximize(custom(timss(), response, **options))
    assert ml.log_likelihood == pytest.approx(expected, abs=0.1)


def grid(rho, n=161):
    axis = np.linspace(-7, 7, n)
    z1, z2 = np.reshape(np.meshgrid(axis, axis), (2, -1))
    log_weight = stats.norm.logpdf([z1, z2]).sum(axis=0) + 2 * np.log(axis[1] - axis[0])
    return z1, rho * z1 + np.sqrt(1 - rho**2) * z2, log_weight


class Mixed:
    def __init__(self, m):
        self.parts = [stats.lognorm(0.4, scale=np.exp(m)), stats.lognorm(0.5, scale=2)]

    def logpdf(self, t):
        return np.log(0.8 * self.parts[0].pdf(t) + 0.2 * self.parts[1].pdf(t))

    def sf(self, t):
        return 0.8 * self.parts[0].sf(t) + 0.2 * self.parts[1].sf(t)


# In PyMC and in SciPy, by a log time m and a positive k.
TIMES = {
    "Weibull": (
        lambda m, k: pm.Weibull.dist(k, pm.math.exp(m)),
        lambda m, k: stats.weibull_min(k, scale=np.exp(m)),
    ),
    "gamma": (
        lambda m, k: pm.Gamma.dist(k * pm.math.exp(0.1 * m), pm.math.exp(-m)),
        lambda m, k: stats.gamma(k * np.exp(0.1 * m), scale=np.exp(m)),
    ),
    "log t": (
        lambda m, k: pm.math.exp(pm.StudentT.dist(4, mu=m, sigma=1 / k)),
        lambda m, k: stats.exp(stats.make_distribution(stats.t)(df=4) / k + m),
    ),
    "ex-Gaussian": (
        lambda m, k: pm.ExGaussian.dist(pm.math.exp(m), k, nu=4.0),
        lambda m, k: stats.exponnorm(4 / k, np.exp(m), k),
    ),
    "mixture": (
        lambda m, k: pm.Mixture.dist(
            [0.8, 0.2], [pm.LogNormal.dist(m, 0.4 + 0 * k), pm.LogNormal.dist(np.log(2), 0.5)]
        ),
        lambda m, k: Mixed(m),
    ),
}


@each("times", TIMES, quick=["Weibull", "mixture"])
def test_other_times_with_timeouts_against_scipy(times):
    ours, theirs = times

    def response(ability, speed, b, level, k):
        return {
            "correct": pm.Bernoulli.dist(logit_p=ability + b),
            "rt": ours(level - 0.3 * speed, k),
        }

    truth = {"b": spread(-1, 1), "level": spread(2.2, 2.9), "k": spread(1.5, 2.5), "rho": 0.5}
    priors = {"b": NORMAL, "level": NORMAL, "k": pm.LogNormal.dist()}
    options = TRAITS | {"response": response, "item_parameters": priors}
    data, _ = bs.simulate(
        partial(custom, **options), truth, n_persons=8, deadline=DEADLINES, random_seed=1
    )
    assert data.n_timeouts
    ability, speed, log_weight = grid(0.5)
    joint = np.tile(log_weight, (8, 1))
    with np.errstate(divide="ignore"):
        for p, i, x, t, late in zip(
            data.person_index, data.item_index, data.correct, data.rt, data.timeout, strict=True
        ):
            time = theirs(truth["level"][i] - 0.3 * speed, truth["k"][i])
            if late:
                joint[p] += np.log(time.sf(t) if hasattr(time, "sf") else time.ccdf(t))
            else:
                joint[p] += time.logpdf(t) + np.log(expit((2 * x - 1) * (ability + truth["b"][i])))
    model = custom(data, **options)
    ours_by_person = integrand(model, truth).by_person(Lattice(depth=25))
    np.testing.assert_allclose(ours_by_person, logsumexp(joint, axis=1), atol=2e-4)


def test_it_simulates_what_the_factory_does():
    n = 20_000
    theirs = CENSORED.simulate(n)[0].select(items=1)
    ours = bs.simulate(
        partial(custom, response=lognormal, **PLAIN),
        TRUTH,
        n_persons=n,
        deadline=DEADLINES,
        random_seed=1,
    )[0].select(items=1)
    signed = [own.rt * (2 * own.correct - 1) for own in (ours, theirs)]
    assert stats.ks_2samp(*signed).pvalue > 1e-3


def _quick_or_slow(share):
    components = [pm.LogNormal.dist(0, 0.5), pm.LogNormal.dist(2, 0.5)]
    return pm.Mixture.dist(pm.math.stack([share, 1 - share], axis=-1), components)


# A time in PyMC, and the distribution function of its log, by a location m.
DRAWN = {
    name: (lambda m, f=ours: f(m, 2.0), lambda y, m, f=theirs: f(m, 2.0).cdf(np.exp(y)))
    for name, (ours, theirs) in TIMES.items()
    if name != "mixture"
} | {
    "a constant distribution, moved": (
        lambda m: pm.math.exp(m + 0.5 * pm.Logistic.dist()),
        lambda y, m: expit(2 * (y - m)),
    ),
    "constant components": (
        lambda m: _quick_or_slow(pm.math.sigmoid(m - 3)),
        lambda y, m: (
            expit(m - 3) * stats.norm.cdf(2 * y) + expit(3 - m) * stats.norm.cdf(2 * y - 4)
        ),
    ),
}


@pytest.mark.parametrize("name", DRAWN)
def test_simulated_responses_are_independent_given_the_returned_persons(name):
    time, cdf = DRAWN[name]

    def response(ability, speed, level):
        return {"correct": pm.Bernoulli.dist(logit_p=2 * ability), "rt": time(level - speed)}

    factory = partial(custom, response=response, item_parameters={"level": NORMAL}, **TRAITS)
    truth = {"level": 4.0, "rho": 0.5}
    data, persons = bs.simulate(factory, truth, n_persons=2000, n_items=2, random_seed=0)
    own = persons.iloc[data.person_index]
    u = cdf(np.log(data.rt), 4 - own["speed"].to_numpy())
    assert stats.kstest(u, "uniform").pvalue > 1e-3
    surprise = data.correct - expit(2 * own["ability"].to_numpy())
    for a, b in (u[::2], u[1::2]), (u, surprise), (surprise, own["ability"]):
        assert abs(np.corrcoef(a, b)[0, 1]) < 0.08


@pytest.mark.parametrize("first", ["correct", "rt"])
def test_one_measure_may_depend_on_the_other(first):
    def response(ability, b):
        if first == "correct":
            return {
                "correct": pm.Bernoulli.dist(logit_p=ability + b),
                "rt": lambda correct: pm.LogNormal.dist(2 + correct, 0.5),
            }
        return {
            "correct": lambda rt: pm.Bernoulli.dist(logit_p=ability + b - 2 * (rt > 10)),
            "rt": pm.LogNormal.dist(2.5, 0.5),
        }

    options = {"response": response, "traits": ["ability"], "item_parameters": {"b": NORMAL}}
    data, _ = bs.simulate(
        partial(custom, **options),
        {"b": 0.0},
        n_persons=20_000,
        n_items=1,
        deadline=20,
        random_seed=0,
    )
    likelihood = np.exp(integrand(custom(data, **options), {"b": [0.0]}).by_person(Lattice()))
    wrong, right = (stats.lognorm(0.5, scale=np.exp(m)) for m in (2, 3))
    if first == "correct":
        late = (wrong.sf(20) + right.sf(20)) / 2
        density = np.where(data.correct, right.pdf(data.rt), wrong.pdf(data.rt)) / 2
        share = right.cdf(20) / 2
    else:
        time, slow = (
            stats.lognorm(0.5, scale=np.exp(2.5)),
            stats.norm.expect(lambda z: expit(z - 2)),
        )
        p = np.where(data.rt > 10, slow, 0.5)
        late, density = time.sf(20), time.pdf(data.rt) * np.where(data.correct, p, 1 - p)
        share = time.cdf(10) / 2 + (time.cdf(20) - time.cdf(10)) * slow
    np.testing.assert_allclose(likelihood, np.where(data.timeout, late, density), rtol=1e-4)
    assert (data.timeout.mean(), data.correct.mean()) == pytest.approx((late, share), abs=0.012)


def test_bins_have_the_probabilities_of_the_continuous_model():
    """Each of the first six persons has one of the six scores of item 0."""
    x, t = np.array([[0, 0, 0, 1, 1, 1], [2, 8, 20, 15, 8, 2]])[..., None]
    data = bs.ResponseData.from_arrays(x, t, deadline=20)
    model = custom(data, lognormal, cuts=[0.25, 0.5], **PLAIN)
    point = {name: np.ravel(v)[:1] if np.ndim(v) else v for name, v in TRUTH.items()}
    ours = np.exp(integrand(model, point).by_person(Lattice(depth=25)))
    many = CENSORED.simulate(100_000)[0].select(items=0)
    counts = np.bincount(description_of(model).family.outcome.observe(many))
    assert ours.sum() == pytest.approx(1, abs=1e-4)
    assert stats.chisquare(counts, ours / ours.sum() * counts.sum()).pvalue > 1e-3


@pytest.mark.thorough
def test_the_gradient_of_functions_that_are_evaluated_lane_by_lane():
    def response(speed, level, k):
        return {"rt": TIMES["gamma"][0](level - 0.3 * speed, k)}

    priors = {"level": pm.Normal.dist(2, 1), "k": pm.LogNormal.dist()}
    data = CENSORED.simulate(15, items_per_person=4)[0]
    density = Density(custom(data, response, traits="speed", item_parameters=priors))
    x, fine = density.start + 0.1, Lattice(depth=40)
    expected = [
        (density(x + h, fine)[0] - density(x - h, fine)[0]) / 2e-3 for h in 1e-3 * np.eye(16)
    ]
    np.testing.assert_allclose(density(x, fine)[1], expected, atol=1e-3)


# The times show the size of a person's trait closely, and only a few scores show its sign.
def folded(trait, level):
    return {
        "correct": pm.Bernoulli.dist(logit_p=0.3 * trait),
        "rt": pm.LogNormal.dist(level + 0.5 * trait**2, 0.3),
    }


FOLDED = {"response": folded, "traits": ["trait"], "item_parameters": {"level": NORMAL}}


@pytest.fixture(scope="module")
def two_modes():
    data, _ = bs.simulate(
        partial(custom, **FOLDED), {"level": 0.0}, n_persons=40, n_items=6, random_seed=0
    )
    return data, np.linspace(-5, 5, 2001)


def log_joint(data, axis, level):
    """Sum by person and grid point."""
    terms = stats.lognorm.logpdf(
        data.rt[:, None], 0.3, scale=np.exp(level[data.item_index, None] + 0.5 * axis**2)
    ) + np.log(expit((2 * data.correct[:, None] - 1) * 0.3 * axis))
    return terms.reshape(40, 6, -1).sum(axis=1) + stats.norm.logpdf(axis) + np.log(0.005)


def test_two_moded_persons_have_the_right_likelihood_and_draws(two_modes):
    data, axis = two_modes
    joint = log_joint(data, axis, np.zeros(6))
    exact = logsumexp(joint, axis=1)
    cdf = np.exp(joint - exact[:, None]).cumsum(axis=1)
    apart = joint[:, 1000] < np.minimum(joint[:, :1000].max(1), joint[:, 1000:].max(1)) - 10
    assert apart.sum() >= 10

    mixture = integrand(custom(data, **FOLDED), {"level": np.zeros(6)})
    np.testing.assert_allclose(mixture.by_person(Lattice()), exact, atol=2e-3)
    rng = np.random.default_rng(0)
    draws = np.array([mixture.draw([None], rng)[:, 0] for _ in range(2000)])
    ranks = [np.interp(draws[:, p], axis + 0.0025, cdf[p]) for p in range(40)]
    assert min(stats.kstest(own, "uniform").pvalue for own in ranks) > 1e-3 / 40


def test_the_sampler_is_right_for_two_moded_persons(two_modes):
    """With one free level, the whole posterior is a sum over a grid."""
    data, axis = two_modes
    known = pd.DataFrame({"level": 0.0}, data.items[1:])
    fit = sample(custom(data, fixed=known, **FOLDED))
    assert_clean(fit)
    levels = np.linspace(-0.35, 0.35, 71)
    joints = np.array([log_joint(data, axis, np.r_[level, np.zeros(5)]) for level in levels])
    by_person = logsumexp(joints, axis=2)
    log_posterior = by_person.sum(axis=1) + stats.norm.logpdf(levels, 0, 2)
    weight = np.exp(log_posterior - logsumexp(log_posterior))
    persons = np.einsum("l,lpz->pz", weight, np.exp(joints - by_person[..., None]))

    level, trait = fit.idata.posterior["level"][..., 0], fit.idata.posterior["trait"]
    assert abs(level.mean() - weight @ levels) < 4 * az.mcse(level.values)
    assert level.std() == pytest.approx(np.cov(levels, aweights=weight, bias=True) ** 0.5, rel=0.06)
    for ours, exact in (trait > 0, axis > 0), (trait**2, axis**2):
        error = az.mcse(ours.astype(float)).values + 1e-3
        assert (abs(ours.mean(("chain", "draw")).values - persons @ exact) < 4.5 * error).all()
    evidence = fit.evidence()
    exact = logsumexp(log_posterior) + np.log(0.01)
    assert abs(evidence.log_evidence - exact) < 4 * evidence.se + 0.003


def test_nodes_that_miss_a_mode_are_found_out_and_replaced(two_modes, monkeypatch, caplog):
    place, calls = Survey.for_shifting, []

    def one_sided(survey, *arguments):
        nodes = place(survey, *arguments)
        calls.append(1)
        if len(calls) <= 2:  # while tuning
            nodes.center[:] = np.sqrt(survey.covariance[..., 0] + survey.center**2)
            nodes.scale[:] = 0.15
        return nodes

    caplog.set_level("INFO")
    monkeypatch.setattr(Survey, "for_shifting", one_sided)
    fit = sample(custom(two_modes[0], **FOLDED))
    assert "Sampling again on a finer lattice" in caplog.text
    assert 0.3 < (fit.idata.posterior["trait"] < 0).mean() < 0.7


@pytest.mark.thorough
def test_everything_works_on_a_custom_model_and_agrees_with_the_factory(tmp_path):
    data = CENSORED.simulate(200)[0]
    fit = sample(custom(data, lognormal, **PLAIN))
    same_priors = {
        "ability_slope": ITEMS["slope"],
        "intercept": NORMAL,
        "time_intensity": ITEMS["intensity"],
        "time_precision": pm.LogNormal.dist(0.5, 0.5),
        "speed_sd": pm.HalfNormal.dist(1),
    }
    theirs = sample(CENSORED.model(data, priors=same_priors))
    assert_clean(fit)
    factor = bs.bayes_factor(fit, theirs)
    assert abs(factor.log_bf) < 4 * factor.se
    both = [own.idata.posterior["ability"] for own in (fit, theirs)]
    z = np.subtract(*(own.mean(("chain", "draw")) for own in both)) / np.hypot(*map(az.mcse, both))
    assert np.sqrt((z**2).mean()) < 1.3
    table = bs.compare({"ours": fit, "theirs": theirs})
    assert np.ptp(table["aic"]) < 0.05
    assert np.ptp(table["elpd"]) < 1
    scores = [own.score(data.select(persons=range(30)), random_seed=0) for own in (fit, theirs)]
    pd.testing.assert_series_equal(*(own["log_likelihood"] for own in scores), atol=0.05)
    checks = bs.check(fit, replicates=100)
    assert len(checks.failed) <= 1
    with pytest.raises(TypeError, match="a width would change none"):
        bs.prior_sensitivity(fit, theirs)
    page = bs.report(fit, checks=checks).html
    assert "models.custom(data, response=&lt;the function lognormal&gt;" in page
    assert "pm.LogNormal.dist(" in page


@each(
    "time",
    {
        "Weibull": lambda m: pm.Weibull.dist(2, pm.math.exp(m)),
        "truncated": lambda m: pm.Truncated.dist(pm.Gamma.dist(2, pm.math.exp(-m)), lower=0.5),
    },
    quick=["Weibull"],
)
def test_threads_make_the_same_replicates(time):
    factory = partial(
        custom,
        response=lambda speed, level: {"rt": time(level - 0.3 * speed)},
        traits=["speed"],
        item_parameters={"level": NORMAL},
    )
    data, _ = bs.simulate(factory, {"level": spread(1, 2)}, n_persons=100, random_seed=0)
    ml = bs.maximize(factory(data))
    one, two = (bs.check(ml, replicates=200, cores=n, random_seed=0).table for n in (1, 2))
    pd.testing.assert_frame_equal(one, two)


@pytest.mark.parametrize(
    ("fixed", "freed"),
    [
        ({"slope": 1.2}, ["ability_sd"]),
        ({"slope": 0.0}, []),
        ({"sigma": 0.5}, []),
        ({"intensity": 2.5}, ["speed_mean"]),
        ({"slope": 1.2, "intercept": 0.3}, ["ability_mean", "ability_sd"]),
        (
            {"slope": 1.2, "intercept": 0.3, "intensity": 2.5, "sigma": 0.5},
            ["ability_mean", "ability_sd", "speed_mean"],
        ),
    ],
)
def test_fixed_items_free_what_they_identify(fixed, freed):
    data = CENSORED.simulate(20)[0]
    model = custom(data, lognormal, fixed=pd.DataFrame(fixed, data.items[:1]), **PLAIN)
    assert [p.name for p in description_of(model).population.parameters] == ["rho", *freed]


@pytest.mark.parametrize(
    ("logit", "fixed", "freed"),
    [
        (lambda ability, a, b: a * (ability - b), {"b": [1.0]}, ["ability_mean"]),
        (lambda ability, a, b: a * (ability - b), {"b": [1.0, 0]}, ["ability_mean", "ability_sd"]),
        (lambda ability, a, b: a * ability**2 + b, {"a": [1.0], "b": [0.0]}, ["ability_sd"]),
    ],
)
def test_fixed_items_free_no_more_than_they_identify(logit, fixed, freed):
    data, fixed = CENSORED.simulate(20)[0], pd.DataFrame(fixed)
    model = custom(
        data,
        lambda ability, a, b: {"correct": pm.Bernoulli.dist(logit_p=logit(ability, a, b))},
        traits=["ability"],
        item_parameters={"a": pm.LogNormal.dist(), "b": NORMAL},
        fixed=fixed.set_axis(data.items[: len(fixed)]),
    )
    assert [p.name for p in description_of(model).population.parameters] == freed


@pytest.mark.thorough
def test_anchors_link_an_abler_group_as_the_factory_does():
    truth = {"ability_slope": spread(0.8, 1.6), "intercept": spread(-1, 1)}
    raised = truth | {"intercept": truth["intercept"] + truth["ability_slope"]}
    data, _ = bs.simulate(bs.models.two_pl, raised, n_persons=1000, random_seed=0)
    anchors = pd.DataFrame(truth, data.items).iloc[::2]

    def response(ability, ability_slope, intercept):
        return {"correct": pm.Bernoulli.dist(logit_p=ability_slope * ability + intercept)}

    priors = {"ability_slope": pm.LogNormal.dist(), "intercept": NORMAL}
    ours = bs.maximize(
        custom(data, response, traits="ability", item_parameters=priors, fixed=anchors)
    )
    theirs = bs.maximize(bs.models.two_pl(data, fixed=anchors))
    assert ours.parameters["ability_mean"] == pytest.approx(1, abs=0.2)
    pd.testing.assert_frame_equal(ours.summary(), theirs.summary(), atol=0.005)


def test_a_model_whose_parameters_have_a_narrow_range_is_built(two_modes):
    def response(ability, guess, gain):
        return {"correct": pm.Bernoulli.dist(p=guess + gain * pm.math.sigmoid(ability))}

    priors = {"guess": pm.Uniform.dist(0, 0.1), "gain": pm.Uniform.dist(0, 0.9)}
    model = custom(two_modes[0], response, traits="ability", item_parameters=priors)
    assert np.isfinite(model.compile_logp()(model.initial_point()))


def _returning(**distributions):
    return lambda trait, level: {name: own(trait + level) for name, own in distributions.items()}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"response": lambda trait, level, slope: {}}, r"takes \['slope'\]"),
        ({"response": lambda trait, level: pm.Normal.dist(trait)}, "must return a dict"),
        ({"response": _returning(time=pm.LogNormal.dist)}, r"got \['time'\]"),
        ({"response": _returning(correct=pm.math.sigmoid)}, "must return distributions"),
        ({"response": _returning(correct=lambda m: pm.Poisson.dist(abs(m)))}, "must be 0 or 1"),
        ({"response": _returning(rt=lambda m: pm.Poisson.dist(abs(m)))}, "continuous"),
        ({"response": _returning(rt=lambda m: pm.LogNormal.dist(m - m.mean()))}, "on the others"),
        ({"response": _returning(rt=lambda m: pm.LogNormal.dist(pm.Normal.dist(m)))}, "random"),
        (
            {"response": _returning(rt=lambda m: pm.LogNormal.dist(pt.stack([m, m])))},
            "one value per response",
        ),
        (
            {"response": lambda trait: {"rt": pm.LogNormal.dist(trait)}},
            r"\['level'\] has no effect",
        ),
        ({"response": lambda trait, level, deadline: {}}, "the data has none"),
        ({"response": _returning(rt=lambda m: pm.LogNormal("rt", m))}, r"call .*\.dist"),
        ({"response": _returning(rt=lambda m: pm.LogNormal.dist(expit(m)))}, "pm.math"),
        ({"response": _returning(correct=pm.Bernoulli.dist)}, "If it is a logit"),
        ({"response": lambda trait, level, rt: {}}, "lambda rt"),
        ({"item_parameters": {"level": NORMAL, "level_sd": NORMAL}}, "errors and intervals"),
        ({"traits": ["trait", "level"]}, "used twice"),
        ({"traits": []}, "1 to 8 names"),
        ({"parameters": {"item": 1.0}}, "by the model itself"),
        ({"item_parameters": ["level"]}, "dicts from name to prior"),
        ({"item_parameters": {"level": 1.0}}, "a value per item"),
        ({"parts": ["skew"]}, "response function"),
    ],
)
def test_refusals(two_modes, changes, message):
    with pytest.raises((ValueError, TypeError), match=message):
        custom(two_modes[0], **FOLDED | changes)
