"""Scores of new persons, and feedback on speed."""

from itertools import product

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import logsumexp

import bayes_srt as bs
from tests import equations
from tests.cases import CASES, MAIN
from tests.support import sample


def newcomers():
    """Two persons on some of the items, which come in another order."""
    x, t = [[1, 0, 1], [0, None, 1]], [[3, 12, 15], [20, None, 4]]
    labels = {"persons": ["new", "p0"], "items": ["c", "g", "a"]}
    return bs.ResponseData.from_arrays(x, t, deadline=20, **labels)


def test_new_persons_against_a_mixture_of_brute_force_posteriors(fit):
    data, n = newcomers(), 20
    scored = fit.score(data, draws=n)
    assert list(scored.index) == ["new", "p0"]
    assert list(scored.columns) == [*fit.persons().columns, "log_likelihood"]
    draws = fit.idata.posterior.to_dataset().sel(item=list(data.items)).stack(k=("chain", "draw"))
    draws = draws.isel(k=np.linspace(0, 3999, n).round().astype(int)).transpose("k", ...)
    points = [{name: draws[name].values[k] for name in fit.parameters} for k in range(n)]
    for p, (_, row) in enumerate(scored.iterrows()):
        terms, grids, weights = zip(
            *(equations.posterior(equations.srt, point, data, p, points=61) for point in points),
            strict=True,
        )
        grid, weight = np.hstack(grids), np.hstack(weights) / n
        sd = np.sqrt(np.diag(np.cov(grid, aweights=weight, bias=True)))
        assert row["log_likelihood"] == pytest.approx(logsumexp(terms) - np.log(n), abs=1e-3)
        np.testing.assert_allclose(row[["ability", "speed"]], grid @ weight, atol=1e-3)
        np.testing.assert_allclose(row[["ability_sd", "speed_sd"]], sd, atol=1e-3)


def test_the_fitted_persons_score_as_in_the_fit_and_less_surely_than_with_known_items(fit):
    scored, persons = fit.score(fit.data, draws=4000, random_seed=1), fit.persons()
    ends = persons.filter(regex="lower|upper").columns
    pd.testing.assert_frame_equal(scored[ends], persons[ends], atol=0.2)
    others = persons.columns.drop(ends)
    pd.testing.assert_frame_equal(scored[others], persons[others], atol=0.05)

    standard = {"ability_mean": 0, "ability_sd": 1, "speed_mean": 0, "speed_sd": 1, "rho": fit.rho}
    known = bs.maximize(bs.models.srt_2d(fit.data, fixed=fit.items(), priors=standard))
    assert scored["ability_sd"].mean() > 1.02 * known.persons()["ability_sd"].mean()


@pytest.mark.parametrize("case", MAIN.values(), ids=MAIN)
def test_every_factory_scores_its_own_persons_as_it_fitted_them(case):
    data = case.simulate(1000)[0]
    ml = bs.maximize(case.model(data))
    scored = ml.score(data.select(items=data.items[::-1]))
    pd.testing.assert_frame_equal(scored.drop(columns="log_likelihood"), ml.persons(), atol=1e-6)
    assert scored["log_likelihood"].sum() == pytest.approx(ml.log_likelihood, abs=1e-6)


def test_data_that_the_fit_cannot_score(fit):
    frame = newcomers().to_frame()
    with pytest.raises(bs.DataError, match="The fit has no item 'z'"):
        fit.score(bs.read_responses(frame.replace({"item": {"g": "z"}}), deadline=20))
    with pytest.raises(bs.DataError, match="deadline of item 'a', 'c', 'g' is not"):
        fit.score(bs.read_responses(frame, deadline=30))
    with pytest.raises(bs.DataError, match="deadline=30"):
        fit.score(bs.read_responses(frame))
    with pytest.raises(bs.DataError, match="has no covariates"):
        fit.score(newcomers(), covariates=frame)
    with pytest.raises(TypeError, match="ResponseData"):
        fit.score(frame)

    data = CASES["lognormal without deadline"].simulate(100)[0]
    ml = bs.maximize(bs.models.lognormal(data))
    with pytest.raises(bs.DataError, match="1e.03 times.*units must differ"):
        ml.score(bs.read_responses(data.to_frame().eval("rt = rt * 1000"), correct=None))
    guesser = bs.ResponseData.from_arrays(rt=[[0.3]])
    assert ml.score(guesser)["speed"].item() > 1
    with pytest.raises(ValueError, match="srt_2d or continuous_srt_2d"):
        ml.feedback()


