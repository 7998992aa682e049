"""The evidence of the factories' models."""

import numpy as np
import pymc as pm
import pytest
import xarray as xr
from scipy import special, stats

import bayes_srt as bs
from tests.support import REFERENCE, sample, simulated


def test_it_is_the_average_likelihood_over_the_prior():
    """A 2PL of two items and few persons, by plain Monte Carlo and Gauss-Hermite quadrature."""
    patterns, counts = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([6, 2, 5, 9])
    data = bs.ResponseData.from_arrays(np.repeat(patterns, counts, axis=0))
    rng, n = np.random.default_rng(1), 400_000
    slope = rng.lognormal(
        rng.normal(-0.5, 1, (n, 1)), rng.lognormal(np.log(0.35), 0.5, (n, 1)), (n, 2)
    )
    intercept, by_pattern = rng.normal(0, 3, (n, 2)), 0
    for node, weight in zip(*special.roots_hermitenorm(41), strict=True):
        logits = (2 * patterns[:, None] - 1) * (slope * node + intercept)
        by_pattern += special.expit(logits).prod(axis=2) * weight / np.sqrt(2 * np.pi)
    likelihood = np.exp(counts @ np.log(by_pattern))
    error = stats.sem(likelihood) / likelihood.mean()

    evidence = sample(bs.models.two_pl(data)).evidence()
    assert evidence.reliable
    assert abs(evidence.log_evidence - np.log(likelihood.mean())) <= 3 * np.hypot(
        evidence.se, error
    )


@pytest.mark.parametrize(
    "name", ["sim_complete", pytest.param("sim_sparse", marks=pytest.mark.slow)]
)
@pytest.mark.thorough
def test_a_default_fit_is_precise(name):
    fit = sample(bs.models.srt_2d(bs.read_responses(REFERENCE / f"{name}.csv.gz", deadline=20)))
    assert fit.evidence().reliable
    assert fit.evidence().se <= 0.05


@pytest.mark.thorough
def test_a_reloaded_fit_has_the_same_evidence(fit, tmp_path):
    fit.idata.to_netcdf(tmp_path / "fit.nc")
    idata, model = xr.load_datatree(tmp_path / "fit.nc"), bs.models.srt_2d(fit.data)
    assert bs.bridge_sample(model, idata).log_evidence == fit.evidence().log_evidence
    with pytest.raises(ValueError, match="another log density"):
        bs.bridge_sample(bs.models.srt_2d(fit.data, priors={"intercept": pm.Normal.dist()}), idata)


def test_the_latest_estimate_is_kept(fit):
    again = bs.Fit(fit.model, fit.idata)
    assert again.evidence(method="normal") is again.evidence()
    assert again.evidence(method="warp3").method == again.evidence().method == "warp3"


@pytest.mark.thorough
def test_explicit_persons_give_the_same_evidence_and_criteria():
    data = simulated(150, 6)
    fits = {
        form: sample(bs.models.two_pl(data, persons=form), draws=2000)
        for form in ("marginal", "explicit")
    }
    factor = bs.bayes_factor(*fits.values())
    assert abs(factor.log_bf) <= 3 * factor.se < 0.1
    assert np.ptp(bs.compare(fits)["aic"]) < 1e-6

    # With a variable added, the persons are not integrated out, and the bridge spans them too.
    with bs.models.two_pl(data, persons="explicit") as extended:
        pm.Normal("unused")
    factor = bs.bayes_factor(sample(extended, draws=2000), fits["marginal"])
    assert abs(factor.log_bf) <= 3 * factor.se


@pytest.mark.thorough
def test_a_prior_that_lets_a_trait_reverse_is_unreliable():
    data = simulated(600, 8)
    signed = sample(bs.models.two_pl(data, priors={"ability_slope": pm.Normal.dist(0, 1)}))
    with pytest.warns(bs.ConvergenceWarning, match="ability_slope lets its trait be reversed"):
        assert not signed.evidence().reliable
    positive = bs.models.two_pl(data, priors={"ability_slope": pm.Normal.dist(1, 0.5)})
    assert sample(positive).evidence().reliable
