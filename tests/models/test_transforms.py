import numpy as np
import pytest
from scipy.stats import norm

from bayes_srt.graphs import interpret
from tests.part_cases import SINGLE


@pytest.mark.parametrize("name", ["guess_time", "guess_accuracy", "rho_ability_disengagement"])
def test_a_uniform_prior_is_standard_normal_on_its_sampling_scale(name):
    model = SINGLE["rapid_guessing"].model(SINGLE["rapid_guessing"].simulate(10)[0])
    variable = model[name]
    value, transform = model.rvs_to_values[variable], model.rvs_to_transforms[variable]
    low, high = variable.owner.inputs[-2:]
    own = transform.backward(value, *variable.owner.inputs)
    back = transform.forward(own, *variable.owner.inputs)
    function = interpret([value], [model.logp([variable]), (own - low) / (high - low), back])
    for x in -3.0, 0.4:
        np.testing.assert_allclose(function(x), [norm.logpdf(x), norm.cdf(x), x], rtol=1e-6)
