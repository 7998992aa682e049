"""Meng and Wong's optimal bridge, from log ratios l = log posterior - log proposal.

With s1 and s2 the shares of effective draws from the posterior and the proposal, and
u = l - log Z + log(s1 / s2), the estimate of log Z solves::

    s1 × mean over the posterior of expit(-u) = s2 × mean over the proposal of expit(u)
"""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy.optimize import brentq
from scipy.special import log_expit, logsumexp, softmax

from bayes_srt.arrays import Floats


class Estimate(NamedTuple):
    """A solution, with what is needed to judge it.

    Attributes
    ----------
    log_z, se
    converged
    overlap
        Either side of the equation as a count: the effective draws that could have come from
        the other distribution.
    misfit
        Standard normal if the draws do follow the posterior and the overlap is large.
    """

    log_z: float
    se: float
    converged: bool
    overlap: float
    misfit: float


def solve(posterior: Floats, proposal: Floats) -> Estimate:
    """Estimate log Z from ratios at posterior draws (chain, draw) and at independent proposals."""
    if not np.isfinite(proposal).any():
        return Estimate(np.nan, np.nan, False, 0.0, 0.0)
    n_effective = float(posterior.size)
    for _ in range(2):  # the effective size is that of the terms, which need a first solution
        offset = np.log(n_effective / proposal.size)
        log_z, converged = _root(posterior + offset, proposal + offset, n_effective)
        u1, u2 = posterior + offset - log_z, proposal + offset - log_z
        w1, w2 = (softmax(terms) * terms.size for terms in (log_expit(-u1), log_expit(u2)))
        n_effective = min(_effective_size(w1), posterior.size)

    # Any function of l has the same weighted mean on both sides, if p is the draws' density.
    a1, a2 = np.tanh(posterior - log_z), np.tanh(proposal - log_z)
    m1, m2 = np.mean(w1 * a1), np.mean(w2 * a2)
    misfit = (m2 - m1) / max(_error(w1 * (a1 - m1), w2 * (a2 - m2)), 1e-4)
    overlap = np.exp(logsumexp(log_expit(u2)))
    return Estimate(log_z, _error(w1, w2), converged, float(overlap), float(misfit))


def _root(posterior: Floats, proposal: Floats, n_effective: float) -> tuple[float, bool]:
    """Solve in logs. The equation is monotone, so a bracket is surer than the usual iteration."""

    def imbalance(log_z: float) -> float:
        left = logsumexp(log_expit(log_z - posterior)) + np.log(n_effective / posterior.size)
        return float(left - logsumexp(log_expit(proposal - log_z)))

    ends = posterior.min(), posterior.max(), proposal.max()
    root, search = brentq(
        imbalance, min(ends) - 50, max(ends) + 50, maxiter=500, full_output=True, disp=False
    )
    return root, search.converged


def _effective_size(terms: Floats) -> float:
    if (sd := terms.std()) < 1e-12:
        return terms.size
    return float(array_stats.ess((terms - terms.mean()) / sd, method="mean"))


def _error(chains: Floats, independent: Floats) -> float:
    """Return the standard error of the difference between two means."""
    variance = chains.var() / _effective_size(chains) + independent.var() / independent.size
    return float(np.sqrt(variance))
