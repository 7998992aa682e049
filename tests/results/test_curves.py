import numpy as np
import pytest
from scipy.special import expit

import bayes_srt as bs
from bayes_srt.results.curves import trait_curves
from tests.cases import CASES, MAIN

ITEMS = np.array([1, 4])


def known(case):
    """Fit nothing but the population, which is quick."""
    return bs.maximize(case.model(case.simulate(100)[0], fixed=case.item_table()))


@pytest.mark.filterwarnings("ignore::bayes_srt.ConvergenceWarning", "ignore::bayes_srt.ItemWarning")
@pytest.mark.parametrize(
    "name", ["irtree", "continuous_srt_2d", "lognormal", "lognormal_hierarchical censored"]
)
@pytest.mark.thorough
def test_all_outcomes_have_probability_one(name):
    fit = known(CASES[name])
    curves = trait_curves(fit, "speed", ITEMS)
    np.testing.assert_allclose(curves.probability.sum(axis=-1), 1, atol=1e-6)


def test_information_against_closed_forms():
    case = MAIN["lognormal_hierarchical"]
    fit, truth = known(case), {name: np.resize(v, 8)[ITEMS, None] for name, v in case.truth.items()}
    ability, speed = (trait_curves(fit, trait, ITEMS) for trait in ("ability", "speed"))
    p = expit(truth["ability_slope"] * ability.levels + truth["intercept"])
    np.testing.assert_allclose(ability.information, truth["ability_slope"] ** 2 * p * (1 - p), 1e-6)
    np.testing.assert_allclose(speed.information / truth["time_precision"] ** 2, 1, 1e-6)
