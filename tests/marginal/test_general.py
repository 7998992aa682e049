"""The general integral's kernel, on integrands whose answers are known."""

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy import special, stats

from bayes_srt.marginal import GeneralIntegrand, Lattice, Mixture
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.marginal.general.program import compiled, translate
from bayes_srt.marginal.simd import vectors


def program(function, n_traits=1):
    """Translate a function of traits and of a response's value."""
    traits, value = [pt.tensor(shape=(1,)) for _ in range(n_traits)], pt.tensor(shape=(1,))
    return translate([function(*traits, value)], traits, [], [value]).program


def integrand(function, values, root):
    """Give each person one response, whose value the function may use only beside a trait."""
    n, zeros = len(values), np.zeros(len(values))
    data, item = np.c_[zeros, values][:, None], np.zeros((n, 1), np.int32)
    mean, code = np.zeros((n, len(root))), program(function, len(root))
    return GeneralIntegrand(zeros, np.zeros((1, 1)), mean, root, item, data, 0, code)


X = np.array([-750, -40, -3, -1, -0.3, -1e-3, -1e-9, 0, 1e-9, 1e-5, 0.2, 1, 2.5, 20, 300, 750.0])
FUNCTIONS = {
    "exp": (pt.exp, np.exp),
    "log": (pt.log, np.log),
    "log1p": (pt.log1p, np.log1p),
    "expm1": (pt.expm1, np.expm1),
    "softplus": (pt.softplus, lambda x: np.logaddexp(0, x)),
    "sigmoid": (pt.sigmoid, special.expit),
    "log1mexp": (
        pt.log1mexp,
        lambda x: np.where(x < -1, np.log1p(-np.exp(x)), np.log(-np.expm1(x))),
    ),
    "erfc": (pt.erfc, special.erfc),
    "erfcx": (pt.erfcx, special.erfcx),
    "power of either sign": (
        lambda x: x ** pt.floor(abs(x) / 100 + 2),
        lambda x: x ** (abs(x) // 100 + 2),
    ),
    "gammaln": (lambda x: pt.gammaln(abs(x) + 3), lambda x: special.gammaln(abs(x) + 3)),
    "conditions": (
        lambda x: pt.where((x >= 0) & ~pt.eq(x, 1) | (x < -5), pt.clip(x, -9, 9), pt.sign(x)),
        lambda x: np.where((x >= 0) & (x != 1) | (x < -5), x.clip(-9, 9), np.sign(x)),
    ),
}
# These lose relative accuracy near zero, which no log density needs.
NEAR_ZERO = {"sinh": np.sinh, "cosh": np.cosh, "arcsinh": np.arcsinh, "tanh": np.tanh}
FUNCTIONS |= {name: (getattr(pt, name), function) for name, function in NEAR_ZERO.items()}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_vector_functions_against_numpy(name):
    ours, theirs = FUNCTIONS[name]
    sweep, _ = compiled(program(lambda trait, _: ours(trait)))
    traits, out, item = vectors(1), vectors(3), np.zeros((1, 1), np.int32)
    traits[0] = X
    sweep(np.zeros((1, 1)), item, np.zeros((1, 1, 2)), 0, traits, False, out, vectors(64))
    with np.errstate(all="ignore"):
        expected = theirs(X)
    np.testing.assert_allclose(out[0], expected, 1e-9, 1e-12 if name in NEAR_ZERO else 1e-300)


@pytest.mark.parametrize("sd", [0.003, 0.3, 30])
def test_normal_likelihoods_that_are_narrow_wide_or_far_out(sd):
    y = np.array([0, 1.5, -4, 9, -25])
    root = np.array([[1, 0], [0.999, np.sqrt(1 - 0.999**2)]])
    ours = integrand(lambda a, b, y: -0.5 * ((y - a - b) / sd) ** 2, y, root)
    variance = 2 * 1.999
    exact = stats.norm.logpdf(y, 0, np.sqrt(variance + sd**2)) + np.log(sd * np.sqrt(2 * np.pi))
    log_integral, mean, _ = ours.moments(Lattice())
    np.testing.assert_allclose(log_integral, exact, atol=2e-3)
    np.testing.assert_allclose(mean.sum(axis=1), y * variance / (variance + sd**2), atol=0.01)


def test_a_small_far_mode_is_not_lost():
    def two_modes(a, b, log_share):
        near, far = -((a - 1) ** 2 + b**2) / 0.08, -((a + 1.5) ** 2 + (b - 1) ** 2) / 0.08
        return pt.logaddexp(near, far + log_share)

    log_share = np.tile(np.log([3, 0.3, 0.03]), 20)
    masses = stats.multivariate_normal([0, 0], 1.04).logpdf([[1, 0], [-1.5, 1]])
    exact = np.logaddexp(masses[0], masses[1] + log_share) + np.log(2 * np.pi * 0.04)
    ours = integrand(two_modes, log_share, np.eye(2)).by_person(Lattice())
    np.testing.assert_allclose(ours, exact, atol=3e-3)


def test_few_nodes_are_unbiased_for_a_likelihood_with_an_edge():
    ours = integrand(
        lambda a, b, y: pt.where(a + b > y, 0, -np.inf), np.full(20_000, 0.7), np.eye(2)
    )
    nodes = Survey.of([Mixture([ours])], Lattice(depth=5)).nodes(16)
    estimates = np.exp(ours.by_person(nodes.shifted(np.random.default_rng(1))))
    error = estimates.std() / np.sqrt(len(estimates))
    assert estimates.mean() == pytest.approx(stats.norm.sf(0.7, 0, np.sqrt(2)), abs=4 * error)
