import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.integrate import dblquad, quad
from scipy.special import log_expit
from scipy.stats import halfnorm, kstest, multivariate_normal, norm

import bayes_srt as bs
from tests.detection.cases import aberrance, bank, responses

ITEMS, SUSPECT = bank(12), [2, 3, 5, 11]
LISTED = ITEMS.index.isin(SUSPECT)
OWN_PRIOR = {"speed_mean": 0.1, "shift_mean": 0.2, "shift_sd": 0.3, "correlation": -0.4}


def run(data, **options):
    return bs.speed_shift_test(data, SUSPECT, **{"items": ITEMS} | options)


def test_against_aberrance():
    data, items, theirs = aberrance("credential_pk")
    ours = bs.speed_shift_test(data, items["suspect"] == 1, items=items, scores=True)
    times = {"slr": "L_T", "p_value": "L_T_p", "speed_all": "tau"}
    times |= {"speed_secure": "tau_secure", "speed_suspect": "tau_suspect"}
    scores = {"l_s": "L_S", "l_s_p_value": "L_S_p", "l_st": "L_ST", "l_st_p_value": "L_ST_p"}
    scores |= {"ability_all": "theta", "ability_secure": "theta_secure"}
    for names, tolerance in (times, 1e-6), (scores, 1e-3):
        np.testing.assert_allclose(
            ours[[*names]], theirs[[*names.values()]], atol=tolerance, rtol=0
        )


def test_person_fit_against_aberrance():
    data, items, theirs = aberrance("credential_pm")
    ours = bs.person_fit(data, items=items)
    np.testing.assert_allclose(ours["chi_square"], theirs["L_T"], rtol=1e-7)  # it has 8 digits
    np.testing.assert_allclose(ours["p_value"], theirs["L_T_p"], atol=1e-6)


@pytest.mark.parametrize("prior", [{}, OWN_PRIOR])
def test_bf_and_pp_against_numerical_integration(prior):
    data = responses(ITEMS, 3, np.outer([0, 0.9, -0.3], LISTED), answered=0.8)
    table = run(data, prior=prior | {"speed_sd": 0.25})
    given = {"speed_mean": 0, "shift_mean": 0, "shift_sd": 0.5, "correlation": 0} | prior
    sd, r = np.array([0.25, given["shift_sd"]]), given["correlation"]
    density = multivariate_normal(
        [given["speed_mean"], given["shift_mean"]], np.outer(sd, sd) * [[1, r], [r, 1]]
    ).pdf
    for p in range(3):
        own = data.person_index == p
        i, y = data.item_index[own], np.log(data.rt[own])
        beta, alpha = ITEMS.to_numpy()[i, :2].T

        def joint(speed, shift, i=i, y=y, beta=beta, alpha=alpha):
            residual = alpha * (y - beta + speed + shift * LISTED[i])
            return density([speed, shift]) * np.exp(-residual @ residual / 2)

        above, below = (dblquad(joint, *ends, -2, 2, epsabs=0)[0] for ends in ((0, 3), (-3, 0)))
        none = quad(joint, -2, 2, (0,), epsabs=0)[0] / norm.pdf(0, given["shift_mean"], sd[1])
        log_bf = np.log(above / norm.sf(0, given["shift_mean"], sd[1]) / none)
        assert table.loc[p, "log_bf"] == pytest.approx(log_bf, abs=1e-6)
        assert table.loc[p, "pp"] == pytest.approx(above / (above + below), abs=1e-7)


def test_the_bf_against_bridge_sampling():
    data, evidence = responses(ITEMS, 1, 0.6 * LISTED), []
    beta, alpha = ITEMS.to_numpy().T[:2]
    for shifted in True, False:
        with pm.Model() as model:
            speed = pm.Normal("speed", 0, 0.25)
            speed += pm.HalfNormal("shift", 0.5) * LISTED if shifted else 0
            pm.LogNormal("rt", beta - speed, 1 / alpha, observed=data.rt)
            idata = pm.sample(2000, chains=4, random_seed=0, progressbar=False)
        evidence.append(bs.bridge_sample(model, idata, random_seed=0))
    factor = bs.bayes_factor(*evidence)
    assert factor.se < 0.01
    exact = run(data, prior={"speed_sd": 0.25}).loc[0, "log_bf"]
    assert exact == pytest.approx(factor.log_bf, abs=3 * factor.se)


