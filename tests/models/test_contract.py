"""What must hold for every factory."""

import inspect
from itertools import pairwise

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.stats import chi2, multivariate_normal

import bayes_srt as bs
from bayes_srt.graphs import interpret
from bayes_srt.marginal import Lattice
from bayes_srt.models.description import graph_of
from bayes_srt.posterior.density import Density
from tests import equations
from tests.cases import CASES, DEADLINES, MAIN, N_ITEMS, UNSHIFTED
from tests.support import assert_clean, each, sample

every_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
# test_speed_shift.py does the same for the others, whose traits are not ability and speed alone.
unshifted = pytest.mark.parametrize("case", UNSHIFTED.values(), ids=UNSHIFTED)
every_factory = pytest.mark.parametrize("case", MAIN.values(), ids=MAIN)
every_case_compiled = each("case", CASES, quick=MAIN)
every_factory_sampled = each("case", MAIN, quick=["srt_2d"])


def evaluate(model, outputs, point):
    """Evaluate graphs with NumPy, at values for whichever of the model's variables are named."""
    given = {model[name]: np.asarray(v, float) for name, v in point.items() if name in model}
    return interpret(list(given), list(outputs))(*given.values())


def integrand(model, point):
    mixture = graph_of(model).integrand()
    return mixture.with_arrays(evaluate(model, mixture.flatten(), point))


def assert_posterior(mean, sd, draws, points, weight, atol, tails):
    """Compare moments and draws with weighted points. `tails` bounds the variance of a square."""
    covariance, n = np.atleast_2d(np.cov(points, aweights=weight, bias=True)), len(draws)
    np.testing.assert_allclose(mean, points @ weight, atol=atol)
    np.testing.assert_allclose(sd, np.sqrt(np.diag(covariance)), atol=atol)
    assert (abs(draws.mean(axis=0) - mean) < 4.5 * sd / np.sqrt(n)).all()
    error = (np.cov(draws.T) - covariance) / np.outer(sd, sd)
    assert abs(error).max() < 4.5 * np.sqrt(tails / n)


def test_no_factory_is_left_out():
    assert sorted([*MAIN, "custom"]) == sorted(bs.models.__all__)
    assert all(case.factory.__name__ == name for name, case in MAIN.items())


@every_factory
def test_every_argument_is_spelt_out_and_documented(case):
    arguments = inspect.signature(case.factory).parameters
    assert {"data", "persons", "covariates", "fixed", "priors"} <= set(arguments)
    assert all(f"\n{name} : " in case.factory.__doc__ for name in arguments)
    with pytest.raises(TypeError, match=rf"{case.factory.__name__} takes no \['prior'\]"):
        case.factory(None, prior={})


def every_response(case):
    """Give item 1 to a person per possible response; return the data and quadrature weights."""
    truth, deadline = case.truth, None if case.deadline is None else case.deadline[1]
    scores = [0] if set(truth).isdisjoint({"intercept", "difficulty"}) else [0, 1]
    if case.factory is bs.models.two_pl:
        cells = [(x, 1.0, 1.0) for x in scores]
    elif "speed_sd" in truth or case.equation is equations.continuous:
        nodes, weights = np.polynomial.legendre.leggauss(60)
        edges = np.r_[0, np.geomspace(1, deadline or 2000, 6)]
        cells = [
            (x, low + (high - low) * (node + 1) / 2, (high - low) * weight / 2)
            for low, high in pairwise(edges)
            for node, weight in zip(nodes, weights, strict=True)
            for x in scores
        ]
        cells += [(0, deadline, 1.0)] if "speed_sd" in truth and deadline else []
    else:
        starts = [0.01, *case.options.get("cuts", [0.5])]
        cells = [(x, (start + 0.02) * deadline, 1.0) for start in starts for x in scores]
        cells += [(0, deadline, 1.0)] if case.options.get("late") else []
    x, t, weight = np.array(cells).T
    blank = np.where(np.arange(N_ITEMS) == 1, 0, np.nan)
    data = bs.ResponseData.from_arrays(
        x[:, None] + blank, t[:, None] + blank, deadline=case.deadline
    )
    return data, weight


@every_case
def test_probabilities_and_densities_sum_to_one_and_are_what_is_simulated(case):
    data, weight = every_response(case)
    mass = weight * np.exp(integrand(case.model(data), case.truth).moments(Lattice())[0])
    assert mass.sum() == pytest.approx(1, abs=1e-6)

    def cell(responses):
        edges = [0, 1, *case.options.get("cuts", [0.5])]
        if len(weight) > 10:  # the ends of the quadrature's panels
            edges = np.geomspace(1, 2000 if case.deadline is None else 30, 6) / 30
        time = (
            0 if case.factory is bs.models.two_pl else np.digitize(responses.rt / 30, sorted(edges))
        )
        return 2 * time + (0 if responses.correct is None else responses.correct)

    n = 20_000
    expected = n * np.bincount(cell(data), mass, 20)
    counts = np.bincount(cell(case.simulate(n)[0].select(items=1)), minlength=20)
    usual = expected > 5
    assert counts[~usual].sum() < 20
    assert chi2.sf(((counts - expected)[usual] ** 2 / expected[usual]).sum(), usual.sum()) > 1e-4


