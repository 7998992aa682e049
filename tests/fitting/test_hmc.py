"""The sampler's moves, on densities whose draws are known."""

import numpy as np
from scipy import stats

from bayes_srt.fitting.chain import Chain
from bayes_srt.fitting.plan import Plan
from bayes_srt.marginal import Lattice
from bayes_srt.posterior.pooling import Pooling

NARROW = 0.1


def lopsided(x, lattice):
    """Two half normals, so that a step which suits the left is unstable on the right."""
    precision = np.where(x > 0, NARROW**-2, 1)
    return -(precision * x**2).sum() / 2, -precision * x


def lopsided_cdf(x):
    left, right = stats.norm.cdf(np.minimum(x, 0)), stats.norm.cdf(np.maximum(x, 0) / NARROW) - 0.5
    return 2 * (left + NARROW * right) / (1 + NARROW)


def test_a_second_try_in_finer_steps_keeps_the_distribution():
    """Exact draws stay exact under a valid move, however slowly it mixes."""
    rng, n = np.random.default_rng(1), 6000
    no_pools = Pooling(np.empty((0, 3), np.intp), np.empty((0, 4)))
    plan = Plan(np.zeros(1), np.eye(1), no_pools, Lattice(), 1, 1, 0, 0.9, "hmc")
    chain, ends, second_tries = Chain(None, lopsided, plan, rng), [], 0
    scales = np.where(rng.random(n) < NARROW / (1 + NARROW), NARROW, -1)
    for start in scales * abs(rng.standard_normal(n)):
        chain.w = np.array([start])
        chain.adopt(plan)
        draws = chain.run(range(3), tuning=False)
        ends.append(draws[-1].w[0])
        second_tries += sum(draw.n_steps > 10 for draw in draws)
    assert second_tries > n / 2
    assert stats.kstest(ends, lopsided_cdf).pvalue > 0.001
    assert stats.binomtest(sum(end > 0 for end in ends), n, NARROW / (1 + NARROW)).pvalue > 0.001
