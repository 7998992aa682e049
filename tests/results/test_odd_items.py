import numpy as np
import pytest
from scipy.special import expit

import bayes_srt as bs
from tests.cases import CASES


def adaptive_test(miskeyed):
    """Give 8 of 24 items, stepping up after a right answer and down after a wrong one."""
    rng, n = np.random.default_rng(0), 6000
    ability, difficulty, level = rng.normal(size=n), np.linspace(-2, 2, 24), np.zeros(n)
    correct = np.full((n, 24), np.nan)
    for _ in range(8):
        item = np.where(np.isnan(correct), abs(difficulty - level[:, None]), np.inf).argmin(axis=1)
        right = (rng.random(n) < expit(ability - difficulty[item])) ^ np.isin(item, miskeyed)
        correct[np.arange(n), item] = right
        level += rng.uniform(0.4, 1, n) * (2 * right - 1)
    return bs.ResponseData.from_arrays(correct)


def test_an_adaptive_test_raises_no_false_alarm():
    data = adaptive_test([])
    frame = data.to_frame()
    rest = frame.groupby("person")["correct"].transform("sum") - frame["correct"]
    assert (frame.groupby("item")["correct"].corr(rest) < -0.05).sum() > 5
    assert bs.maximize(bs.models.two_pl(data)).odd_items.empty

    with pytest.warns(bs.ConvergenceWarning, match="item 9 .it works in reverse"):
        ml = bs.maximize(bs.models.two_pl(adaptive_test([9])))
    assert list(ml.odd_items.index) == [9]


@pytest.mark.parametrize("name", ["coomans", "common_slope"])
@pytest.mark.thorough
def test_a_reversed_item_is_named_although_it_has_no_slope_of_its_own(name):
    case = CASES[name]
    frame = case.simulate(300)[0].to_frame()
    frame.loc[frame["item"] == 4, "correct"] ^= 1
    with pytest.warns(bs.ItemWarning, match="item 4 .it works in reverse"):
        bs.maximize(case.model(bs.read_responses(frame, deadline=case.deadline)))
