import re
import tracemalloc
import warnings

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.special import expit
from scipy.stats import binom

import bayes_srt as bs
from bayes_srt.checks import design
from bayes_srt.checks.tally import Tally
from tests.cases import MAIN
from tests.support import dataset, sample, simulated


def quietly(function, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=bs.ItemWarning):
        return function(*arguments, **options)


@pytest.fixture(scope="module")
def checks(fit):
    return bs.check(fit, replicates=100)


@pytest.mark.parametrize(("each", "sparse"), [(8, 0), (5, 0), (5, 1)])
def test_observed_statistics_against_pandas(each, sparse, monkeypatch):
    monkeypatch.setattr(design, "_SPARSE", sparse)
    data = MAIN["lognormal_hierarchical"].simulate(201, items_per_person=each)[0]
    checks = bs.check(bs.maximize(bs.models.lognormal_hierarchical(data)), replicates=100)
    x, t = (
        data.to_frame().pivot(index="person", columns="item", values=v) for v in ("correct", "rt")
    )

    def observed(name):
        return checks.details(name)["observed"].to_numpy()

    def residual(values):
        z = (values - values.mean()) / values.std(ddof=0)
        left = z.sub(z.mean(axis=1), axis=0)
        return (left - left.mean()) / left.std(ddof=0)

    assert observed("time eigenvalue") == pytest.approx(np.linalg.eigvalsh(t.corr())[-1])
    assert observed("category shares") == pytest.approx(x.mean())
    quantiles = t.quantile([0.1, 0.5, 0.9], interpolation="nearest")
    assert observed("time quantiles") == pytest.approx(quantiles.T.to_numpy().ravel())
    fastest = t <= t.quantile(0.2, interpolation="nearest")
    assert observed("accuracy by time")[0] == pytest.approx(x[fastest].stack().mean())
    assert observed("accuracy and time by item") == pytest.approx(
        (residual(x) * residual(t)).mean()
    )
    within = (residual(x) * residual(t)).stack().mean()
    assert observed("accuracy and time within persons") == pytest.approx(within)
    for name, values in ("scores", residual(x)), ("times", residual(t)):
        pair = checks.details(f"dependence of {name}").loc[(2, 5), "observed"]
        assert pair == pytest.approx((values[2] * values[5]).mean())
    totals = np.bincount(x.sum(axis=1).astype(int), minlength=each + 1)
    assert observed("total scores") == pytest.approx(totals / 201)

    def rest(values):
        z = (values - values.mean()) / values.std(ddof=0)
        return z.rsub(z.sum(axis=1), axis=0)

    r, y = residual(np.log(t)), np.log(t)
    assert observed("time by speed") == pytest.approx(y.corrwith(rest(y)))
    assert observed("time by ability") == pytest.approx(r.corrwith(rest(x)))
    assert observed("shape of times")[::2] == pytest.approx((r * r.abs()).mean())
    trend = r * ((t.notna().cumsum(axis=1) - 1) / (each - 1) - 0.5)
    pace = (trend.sum(axis=1) ** 2).sum() / (trend**2).sum().sum()
    assert observed("change of pace") == pytest.approx(pace)
    quickest = t <= t.stack().quantile(0.03)
    assert observed("very quick answers")[1] == pytest.approx(x[quickest].stack().mean())


def test_timeouts_are_counted_among_the_late_responses():
    data = MAIN["lognormal"].simulate(300, deadline=25)[0]
    table = bs.check(bs.maximize(bs.models.lognormal(data)), replicates=100).table
    late = data.rt[data.rt > 18.75]
    assert table.loc["timeouts", "observed"] == pytest.approx(np.mean(late >= 25))
    assert not table.loc["timeouts", "failed"]


