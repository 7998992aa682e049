from collections import namedtuple

import numba
import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from scipy.integrate import quad
from scipy.special import expit, exprel, log_ndtr, logsumexp
from scipy.stats import kstest, norm

from bayes_srt.graphs import interpret
from bayes_srt.marginal import Lattice, LatticeSum, PersonSums, simd
from bayes_srt.marginal.log_concave.conditional import draw_conditional
from bayes_srt.marginal.log_concave.curves import CATEGORICAL, CENSORED, TRUNCATED, curve
from bayes_srt.marginal.log_concave.quadrature import integrate
from bayes_srt.models.families.continuous import log_g

Problem = namedtuple("Problem", "statistic curvature terms kinds rows order")


def random_problem(n_axes, n_curved=1, n_persons=12, n_rows=7, seed=0):
    """All kinds of row with loadings of any sign, repeated within persons and shared by some."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(n_rows, size=(n_persons, 5), dtype=np.int32)
    rows[1:4] = rows[0]
    rows[5, 2:] = rows[6] = -1
    root = rng.normal(0, 1.4, (n_persons, n_curved, n_curved))
    return Problem(
        rng.normal(0, 2, (n_persons, n_axes)),
        root @ root.mT,
        rng.normal(size=(n_rows, 3, n_axes + 1)),
        np.repeat(np.int32([CATEGORICAL, TRUNCATED, CENSORED]), [3, 2, 2]),
        rows,
        np.arange(n_persons, dtype=np.int32),
    )


def run(problem, weight=()):
    return integrate(*problem, np.array(Lattice()), np.array(weight, float))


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


@numba.njit
def curve_at(kind, first, second):
    out = np.empty((6, len(first), 16))
    for k in range(len(first)):
        for j, value in enumerate(curve(kind, simd.load(first, k), simd.load(second, k))):
            simd.store(out, (j, k), value)
    return out.reshape(6, -1)


def test_the_censored_curve_far_into_both_tails():
    eta = np.linspace(-60, 60, 1600)
    value, first, _, second, *_ = curve_at(CENSORED, eta.reshape(-1, 16), np.zeros((100, 16)))
    hazard = np.exp(norm.logpdf(eta) - norm.logcdf(eta))
    np.testing.assert_allclose([value, first], [-norm.logcdf(eta), -hazard], atol=1e-10, rtol=1e-10)
    np.testing.assert_allclose(second, hazard * (hazard + eta), atol=1e-6)


def test_the_truncated_curve_is_smooth_through_zero():
    sizes = np.array([0, 1e-12, 1e-6, 0.01, 0.0999, 0.1001, 3, 80])
    a, b = np.meshgrid(*2 * [np.r_[sizes, -sizes]])
    r, weight = np.polynomial.legendre.leggauss(200)
    r = (r + 1) / 2
    ma, mb = ([np.exp(np.outer(z, r)) * r**k @ weight / 2 for k in range(3)] for z in (a, b))
    total = ma[0] + mb[0]
    da, db = ma[1] / total, mb[1] / total
    expected = [np.log(total), da, db, ma[2] / total - da**2, -da * db, mb[2] / total - db**2]
    np.testing.assert_allclose(curve_at(TRUNCATED, a, b), expected, atol=1e-9)


def test_the_graph_of_log_g_is_smooth_through_zero():
    x, eta = pt.dvector(), np.array([0, 1e-9, -9.9e-4, 1.01e-3, -0.5, 40, -700])
    value, slope = interpret([x], [log_g(x), pt.grad(log_g(x).sum(), x)])(eta)
    np.testing.assert_allclose(value, np.log(exprel(eta)), atol=1e-12)
    np.testing.assert_allclose(
        slope, np.log(exprel(eta + 1e-4) / exprel(eta - 1e-4)) / 2e-4, atol=1e-8
    )


def test_one_axis_against_adaptive_quadrature():
    statistic, curvature, terms, kinds, rows, order = problem = random_problem(1)
    normalisers = {
        CATEGORICAL: logsumexp,
        TRUNCATED: lambda eta: np.log(exprel(eta[:2]).sum()),
        CENSORED: lambda eta: -log_ndtr(eta[0]),
    }

    def density(z, p, power):
        own = sum(normalisers[kinds[r]](terms[r] @ [1, z]) for r in rows[p] if r >= 0)
        exponent = statistic[p, 0] * z - (1 + curvature[p, 0, 0]) * z**2 / 2 - own
        return z**power * np.exp(exponent) / np.sqrt(2 * np.pi)

    sums = np.array(
        [[quad(density, -15, 15, (p, k), epsabs=0)[0] for k in range(3)] for p in order]
    )
    value, mean, square, _ = run(problem)
    np.testing.assert_allclose(value, np.log(sums[:, 0]), atol=1e-6)
    np.testing.assert_allclose(mean[:, 0], sums[:, 1] / sums[:, 0], atol=1e-5)
    np.testing.assert_allclose(square[:, 0, 0], sums[:, 2] / sums[:, 0], atol=1e-5)


@pytest.mark.parametrize(("n_curved", "scale"), [(1, 0), (1, 1), (1, 5000), (2, 1), (2, 100)])
def test_without_rows_the_integral_is_the_normal_one(n_curved, scale):
    problem = random_problem(2, n_curved)
    curvature, mode = scale * problem.curvature, problem.statistic
    precision = np.eye(2) + np.pad(curvature, [(0, 0), (0, 2 - n_curved), (0, 2 - n_curved)])
    statistic = np.matvec(precision, mode)
    value, mean, _, _ = run(
        problem._replace(statistic=statistic, curvature=curvature, rows=0 * problem.rows - 1)
    )
    expected = (np.vecdot(statistic, mode) - np.log(np.linalg.det(precision))) / 2
    np.testing.assert_allclose(value, expected, atol=1e-7, rtol=0)
    np.testing.assert_allclose(mean, mode, atol=1e-6)


def test_the_order_of_persons_changes_nothing():
    problem, weight = random_problem(2), np.ones(12)
    shuffled = problem._replace(order=np.random.default_rng(1).permutation(problem.order))
    for a, b in zip(run(problem, weight), run(shuffled, weight), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-7)


@pytest.mark.parametrize(("n_axes", "n_curved"), [(1, 1), (2, 1), (2, 2)])
def test_the_gradient_of_a_mixture_matches_differences(n_axes, n_curved):
    """A sum over two groups gives each person a different weight in each integral."""
    problem = random_problem(n_axes, n_curved)
    rng = np.random.default_rng(2)
    x = rng.normal(size=problem.rows.shape)

    def mixture(statistic, curvature, terms):
        rest = curvature, terms, *problem[3:]
        parts = [
            LatticeSum().log_integral(statistic + shift, *rest, lattice=Lattice())
            for shift in (0, 1)
        ]
        return pt.logaddexp(*parts) + PersonSums()(terms, problem.rows, x) @ np.arange(
            1, n_axes + 2
        )

    tolerances = {"eps": 1e-6, "abs_tol": 1e-5, "rel_tol": 1e-5}
    pytensor.gradient.verify_grad(mixture, problem[:3], rng=rng, mode="FAST_COMPILE", **tolerances)


def test_value_and_gradient_share_one_pass():
    problem, t = random_problem(2), pt.dmatrix()
    total = LatticeSum().log_integral(t, *problem[1:], lattice=Lattice()).sum()
    function = pytensor.function([t], [total, pt.grad(total, t)])
    assert sum(isinstance(node.op, LatticeSum) for node in function.maker.fgraph.apply_nodes) == 1
    value, mean, _, _ = run(problem)
    np.testing.assert_allclose(function(problem.statistic)[0], value.sum())
    np.testing.assert_allclose(function(problem.statistic)[1], mean)
    with pytest.raises(ValueError, match="build a new model"):
        function(problem.statistic[:5])


def test_mass_beyond_reach_is_not_cut_off_in_silence():
    problem = random_problem(1)
    problem.statistic[0], problem.curvature[0] = 200, 0
    assert run(problem)[0][0] == -np.inf


@pytest.mark.parametrize("slope", [50.0, 300.0, 3000.0])
def test_a_slope_that_is_all_but_a_step_has_a_likelihood(slope):
    """With no intercept, half of all persons answer such an item wrongly."""
    terms, none = np.array([[[0, 0], [0, slope]]]), np.zeros((1, 1), np.int32)
    problem = np.zeros((1, 1)), np.zeros((1, 1, 1)), terms, np.int32([CATEGORICAL]), none, none[0]
    assert run(problem)[0] == pytest.approx(np.log(0.5), abs=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("field", ["terms", "curvature"])
def test_parameters_that_are_not_finite_have_no_likelihood(field, bad):
    problem = random_problem(2)
    getattr(problem, field).flat[3] = bad
    assert (run(problem)[0] == -np.inf).all()


@pytest.mark.parametrize("slope", [10, 30, 100])
def test_draws_beside_a_steep_wall(slope):
    """Four right answers to items so steep that the posterior is nearly a half normal."""
    n, terms = 4000, np.array([[[0.0, 0.0], [0.0, slope]]])
    problem = Problem(
        np.full((n, 1), 4.0 * slope),
        np.zeros((n, 1, 1)),
        terms,
        np.int32([CATEGORICAL]),
        np.zeros((n, 4), np.int32),
        np.arange(n, dtype=np.int32),
    )
    z = draw_conditional(*problem, np.zeros((n, 3, 2)), np.random.default_rng(0))[:, 0]
    grid = np.linspace(-1, 8, 90_001)
    cdf = np.cumsum(norm.pdf(grid) * expit(slope * grid) ** 4)
    assert kstest(z, lambda x: np.interp(x, grid, cdf / cdf[-1])).pvalue > 0.001
