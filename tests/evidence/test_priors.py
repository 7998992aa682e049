"""A model without data has evidence 1, however PyMC leaves its prior, or else it is refused."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.distributions import transforms
from scipy import stats

import bayes_srt as bs
from bayes_srt.evidence.validity import valid_mass
from bayes_srt.graphs import PLAIN_NUMPY
from tests.support import as_draws, assert_near

ORDERED = {"transform": transforms.ordered}


def rising(x):
    return (np.diff(x) > 0).all(axis=1)


def with_potential(term):
    x = pm.Normal("x")
    pm.Potential("term", term(x))


# The prior, what of its plain draws a sampler would keep, and its mass.
PRIORS = {
    "ordered": (lambda: pm.Normal("x", shape=(2, 8), **ORDERED), np.sort, 1 / 40320**2),
    "ordered and positive": (lambda: pm.Gamma("x", 3, 1, shape=3, **ORDERED), np.sort, 1 / 6),
    "ordered, not alike": (
        lambda: pm.Normal("x", [0, 1], **ORDERED),
        lambda x: x[rising(x)],
        stats.norm.cdf(0.5**0.5),
    ),
    "log": (
        lambda: pm.Normal("x", 1, transform=transforms.log),
        lambda x: x[x > 0],
        stats.norm.cdf(1),
    ),
    "narrower interval": (
        lambda: pm.Uniform("x", 0, 4, default_transform=transforms.Interval(1, 2)),
        lambda x: 1 + x / 4,
        1 / 4,
    ),
    "angle": (lambda: pm.VonMises("x", 3.1, 1), np.array, 1),
    "zero sum": (lambda: pm.ZeroSumNormal("x", 2, shape=3), np.array, 1),
    "correlations": (lambda: pm.LKJCorr("x", n=4, eta=2), np.array, 1),
    "no transform": (lambda: pm.Uniform("x", 0, 3, default_transform=None), np.array, 1),
}


@pytest.mark.filterwarnings("ignore:PyTensor could not link to a BLAS")
@pytest.mark.parametrize("name", PRIORS)
@pytest.mark.thorough
def test_transforms(name):
    declare, keep, mass = PRIORS[name]
    with pm.Model() as model:
        x = declare()
    draws = keep(pm.draw(x, 6000, random_seed=1, mode=PLAIN_NUMPY))[:4000]
    evidence = bs.bridge_sample(model, as_draws(x=draws))
    assert_near(evidence, 0)
    assert evidence.log_prior_mass == pytest.approx(np.log(mass), abs=3 * evidence.se)
    assert ("normalised" in repr(evidence)) == (mass != 1)


def test_a_prior_with_a_negligible_invalid_part():
    with pm.Model() as model:
        pm.Normal("x", 0, pm.Normal("sd", 2.7, 1))
    rng = np.random.default_rng(1)
    sd = stats.truncnorm.rvs(-2.7, np.inf, loc=2.7, size=4000, random_state=rng)
    assert_near(bs.bridge_sample(model, as_draws(sd=sd, x=rng.normal(0, sd))), 0)


def test_vague_priors_and_switches_are_not_taken_for_invalid():
    with pm.Model() as model:
        sd = pt.where(pm.Normal("change") > 0, 1, 2) * pm.Gamma("tau", 0.001, 0.001) ** -0.5
        p = pm.math.sigmoid(pm.Normal("logit", 0, 1000) + pm.Normal("x", 0, sd))
        pm.Beta("y", p, 1 - p, observed=0.5)
    rng = np.random.default_rng(1)
    assert valid_mass(model, [], [np.array(0.0)] * 4, rng) == (0, 0)


def test_potentials_need_their_role():
    with pm.Model() as model:
        with_potential(lambda x: -(x**2) * 1.5)
    draws = as_draws(x=np.random.default_rng(1).normal(0, 0.5, 4000))
    with pytest.raises(ValueError, match=r"\['term'\] could be prior or likelihood"):
        bs.bridge_sample(model, draws)
    with pytest.raises(ValueError, match=r"no Potential \['tern'\]"):
        bs.bridge_sample(model, draws, potentials={"tern": "prior"})
    assert_near(bs.bridge_sample(model, draws, potentials="prior"), 0)
    assert_near(bs.bridge_sample(model, draws, potentials={"term": "likelihood"}), np.log(0.5))
    assert_near(bs.bridge_sample(model, draws, log_prior_mass=np.log(0.5)), 0)


def test_a_logp_of_ones_own_needs_its_mass():
    with pm.Model() as model:
        pm.CustomDist("x", logp=lambda x: -(x**2) / 2)
    draws = as_draws(x=np.random.default_rng(1).normal(size=4000))
    with pytest.raises(ValueError, match="'x' has a prior with your own logp.*log_prior_mass"):
        bs.bridge_sample(model, draws)
    assert_near(bs.bridge_sample(model, draws, log_prior_mass=np.log(2 * np.pi) / 2), 0)


PAIR = np.array([[0, 1], [1, 0]])
INVALID = r"About [45]\d% of the prior gives invalid parameters to \['y'\]"
REFUSED = {
    "flat": (lambda: pm.Flat("x"), "'x' has an improper prior"),
    "flat inside": (
        lambda: pm.GaussianRandomWalk("x", init_dist=pm.Flat.dist(), steps=2),
        "'x' has an improper prior",
    ),
    "discrete": (lambda: pm.Poisson("x", 3), r"\['x'\] are discrete"),
    "point mass": (lambda: pm.Censored("x", pm.Normal.dist(), 0, None), "point mass"),
    "hurdle": (lambda: pm.HurdleGamma("x", 0.5, 2, 1, default_transform=None), "point mass"),
    "clipped": (
        lambda: pm.CustomDist("x", dist=lambda size: pm.Normal.dist(size=size).clip(0, np.inf)),
        "point mass",
    ),
    "a negative SD": (lambda: pm.Normal("y", 0, 2 * pm.Normal("x"), observed=1), INVALID),
    "a negative rate": (lambda: pm.Exponential("y", pm.Normal("x"), observed=1), INVALID),
    "a negative variance": (lambda: pm.Normal("y", 0, pm.Normal("x") ** 0.5), INVALID),
    "too wide a beta": (lambda: pm.Beta("y", mu=pm.Uniform("x"), sigma=0.433), INVALID),
    "unordered cutpoints": (
        lambda: pm.OrderedLogistic("y", 0, pm.Normal("x", shape=2), observed=0, compute_p=False),
        INVALID,
    ),
    "ICAR": (lambda: pm.ICAR("x", PAIR), "lacks its constant"),
    "minibatch": (lambda: pm.Normal("y", pm.Normal("x"), observed=[1], total_size=9), "minibatch"),
    "zero sum": (
        lambda: pm.Normal("x", shape=3, transform=transforms.ZeroSumTransform([-1])),
        r"unnormalised because of \['x'\].*ZeroSumNormal",
    ),
    "a Potential of infinite mass": (
        lambda: with_potential(lambda x: x**2 / 2),
        r"unnormalised because of \['term'\]",
    ),
    "a Potential of tiny mass": (
        lambda: with_potential(lambda x: pt.where(abs(x - 0.5) < 1e-4, 0, -np.inf)),
        r"unnormalised because of \['term'\]",
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(name):
    declare, cause = REFUSED[name]
    with pm.Model() as model:
        declare()
    draws = as_draws(**{v.name: np.full((400, *v.type.shape), 0.5) for v in model.free_RVs})
    with pytest.raises(ValueError, match=cause):
        bs.bridge_sample(model, draws, potentials="prior")
