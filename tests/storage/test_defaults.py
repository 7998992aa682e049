"""A saved fit keeps its priors when the defaults change."""

import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_srt as bs
from bayes_srt.comparison import sensitivity
from bayes_srt.graphs import interpret
from bayes_srt.models import parameters
from bayes_srt.models.rebuild import rebuild
from tests.storage.support import assert_same, rough_fit, with_addition, with_function
from tests.support import simulated

pytestmark = pytest.mark.filterwarnings(
    "ignore::bayes_srt.ConvergenceWarning", "ignore::bayes_srt.ItemWarning"
)


def change_defaults(patch):
    """Move one prior, give others another distribution, and hold an SD that was learned."""
    patch.setattr(parameters, "_LOG_SLOPE", 0.4)
    patch.setattr(parameters, "normal", lambda mu, sd: parameters.uniform(mu - 9, mu + 9))
    patch.setattr(parameters, "spread_over_items", lambda n, sd: parameters.Parameter(n, (), sd))
    patch.setattr("bayes_srt.models.families.lognormal.fmean", lambda _: 7.0)


def density(model, name, at):
    return interpret([], [pm.logp(model[name], at)])()[0]


def test_numbers_from_the_data_and_learned_sds_come_from_the_file(path, monkeypatch):
    data = simulated(30, 4)
    fit = rough_fit(bs.models.lognormal(data))
    fit.save(path)
    change_defaults(monkeypatch)
    assert "time_precision_log_sd" not in bs.models.lognormal(data)
    bs.load(path).save(path)
    loaded = bs.load(path)
    assert_same(fit, loaded)
    expected = {
        "time_intensity": stats.norm(np.log(data.rt).mean(), 2),
        "time_precision_log_mean": stats.norm(0.5, 1),
        "time_precision_log_sd": stats.lognorm(0.5, scale=0.35),
    }
    for name, prior in expected.items():
        np.testing.assert_allclose(density(loaded.model, name, 0.7), prior.logpdf(0.7), rtol=1e-6)


def test_evidence_scores_checks_and_sensitivity_use_the_saved_priors(path, monkeypatch):
    data = simulated(40, 4)
    fit = bs.sample(bs.models.two_pl(data), draws=30, random_seed=1, cores=1, progressbar=False)
    fit.save(path)
    evidence, checked = fit.evidence(), bs.check(fit, random_seed=1, progressbar=False)
    change_defaults(monkeypatch)
    changed = [parameters.slope("ability"), parameters.location("intercept", "ability")]
    monkeypatch.setattr("bayes_srt.models.families.two_pl.TWO_PL", changed)
    assert "ability_slope_log_sd" not in bs.models.two_pl(data)

    loaded, refitted = bs.load(path), []
    assert loaded.evidence().log_evidence == evidence.log_evidence
    assert loaded.score(data, random_seed=1).equals(fit.score(data, random_seed=1))
    assert bs.check(loaded, random_seed=1, progressbar=False).table.equals(checked.table)

    def draw(likelihood, *_):  # only the model matters here, and sampling it would take long
        refitted.append(likelihood.model)
        return fit.idata.drop_nodes("sample_stats"), fit.diagnostics

    monkeypatch.setattr(sensitivity, "draw_parameters", draw)
    bs.prior_sensitivity(loaded, bs.load(path), widths=[2], progressbar=False)
    expected = stats.norm(-0.5, 2).logpdf(0.7)
    assert density(refitted[0], "ability_slope_log_mean", 0.7) == pytest.approx(expected)


def with_more(data):
    with with_addition(data) as model:
        model.add_coord("pair", ["a", "b"])
        extra = pm.HalfNormal("extra", model["ability_slope"].mean(), dims="pair")
        pm.Potential("tie", -extra.sum() * pm.Data("weight", 2.0) * model["shared"])
    return model


@pytest.mark.parametrize(
    "make", [with_function, with_more, lambda data: pm.do(bs.models.srt_2d(data), {"rho": 0.5})]
)
def test_a_model_that_is_built_today_gets_the_saved_defaults(make, path, monkeypatch):
    fit = rough_fit(make(simulated(30, 4)))
    with pytest.warns(UserWarning, match="cannot hold"):
        fit.save(path)
    change_defaults(monkeypatch)
    today = make(fit.data)
    for model in make, today:
        loaded = bs.load(path, model=model)
        assert_same(fit, loaded)
        at = fit.model.initial_point()
        logp = (own.compile_logp(mode="FAST_COMPILE")(at) for own in (fit.model, loaded.model))
        assert next(logp) == pytest.approx(next(logp))
    assert "ability_slope_log_sd" not in today


def test_the_saved_defaults_hide_no_change_to_a_model(path, monkeypatch):
    data = simulated(30, 4)
    rough_fit(bs.models.srt_2d(data)).save(path)
    change_defaults(monkeypatch)
    for other in with_addition(data), pm.do(bs.models.srt_2d(data), {"rho": 0.5}):
        with pytest.raises(ValueError, match="other variables or priors"):
            bs.load(path, model=other)


def test_a_prior_width_is_saved(path):
    rough_fit(rebuild(bs.models.two_pl(simulated(30, 4)), prior_width=0.5)).save(path)
    found = density(bs.load(path).model, "intercept", 0.7)
    np.testing.assert_allclose(found, stats.norm(0, 1.5).logpdf(0.7))