def population(case):
    """Return a population away from the standard one, and the options that free it."""
    data, persons = case.simulate(12, items_per_person=5)
    covariates = pd.DataFrame({"age": np.arange(12.0) ** 2, "group": list("abcb") * 3})
    columns = np.c_[covariates["age"], covariates["group"] == "b", covariates["group"] == "c"]
    values = {
        "ability": {"mean": 0.5, "sd": 1.3, "effect": np.array([0.01, -0.4, 0.7])},
        "speed": {"mean": -0.3, "sd": 0.7, "effect": np.array([-0.005, 0.3, 0.2])},
    }
    truth = case.truth | {f"{t}_{k}": v for t in persons for k, v in values[t].items()}
    shift = np.array([(columns - columns.mean(axis=0)) @ values[t]["effect"] for t in values]).T
    return data, truth, shift, {"covariates": covariates, "fixed": case.item_table()}


@unshifted
def test_the_marginal_form_against_brute_force(case):
    data, truth, shift, options = population(case)
    model = case.model(data, **options)
    own = integrand(model, {v.name: truth[v.name] for v in model.free_RVs})
    log_likelihood, mean, sd = own.moments(Lattice())
    rng, anchors, n = np.random.default_rng(0), own.new_anchors(), 4000
    draws = np.array([own.draw(anchors, rng) for _ in range(n)])
    used = [f"{trait}_mean" in truth for trait in ("ability", "speed")]
    for p in range(12):
        expected, grid, weight = equations.posterior(case.equation, truth, data, p, shift[p])
        assert log_likelihood[p] == pytest.approx(expected, abs=1e-6)
        assert_posterior(mean[p], sd[p], draws[:, p], grid[used], weight, atol=1e-5, tails=2.5)


@unshifted
def test_the_explicit_form_against_its_equation(case):
    data, truth, shift, options = population(case)
    model = case.model(data, persons="explicit", **options)
    traits = dict(
        zip(("ability", "speed"), np.random.default_rng(0).normal(size=(2, 12)), strict=True)
    )
    point = {v.name: (truth | traits)[v.name] for v in model.free_RVs}
    names = [name for name in traits if name in model]
    terms = [pm.logp(model["responses"], graph_of(model).observed, warn_rvs=False)]
    terms += [pm.logp(model[name], traits[name], warn_rvs=False) for name in names]
    likelihood, *prior = evaluate(model, terms, point)

    expected = [
        equations.given_traits(case.equation, truth, data, p, *(v[p] for v in traits.values()))
        for p in range(12)
    ]
    np.testing.assert_allclose(likelihood, expected, atol=1e-9)
    sd = np.array([truth[f"{name}_sd"] for name in names])
    covariance = np.outer(sd, sd) * np.where(np.eye(len(sd)), 1, truth.get("rho"))
    own = dict(zip(traits, shift.T, strict=True))
    residual = np.transpose([traits[n] - truth[f"{n}_mean"] - own[n] for n in names])
    normal = multivariate_normal(cov=covariance.astype(float))
    np.testing.assert_allclose(sum(prior), normal.logpdf(residual), atol=1e-6)


@every_case_compiled
def test_the_gradient_matches_differences(case):
    density = Density(case.model(case.simulate(30, items_per_person=6)[0]))
    x = density.start + np.random.default_rng(0).normal(0, 0.3, len(density.start))
    steps = 1e-5 * np.eye(len(x))
    expected = [(density(x + h, Lattice())[0] - density(x - h, Lattice())[0]) / 2e-5 for h in steps]
    np.testing.assert_allclose(density(x, Lattice())[1], expected, atol=1e-4)


@every_case_compiled
def test_simulated_parameters_and_persons_are_recovered(case):
    errors, truth = [], case.item_table()
    for seed in range(2):
        data, persons = case.simulate(3000, items_per_person=7, random_seed=seed)
        ml = bs.maximize(case.model(data))
        assert set(ml.parameters) == set(case.truth)
        items, general = ml.items(), ml.summary()
        z = [(items[name] - truth[name]) / items[f"{name}_se"] for name in truth]
        z += [[(row.estimate - case.truth[name]) / row.se] for name, row in general.iterrows()]
        errors.append(np.concatenate(z))
        if "gain" in persons:  # three items give its SD to a tenth, which the persons' SDs ignore
            ml = bs.maximize(case.model(data, priors={"gain_sd": case.truth["gain_sd"]}))
        table = ml.persons()
        for trait, true in persons.drop(columns="affected", errors="ignore").items():
            assert ((table[trait] - true) / table[f"{trait}_sd"]).std() == pytest.approx(
                1, abs=0.06
            )
            assert ml.reliability()[trait] == pytest.approx(table[trait].corr(true) ** 2, abs=0.04)
    assert abs(np.sum(errors, axis=0) / np.sqrt(2)).max() < 4  # a bias adds up, and chance does not


