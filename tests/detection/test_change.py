import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import kstest, multivariate_normal, norm

import bayes_srt as bs
from bayes_srt.detection.crossing import p_of_maximum
from tests.detection.cases import aberrance, bank, responses

ITEMS = bank(15)
P_VALUES = ["either_p_value", "faster_p_value", "slower_p_value"]


def test_against_aberrance():
    data, items, theirs = aberrance("credential_cp")
    ours = bs.change_point(data, items=items).persons()
    for kind, name, sign in ("either", "MAX2", 0), ("slower", "MAX1", 1), ("faster", "MIN1", -1):
        z = ours[f"{kind}_z"]
        np.testing.assert_allclose(sign * z if sign else z**2, theirs[f"L_T_{name}"], atol=1e-6)
        assert (ours[f"{kind}_after"] == theirs[f"L_T_{name}_cp"]).all()


@pytest.mark.parametrize("b", [-0.5, 0.4, 2.0, 3.3])
def test_p_values_against_the_multivariate_normal(b):
    weights = ITEMS["time_precision"].to_numpy()[:6] ** 2
    share = np.cumsum(weights)[:-1] / weights.sum()
    covariance = np.minimum.outer(share, share) - np.outer(share, share)
    sd = np.sqrt(np.diag(covariance))
    z = multivariate_normal(cov=covariance / np.outer(sd, sd), seed=0, abseps=1e-7, releps=0)
    for both in {False, b > 0}:
        expected = 1 - z.cdf([b] * 5, lower_limit=[-b if both else -np.inf] * 5)
        assert p_of_maximum(weights, np.array([b]), both) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("both", [True, False])
def test_interpolated_and_extreme_p_values(both):
    weights, b = bank(170)["time_precision"].to_numpy() ** 2, np.geomspace(0.3, 36, 60)
    p = p_of_maximum(weights, b, both)
    one_by_one = np.concatenate([p_of_maximum(weights, b[[k]], both) for k in range(60)])
    np.testing.assert_allclose(p, one_by_one, rtol=2e-3)
    single = (1 + both) * norm.sf(b)
    assert ((single < p) & (p < 169 * single)).all()  # Bonferroni's bound


@pytest.mark.parametrize(("n_items", "n_persons", "answered"), [(100, 20_000, 1), (15, 2000, 0.6)])
def test_p_values_are_uniform_at_a_constant_speed(n_items, n_persons, answered):
    items = bank(n_items)
    table = bs.change_point(responses(items, n_persons, answered=answered), items=items).persons()
    for name in P_VALUES:
        assert kstest(table[name].dropna(), "uniform").pvalue > 1e-3
        assert (table[name] < 0.01).mean() == pytest.approx(0.01, abs=0.35 / np.sqrt(n_persons))


def test_the_bayes_factor_and_the_onset_against_normal_densities():
    data = responses(ITEMS, 3, 0.7 * (ITEMS.index >= 9), answered=0.8)
    result = bs.change_point(data, items=ITEMS, prior={"speed_sd": 0.3})
    for p in range(3):
        i, y = data.item_index[data.person_index == p], np.log(data.rt[data.person_index == p])
        beta, alpha = ITEMS.to_numpy()[i, :2].T
        covariance = np.diag(alpha**-2.0) + 0.3**2
        after = [np.arange(len(i)) >= k for k in range(1, len(i))]
        log = [multivariate_normal(beta, covariance + np.outer(a, a) / 4).logpdf(y) for a in after]
        log_bf = logsumexp(log, b=1 / len(log)) - multivariate_normal(beta, covariance).logpdf(y)
        assert result.persons().loc[p, "log_bf"] == pytest.approx(log_bf)
        assert result.onset[p].to_dict() == pytest.approx(
            dict(zip(i[1:], softmax(log), strict=True))
        )
    sides = [
        bs.change_point(data, items=ITEMS, prior={"speed_sd": 0.3}, direction=way).persons()[
            "log_bf"
        ]
        for way in ("faster", "slower")
    ]
    np.testing.assert_allclose(np.logaddexp(*sides) - np.log(2), result.persons()["log_bf"])
    assert (sides[0] > sides[1]).all()


def test_each_persons_own_order_is_followed(tmp_path):
    rng = np.random.default_rng(0)
    position = rng.permuted(np.tile(np.arange(15), (25, 1)), axis=1)
    data = responses(ITEMS, 25, 4.0 * (position >= 10) - 1, order=position)
    table = bs.change_point(data, items=ITEMS).persons()
    assert (table["onset_item"] == (position == 10).argmax(axis=1)).all()
    assert (table["faster_after"] == 10).all()

    frame = data.to_frame()
    stamped = frame.assign(order=pd.to_datetime(frame["order"], unit="m"))
    for own in frame, stamped:
        again = bs.read_responses(own.sample(frac=1, random_state=0), order="order")
        pd.testing.assert_frame_equal(bs.change_point(again, items=ITEMS).persons(), table)
    stamped.to_csv(tmp_path / "log.csv", date_format="%Y-%m-%dT%H:%M:%SZ")
    from_file = bs.read_responses(tmp_path / "log.csv", order="order")
    pd.testing.assert_frame_equal(bs.change_point(from_file, items=ITEMS).persons(), table)
    by_rows = bs.read_responses(frame.sort_values("order"))
    with pytest.raises(bs.DataError, match="order of the items is unclear"):
        bs.change_point(by_rows, items=ITEMS)
    pd.testing.assert_frame_equal(
        bs.change_point(by_rows, items=ITEMS, order="rows").persons(), table
    )
    pd.testing.assert_frame_equal(
        bs.change_point(by_rows, items=ITEMS, order="items").persons(),
        bs.change_point(bs.read_responses(frame), items=ITEMS).persons(),
    )
    some = bs.change_point(data.select(persons=[7, 3]), items=ITEMS).persons()
    assert list(some["onset_item"]) == list(table.loc[[7, 3], "onset_item"])


@pytest.mark.parametrize(
    ("value", "message"),
    [(1, "more than once"), (None, "without a position"), ("x", "not numbers")],
)
def test_a_faulty_order_is_refused(value, message):
    frame = pd.DataFrame({"person": 1, "item": [1, 2], "rt": 5.0, "position": [1, value]})
    with pytest.raises(bs.DataError, match=f"{message}.*item 2"):
        bs.read_responses(frame, correct=None, order="position")


def test_a_person_with_under_two_responses_gets_no_verdict():
    rt = np.where(np.arange(15) < np.array([[0], [1], [2]]), 50.0, np.nan)
    result = bs.change_point(bs.ResponseData.from_arrays(rt=rt), items=ITEMS)
    table = result.persons()
    assert list(table["reason"]) == ["under two responses"] * 2 + [""]
    assert table.loc[:1, :"slower_after"].isna().all(axis=None)
    assert table.loc[2, "faster_p_value"] == pytest.approx(norm.sf(table.loc[2, "faster_z"]))
    assert result.onset.to_dict() == {(2, 1): 1}
