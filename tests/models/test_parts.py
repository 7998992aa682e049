from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from scipy.special import expit, softmax

import bayes_srt as bs
from bayes_srt.graphs import PLAIN_NUMPY, interpret
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.description import graph_of
from bayes_srt.models.distributions import LogTime
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.models.parts.hurrying import hurried
from bayes_srt.models.parts.time_floor import floored
from tests import part_equations
from tests.cases import BOTH, DEADLINES, SHIFT
from tests.models.test_contract import evaluate
from tests.part_cases import ADDED, PART_CASES, at_the_truth, with_parts
from tests.support import assert_clean, each, sample, timss

factory, factor = bs.models.lognormal_hierarchical, bs.parts.factor
ALL = ["speed_slopes", "skew", "spread"]


def simulate(parts, n_persons, deadline=DEADLINES, **options):
    truth = BOTH | {name: v for part in parts for name, v in ADDED[part].items()}
    options = {"n_persons": n_persons, "deadline": deadline, "random_seed": 0} | options
    return truth, *bs.simulate(factory, truth, parts=parts, **options)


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
        "speed_slopes": (["speed_slopes"], -44695.98),
        "ability_in_time": (["ability_in_time"], -44559.86),
        "skew": (["skew"], -44431.16),
        "spread": (["spread"], -44445.73),
        "four": (["speed_slopes", "ability_in_time", "skew", "dependence"], -44115.54),
    },
    quick=["skew"],
)
def test_the_maxima_on_timss(case):
    ml = bs.maximize(factory(timss(), parts=case[0]), standard_errors=False)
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
    found = bs.bayes_factor(fit, sample(factory(fit.data)))
    assert found.reliable
    assert found.log_bf > 20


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
        (lambda data: bs.models.srt_2d(data, parts=["skew"]), "needs a model with lognormal times"),
        (
            lambda data: factory(data, parts="spread", priors={"rho_speed_spread": 0}),
            "partial_rho_speed_spread",
        ),
        (lambda data: bs.models.srt_1d(data, parts=["drift"]), "a trait named speed"),
        (lambda data: bs.models.srt_2d(data, parts=["guessing"]), "with a 2PL"),
        (lambda data: bs.models.two_pl(data, parts=["rapid_guessing"]), "with times"),
        (lambda data: bs.models.lognormal(data, parts=["dependence"]), "with scores"),
        (lambda data: factory(data, bins=2, parts=["skew"]), "not identified with 2 time bins"),
        (lambda data: factory(data, bins=4, parts=["dependence"]), "each answer's own time"),
        (lambda data: factory(data, bins=4, parts=["time_floor"]), "each answer's own time"),
        (lambda data: factory(replace(data, deadline=None), parts="hurrying"), "needs a deadline"),
        (lambda data: factory(data, late=True), "needs `bins`"),
        (lambda data: factory(data, parts=["factor"]), "needs a name and items"),
        (lambda data: factory(data, parts=[factor("a", [1])]), "two items or more"),
        (lambda data: factory(data, parts=[factor("a", range(8))]), "cannot be told from ability"),
        (lambda data: factory(data, parts=[factor("a", [1, 9])]), "no item 9"),
        (lambda data: factory(data, parts=[factor("speed", [1, 2])]), "names .'speed'"),
        (lambda data: factory(data, parts=[factor(c, [1, 2]) for c in "ab"]), "the same items"),
        (
            lambda data: factory(data, parts=[factor("a", range(3)), factor("b", range(3, 8))]),
            "split the items in two",
        ),
        (
            lambda data: factory(data, parts=[factor(f"f{k}", [k, k + 1]) for k in range(7)]),
            "9 traits, and the limit is 8",
        ),
        (lambda data: bs.maximize(factory(data, priors={"drift_sd": 1})), "need it in `parts`"),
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


@pytest.mark.parametrize(
    ("name", "parts", "random_order", "absent"),
    [
        ("lognormal_hierarchical", ["drift"], True, []),
        ("lognormal_hierarchical", ["drift"], False, ["drift_mean"]),
        ("srt_2d", ["drift"], False, ["drift_mean", "rho_speed_drift"]),
        (
            "lognormal_hierarchical",
            ["drift", "ability_in_time"],
            False,
            ["drift_mean", "rho_ability_drift"],
        ),
    ],
)
def test_drift_has_only_what_the_orders_identify(name, parts, random_order, absent):
    case = with_parts(name, *parts)
    model = case.model(case.simulate(50, random_order=random_order)[0])
    assert {*case.truth} - {*graph_of(model).reported} == {*absent}


def test_correlations_that_are_held_at_zero_leave_a_correlation_matrix():
    case = PART_CASES["all"]
    model = case.model(case.simulate(20)[0])
    population, rng = graph_of(model).description.population, np.random.default_rng(0)
    names = [p.name for p in population.correlations.values()]
    assert not {"rho_ability_text", "rho_speed_area", "rho_ability_area"} & {*names}
    for _ in range(5):
        point = {v.name: rng.choice([-0.95, 0.95]) for v in model.free_RVs if "rho" in v.name}
        values = dict(
            zip(names, evaluate(model, [model[n] + 0 for n in names], point), strict=True)
        )
        assert np.linalg.eigvalsh(part_equations.moments(values, population.traits)[1])[0] > 0