def test_a_binned_model_is_checked_on_its_bins(fit, checks):
    frame = fit.data.to_frame().assign(slow=lambda f: f["rt"] >= 10)
    slow = frame.pivot(index="person", columns="item", values="slow").astype(float)
    assert checks.table.loc["time eigenvalue", "observed"] == pytest.approx(
        np.linalg.eigvalsh(slow.corr())[-1]
    )
    own = frame.query("item == '<b>'")
    assert checks.details("category shares").loc[("<b>", "slow right"), "observed"] == (
        pytest.approx((own["slow"] & own["correct"]).mean())
    )


def test_replicates_are_new_persons_from_the_fitted_population():
    data = MAIN["lognormal"].simulate(300, deadline=None)[0]
    ml = bs.maximize(bs.models.lognormal(data))
    y = np.log(bs.check(ml, replicates=100).idata["posterior_predictive"]["rt"])
    y, values = y.to_numpy().reshape(100, 300, 8), ml.parameters
    covariance = values["speed_sd"] ** 2 + np.diag(values["time_precision"] ** -2.0)
    np.testing.assert_allclose(y.mean(axis=(0, 1)), values["time_intensity"], atol=0.02)
    np.testing.assert_allclose(np.cov(y.reshape(-1, 8).T), covariance, atol=0.02)
    assert abs(np.corrcoef(y.mean(axis=(0, 2)), ml.persons()["speed"])[0, 1]) < 0.2


def test_data_from_each_model_fail_at_no_more_than_the_nominal_rate():
    """benchmarks/checks.py does this with posteriors, and many more data sets."""
    fits = (bs.maximize(case.model(case.simulate(400)[0])) for case in MAIN.values())
    with warnings.catch_warnings(action="ignore", category=bs.ConvergenceWarning):
        failed = pd.concat([bs.check(ml, replicates=100).table["failed"] for ml in fits])
    assert len(failed) > 100
    assert failed.sum() <= binom.ppf(0.99, len(failed), 0.05)


@pytest.mark.parametrize("realised", [False, True])
def test_p_values_are_uniform_when_the_data_is_a_replicate(realised):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(300):
        observed, *replicated = rng.exponential([1, 5, 0.1], (100, 3))
        tally = Tally(3, 99, realised)
        for values in replicated:
            tally.add(observed, values)
        p_values.append((tally.overall().p_value, tally.parts()["p_value"][0]))
    for cut in 0.1, 0.5:
        counts = np.sum(np.array(p_values) <= cut, axis=0)
        assert (binom.ppf(0.001, 300, cut) <= counts).all()
        assert (counts <= binom.ppf(0.999, 300, cut)).all()


def planted(misfit):
    """Draw 600 persons on 16 items from the lognormal hierarchical model, but for one thing."""
    rng, n = np.random.default_rng(0), 600
    ability, speed = rng.normal(size=(2, n, 1))
    if misfit == "total scores":
        ability = 1.5 * np.sign(ability)
    if misfit == "total times":
        speed = np.sign(speed)
    noise, u = rng.normal(size=(n, 16)), rng.random((n, 16))
    logit = 1.3 * ability + np.linspace(-1, 1, 16)
    match misfit:
        case "time quantiles":
            noise[:, 3] = rng.exponential(size=n) ** 1.5
        case "accuracy by time":
            logit -= 0.6 * noise**2
        case "accuracy and time within persons":
            logit += 0.15 * noise
        case "accuracy and time by item":
            logit[:, 3] += 1.5 * noise[:, 3]
        case "dependence of scores":
            u[:, 4] = u[:, 3]
        case "dependence of times":
            noise[:, 4] = 0.5 * noise[:, 3] + 0.87 * noise[:, 4]
        case "person fit":
            noise[7] *= 3
    return bs.ResponseData.from_arrays(u < expit(logit), np.exp(3 - 0.4 * speed + noise / 2))


