import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayes_srt as bs
from tests.support import as_draws


def evidence(prior_mean, y=0.0, chains=4):
    """For one observation of unit variance, whose log evidence is const - prior_mean² / 4."""
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu", pm.Data("mean", float(prior_mean))), observed=y)
    mu = np.random.default_rng(1).normal((prior_mean + np.mean(y)) / 2, 0.5**0.5, 4000)
    return bs.bridge_sample(model, as_draws(chains, mu=mu), proposal_draws=1000)


@pytest.mark.parametrize(
    ("log_bf", "words"),
    [
        (0.9, "not worth more than a bare mention"),
        (1.1, "positive"),
        (3.1, "strong"),
        (5.1, "very strong"),
    ],
)
def test_the_wording_of_kass_and_raftery(log_bf, words):
    near, far = evidence(0), evidence(2 * log_bf**0.5)
    for factor, sign in (bs.bayes_factor(near, far), 1), (bs.bayes_factor(far, near), -1):
        assert factor.log_bf == pytest.approx(sign * log_bf, abs=1e-4)
        assert factor.bf == pytest.approx(np.exp(sign * log_bf), rel=1e-4)
        assert factor.se == np.hypot(near.se, far.se)
        assert f"for the {['second', 'first'][sign > 0]} model is {words}. Reliable" in repr(factor)


def test_a_factor_near_a_limit_gets_both_words():
    assert bs.BayesFactor(0.1, (), (), -2.9, ("a", "b")).strength == "positive to strong"


def test_a_factor_past_the_range_of_floats():
    near, far = evidence(0), evidence(2 * 1000**0.5)
    assert "1.97e+434 (log 1000.000" in repr(bs.bayes_factor(near, far))
    assert "5.08e-435 (log -1000.000" in repr(bs.bayes_factor(far, near))
    assert bs.bayes_factor(near, far).bf == np.inf
    assert bs.compare({"far": far, "near": near})["probability"].to_dict() == {"near": 1, "far": 0}


def test_probabilities_follow_bayes_rule():
    models = {mean: evidence(mean) for mean in (0, 1, 2)}
    table = bs.compare(models, prior_odds={2: 10, 1: 0.5})
    joint = stats.norm.pdf([2, 0, 1], 0, 2**0.5) * [10, 1, 0.5]
    assert list(table.index) == [2, 0, 1]
    np.testing.assert_allclose(table["probability"], joint / joint.sum(), rtol=1e-4)
    np.testing.assert_allclose(table["log_bf"], [0, 1, 0.75], atol=1e-4)
    for odds in {3: 1}, {1: 0}, {1: "2"}, [1, 2, 3]:
        with pytest.raises(ValueError, match="`prior_odds` must be"):
            bs.compare(models, prior_odds=odds)


def test_the_verdict_follows_the_number():
    with pytest.warns(bs.ConvergenceWarning):
        good, bad = evidence(0), evidence(9, chains=1)
    with pytest.warns(bs.ConvergenceWarning, match="NOT reliable: For the second model.*one chain"):
        factor = bs.bayes_factor(good, bad)
    assert (factor.reliable, factor.strength) == (False, "unknown")
    assert "strong" not in repr(factor)
    with pytest.warns(bs.ConvergenceWarning, match="For bad: Convergence cannot be checked"):
        table = bs.compare({"good": good, "bad": bad})
    assert table["reliable"].to_dict() == {"good": True, "bad": False}
    assert "one chain" in table.loc["bad", "notes"]
    assert "unreliable evidence of ['bad']" in table.loc["good", "notes"]


def test_other_observations_and_other_objects_are_refused():
    with pytest.raises(bs.DataError, match="other observed values"):
        bs.bayes_factor(evidence(0), evidence(0, y=1.0))
    with pytest.raises(TypeError, match="Fit or an Evidence for the second model; got float"):
        bs.bayes_factor(evidence(0), -3.2)
    with pytest.raises(TypeError, match="dict of two fits or more"):
        bs.compare([evidence(0), evidence(1)])


def coin(likelihood, name=""):
    with pm.Model(name) as model:
        likelihood("y", 0.5, observed=[1, 1, 1, 0])
    return bs.bridge_sample(model)


def test_a_point_null_needs_no_draws():
    with pm.Model("free") as model:
        pm.Bernoulli("y", pm.Beta("p", 1, 1), observed=[1, 1, 1, 0])
    draws = as_draws(**{"free::p": np.random.default_rng(1).beta(4, 2, 4000)})
    factor = bs.bayes_factor(coin(pm.Bernoulli, "fair"), bs.bridge_sample(model, draws))
    assert abs(factor.log_bf - np.log(20 / 16)) <= 3 * factor.se < 0.005
    assert factor.favours == "fair"
    assert "either way" in repr(bs.bayes_factor(coin(pm.Bernoulli), coin(pm.Bernoulli)))


def test_a_probability_is_not_weighed_against_a_density():
    with pytest.raises(
        bs.DataError, match="4 observed values are discrete in the first model, and 0"
    ):
        bs.bayes_factor(coin(pm.Bernoulli), coin(pm.Normal))


def test_data_are_checked_unless_a_potential_may_hold_them():
    with pm.Model() as model:
        pm.Potential("term", pm.logp(pm.Normal.dist(), [0.3, 0.4]))
    with pytest.raises(bs.DataError, match="observed values number"):
        bs.bayes_factor(evidence(0), bs.bridge_sample(model, potentials="prior", log_prior_mass=0))
    unchecked = bs.bridge_sample(model, potentials="likelihood")
    assert "not checked" in repr(bs.bayes_factor(evidence(0), unchecked))
    assert "not checked" in bs.compare({1: evidence(0), 2: unchecked}).loc[2, "notes"]