def test_the_joint_bf_against_numerical_integration():
    data = responses(ITEMS, 3, gain=np.outer([0, 3, -2], LISTED))
    table, (a, b) = run(data, scores=True), ITEMS.to_numpy().T[2:]
    for p, x in enumerate(data.correct.reshape(3, -1)):

        def joint(ability, gain, x=x):
            logits = (2 * x - 1) * a * (ability + gain * LISTED - b)
            return np.exp(log_expit(logits).sum() - ability**2 / 2)

        gained = dblquad(lambda t, g, f=joint: f(t, g) * halfnorm.pdf(g), 0, 7, -7, 7)[0]
        expected = np.log(gained / quad(joint, -7, 7, (0,))[0])
        assert table.loc[p, "score_log_bf"] == pytest.approx(expected, abs=1e-4)
    np.testing.assert_allclose(table["joint_log_bf"], table["log_bf"] + table["score_log_bf"])


def test_everything_is_finite_at_extreme_values():
    items = pd.concat(
        [ITEMS.assign(time_precision=30.0, ability_slope=4.0)] * 100, ignore_index=True
    )
    listed = np.tile(LISTED, 100)
    extreme = np.outer([1, -1], listed - 0.3)
    data = responses(items, 2, 8 * extreme, 50 * extreme)
    table = bs.speed_shift_test(data, listed, items=items, scores=True)
    assert np.isfinite(table.select_dtypes(float)).all(axis=None)
    assert table.loc[0, "log_bf"] > 1e6
    assert -20 < table.loc[1, "log_bf"] < 0
    assert list(table["pp"]) == [1, 0]


@pytest.mark.parametrize("prior", [{}, OWN_PRIOR])
def test_the_thresholds_hold_their_rate_when_persons_have_different_items(prior):
    # Either prior has, given no shift, the simulated speeds: Normal(0, 0.2).
    sd = 0.2 / np.sqrt(1 - prior.get("correlation", 0) ** 2)
    prior = prior | {"speed_sd": sd} | ({"speed_mean": -0.4 * sd / 0.3 * 0.2} if prior else {})
    data = responses(ITEMS, 60_000, answered=0.6)
    table = run(data, prior=prior, false_positive_rate=0.02).query("reason == ''")
    assert kstest(table["p_value"], "uniform").pvalue > 1e-3
    for _, group in table.groupby(table["n_suspect"] > 2):
        rates = group[["slr_flag", "bayes_flag"]].mean()
        assert (abs(rates - 0.02) < 3.5 * np.sqrt(0.02 / len(group))).all()
    assert (table["bayes_flag"] == (table["log_bf"] > table["log_bf_threshold"])).all()
    assert (table["bayes_flag"] == (table["pp"] > table["pp_threshold"])).all()
    assert (table["paper_bf_flag"] == (table["log_bf"] > 0)).all()
    assert (table["paper_pp_flag"] == (table["pp"] > 0.95)).all()


def test_timeouts_on_long_suspect_items_flag_no_more_than_the_rate():
    items = ITEMS.assign(time_intensity=np.where(LISTED, 4.4, 3.6))
    data = responses(items, 20_000, deadline=90)
    assert data.timeout[LISTED[data.item_index]].mean() > 0.4
    table = run(data, items=items)
    assert abs(table["slr"].mean()) < 0.02
    assert 0.03 < table["slr_flag"].mean() <= 0.055
    fit = bs.person_fit(data, items=items)
    assert fit["chi_square"].mean() == pytest.approx(11, abs=0.2)
    assert (fit["p_value"] < 0.05).mean() <= 0.05