@pytest.mark.parametrize(
    ("name", "worst"),
    [
        ("time quantiles", "item 3,"),
        ("accuracy by time", ""),
        ("accuracy and time within persons", ""),
        ("accuracy and time by item", "item 3"),
        ("dependence of scores", "item 3 with 4"),
        ("dependence of times", "item 3 with 4"),
        ("total scores", ""),
        ("total times", ""),
        ("person fit", "person 7"),
    ],
)
def test_each_check_finds_the_misfit_planted_for_it(name, worst):
    factory = bs.models.lognormal if name == "total times" else bs.models.lognormal_hierarchical
    checks = bs.check(quietly(bs.maximize, factory(planted(name))), replicates=100)
    assert name in checks.failed
    assert checks.table.loc[name, "worst"].startswith(worst)
    assert f"Failed, {name}: {checks.table.loc[name, 'meaning']}" in repr(checks)


def test_a_model_without_speed_or_free_intercepts_fails_where_it_should():
    model = bs.models.srt_1d(simulated(500, 10), variant="coomans")
    failed = bs.check(quietly(bs.maximize, model), replicates=100).failed
    assert {"time eigenvalue", "category shares"} <= {*failed}


def test_chess_rejects_the_continuous_srt_model():
    fit = sample(bs.models.continuous_srt(dataset("chess")))
    row = bs.check(fit, replicates=100).table.loc["time eigenvalue"]
    assert row["failed"]
    assert row["observed"] == pytest.approx(11.5, abs=0.05)
    assert 2 < row["lower"] < row["upper"] < 3.2


def test_statistics_of_your_own(fit):
    own = {
        "mean": lambda data: data.correct.mean(),
        "by item": lambda data: data.to_frame().groupby("item")["correct"].mean(),
    }
    checks = bs.check(fit, statistics=own, replicates=100)
    assert checks.table.loc["mean", "observed"] == fit.data.correct.mean()
    assert checks.details("by item")["observed"].to_dict() == own["by item"](fit.data).to_dict()
    scores = checks.idata["posterior_predictive"]["score"]
    assert checks.details("mean")["replicated"][0] == pytest.approx(float((scores >= 2).mean()))
    with pytest.raises(ValueError, match="'bad' must return a finite number"):
        bs.check(fit, statistics={"bad": lambda data: np.nan})
    with pytest.raises(ValueError, match="name of a built-in check"):
        bs.check(fit, statistics={"person fit": own["mean"]})


def test_a_check_that_cannot_fail_does_not_pass(fit):
    with pytest.warns(UserWarning, match=r"\['quick'\].*check nothing.*middle of its bin"):
        checks = bs.check(fit, statistics={"quick": lambda d: (d.rt < 2).mean()}, replicates=100)
    assert checks.skipped == ["quick"]
    with warnings.catch_warnings(action="ignore"):
        few = bs.check(bs.maximize(bs.models.srt_2d(simulated(8, 3))), replicates=100)
    assert list(few.table.index) == [
        "accuracy by time",
        "accuracy and time within persons",
        "total scores",
        "person fit",
    ]
    assert "Not checked, for lack of data or of variation: time eigenvalue, cat" in repr(few)


def test_the_same_fit_gives_the_same_checks_reloaded_and_on_one_core(fit, checks, tmp_path):
    fit.save(tmp_path / "fit.nc")
    assert bs.check(bs.load(tmp_path / "fit.nc"), replicates=100, cores=1).table.equals(
        checks.table
    )


def test_arviz_plots_the_replicates(checks):
    collection = az.plot_ppc_tstat(checks.idata, t_stat="mean", backend="matplotlib")
    plt.close(collection.viz["figure"].item())
    assert checks.idata["posterior_predictive"]["score"].shape == (1, 100, 900)
    assert checks.idata["observed_data"]["score"].min() == 0


def test_memory_does_not_grow_with_the_replicates():
    def peak(count):
        tracemalloc.start()
        tally, values = Tally(1000, count), np.arange(1000.0)
        for k in range(count):
            tally.add(values, values + k % 7 - 3)
        assert tally.overall().p_value > 0.5
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(5000) < 1.05 * peak(600)


