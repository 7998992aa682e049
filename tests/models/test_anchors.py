import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_srt as bs
from tests import equations
from tests.cases import CASES
from tests.support import assert_clean, sample

COHORT = {"ability_mean": 0.5, "ability_sd": 1.2, "speed_mean": -0.3, "speed_sd": 0.7}


@pytest.mark.parametrize(
    ("name", "anchors"), [("srt_2d", [6, 1, 3]), ("lognormal_hierarchical", range(8))]
)
@pytest.mark.thorough
def test_a_stronger_cohort_is_recovered_as_such(name, anchors):
    case = CASES[name]
    data, persons = case.simulate(1500, COHORT)
    known = case.item_table().loc[anchors]
    model = case.model(data, fixed=known)
    fit, ml = sample(model), bs.maximize(model)
    assert_clean(fit)
    options = {"progressbar": False, "random_seed": 0, "compile_kwargs": {"mode": "FAST_COMPILE"}}
    replicated = pm.sample_posterior_predictive(fit.idata.isel(draw=slice(25)), model, **options)
    observed = float(fit.idata.observed_data["responses"].mean())
    assert replicated.posterior_predictive["responses"].mean() == pytest.approx(observed, rel=0.05)
    assert ml.n_parameters == 5 + (8 - len(known)) * known.shape[1]
    for result, error in (fit, "sd"), (ml, "se"):
        summary, items = result.summary().loc[list(COHORT)], result.items()
        assert (abs(summary["estimate"] - pd.Series(COHORT)) < 3.5 * summary[error]).all()
        assert (summary[error] < 0.07).all()
        np.testing.assert_allclose(
            result.persons()[persons.columns].mean(), persons.mean(), atol=0.1
        )
        pd.testing.assert_frame_equal(items.loc[anchors, known.columns], known, check_names=False)
        errors = items[known.columns + f"_{error}"].to_numpy()
        assert (abs(items[known.columns] - case.item_table()) <= 4 * errors + 1e-9).all(axis=None)
        assert (errors > 1e-9).all(axis=1).sum() == 8 - len(known)


def test_the_items_of_a_fit_anchor_the_same_data_at_zero_and_one():
    case = CASES["two_pl"]
    data = case.simulate(1000)[0]
    free = bs.maximize(case.model(data))
    for table in free.items(), free.items()[["ability_slope", "difficulty"]].reset_index():
        anchored = bs.maximize(case.model(data, fixed=table))
        np.testing.assert_allclose(anchored.summary()["estimate"], [0, 1], atol=1e-3)
        assert anchored.log_likelihood == pytest.approx(free.log_likelihood, abs=1e-4)


def test_the_items_of_a_fit_are_refused_where_they_would_mean_something_else():
    data = CASES["srt_2d"].simulate(500)[0]
    anchors = bs.maximize(bs.models.srt_2d(data)).items().loc[[2, 3]]
    with pytest.raises(bs.DataError, match=r"hold for srt_2d with cuts \[0.5\].*cuts \[0.3\]"):
        bs.models.srt_2d(data, cuts=[0.3], fixed=anchors)
    longer = bs.read_responses(data.to_frame(), deadline=30)
    with pytest.raises(bs.DataError, match="deadline of 20 on item 2.*has 30"):
        bs.models.srt_2d(longer, fixed=anchors)
    assert "ability_mean" in bs.models.srt_2d(longer, fixed=anchors.loc[[3]])
    accuracy = bs.maximize(bs.models.two_pl(data)).items()
    assert "ability_mean" in bs.models.lognormal_hierarchical(longer, fixed=accuracy)


def test_slopes_alone_free_the_sd_but_not_the_mean():
    case = CASES["two_pl"]
    slopes = pd.Series(1.0, range(8), name="ability_slope")
    model = case.model(case.simulate(20)[0], fixed=slopes)
    assert [v.name for v in model.free_RVs] == ["intercept", "ability_sd"]


def test_with_everything_fixed_maximize_only_scores():
    case = CASES["two_pl"]
    data, standard = case.simulate(5)[0], {"ability_mean": 0, "ability_sd": 1}
    model = case.model(data, fixed=case.item_table(), priors=standard)
    ml = bs.maximize(model)
    expected = [equations.posterior(case.equation, case.truth, data, p)[0] for p in range(5)]
    assert (ml.n_parameters, ml.log_likelihood) == pytest.approx((0, sum(expected)), abs=1e-5)
    with pytest.raises(ValueError, match="nothing to sample"):
        bs.sample(model)


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("srt_2d", lambda t: t.rename(index={7: "q9"}), "no item 'q9'"),
        ("srt_2d", lambda t: t.rename(columns={"speed_slope": "a2"}), "column 'a2'.*speed_slope"),
        ("srt_2d", lambda t: t.drop(columns="intercept_2"), "item 0.*lacks part of"),
        ("srt_2d", lambda t: t.drop(columns="speed_slope"), "unit that speed_slope sets"),
        ("srt_2d", lambda t: t.assign(intercept_1=np.inf), "finite number as its intercept_1"),
        ("srt_2d", lambda t: t.assign(ability_slope="high"), "finite number"),
        ("srt_2d", lambda t: t * np.nan, "no values"),
        ("two_pl", lambda t: t[[]].assign(difficulty=1), "unit that ability_slope sets"),
        ("coomans", lambda t: t.assign(ability_slope=t.index + 1), "both 1.0 and 2.0"),
        ("lognormal", lambda t: t.assign(time_precision=0), "time_precision between 0"),
        ("lognormal", lambda t: t + np.log(1000), "units must differ"),
    ],
)
def test_bad_tables(name, change, message):
    case = CASES[name]
    with pytest.raises(bs.DataError, match=message):
        case.model(case.simulate(20)[0], fixed=change(case.item_table()))


def test_a_prior_applies_to_the_free_items_only():
    case, priors = CASES["two_pl"], {"intercept": pm.Normal.dist(7, 1e-3)}
    data, known = case.simulate(20)[0], case.item_table()
    model = case.model(data, fixed=known[:5], priors=priors)
    drawn = pm.draw(model["intercept"], mode="FAST_COMPILE")
    np.testing.assert_allclose(drawn, np.r_[known["intercept"][:5], 7, 7, 7], atol=0.01)
    with pytest.raises(ValueError, match="fixed for all items"):
        case.model(data, fixed=known, priors=priors)
