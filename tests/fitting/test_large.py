"""What takes over at large sizes, against what is exact or slow."""

from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pymc as pm
import pytest
from scipy.stats import norm

import bayes_srt as bs
from bayes_srt.fitting import laplace
from bayes_srt.marginal import Lattice
from bayes_srt.models import likelihood
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.posterior.density import Density
from bayes_srt.results import fit as fit_module
from bayes_srt.results.saddlepoint import Shape
from tests.cases import CASES
from tests.support import assert_clean, from_scores, sample, simulated, to_scores


def test_laplace_gives_the_posterior_and_evidence_of_nuts():
    model = CASES["srt_1d"].model(CASES["srt_1d"].simulate(800)[0])
    ours, nuts = sample(model, method="laplace"), sample(model, method="nuts")
    assert_clean_weights(ours)
    for name in "intercept", "ability_slope", "ability":
        both = ours.idata.posterior[name], nuts.idata.posterior[name]
        for method, statistic in ("mean", np.mean), ("sd", np.std):
            error = np.hypot(*(az.mcse(draws, method=method).values for draws in both))
            gap = np.subtract(*(statistic(draws.values, axis=(0, 1)) for draws in both))
            assert np.sqrt(np.mean((gap / error) ** 2)) < 1.7, (name, method)
    assert "Pareto k (Laplace)" in bs.report(ours, checks=bs.check(ours, replicates=100)).html
    factor = bs.bayes_factor(ours, nuts)
    assert abs(factor.log_bf) < 4 * factor.se


def assert_clean_weights(fit):
    assert fit.diagnostics.converged
    assert fit.diagnostics.pareto_k < 0.7
    assert "Laplace" in repr(fit)


@pytest.mark.thorough
def test_the_weights_correct_a_skewed_posterior():
    """One intercept, from 12 persons of whom 10 are right, against a sum over a grid."""
    data = bs.ResponseData.from_arrays(np.r_[np.ones(10), 0, 0][:, None])
    model = bs.models.two_pl(data, priors={"ability_slope": pm.LogNormal.dist(0, 0.001)})
    fit = sample(model, method="laplace", draws=5000)
    assert_clean_weights(fit)
    grid, theta = np.linspace(-6, 14, 801), np.linspace(-7, 7, 141)
    p = 1 / (1 + np.exp(-grid[:, None] - theta)) @ norm.pdf(theta) / 10
    weight = p**10 * (1 - p) ** 2 * norm.pdf(grid, 0, 3)
    mean, mode = np.average(grid, weights=weight), grid[weight.argmax()]
    assert mean - mode > 0.1
    assert fit.parameters["intercept"][0] == pytest.approx(mean, abs=0.04)


def test_mcmc_takes_over_from_a_poor_approximation():
    fit = sample(bs.models.srt_2d(simulated(40, 30)), method="laplace")
    assert "MCMC takes over" in repr(fit)
    assert fit.diagnostics.pareto_k is None
    assert_clean(fit)


def test_mcmc_takes_over_from_weights_with_a_heavy_tail(model, monkeypatch):
    run = laplace.run_laplace

    def too_narrow(density, plan, *others):
        return run(density, replace(plan, root=0.75 * plan.root), *others)

    monkeypatch.setattr(laplace, "_HOPELESS", np.inf)
    monkeypatch.setattr("bayes_srt.fitting.sampling.run_laplace", too_narrow)
    assert sample(model, method="laplace").diagnostics.pareto_k is None


def test_resampling_follows_the_weights():
    weights = np.random.default_rng(0).gamma(0.5, size=1000)
    counts = np.bincount(laplace.resample(weights, np.random.default_rng(1)), minlength=1000)
    assert abs(counts - weights / weights.mean()).max() < 1