@pytest.mark.thorough
def test_explicit_persons_can_be_extended():
    case = CASES["two_pl"]
    data, truth = case.simulate(300)
    grade = 2 * truth["ability"] + np.random.default_rng(1).normal(0, 1, 300)
    with case.model(data, persons="explicit", priors={"ability": pm.StudentT.dist(30)}) as model:
        pm.Normal("grade", pm.Normal("weight") * model["ability"], 1, observed=grade)
    fit = sample(model)
    weight = fit.summary().loc["weight"]
    assert abs(weight["estimate"] - 2) < 3.5 * weight["sd"]
    assert (
        fit.reliability()["ability"] > bs.maximize(case.model(data)).reliability()["ability"] + 0.1
    )
    with pytest.raises(ValueError, match="priors of your own"):
        fit.score(data)


@pytest.mark.parametrize("name", ["srt_2d late", "continuous_srt_2d"])
def test_feedback_against_brute_force(name):
    case = CASES[name]
    data = case.simulate(3, items_per_person=4)[0]
    standard = {"ability_mean": 0, "ability_sd": 1, "speed_mean": 0, "speed_sd": 1, "rho": 0.4}
    ml = bs.maximize(case.model(data, fixed=case.item_table(), priors=standard))
    n = 2000
    feedback = ml.feedback(draws=n, random_seed=0)

    nodes, weights = np.polynomial.legendre.leggauss(40)
    shares = zip((nodes + 1) / 2, weights / 2, strict=True)
    shares = list(shares) if "continuous" in name else [(0.25, None), (0.75, None)]

    def expected_score(items, ability, speed):
        total = 0
        for i in items:
            item = {k: v[i] for k, v in case.truth.items() if k != "rho"}
            for x, (share, weight) in product((0, 1), shares):
                p = np.exp(case.equation(item, x, share, 1, ability, speed))
                total += (2 * x - 1) * (1 - share) * p * (weight or 1)
        return total

    for p, row in feedback.iterrows():
        _, (ability, speed), weight = equations.posterior(
            case.equation, case.truth, data, p, points=150
        )
        items = data.item_index[data.person_index == p]
        own = expected_score(items, ability, speed)
        change = expected_score(items, ability, 0) - own
        for column, values in [
            ("expected_score", own),
            ("score_change", change),
            ("faster_probability", speed > 0),
        ]:
            mean, sd = values @ weight, np.sqrt(np.cov(values, aweights=weight, bias=True))
            assert row[column] == pytest.approx(mean, abs=4 * sd / np.sqrt(n) + 1e-3)


def test_feedback_of_a_posterior_pairs_each_draw_of_the_items_with_its_persons(fit):
    feedback = fit.feedback(draws=4000)
    assert feedback["faster_probability"].equals(fit.probability("speed", above=0))
    anew = fit.feedback(fit.data.select(persons=["p7", "p3"]), draws=4000, random_seed=0)
    pd.testing.assert_frame_equal(anew.iloc[:, :4], feedback.loc[anew.index].iloc[:, :4], atol=0.06)
    posterior = fit.idata.posterior.to_dataset().sel(person="p3")
    ability, total = posterior["ability"].values, 0
    for item in fit.data.select(persons="p3").to_frame()["item"]:
        own = {
            k: np.moveaxis(posterior[k].sel(item=item).values, (0, 1), (-2, -1))
            for k in ("ability_slope", "speed_slope", "intercept")
        }
        for x, share in product((0, 1), (0.25, 0.75)):
            p = [
                np.exp(equations.srt(own, x, share, 1, ability, s))
                for s in (0, posterior["speed"].values)
            ]
            total += (2 * x - 1) * (1 - share) * (p[0] - p[1])
    expected = [total.mean(), total.std(), np.quantile(total, 0.025)]
    np.testing.assert_allclose(feedback.loc["p3"].filter(like="change")[:3], expected)