def test_positions_follow_each_person_s_order():
    order = [[3, 1, 2], [5, 6, 90], [np.nan, 8, 7], [1, np.nan, np.nan]]
    data = bs.ResponseData.from_arrays(rt=np.array(order), order=order)
    positions = bs.models.lognormal(data, parts=["drift"])["serial_position"].get_value()
    assert positions.tolist() == [[0.5, -0.5, 0], [-0.5, 0, 0.5], [0.5, -0.5, 0], [0, 0, 0]]


@pytest.mark.parametrize(("early", "omitted"), [(0.4, 0), (0, 0.3), (0.4, 0.05)])
def test_in_one_order_missing_responses_leave_the_positions_to_the_items(early, omitted):
    rng = np.random.default_rng(0)
    stop = np.where(rng.random(300) < early, rng.integers(3, 12, 300), 12)
    given = (np.arange(12) < stop[:, None]) & (rng.random((300, 12)) >= omitted)
    data = bs.ResponseData.from_arrays(rt=np.where(given, rng.lognormal(size=given.shape), np.nan))
    model = bs.models.lognormal(data, parts=["drift"])
    assert "drift_mean" not in model.named_vars
    item, position = (model[name].get_value() for name in ("item_index", "serial_position"))
    np.testing.assert_allclose(position[item >= 0], item[item >= 0] / 11 - 0.5, atol=0.04)


def test_guesses_are_not_sought_in_a_bin_that_holds_ordinary_answers():
    data, _ = with_parts("srt_2d").simulate(100)
    with pytest.raises(ValueError, match="would pass for a guess") as refusal:
        bs.models.srt_1d(data, parts=["rapid_guessing"])
    cut = float(str(refusal.value).partition("start near ")[2].partition(",")[0])
    assert (
        "guess_time" in bs.models.srt_1d(data, cuts=[cut, 0.5], parts=["rapid_guessing"]).named_vars
    )


def test_a_binned_model_with_a_part_compiles_without_a_failed_rewrite():
    case = with_parts("srt_2d", "drift")
    likelihood = Likelihood(model := case.model(case.simulate(10)[0]))
    with pytensor.config.change_flags(on_opt_error="raise"):
        point = {v.name: pm.draw(v, random_seed=0, mode=PLAIN_NUMPY) for v in model.free_RVs}
        assert likelihood(point).total(ROUGH) < 0


def test_the_probability_of_a_guess_against_brute_force():
    case = with_parts("lognormal", "rapid_guessing")
    frame = case.simulate(15, items_per_person=6)[0].to_frame().sample(frac=1, random_state=0)
    data = bs.read_responses(frame, correct=None, deadline=case.deadline)
    table = at_the_truth(case, data).guesses(draws=3000)
    pd.testing.assert_frame_equal(table.drop(columns="probability"), data.to_frame())

    names, z = ["speed", "disengagement"], np.linspace(-5, 5, 61)
    z = np.reshape(np.meshgrid(z, z), (2, -1))
    root = np.linalg.cholesky(part_equations.moments(case.truth, names)[1])
    traits = dict(zip(names, root @ z, strict=True))
    for k, person in enumerate(data.person_index):
        joint = part_equations.given_traits(case, data, person, traits) - (z**2).sum(axis=0) / 2
        usual, guess = part_equations.by_kind(case, data, k, traits)
        assert table["probability"][k] == pytest.approx(
            softmax(joint) @ expit(guess - usual), abs=0.02
        )
    assert table["probability"].max() > 0.8


def test_new_persons_need_an_order_if_the_fitted_ones_had_one():
    case = with_parts("lognormal", "drift")
    data, _ = case.simulate(10)
    fit = at_the_truth(case, data)
    pd.testing.assert_frame_equal(fit.score(data)[["drift"]], fit.persons()[["drift"]], atol=0.01)
    with pytest.raises(bs.DataError, match="the new data has none"):
        fit.score(case.simulate(10, random_order=False)[0])


@pytest.mark.parametrize("rate", [0.4, 8.0])
def test_clocks_are_undone_exactly_and_have_their_slopes(rate):
    y = pt.dvector()
    for clock in floored(hurried(LogTime(0, 1), 0.8, rate, 30.0), 2.0).clocks:
        forward, log_slope = clock.forward(y)
        graph = [clock.inverse(forward), log_slope - pt.log(pt.grad(forward.sum(), y))]
        back, error = interpret([y], graph)(at := np.linspace(-4, 9, 500))
        np.testing.assert_allclose(back, at, atol=1e-8)
        np.testing.assert_allclose(error, 0, atol=1e-8)


@pytest.mark.parametrize("deadline", [None, 1e4])
def test_nobody_hurries_without_a_deadline_in_sight(deadline):
    plain, case = (with_parts("lognormal_hierarchical censored", *p) for p in ([], ["hurrying"]))
    new = replace(plain, deadline=deadline).simulate(10)[0]
    found, expected = (at_the_truth(c, c.simulate(30)[0]).score(new) for c in (case, plain))
    pd.testing.assert_frame_equal(found, expected, atol=0.01)


def test_a_custom_model_takes_parts_beside_fixed_items():
    model = bs.models.custom(
        simulate([], 20)[1],
        lambda speed, level: {"rt": pm.LogNormal.dist(level - speed, 1)},
        traits=["speed"],
        item_parameters={"level": pm.Normal.dist()},
        parts=["drift", "rapid_guessing", factor("area", [1, 2], on="time")],
        fixed=pd.DataFrame({"level": [2.0, 3.0]}),
    )
    assert {"speed_mean", "drift_sd", "guess_time", "area_loading"} <= {*model.named_vars}
