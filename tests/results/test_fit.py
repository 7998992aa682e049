import pickle

import arviz as az
import numpy as np
import pytest

import bayes_srt as bs


def test_tables_agree_with_arviz(fit):
    options = {"ci_prob": 0.9, "ci_kind": "eti", "kind": "stats", "round_to": "none"}
    persons, items = fit.persons(prob=0.9), fit.items(prob=0.9)
    for table, name, label, row in [
        (persons, "speed", "p17", "speed[p17]"),
        (items, "ability_slope", "c", "ability_slope[c]"),
        (items, "intercept_2", "g", "intercept[g, 2]"),
    ]:
        expected = az.summary(fit.idata, var_names=row.split("[")[0], **options).loc[row]
        actual = table.loc[label, [name, f"{name}_sd", f"{name}_lower", f"{name}_upper"]]
        np.testing.assert_allclose(actual, expected, rtol=1e-3)
    assert (persons["n_responses"] == 6).all()
    assert (persons.index.name, items.index.name) == ("person", "item")


def test_persons_move_with_the_draw_of_the_items(fit):
    """Easier items in a draw mean less able persons in that same draw."""
    posterior = fit.idata.posterior
    easiness = posterior["intercept"].sel(score=3).mean("item").values.ravel()
    assert np.corrcoef(easiness, posterior["ability"].mean("person").values.ravel())[0, 1] < -0.3


def test_posterior_probabilities(fit):
    ability, rho = fit.idata.posterior["ability"], fit.idata.posterior["rho"].values
    above = fit.probability("ability", above=0.5)
    assert above.index.equals(fit.data.persons)
    assert above["p3"] == (ability.sel(person="p3").values > 0.5).mean()
    assert fit.probability("rho", above=0.2, below=0.6) == (abs(rho - 0.4) < 0.2).mean()
    assert fit.probability("intercept", below=0).index.names == ["item", "score"]
    with pytest.raises(ValueError, match="has no 'theta'.*'ability'"):
        fit.probability("theta", above=0)
    with pytest.raises(ValueError, match="cutoff"):
        fit.probability("rho")
    with pytest.raises(ValueError, match="0.95"):
        fit.persons(prob=95)


def test_draws_of_a_larger_model_are_refused(fit):
    for model in bs.models.srt_1d(fit.data), bs.models.srt_2d(fit.data, priors={"rho": 0}):
        with pytest.raises(ValueError, match="'rho'.*which the model lacks"):
            bs.Fit(model, fit.idata)


def test_a_pickled_idata_gives_the_fit_back(fit):
    again = bs.Fit(bs.models.srt_2d(fit.data), pickle.loads(pickle.dumps(fit.idata)))
    assert again.items().equals(fit.items())


def test_chains_that_disagree_are_reported_by_name_and_as_text(fit):
    idata = fit.idata.copy(deep=True)
    idata.posterior["speed_slope"].loc[{"chain": 0, "item": "<b>"}] += 1
    idata.sample_stats["diverging"][0, :3] = True
    with pytest.warns(
        bs.ConvergenceWarning, match=r"3 divergences.*R-hat exceeds.*speed_slope\['<b>'\]"
    ):
        broken = bs.Fit(fit.model, idata)
    assert not broken.diagnostics.converged
    assert "&lt;b&gt;" in broken._repr_html_()
    assert "<b>" not in broken._repr_html_()
