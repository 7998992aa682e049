"""Holding a posterior against its proposals, at the draws of both."""

from functools import cached_property
from typing import Literal

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.evidence.estimator import Estimate, solve
from bayes_srt.evidence.proposal import FOLDS, Proposal, cross_fit
from bayes_srt.evidence.target import Target

type Method = Literal["auto", "normal", "warp3"]

# A small model gets Warp-III and more proposals at once. A large one must need them, by its SE.
_SMALL = 10_000  # parameters × observed values
_NEEDS_WARP = 0.02
_NEEDS_MORE = 0.05
_MORE = 4


class _Trial:
    """Points that go fold by fold along their last axis but one, each fold with its proposal."""

    def __init__(
        self,
        target: Target,
        folds: list[tuple[Floats, Proposal]],
        logp: Floats | None = None,
    ) -> None:
        self._target, self._folds = target, folds
        self._log_q = np.concatenate([q.log_density(x) for x, q in folds], axis=-1)
        self._log_p = self._evaluate([x for x, _ in folds]) if logp is None else logp
        self.normal = self._log_p - self._log_q

    def _evaluate(self, points: list[Floats]) -> Floats:
        return np.concatenate([self._target.evaluate(x)[0] for x in points], axis=-1)

    @cached_property
    def warp3(self) -> Floats:
        """The log ratios once the posterior is averaged with its mirror image, and so unskewed."""
        mirrored = self._evaluate([2 * q.center - x for x, q in self._folds])
        return np.logaddexp(self._log_p, mirrored) - np.log(2) - self._log_q


def run_bridge(
    target: Target, method: Method, proposal_draws: int | None, rng: np.random.Generator
) -> tuple[Estimate, str]:
    """Estimate the log of the target's integral; return the method that was used too."""
    folds = list(cross_fit(target, target.x, target.gradient, target.cores))
    posterior, proposed = _Trial(target, folds, target.logp), []

    def propose(count: int) -> None:
        proposed.append(_Trial(target, [(q.draw(-(-count // FOLDS), rng), q) for _, q in folds]))

    def estimate(ratios: str) -> Estimate:
        of_proposals = np.concatenate([getattr(trial, ratios) for trial in proposed])
        return solve(getattr(posterior, ratios), of_proposals)

    small = len(target.names) * target.n_observed <= _SMALL
    propose(proposal_draws or target.logp.size)
    plain = estimate("normal")
    if method == "auto":
        method = "warp3" if small or plain.se > _NEEDS_WARP * target.leeway else "normal"
    best = estimate(method)
    if proposal_draws is None and (small or best.se > _NEEDS_MORE * target.leeway):
        propose((_MORE - 1) * target.logp.size)
        best = estimate(method)
    # Mirroring would hide draws that are merely shifted.
    return best._replace(misfit=plain.misfit), method