@every_case_compiled
def test_the_order_of_rows_and_the_unit_of_time_change_nothing(case):
    data = case.simulate(1000)[0]
    frame = data.to_frame().sample(frac=1, random_state=0)
    frame = frame.assign(**({"rt": 1000 * frame["rt"]} if "rt" in frame else {}))
    columns = {name: name if name in frame else None for name in ("correct", "rt")}
    deadline = None if case.deadline is None else 1000 * case.deadline
    models = case.model(data), case.model(bs.read_responses(frame, **columns, deadline=deadline))

    # A density is per unit of time, and a time intensity is the log of a time.
    lognormal = "speed_sd" in case.truth
    n_densities = data.n_responses * (lognormal or case.equation is equations.continuous)
    jacobian = (n_densities - lognormal * data.n_timeouts) * np.log(1000)
    first, second = map(Density, models)
    noise = np.random.default_rng(0).normal(0, 0.2, len(first.start))
    posterior = first(first.start + noise, Lattice())[0]
    assert second(second.start + noise, Lattice())[0] + jacobian == pytest.approx(
        posterior, abs=1e-6
    )

    seconds, milliseconds = map(bs.maximize, models)
    pd.testing.assert_frame_equal(seconds.persons(), milliseconds.persons(), atol=1e-4)
    for name, value in seconds.parameters.items():
        change = np.log(1000) * (name == "time_intensity")
        np.testing.assert_allclose(milliseconds.parameters[name], value + change, atol=1e-3)


@every_factory_sampled
def test_the_marginal_and_explicit_forms_have_the_same_posterior(case):
    data = case.simulate(120)[0]
    models = case.model(data), case.model(data, persons="explicit")

    def gaps(seed):
        marginal, explicit = (sample(model, random_seed=seed) for model in models)
        assert_clean(marginal)
        assert {v.name for v in explicit.model.free_RVs} >= set(marginal.reliability().index)
        assert set(marginal.idata.posterior) == set(explicit.idata.posterior)
        for name in marginal.idata.posterior:
            both = marginal.idata.posterior[name], explicit.idata.posterior[name]
            for method, statistic in ("mean", np.mean), ("sd", np.std):
                error = np.hypot(*(az.mcse(draws, method=method) for draws in both))
                ours, theirs = (statistic(draws.values, axis=(0, 1)) for draws in both)
                yield from np.ravel((ours - theirs) / error)

    # Among 6,000 gaps in all, chance makes a wide one now and then. Only a bias makes it again.
    first = np.array([*gaps(1)])
    assert np.sqrt(np.mean(first**2)) < 1.5
    if (wide := abs(first) > 4).any():
        assert (np.array([*gaps(2)]) * np.sign(first))[wide].max() < 3


@every_factory
def test_plain_pymc_replicates_and_weighs_the_responses(case):
    data = case.simulate(20, items_per_person=5)[0].select(items=range(6))
    for persons in "marginal", "explicit":
        model = case.model(data, persons=persons).copy()
        mode = {"compile_kwargs": {"mode": "FAST_COMPILE"}}
        idata = pm.sample_prior_predictive(3, model=model, random_seed=0, **mode)
        observed = idata.observed_data["responses"]
        assert ((idata.prior_predictive["responses"] < 0) == (observed < 0)).all()
        idata["posterior"] = idata["prior"]
        terms = pm.compute_log_likelihood(idata, model=model, progressbar=False, **mode)
        assert terms.log_likelihood["responses"].dims == ("chain", "draw", "person")
        assert np.isfinite(terms.log_likelihood["responses"]).all()


@every_factory_sampled
def test_a_constant_and_a_reversed_item_are_named_and_leave_the_fit_finite(case):
    data, _ = case.simulate(400)
    frame = data.to_frame()
    if "correct" in frame:
        easy, miskeyed = (frame["item"] == item for item in (2, 5))
        frame.loc[miskeyed, "correct"] = 1 - frame["correct"]
        frame.loc[easy, "correct"] = 1
        reasons = {2: "all answers are right", 5: "it works in reverse"}
    else:
        frame.loc[frame["item"] == 2, "rt"] = 20
        frame.loc[frame["item"] == 5, "rt"] = 100 / frame["rt"]
        reasons = {2: "all responses are timeouts", 5: "it works in reverse"}
    columns = {name: name if name in frame else None for name in ("correct", "rt")}
    deadline = case.deadline if "correct" in frame else DEADLINES
    model = case.model(bs.read_responses(frame, **columns, deadline=deadline))

    pattern = ".*".join(rf"item {item} \({reason}" for item, reason in reasons.items())
    with pytest.warns(bs.ItemWarning, match=pattern):
        fit = sample(model)
    assert_clean(fit)
    assert list(fit.odd_items.index) == list(reasons)
    assert "item 5 (it works in reverse" in repr(fit)
    assert np.isfinite(fit.items()).all(axis=None)

    with pytest.warns((bs.ItemWarning, bs.ConvergenceWarning)):
        ml = bs.maximize(model)
    assert all(f"item {item} ({reason}" in repr(ml) for item, reason in reasons.items())
    assert np.isfinite(ml.log_likelihood)
    assert np.isfinite(ml.persons()).all(axis=None)
    assert all(np.isfinite(value).all() for value in ml.parameters.values())