def test_a_person_who_lacks_one_set_gets_a_reason_and_no_verdict():
    rt = np.full((5, 12), 50.0)
    rt[1, LISTED], rt[2, ~LISTED], rt[3], rt[4] = np.nan, np.nan, np.nan, 200
    data = bs.ResponseData.from_arrays(0 * rt, rt, deadline=200)
    table = run(data, scores=True)
    assert list(table["reason"]) == [
        "",
        "no response to a suspect item",
        "no response to a secure item",
        "no responses",
        "only timeouts",
    ]
    verdicts = table.loc[:, :"joint_log_bf"]
    assert verdicts.loc[0].notna().all()
    assert verdicts.loc[1:].isna().all(axis=None)
    assert list(bs.person_fit(data, items=ITEMS)["p_value"].isna()) == [False] * 3 + [True] * 2


def test_items_from_a_table_from_a_fit_and_from_the_data_agree():
    data = responses(ITEMS, 3000, answered=0.8)
    fit = bs.maximize(bs.models.lognormal(data))
    calibrated = run(data, items=None)
    pd.testing.assert_frame_equal(calibrated, run(data, items=fit))
    shuffled = pd.concat([fit.items(), bank(20).iloc[12:]]).sample(frac=1, random_state=0)
    pd.testing.assert_series_equal(run(data, items=shuffled)["slr"], calibrated["slr"])
    known = run(data, scores=True)
    assert known.attrs["prior"]["speed_sd"] == pytest.approx(0.2, abs=0.015)
    assert calibrated.attrs["prior"]["speed_sd"] == fit.parameters["speed_sd"]
    estimated = run(data, items=None, scores=True)
    assert (known[["slr", "l_s"]].corrwith(estimated, drop=True) > 0.99).all()


def test_an_item_with_too_few_responses_to_calibrate_is_left_out_by_name():
    frame = responses(ITEMS, 100).to_frame().query("item != 3 or person < 2")
    with pytest.warns(bs.ItemWarning, match="to calibrate on: item 3"):
        table = run(bs.read_responses(frame), items=None)
    assert (table["n_suspect"] == 3).all()
    with pytest.raises(bs.DataError, match="Pass known parameters"):
        run(responses(ITEMS, 8), items=None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"suspect": []}, "names no item"),
        ({"suspect": range(12)}, "names every item"),
        ({"suspect": [12]}, "no item 12"),
        ({"suspect": LISTED.astype(int)}, "zeros and ones"),
        ({"suspect": LISTED[:5]}, "needs 12 values"),
        ({"suspect": None}, "change_point"),
        ({"items": ITEMS.iloc[1:]}, "`items` has no item 0"),
        ({"items": ITEMS.drop(columns="time_precision")}, "lacks .'time_precision'"),
        ({"items": ITEMS.iloc[:, :2], "scores": True}, "lacks .'ability_slope'"),
        ({"items": ITEMS.assign(time_precision=0)}, "positive number"),
        ({"items": ITEMS.assign(time_intensity="x")}, "finite number"),
        ({"items": ITEMS.assign(time_intensity=11)}, "units must differ"),
        ({"items": ITEMS.assign(guessing=0.2), "scores": True}, "guessing"),
        ({"items": ITEMS.reset_index(drop=True).assign(id=ITEMS.index[::-1])[::-1]}, "row numbers"),
        ({"prior": {"sd": 1}}, "keys among"),
        ({"prior": {"shift_sd": 0}}, "shift_sd must be a number between 0"),
        ({"false_positive_rate": 5}, "such as 0.05"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        bs.speed_shift_test(responses(ITEMS, 10), **{"suspect": SUSPECT, "items": ITEMS} | options)


def test_items_that_do_not_fit_the_cohort_are_reported():
    data, wrong = responses(ITEMS, 300), ITEMS.assign(time_precision=ITEMS["time_precision"] ** 2)
    for test in run, bs.person_fit, bs.change_point:
        with pytest.warns(bs.ItemWarning, match="1 / SD"):
            test(data, items=wrong)
    with pytest.warns(bs.ItemWarning, match="median SLR"):
        run(responses(ITEMS, 300, 0.3 * LISTED))


def test_labels_are_found_however_they_are_spelt():
    data = responses(ITEMS, 10)
    for suspect in (
        ["2", "3", 5.0, 11],
        set(SUSPECT),
        pd.Series(LISTED)[::-1],
        pd.Series(SUSPECT),
        LISTED.astype(object),
    ):
        pd.testing.assert_frame_equal(bs.speed_shift_test(data, suspect, items=ITEMS), run(data))
