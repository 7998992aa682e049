"""Designs whose forms have too little in common, and designs that only look sparse."""

import numpy as np
import pandas as pd
import pytest

import bayes_srt as bs
from bayes_srt.data.linking import weak_link
from tests.reading.test_cases import FOLDER
from tests.support import sample


def remark(forms, anchors=None):
    """Judge a design, given each person's items."""
    p = np.repeat(np.arange(len(forms)), list(map(len, forms)))
    i, items = pd.factorize(np.concatenate(forms), sort=True)
    known = None if anchors is None else np.isin(items, anchors)
    return weak_link(pd.RangeIndex(len(forms)), pd.Index(items), p, i, known)


def chain(n_forms, common, n=30):
    return [np.arange(10) + (10 - common) * k for k in range(n_forms) for _ in range(n)]


@pytest.mark.parametrize("dropped", [0, 0.2])
@pytest.mark.parametrize("n_forms", [2, 5])
def test_forms_in_a_chain(n_forms, dropped):
    rng = np.random.default_rng(0)

    def judge(common):
        return remark([own[rng.random(10) >= dropped] for own in chain(n_forms, common)])

    assert "not linked" in judge(0)
    assert "weakly linked" in judge(1)
    assert "weakly linked" in judge(2)
    assert judge(3) == ""


def test_the_link_is_named():
    assert "30 persons (0, 1, 2 and 27 more)" in remark(chain(2, 2))
    assert "only item 8, 9 connects" in remark(chain(2, 2))
    assert "only person 60 connects" in remark([*chain(2, 0), np.arange(20)])
    assert remark([*chain(2, 0), *[np.arange(20)] * 3]) == ""


def test_known_items_link_forms_that_each_have_some():
    assert remark(chain(2, 0), anchors=[0, 1, 2, 10, 11, 12]) == ""
    assert "weakly linked" in remark(chain(2, 0), anchors=[0, 1, 2, 10])
    assert "not linked" in remark(chain(2, 0), anchors=range(10))


@pytest.mark.parametrize(("bank", "length"), [(40, 1), (40, 2), (40, 4), (1000, 5), (1000, 20)])
def test_a_random_design_is_linked_and_two_of_them_are_not(bank, length):
    rng = np.random.default_rng(1)
    forms = [rng.choice(bank, length, replace=False) for _ in range(1500)]
    if length > 1:
        assert remark(forms) == ""
    assert "not linked" in remark(forms + [own + bank for own in forms])


def test_persons_who_stop_early_are_no_form():
    assert remark([np.arange(10)] * 20 + [np.arange(2)] * 40 + [np.arange(1)] * 10) == ""


def test_arrays_and_selections_are_judged_too():
    times = np.kron(np.eye(2), np.ones((6, 4)))
    with pytest.warns(bs.DataWarning, match="not linked"):
        data = bs.ResponseData.from_arrays(rt=np.where(times, times, np.nan))
    assert "not linked" not in repr(data.select(persons=range(6)))


@pytest.mark.filterwarnings("ignore::bayes_srt.ConvergenceWarning")
def test_the_fit_and_its_report_say_so_unless_fixed_items_link_the_forms():
    with pytest.warns(bs.DataWarning):
        data = bs.read_responses(FOLDER / "02_two_forms.csv")
    with pytest.warns(bs.DataWarning, match="not linked"):
        fit = sample(bs.models.lognormal(data), draws=100)
    assert "not linked" in repr(fit)
    assert "not linked" in bs.report(fit, checks=bs.check(fit, replicates=100)).conclusion
    assert "not linked" not in repr(bs.maximize(bs.models.lognormal(data, fixed=fit.items())))
