import warnings

import arviz as az
import numpy as np
import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.evidence.observations import observations_of, refuse_unlike
from tests.cases import MAIN
from tests.support import sample, simulated

m = bs.models


def test_the_columns_agree_with_arviz_and_with_maximize(fit):
    reordered = fit.data.select(persons=fit.data.persons[::-1], items=fit.data.items[::-1])
    fits = {"1D": sample(m.srt_1d(fit.data)), "2D": fit}
    table = bs.compare(fits)
    draws = {name: f.idata.copy() for name, f in fits.items()}
    for name, f in fits.items():
        pm.compute_log_likelihood(draws[name], model=f.model, progressbar=False)
        draws[name] = az.loo(draws[name], pointwise=True, reff=1)
        with warnings.catch_warnings(action="ignore"):
            ml = bs.maximize(f.model)
        row = table.loc[name]
        assert (row.log_evidence, row.se) == (f.evidence().log_evidence, f.evidence().se)
        assert (row.aic, row.bic, row.n_parameters) == (ml.aic, ml.bic, ml.n_parameters)
        assert row.ability_reliability == f.reliability()["ability"]
        assert row.pareto_k == pytest.approx(float(draws[name].pareto_k.max()), abs=0.01)
    theirs = az.compare(draws, round_to="none").loc[table.index]
    theirs["dse"] *= (150 / 149) ** 0.5  # there alone, ArviZ divides by n
    ours = table[["elpd", "elpd_se", "elpd_diff", "elpd_diff_se"]]
    np.testing.assert_allclose(ours, theirs[["elpd", "se", "elpd_diff", "dse"]], atol=0.02)
    assert table["log_evidence"].is_monotonic_decreasing

    # Persons are paired by label.
    again = bs.compare({"as read": fits["1D"], "reordered": sample(m.srt_1d(reordered))})
    assert again["elpd_diff_se"].max() < 0.3


RIVALS = "hierarchical", "srt_1d", "srt_2d", "irtree"
STRONG_TREE = {"intercept": np.resize([[1.5, -1], [-1, 1.5]], (8, 2))}


@pytest.mark.parametrize(
    "name", [RIVALS[0], *(pytest.param(n, marks=pytest.mark.slow) for n in RIVALS[1:])]
)
@pytest.mark.thorough
def test_the_generating_model_wins(name):
    data, _ = MAIN[name].simulate(1000, STRONG_TREE if name == "irtree" else None)
    table = bs.compare({rival: sample(getattr(m, rival)(data)) for rival in RIVALS})
    assert table.index[0] == name
    assert table["reliable"].all()


@pytest.mark.thorough
def test_a_weak_speed_dimension_is_found():
    data = simulated(1000, 20, speed_slope=0.3)
    factor = bs.bayes_factor(sample(m.srt_2d(data)), sample(m.srt_1d(data)))
    assert (factor.favours, factor.strength) == ("srt_2d", "very strong")


def read(deadline=20, unit=1, flip=False, timeout=True):
    frame = simulated(20, 4).to_frame()
    frame.loc[0, "correct"] = 0
    frame.loc[0, "rt"] = 20 if timeout else 19
    frame.loc[5, "correct"] ^= flip
    return bs.read_responses(frame.assign(rt=frame["rt"] * unit), deadline=deadline * unit)


def check(first, second):
    refuse_unlike({"A": observations_of(first, False), "B": observations_of(second, False)})


UNLIKE = {
    "other rows, since B lacks 4 of the responses, such as that of person '19' to item '0'": (
        m.srt_2d,
        lambda data: m.srt_2d(data.select(persons=range(19))),
    ),
    "another score in 1 of the": (m.srt_2d, lambda _: m.srt_1d(read(flip=True))),
    r"A has time bins with cuts \[0.5\], and B with cuts \[0.3\]": (
        m.srt_2d,
        lambda data: m.srt_2d(data, cuts=[0.3]),
    ),
    "another time .another deadline": (m.srt_2d, lambda _: m.srt_2d(read(deadline=30))),
    "another time .* or unit": (m.lognormal, lambda _: m.lognormal(read(unit=1000))),
    "scores and time bins, and B scores and continuous times": (m.srt_1d, m.continuous_srt),
    "scores alone, and B times alone": (m.two_pl, m.lognormal),
    "timeouts as ordinary responses, and B as a score of their own": (
        m.srt_1d,
        lambda data: m.srt_1d(data, late=True),
    ),
    "timeouts as ordinary responses, and B as censored": (
        m.continuous_srt,
        m.lognormal_hierarchical,
    ),
}


@pytest.mark.parametrize("difference", UNLIKE)
def test_models_of_different_things_are_refused(difference):
    with pytest.raises(bs.DataError, match=difference):
        check(*(factory(read()) for factory in UNLIKE[difference]))


def test_only_what_the_models_see_matters():
    finished = read(timeout=False)
    check(m.continuous_srt(finished), m.lognormal_hierarchical(finished))
    check(m.srt_2d(finished, late=True), m.irtree(read(timeout=False, unit=1000)))
    with pm.Model() as own:
        pm.Bernoulli("x", pm.Beta("p", 1, 1), observed=finished.correct)
    check(m.two_pl(finished), own)
    with pytest.raises(bs.DataError, match="number 76 in A, and 80 in B"):
        check(m.two_pl(finished.select(persons=range(19))), own)
