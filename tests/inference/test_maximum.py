from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_srt as bs
from tests.support import REFERENCE, chess, from_scores, real_file, simulated, to_scores

FACTORIES = {
    "pcm": partial(bs.models.srt_1d, variant="partial_credit"),
    "srt1d": bs.models.srt_1d,
    "srt2d": bs.models.srt_2d,
}
COLUMNS = {"alpha1": "ability_slope", "alpha2": "speed_slope"} | {
    f"beta{s}": f"intercept_{s}" for s in (1, 2, 3)
}


@pytest.mark.parametrize("name", FACTORIES)
@pytest.mark.parametrize("dataset", ["sim_complete", "sim_sparse", "chess"])
def test_against_mirt(dataset, name):
    if dataset == "chess":
        data = chess().select(items=[i for i in range(1, 41) if i not in (1, 2, 15, 31, 32)])
        prefix = f"{real_file('reference/mirt')}/"
    else:
        data = bs.read_responses(REFERENCE / f"{dataset}.csv.gz", deadline=20)
        prefix = REFERENCE / "mirt_"
    mirt = pd.read_csv(f"{prefix}fits.csv", index_col=[0, 1]).loc[dataset, name]
    persons = pd.read_csv(f"{prefix}{dataset}_persons.csv.gz", index_col=[0, 1]).loc[name]
    items = pd.read_csv(f"{prefix}{dataset}_items.csv", index_col=0).loc[name]

    ml = bs.maximize(FACTORIES[name](data))
    assert ml.converged
    assert ml.unbounded_items.empty
    assert ml.n_parameters == mirt.n_parameters
    assert ml.log_likelihood == pytest.approx(mirt.loglik, abs=0.05)
    assert (ml.aic, ml.bic) == pytest.approx((mirt.aic, mirt.bic), abs=0.1)

    table = ml.persons()
    assert table.index.equals(persons.index)
    scale = ml.parameters["ability_slope"] if name == "pcm" else 1
    np.testing.assert_allclose(
        scale * table[["ability", "ability_sd"]], persons[["eap1", "sd1"]], atol=0.01
    )
    assert ml.reliability()["ability"] == pytest.approx(mirt.reliability_theta1, abs=1e-4)
    if name == "srt2d":
        np.testing.assert_allclose(
            table[["speed", "speed_sd"]], persons[["eap2", "sd2"]], atol=0.01
        )
        assert ml.reliability()["speed"] == pytest.approx(mirt.reliability_theta2, abs=1e-4)
        assert ml.rho == pytest.approx(mirt.rho, abs=1e-3)
        assert ml.summary().loc["rho", "se"] == pytest.approx(mirt.rho_se, rel=0.02)

    ours = ml.items()
    for parameter, theirs in items.groupby("parameter"):
        np.testing.assert_allclose(ours[COLUMNS[parameter]], theirs["value"], atol=0.01)
        if name != "pcm":  # mirt's come from a fit on a coarser grid
            np.testing.assert_allclose(ours[f"{COLUMNS[parameter]}_se"], theirs["se"], rtol=0.02)


def test_an_item_with_one_score_adds_nothing_to_the_supremum():
    scores = to_scores(simulated(300, 8))
    without = bs.maximize(bs.models.srt_2d(from_scores(scores)))
    with pytest.warns(bs.ConvergenceWarning, match=r"item 8 \(all answers are right\)"):
        ml = bs.maximize(bs.models.srt_2d(from_scores(np.c_[scores, np.full(300, 3)])))
    assert list(ml.unbounded_items) == [8]
    assert ml.log_likelihood == pytest.approx(without.log_likelihood, abs=1e-3)
    pd.testing.assert_frame_equal(
        ml.items()[:8], without.items(), atol=5e-3, check_index_type=False
    )


@pytest.mark.parametrize("empty", [0, 1])
def test_the_supremum_with_an_empty_category_is_that_of_the_multinomial(empty):
    counts = np.insert([30, 50, 20], empty, 0)
    data = from_scores(np.repeat(np.arange(4), counts)[:, None])
    with pytest.warns(bs.ConvergenceWarning, match=rf"item 0 \(nobody has score {empty}\)"):
        ml = bs.maximize(bs.models.srt_1d(data))
    assert ml.log_likelihood == pytest.approx(np.log([0.3, 0.5, 0.2]) @ [30, 50, 20], abs=1e-3)


def test_chess_names_its_item_with_an_empty_category():
    with pytest.warns(bs.ConvergenceWarning, match=r"item 31 \(nobody has score 1\)"):
        ml = bs.maximize(bs.models.srt_2d(chess()))
    infinite = np.isinf(ml.items().filter(regex="_se$")).stack()
    assert list(infinite[infinite].index) == [(31, "intercept_1_se")]


def test_an_item_that_works_in_reverse_is_named():
    data = simulated(500, 8, ability_slope=[-0.5, *[0.5] * 7])
    with pytest.warns(bs.ConvergenceWarning, match=r"item 0 \(ability_slope runs to 0"):
        ml = bs.maximize(bs.models.srt_2d(data))
    assert list(ml.unbounded_items) == [0]


def test_a_slope_that_runs_to_infinity_is_named_and_spoils_no_other_error():
    data = simulated(150, 5, seed=1, intercept=np.tile([1.5, 1.5, 0], (5, 1)))
    with pytest.warns(bs.ConvergenceWarning, match=r"item 3 \(speed_slope runs to infinity"):
        ml, null = (bs.maximize(bs.models.srt_2d(data, priors=p)) for p in ({}, {"rho": 0}))
    assert np.isinf(ml.items().filter(regex="_se$").loc[3]).all()
    wald = (ml.rho / ml.summary().loc["rho", "se"]) ** 2
    assert wald == pytest.approx(2 * (ml.log_likelihood - null.log_likelihood), rel=0.2)


def test_a_potential_is_refused():
    with bs.models.srt_2d(simulated(20, 3)) as model:
        pm.Potential("penalty", -(model["rho"] ** 2))
    with pytest.raises(ValueError, match="'penalty'"):
        bs.maximize(model)


def test_persons_without_responses_keep_the_prior_and_change_nothing():
    scores = to_scores(simulated(200, 6))
    ml, padded = (
        bs.maximize(bs.models.srt_1d(from_scores(s)))
        for s in (scores, np.r_[scores, -np.ones((50, 6), int)])
    )
    assert (padded.bic, *padded.reliability()) == pytest.approx(
        (ml.bic, *ml.reliability()), rel=1e-5
    )
    np.testing.assert_allclose(padded.persons().iloc[-1], [0, 1, -1.96, 1.96, 0], atol=1e-4)


def test_an_item_without_responses_is_refused():
    with pytest.raises(bs.DataError, match="no responses.*: 1"):
        bs.maximize(bs.models.srt_1d(from_scores([[0, -1], [3, -1]])))
