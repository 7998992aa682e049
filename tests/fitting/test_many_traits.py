"""The economies for over three traits, tried on three, where the dearer way is the reference."""

import numpy as np
import pytest

import bayes_srt as bs
from bayes_srt.comparison.criteria import leave_one_out
from bayes_srt.fitting import planning, sampling
from bayes_srt.models import likelihood
from tests.part_cases import SINGLE
from tests.support import sample


@pytest.fixture(scope="module")
def model():
    return SINGLE["spread"].model(SINGLE["spread"].simulate(150)[0])


@pytest.mark.filterwarnings("ignore::bayes_srt.ConvergenceWarning")
def test_chains_that_are_too_short_go_on(model, monkeypatch):
    monkeypatch.setattr(likelihood, "_FEW_TRAITS", 2)
    monkeypatch.setattr(planning, "_DRAWS", 20)
    monkeypatch.setattr(sampling, "_MAX_RETRIES", 1)
    short, long = (sample(model, chains=2, draws=draws).idata for draws in (20, None))
    for group, name in ("posterior", "rho"), ("posterior", "spread"), ("sample_stats", "energy"):
        assert long[group][name].sizes["draw"] == 40
        np.testing.assert_allclose(long[group][name][:, :20], short[group][name], atol=1e-12)
        assert not np.allclose(long[group][name][:, 20:], short[group][name])


@pytest.mark.thorough
@pytest.mark.filterwarnings("ignore::bayes_srt.ConvergenceWarning")  # of the thinned draws
def test_the_evidence_and_the_elpd_err_by_a_few_tenths_at_most(model, monkeypatch):
    fit = sample(model)
    thin = bs.Fit(model, fit.idata.isel(draw=slice(None, None, 4), missing_dims="ignore"))
    exact, exact_elpd = fit.evidence(), leave_one_out(thin.likelihood, thin)["elpd"].sum()
    monkeypatch.setattr(likelihood, "_FEW_TRAITS", 2)
    eased = bs.bridge_sample(model, fit.idata)
    assert eased.reliable
    assert exact.se < eased.se
    assert abs(eased.log_evidence - exact.log_evidence) < 3 * np.hypot(eased.se, exact.se)
    assert leave_one_out(fit.likelihood, fit)["elpd"].sum() == pytest.approx(exact_elpd, abs=0.5)
