import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy.integrate import quad
from scipy.special import expit, logsumexp
from scipy.stats import norm

from bayes_srt.marginal import Lattice, LatticeSum, PersonSums, simd
from bayes_srt.marginal.ops import log_integral
from bayes_srt.marginal.quadrature import integrate


def random_problem(n_axes, n_persons=12, n_rows=7, seed=0):
    """Loadings of any sign, rows that repeat within a person, and persons who share theirs."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(n_rows, size=(n_persons, 5), dtype=np.int32)
    rows[1:4] = rows[0]
    rows[5, 2:] = rows[6] = -1
    statistic, terms = (
        rng.normal(0, 2, (n_persons, n_axes)),
        rng.normal(size=(n_rows, 3, n_axes + 1)),
    )
    return statistic, terms, rows, np.arange(n_persons, dtype=np.int32)


def run(*problem, lattice=Lattice(), weight=()):  # noqa: B008
    return integrate(*problem, np.array(lattice), np.array(weight, float))


def test_vector_exp_and_log():
    @numba.njit
    def both(x, y):
        for k in range(len(x)):
            simd.store(x, k, simd.exp(simd.load(x, k)))
            simd.store(y, k, simd.log(simd.load(y, k)))

    x, y = np.linspace(-200, 200, 16_000), np.geomspace(1e-100, 1e100, 16_000)
    expected = np.exp(x), np.log(y)
    both(x.reshape(-1, 16), y.reshape(-1, 16))
    np.testing.assert_allclose((x, y), expected, rtol=1e-13)


def test_one_axis_against_adaptive_quadrature():
    statistic, terms, rows, order = problem = random_problem(1)

    def density(z, p, power):
        own = terms[rows[p][rows[p] >= 0]]
        log_normalisers = logsumexp(own[..., 0] + own[..., 1] * z, axis=1).sum()
        return z**power * np.exp(statistic[p, 0] * z - log_normalisers + norm.logpdf(z))

    sums = np.array(
        [[quad(density, -15, 15, (p, k), epsabs=0)[0] for k in range(3)] for p in order]
    )
    value, mean, square, _ = run(*problem)
    np.testing.assert_allclose(value, np.log(sums[:, 0]), atol=1e-6)
    np.testing.assert_allclose(mean[:, 0], sums[:, 1] / sums[:, 0], atol=1e-5)
    np.testing.assert_allclose(square[:, 0, 0], sums[:, 2] / sums[:, 0], atol=1e-5)


def test_without_rows_the_integral_is_the_normal_generating_function():
    statistic, terms, rows, order = random_problem(2)
    value, mean, _, _ = run(statistic, terms, np.full_like(rows, -1), order)
    np.testing.assert_allclose(value, (statistic**2).sum(axis=1) / 2, atol=1e-7)
    np.testing.assert_allclose(mean, statistic, atol=1e-6)


def test_a_response_can_bring_rows_that_depend_on_what_was_observed():
    """An IRTree: a 2PL for being fast, on one axis, and one for accuracy per bin, on the other."""
    slope, intercept = np.array([1.2, 0.7, 1.9]), np.array([0.3, -0.5, 1.0])  # bin, slow, fast
    terms = np.zeros((3, 2, 3))
    terms[:, 1, 0], terms[0, 1, 2], terms[1:, 1, 1] = intercept, slope[0], slope[1:]

    def share(r):
        return quad(lambda z: expit(slope[r] * z + intercept[r]) * norm.pdf(z), -12, 12)[0]

    sums = np.array([terms[0, 1] + terms[2, 1], terms[1, 1]])  # fast and right; slow and right
    rows = np.array([[0, 2], [0, 1]], np.int32)
    value = run(sums[:, 1:].copy(), terms, rows, np.arange(2, dtype=np.int32))[0]
    expected = [share(0) * share(2), (1 - share(0)) * share(1)]
    np.testing.assert_allclose(np.exp(sums[:, 0] + value), expected, rtol=1e-6)


def test_a_continuous_time_is_a_row_of_gauss_legendre_terms():
    """The continuous SRT density is η exp(score η) / (2 sinh η), for a score in (-1, 1)."""
    slope, difficulty, score = 2.0, 0.4, 0.7
    nodes, weights = np.polynomial.legendre.leggauss(16)
    terms = np.column_stack([np.log(weights) - nodes * slope * difficulty, nodes * slope])[None]
    value = run(
        np.array([[score * slope]]), terms, np.zeros((1, 1), np.int32), np.zeros(1, np.int32)
    )

    def density(z):
        eta = slope * (z - difficulty)
        return eta * np.exp(score * eta) / (2 * np.sinh(eta)) * norm.pdf(z)

    expected = np.log(quad(density, -12, 12)[0])
    assert value[0][0] - score * slope * difficulty == pytest.approx(expected, abs=1e-6)


def test_the_order_of_persons_changes_nothing():
    *problem, order = random_problem(2)
    shuffled = np.random.default_rng(1).permutation(order)
    weight = np.ones(len(order))
    for a, b in zip(
        run(*problem, order, weight=weight), run(*problem, shuffled, weight=weight), strict=True
    ):
        np.testing.assert_allclose(a, b, atol=1e-7)


@pytest.mark.parametrize("n_axes", [1, 2])
def test_the_gradient_of_a_mixture_matches_differences(n_axes):
    """A sum over two groups gives each person a different weight in each integral."""
    statistic, terms, rows, order = random_problem(n_axes)

    def mixture(statistic, terms):
        parts = [log_integral(statistic + shift, terms, rows, order, Lattice()) for shift in (0, 1)]
        return pt.logaddexp(*parts) + PersonSums()(terms[:, 0], rows).sum(axis=1) ** 2

    rng = np.random.default_rng(2)
    pytensor.gradient.verify_grad(
        mixture,
        [statistic, terms],
        rng=rng,
        eps=1e-6,
        abs_tol=1e-5,
        rel_tol=1e-5,
        mode="FAST_COMPILE",
    )


def test_value_and_gradient_share_one_pass():
    statistic, terms, rows, order = random_problem(2)
    t = pt.dmatrix()
    total = log_integral(t, terms, rows, order, Lattice()).sum()
    function = pytensor.function([t], [total, pt.grad(total, t)])
    assert sum(isinstance(node.op, LatticeSum) for node in function.maker.fgraph.apply_nodes) == 1
    value, mean, _, _ = run(statistic, terms, rows, order)
    np.testing.assert_allclose(function(statistic)[0], value.sum())
    np.testing.assert_allclose(function(statistic)[1], mean)
    with pytest.raises(ValueError, match="build a new model"):
        function(statistic[:5])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_parameters_that_are_not_finite_have_no_likelihood(bad):
    statistic, terms, rows, order = random_problem(2)
    terms[3, 1, 1] = bad
    assert (run(statistic, terms, rows, order)[0] == -np.inf).all()
