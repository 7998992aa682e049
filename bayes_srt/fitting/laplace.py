"""Draws from the normal approximation, corrected by Pareto-smoothed importance sampling."""

from functools import partial

import numpy as np
from arviz_base import dict_to_dataset
from arviz_stats.base import array_stats
from tqdm import tqdm

from bayes_srt.arrays import Floats
from bayes_srt.fitting.plan import Plan, Run, to_arviz
from bayes_srt.marginal import Nodes
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.parallel import thread_map

TO_MCMC = "Laplace does not serve this posterior, so MCMC takes over."
MAX_PARETO_K = 0.7
_BATCH = 100
# Weights whose logs have this SD leave an ESS of a fiftieth of the draws.
_HOPELESS = 2.0
# Hyperparameters learn from the items alone, so they keep heavy tails however many the persons.
_WIDER = 1.3


def run_laplace(
    density: Density, plan: Plan, rng: np.random.Generator, cores: int, progressbar: bool
) -> Run | None:
    """Return equally weighted draws, or None if the weights are unsafe."""
    if plan.root is None or isinstance(plan.rule, Nodes):  # with nodes, HMC costs no more
        return None
    count = plan.chains * plan.draws
    w = rng.standard_normal((count, len(plan.center)))
    root = plan.root * np.where(density.in_likelihood, 1, _WIDER)
    y, log_proposal = plan.center + w @ root.T, -(w**2).sum(axis=1) / 2
    logp, posterior = np.empty(count), plan.pooling.wrap(partial(density, lattice=plan.rule))
    for first in tqdm(range(0, count, _BATCH), "Weighing", leave=False, disable=not progressbar):
        batch = slice(first, first + _BATCH)
        logp[batch] = thread_map(lambda point: posterior(point)[0], y[batch], cores)
        own = logp[batch] - log_proposal[batch]
        if not (np.isfinite(own).all() and (first or own.std() < _HOPELESS)):
            return None

    log_weights, pareto_k = array_stats.psislw(log_proposal - logp)  # it negates its input
    if not pareto_k <= MAX_PARETO_K:
        return None
    kept = resample(np.exp(log_weights), rng).reshape(plan.chains, plan.draws)
    stats = dict_to_dataset({"logp": logp[kept]})
    return Run(
        y[kept], to_arviz(density, plan, y[kept], stats, {"pareto_k": float(pareto_k)}), plan
    )


def resample(weights: Floats, rng: np.random.Generator) -> np.ndarray:
    """Choose as many positions as there are weights, systematically.

    Copies stay side by side, where they lower any estimate of the ESS as they should.
    """
    edges = np.cumsum(weights)
    return np.searchsorted(edges / edges[-1], (np.arange(len(edges)) + rng.random()) / len(edges))
