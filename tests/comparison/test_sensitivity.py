import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayes_srt as bs
from bayes_srt.graphs import interpret
from bayes_srt.models.rebuild import rebuild
from tests.cases import MAIN
from tests.support import sample, simulated


@pytest.mark.thorough
def test_a_width_is_the_model_with_those_priors_typed_out():
    data, own = simulated(300, 6), {"intercept": pm.Normal.dist(0, 1)}
    first, second = sample(bs.models.two_pl(data)), sample(bs.models.two_pl(data, priors=own))
    table = bs.prior_sensitivity(first, second, random_seed=1, progressbar=False)
    assert list(table.index) == [0.5, 1, 2]
    assert table.loc[1, "log_bf"] == bs.bayes_factor(first, second).log_bf
    np.testing.assert_allclose(table["change"], table["log_bf"] - table.loc[1, "log_bf"])

    wide = {
        "intercept": pm.Normal.dist(0, 6),
        "ability_slope_log_mean": pm.Normal.dist(-0.5, 2),
        "ability_slope_log_sd": pm.LogNormal.dist(np.log(0.7), 0.5),
    }
    typed = bs.bayes_factor(*(sample(bs.models.two_pl(data, priors=p)) for p in (wide, wide | own)))
    error = np.hypot(typed.se, table.loc[2, "se"])
    assert abs(table.loc[2, "log_bf"] - typed.log_bf) <= 3 * error < abs(table.loc[2, "change"])


@pytest.mark.parametrize("name", MAIN)
def test_all_default_priors_but_the_bounded_ones_are_widened(name):
    case = MAIN[name]
    data, _ = case.simulate(60)
    age = pd.Series(np.arange(60.0), data.persons, name="age")
    model = case.model(data, covariates=age, fixed=case.item_table().iloc[:2])

    bounded = "rho", "prevalence", "mean_shift"

    def spreads(model):
        """Take each prior's SD, and for one that is learned, the median of its own prior."""
        learned = [v for v in model.free_RVs if v.name.endswith(("_log_sd", "slope_sd"))]
        others = [v for v in model.free_RVs if v.name not in bounded and v not in learned]
        medians = [np.exp(*interpret([], [v.owner.inputs[-2]])()) for v in learned]
        scaled = interpret(learned, [v.owner.inputs[-1] for v in others])(*medians)
        return np.concatenate(scaled, axis=None)

    np.testing.assert_allclose(spreads(rebuild(model, prior_width=2)), 2 * spreads(model))


def test_what_cannot_be_fitted_again_is_refused(fit):
    with pytest.raises(TypeError, match="the second model is not one"):
        bs.prior_sensitivity(fit, fit.evidence())
    with pytest.raises(ValueError, match="`widths` must be numbers from 0.1 to 10"):
        bs.prior_sensitivity(fit, fit, widths=[0, 2])
    with bs.models.srt_2d(fit.data) as extended:
        pm.Potential("nothing", 0 * extended["rho"])
    with pytest.raises(TypeError, match="with nothing added"):
        bs.prior_sensitivity(bs.Fit(extended, fit.idata), fit)