def test_new_persons_come_from_a_prior_of_your_own():
    data = MAIN["two_pl"].simulate(100)[0]
    model = bs.models.two_pl(data, persons="explicit", priors={"ability": pm.Normal.dist(0, 0.9)})
    with warnings.catch_warnings(action="ignore"):
        fit = sample(model, draws=100, tune=100, chains=1)
    totals = bs.check(fit, replicates=100).idata["posterior_predictive"]["correct"]
    totals = totals.to_numpy().reshape(100, 100, 8).sum(axis=2)
    assert abs(np.corrcoef(totals.mean(axis=0), fit.persons()["ability"])[0, 1]) < 0.35
    assert totals.std(axis=1).mean() > 1.6  # without any spread of ability, under 1.4


@pytest.mark.parametrize(("sign", "words"), [(1, "go together"), (-1, "are less alike")])
def test_a_sentence_follows_the_sign_of_the_gap(sign, words):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(400, 12))
    noise[:, 4] = sign * 0.6 * noise[:, 3] + 0.8 * noise[:, 4]
    data = bs.ResponseData.from_arrays(rt=np.exp(3 + 0.4 * rng.normal(size=(400, 1)) + noise / 2))
    own = {"pair": lambda d: np.corrcoef(d.rt.reshape(-1, 12).T)[3, 4]}
    checks = bs.check(bs.maximize(bs.models.lognormal(data)), statistics=own, replicates=100)
    row, pair = checks.table.loc["dependence of times"], checks.details("dependence of times")
    assert (row["failed"], row["worst"]) == (True, "item 3 with 4")
    assert words in row["meaning"]
    assert row["miss"].startswith(f"{pair.loc[(3, 4), 'observed']:.3g} against")
    assert ("higher" if sign > 0 else "lower") in checks.table.loc["pair", "meaning"]


def test_a_gap_is_in_the_replicates_sds_however_large():
    replicated, tally = np.random.default_rng(0).normal(size=(100, 2)), Tally(2, 100)
    for values in replicated:
        tally.add(np.array([50.0, 0]), values)
    first = replicated[:, 0]
    assert tally.overall().observed == pytest.approx((50 - first.mean()) / first.std())
    others = [np.vstack([np.delete(replicated, k, 0), [50, 0]]) for k in range(100)]
    gaps = abs(replicated - np.mean(others, axis=1)) / np.std(others, axis=1)
    assert tally.overall().upper == pytest.approx(np.sort(gaps.max(axis=1))[95])


def test_a_quantile_that_the_deadline_holds_still_hides_no_larger_miss():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(300, 8))
    noise[:, 0] = (rng.exponential(size=300) ** 1.5).clip(max=8)
    times = np.exp(np.r_[[1] * 7, 3.2] + 0.3 * rng.normal(size=(300, 1)) + noise / 2)
    times[:, 7] = times[:, 7].clip(max=np.where(np.arange(300) < 60, np.inf, 29.7))
    data = bs.ResponseData.from_arrays(rt=times, deadline=30)
    known = pd.DataFrame({"time_intensity": 3.2, "time_precision": 2.0}, [7]).rename_axis("item")
    checks = bs.check(bs.maximize(bs.models.lognormal(data, fixed=known)), replicates=100)
    parts = checks.details("time quantiles")
    still = parts.loc[(7, "90% quantile")]
    assert (still["lower"], still["miss"]) == pytest.approx((30, -0.01))
    assert np.isnan(still["gap"])
    row = checks.table.loc["time quantiles"]
    assert row["worst"].startswith("item 0,")
    beyond_chance = parts[parts["gap"].abs() > row["upper"]]
    assert f"({beyond_chance['miss'].abs().max():.0%} " in row["miss"]


@pytest.mark.thorough
def test_the_worst_time_quantile_of_chess_is_a_quarter_off():
    checks = bs.check(sample(bs.models.lognormal_hierarchical(dataset("chess"))), replicates=200)
    row = checks.table.loc["time quantiles"]
    assert row["worst"] in ("item 2, 90% quantile", "item 3, 90% quantile")
    assert re.search(r"\(2\d% longer\)", row["miss"])
