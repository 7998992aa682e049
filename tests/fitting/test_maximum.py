from functools import partial

import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.stats import multivariate_normal

import bayes_srt as bs
from tests.cases import CASES, MAIN
from tests.support import REFERENCE, chess, from_scores, real_file, simulated, to_scores

FACTORIES = {
    "2pl": bs.models.two_pl,
    "pcm": partial(bs.models.srt_1d, variant="partial_credit"),
    "srt1d": bs.models.srt_1d,
    "nrm": bs.models.nominal,
    "srt2d": bs.models.srt_2d,
    "hm": bs.models.hierarchical,
    "irtree": bs.models.irtree,
}
COLUMNS = {
    **dict.fromkeys(["alpha1", "a"], "ability_slope"),
    **dict.fromkeys(["alpha2", "a_speed"], "speed_slope"),
    **{f"beta{s}": f"intercept_{s}" for s in (1, 2, 3)},
    **{f"slope{s}": f"ability_slope_{s}" for s in (1, 2, 3)},
    "d": "intercept",
    "d_speed": "speed_intercept_0",
    "a_fast": "ability_slope_0",
    "a_slow": "ability_slope_1",
    "d_fast": "intercept_0",
    "d_slow": "intercept_1",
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

    model = FACTORIES[name](data)
    if (dataset, name) == ("chess", "irtree"):  # mirt's maximum has two negative slopes
        with pytest.warns(
            bs.ConvergenceWarning, match=r"item 5 \(ability_slope_1 runs to 0.*item 33"
        ):
            assert mirt.loglik - 1 < bs.maximize(model).log_likelihood < mirt.loglik
        return
    ml = bs.maximize(model)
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
    if ml.rho is not None:
        np.testing.assert_allclose(
            table[["speed", "speed_sd"]], persons[["eap2", "sd2"]], atol=0.01
        )
        assert ml.reliability()["speed"] == pytest.approx(mirt.reliability_theta2, abs=1e-4)
        assert ml.rho == pytest.approx(mirt.rho, abs=1e-3)
    if name == "srt2d":
        assert ml.summary().loc["rho", "se"] == pytest.approx(mirt.rho_se, rel=0.02)

    ours = ml.items()
    for parameter, theirs in items.groupby("parameter"):
        np.testing.assert_allclose(ours[COLUMNS[parameter]], theirs["value"], atol=0.01)
        if name in ("srt1d", "srt2d"):  # mirt's come from a fit on a coarser grid
            np.testing.assert_allclose(ours[f"{COLUMNS[parameter]}_se"], theirs["se"], rtol=0.02)


@pytest.mark.filterwarnings("ignore:.*no interior maximum.* for item (3|15) ")
def test_the_continuous_models_on_chess():
    one, two = (
        bs.maximize(f(chess())) for f in (bs.models.continuous_srt, bs.models.continuous_srt_2d)
    )
    assert (one.log_likelihood, two.log_likelihood) == pytest.approx((-38650.1, -36402.3), abs=0.5)
    assert two.rho == pytest.approx(0.69, abs=0.01)


def test_lognormal_against_its_closed_form():
    """With complete data and no deadline, the log times are multivariate normal."""
    data = CASES["lognormal without deadline"].simulate(300)[0]
    ml, y = bs.maximize(bs.models.lognormal(data)), np.log(data.rt).reshape(300, -1)
    beta, alpha, sigma = ml.parameters.values()
    np.testing.assert_allclose(beta, y.mean(axis=0), atol=1e-5)
    normal = multivariate_normal(beta, sigma**2 + np.diag(alpha**-2))
    assert ml.log_likelihood == pytest.approx(normal.logpdf(y).sum() - y.sum(), abs=1e-5)


def test_a_correlation_on_its_bound_has_no_finite_error():
    right = CASES["two_pl"].simulate(300)[0].correct.reshape(300, -1)
    with pytest.warns(bs.ConvergenceWarning, match="for rho"):  # right exactly when fast
        ml = bs.maximize(bs.models.hierarchical(from_scores(1 + 2 * right)))
    assert ml.rho == pytest.approx(1, abs=1e-3)
    assert np.isinf(ml.summary().loc["rho", "se"])


def test_an_unbounded_density_is_refused():
    frame = CASES["continuous_srt_2d"].simulate(50)[0].to_frame()
    frame.loc[frame["item"] == 3, "rt"] = 30
    with pytest.raises(bs.DataError, match="Item 3 has only timeouts"):
        bs.maximize(bs.models.continuous_srt_2d(bs.read_responses(frame, deadline=30)))


def test_an_empty_score_does_not_reverse_the_nominal_model():
    frame = CASES["lognormal_hierarchical"].simulate(200)[0].to_frame()
    with pytest.warns(bs.ConvergenceWarning, match="nobody has score") as caught:
        bs.maximize(bs.models.nominal(bs.read_responses(frame, deadline=100)))
    assert "reverses" not in str(caught[0].message)


def test_explicit_persons_are_refused():
    with pytest.raises(ValueError, match="without persons='explicit'"):
        bs.maximize(bs.models.srt_1d(simulated(20, 3), persons="explicit"))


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
    with pytest.warns(bs.ConvergenceWarning, match=r"item 0 \(it works in reverse"):
        ml = bs.maximize(bs.models.srt_2d(data))
    assert list(ml.unbounded_items) == [0]


def test_a_slope_that_runs_to_infinity_is_named_and_spoils_no_other_error():
    scores = to_scores(simulated(300, 6, intercept=np.zeros((6, 3))))
    # Item 3 is answered fast by exactly those who are fast on most others.
    fast = np.isin(np.delete(scores, 3, axis=1), (0, 3)).sum(axis=1) >= 3
    scores[:, 3] = np.where(scores[:, 3] >= 2, 2 + fast, 1 - fast)
    data = from_scores(scores)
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


@pytest.mark.parametrize("name", ["srt_2d", "irtree", "lognormal_hierarchical"])
def test_without_standard_errors_the_maximum_is_the_same(name):
    model = MAIN[name].model(MAIN[name].simulate(500)[0])
    whole, quick = bs.maximize(model), bs.maximize(model, standard_errors=False)
    assert quick.converged
    assert quick.log_likelihood == pytest.approx(whole.log_likelihood, abs=1e-4)
    np.testing.assert_allclose(quick.persons(), whole.persons(), atol=1e-3)
    assert quick.items()["ability_slope" + "_0" * (name == "irtree") + "_se"].isna().all()