@pytest.mark.parametrize("name", ["srt_2d", "lognormal_hierarchical", "speed_shift"])
def test_shapes_against_exact_draws(name):
    case = CASES[name]
    model = case.model(case.simulate(40, items_per_person=6)[0])
    density = Density(model)
    mixture = Likelihood(model)(density.constrain(density.start) | case.truth)
    _, mean, sd = mixture.moments(Lattice())
    rng, anchors, n = np.random.default_rng(0), mixture.new_anchors(), 10_000
    z = (np.array([mixture.draw(anchors, rng) for _ in range(n)]) - mean) / sd
    for trait in range(mean.shape[1]):
        shape = Shape(mixture, trait, 1)
        for share in 0.025, 0.5, 0.975:
            seen = (z[..., trait] < shape.quantile(share)).mean(axis=0)
            assert abs(seen - share).max() < 4.5 * np.sqrt(share * (1 - share) / n)


@pytest.fixture
def undrawn(fit, monkeypatch):
    monkeypatch.setattr(fit_module, "_KEPT", 0)
    return bs.Fit(fit.model, fit.idata)


def test_persons_without_draws_have_the_same_summaries(fit, undrawn, tmp_path):
    assert "ability" not in undrawn.idata.posterior
    # Of 150 persons the items are far less certain than in any fit that is really this large.
    pd.testing.assert_frame_equal(undrawn.persons(), fit.persons(), atol=0.2)
    for cut in {"above": 0.5}, {"below": -1}, {"above": -0.3, "below": 0.3}:
        both = (own.probability("speed", **cut) for own in (undrawn, fit))
        pd.testing.assert_series_equal(*both, atol=0.04)
    undrawn.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(bs.load(tmp_path / "fit.nc").persons(), undrawn.persons())
    assert bs.check(undrawn, replicates=100).table.index.equals(
        bs.check(fit, replicates=100).table.index
    )


def test_draws_on_request(fit, undrawn, monkeypatch):
    labels = ["p77", "p3"]
    kept, made = fit.person_draws(labels), undrawn.person_draws(labels)
    assert kept.equals(fit.idata.posterior.to_dataset()[["ability", "speed"]].sel(person=labels))
    assert made.sizes == kept.sizes
    assert made["person"].values.tolist() == labels
    gap = (made - kept).mean(("chain", "draw")) / kept.std(("chain", "draw"))
    assert abs(gap.to_dataarray()).max() < 4 * np.sqrt(2 / 4000)
    apart = [undrawn.person_draws(label)["ability"].values.ravel() for label in labels]
    together = kept["ability"].values.reshape(-1, 2).T
    assert np.corrcoef(apart)[0, 1] == pytest.approx(np.corrcoef(together)[0, 1], abs=0.09)
    monkeypatch.setattr(fit_module, "_ON_REQUEST", 10**5)
    with pytest.raises(ValueError, match="150 persons.*fewer `persons`"):
        undrawn.person_draws()


def test_pieces_change_nothing(monkeypatch):
    scores = to_scores(simulated(90, 5))
    scores[20:60] = -1
    covariates = pd.DataFrame({"age": np.arange(90.0)})
    model = bs.models.srt_2d(from_scores(scores), covariates=covariates)
    density, whole = Density(model), Likelihood(model)
    point = density.constrain(density.start + 0.3)
    monkeypatch.setattr(likelihood, "_ROOM", 70)
    pieces = [piece(point).moments(Lattice())[1] for piece in whole.pieces(10)]
    assert len(pieces) == 8
    np.testing.assert_allclose(np.vstack(pieces), whole(point).moments(Lattice())[1], atol=1e-6)


def test_a_probed_hessian_gives_the_errors_of_a_whole_one(monkeypatch):
    model = bs.models.srt_1d(simulated(20_000, 150, items_per_person=20, speed_slope=0))
    calls, call = [], Density.__call__
    monkeypatch.setattr(Density, "__call__", lambda *a, **k: calls.append(1) or call(*a, **k))
    monkeypatch.setattr(likelihood, "_LARGE", 0)
    probed = bs.maximize(model)
    assert len(calls) < probed.n_parameters / 2
    monkeypatch.undo()
    errors = (ml.items().filter(regex="_se$") for ml in (probed, bs.maximize(model)))
    pd.testing.assert_frame_equal(*errors, rtol=0.015)
