import numpy as np
import pandas as pd
import pytest

import bayes_srt as bs
from bayes_srt.data.covariates import learn_coding
from tests.cases import CASES
from tests.support import assert_clean, sample

CASE = CASES["srt_2d"]
EFFECTS = {
    "ability_effect": {"income": 2e-5, "group=treated": 0.5},
    "speed_effect": {"income": 0, "group=treated": -0.4},
}


def table(n):
    rng = np.random.default_rng(1)
    columns = {"income": rng.normal(5e4, 1.5e4, n), "group": rng.choice(["control", "treated"], n)}
    return pd.DataFrame(columns, index=[f"p{k}" for k in range(n)])


@pytest.fixture(scope="module")
def data():
    return CASE.simulate(1500, EFFECTS, covariates=table(1500))[0]


def test_simulated_traits_follow_the_regression():
    covariates = table(20_000)
    persons = CASE.simulate(20_000, EFFECTS, covariates=covariates)[1]
    x = np.c_[np.ones(20_000), covariates["income"] / 1e4, covariates["group"] == "treated"]
    slopes = np.linalg.lstsq(x, persons)[0][1:]
    np.testing.assert_allclose(slopes, [[0.2, 0], [0.5, -0.4]], atol=0.05)
    np.testing.assert_allclose(persons.mean(), 0, atol=0.03)


@pytest.mark.thorough
def test_effects_are_recovered_whatever_their_scale_or_the_order_of_the_table(data):
    model = CASE.model(data, covariates=table(1500)[::-1])
    fit, ml = sample(model), bs.maximize(model)
    assert_clean(fit)
    truth = pd.Series({f"{n}[{k}]": v for n, own in EFFECTS.items() for k, v in own.items()})
    posterior, estimates = fit.summary().loc[truth.index], ml.summary().loc[truth.index]
    assert (abs(posterior["estimate"] - truth) < 3.5 * posterior["sd"]).all()
    assert (abs(posterior["estimate"] - estimates["estimate"]) < estimates["se"] / 3).all()
    np.testing.assert_allclose(posterior["sd"], estimates["se"], rtol=0.1)
    assert ml.n_parameters == 5 * 8 + 1 + 4
    assert fit.probability("ability_effect", above=0)["group=treated"] == 1

    with pytest.raises(ValueError, match="other data"):
        bs.Fit(CASE.model(data, covariates=table(1500)[::-1].set_axis(data.persons)), fit.idata)

    # One group alone is scored on the fitted scale, and is not centred anew.
    treated = table(1500).query("group == 'treated'")
    scored = ml.score(data.select(persons=treated.index), covariates=treated)
    pd.testing.assert_frame_equal(scored.iloc[:, :-1], ml.persons().loc[scored.index], atol=1e-6)
    with pytest.raises(bs.DataError, match="has the covariates.*'income'"):
        ml.score(data)
    with pytest.raises(bs.DataError, match="level 'other'"):
        ml.score(data, covariates=table(1500).assign(group="other"))
    with pytest.raises(bs.DataError, match="'income' is 1e.07 for person 'p0'.*far from"):
        ml.score(data, covariates=table(1500).assign(income=1e7))
    with pytest.raises(bs.DataError, match="lacks 'income'"):
        ml.score(data, covariates=table(1500)["group"])


def test_levels_and_labels_as_users_keep_them():
    frame = pd.DataFrame(
        {
            " Person": [str(k) for k in range(12)],
            "grade": ["g10", "g9 ", "g9"] * 4,
            "dose": pd.Categorical(["low"] * 6 + ["high"] * 6, ["none", "low", "high"]),
            "flag": [True, False] * 6,
        }
    )
    coding = learn_coding(frame, pd.RangeIndex(12))
    assert list(coding.center.index) == ["grade=g10", "dose=high", "flag=True"]
    np.testing.assert_allclose(coding.columns(frame, pd.Index([7])), [[-1 / 3, 0.5, -0.5]])


def test_row_numbers_do_not_pass_for_labels_that_a_column_holds():
    frame = pd.DataFrame({"subject": [2, 0, 3, 1], "age": [7, 9, 8, 8]})
    with pytest.raises(bs.DataError, match="only row numbers"):
        learn_coding(frame, pd.RangeIndex(4))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop("p7"), "`covariates` has no person 'p7'"),
        (lambda t: t.reset_index(drop=True), "only row numbers"),
        (lambda t: pd.concat([t, t[:1]]), "more than once: 'p0'"),
        (lambda t: t.assign(income=t["income"].drop("p3")), "'income' is missing.*'p3'"),
        (
            lambda t: t.assign(group=t["group"].mask(t.index == "p4", " ")),
            "'group' is missing.*'p4'",
        ),
        (lambda t: t.assign(site="x"), "'site' never varies"),
        (lambda t: t.assign(monthly=t["income"] / 12), "'monthly' follows from"),
        (lambda t: t.assign(name=t.index), "'name' has 1,499"),
        (lambda t: t.assign(born=pd.Timestamp(0)), "'born' is no plain number"),
        (lambda t: t.astype(str).replace(str(t.iloc[9, 0]), "?"), "numbers as text: '\\?'"),
        (lambda t: t[[]], "no columns"),
        (lambda t: t.to_numpy(), "must be a DataFrame"),
    ],
)
def test_bad_tables(data, change, message):
    with pytest.raises((bs.DataError, TypeError), match=message):
        CASE.model(data, covariates=change(table(1500)))
