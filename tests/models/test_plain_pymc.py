"""The factories' models are ordinary PyMC models."""

import arviz as az
import numpy as np
import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.models.description import description_of
from tests.brute_force import PersonPosterior
from tests.support import to_scores


@pytest.fixture(scope="module")
def idata(model):
    return pm.sample(
        model=model, draws=1500, chains=4, target_accept=0.95, random_seed=1, progressbar=False
    )


@pytest.mark.thorough
def test_pm_sample_agrees_with_ours(model, idata, fit):
    wrapped = bs.Fit(model, idata, random_seed=1)
    assert "ability" not in idata.posterior
    for name in ("rho", "ability_slope", "speed_slope", "intercept", "ability", "speed"):
        ours, theirs = fit.idata.posterior[name], wrapped.idata.posterior[name]
        error = np.hypot(az.mcse(ours), az.mcse(theirs))
        assert (
            abs(ours.mean(("chain", "draw")) - theirs.mean(("chain", "draw"))) < 4.5 * error
        ).all()


@pytest.mark.thorough
def test_draws_of_other_data_are_refused(model, idata):
    data = description_of(model).data
    with pytest.raises(ValueError, match="other data"):
        bs.Fit(bs.models.srt_2d(data.select(persons=data.persons[:-1])), idata)
    with pytest.raises(ValueError, match="other dimensions or labels"):
        bs.Fit(bs.models.srt_2d(data.select(items=data.items[::-1])), idata)
    with pytest.raises(ValueError, match="lack the model's 'difficulty'"):
        bs.Fit(
            bs.models.srt_1d(data, variant="coomans"),
            idata.map_over_datasets(lambda d: d.isel(item=0, missing_dims="ignore")),
        )


def test_the_log_likelihood_has_one_labelled_term_per_person(model, fit):
    few = fit.idata.isel(draw=slice(5))
    terms = pm.compute_log_likelihood(few, model=model, progressbar=False).log_likelihood[
        "responses"
    ]
    assert terms.dims == ("chain", "draw", "person")
    assert list(terms.person.values) == list(fit.data.persons)
    point = {name: few.posterior[name].values[1, 1] for name in fit.parameters}
    expected = [PersonPosterior(row, **point).log_likelihood for row in to_scores(fit.data)[:10]]
    np.testing.assert_allclose(terms[1, 1, :10], expected, atol=1e-6)


@pytest.mark.thorough
def test_predictive_samplers(model, fit):
    prior = pm.sample_prior_predictive(200, model=model, random_seed=1)
    assert set(np.unique(prior.prior_predictive["responses"])) == {0, 1, 2, 3}

    thinned = fit.idata.isel(draw=slice(100))
    replicated = pm.sample_posterior_predictive(thinned, model, random_seed=1, progressbar=False)
    scores = replicated.posterior_predictive["responses"]
    assert scores.dims == ("chain", "draw", "person", "slot")
    item, observed = fit.idata.constant_data["item_index"], fit.idata.observed_data["responses"]
    for i in range(fit.data.n_items):
        for s in range(4):
            counts = ((scores == s) & (item == i)).sum(("person", "slot"))
            assert abs(counts.mean() - ((observed == s) & (item == i)).sum()) < counts.std()


def test_an_impossible_score_is_refused(model):
    observed = pm.observe(model, {"responses": np.full((150, 6), 4, np.int8)})
    with pytest.raises(IndexError, match="score that the model lacks"):
        observed.compile_logp(mode="FAST_COMPILE")(model.initial_point())


def test_padding_is_replicated_as_padding():
    data = bs.ResponseData.from_arrays([[1, 0], [np.nan, 1]], [[3, 4], [np.nan, 5]], deadline=9)
    scores = pm.draw(bs.models.srt_1d(data)["responses"], 20, mode="FAST_COMPILE")
    assert ((scores < 0) == [[False, False], [False, True]]).all()
