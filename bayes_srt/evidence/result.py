"""An estimate of the marginal likelihood, with the verdict on it."""

from dataclasses import dataclass

from bayes_srt.evidence.estimator import Estimate
from bayes_srt.evidence.observations import Observations

MAX_SE = 0.3
MIN_OVERLAP = 10
MAX_MISFIT = 5


@dataclass(frozen=True, eq=False, repr=False)
class Judged:
    """A Monte Carlo standard error, any reasons to distrust both, and other notes."""

    se: float
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def reliable(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    @property
    def reason(self) -> str:
        """The reason for the verdict, with the remedy if there is one."""
        return " ".join(self.problems) or "All checks passed."

    @property
    def _verdict(self) -> str:
        verdict = "Reliable." if self.reliable else f"NOT reliable: {self.reason}"
        return " Note: ".join([verdict, *self.notes])


@dataclass(frozen=True, eq=False, repr=False)
class Evidence(Judged):
    """A model's marginal likelihood. `bridge_sample` and `Fit.evidence` return one.

    Attributes
    ----------
    log_evidence : float
        In natural logs.
    se : float
        Its Monte Carlo standard error, which holds only if it is `reliable`.
    problems : tuple of str
        A sentence for each failed check.
    notes : tuple of str
        What else a reader should know, such as that the prior was normalised.
    method : {"normal", "warp3", "exact"}
    overlap : float
        How many effective draws the posterior and the proposal have in common.
    log_prior_mass : float
        What was subtracted because PyMC left the prior unnormalised.
    """

    log_evidence: float
    method: str
    overlap: float
    log_prior_mass: float
    observations: Observations
    title: str

    def __repr__(self) -> str:
        return f"Log evidence {self.log_evidence:z.3f} (SE {self.se:.2g}). {self._verdict}"


def judge(estimate: Estimate) -> list[str]:
    """Give a sentence for each check of the bridge that fails."""
    if not estimate.converged:
        return [
            "The bridge's iteration did not converge, as when no proposal is possible under the "
            "model. Give each constrained parameter a transform."
        ]
    problems = []
    remedy = "sample more draws, or reparameterise so that the posterior is nearer to normal."
    if estimate.overlap < MIN_OVERLAP:
        problems.append(
            f"The posterior and the proposal overlap in {estimate.overlap:.1f} draws, under the "
            f"{MIN_OVERLAP} needed, so the error may be far above the SE; {remedy}"
        )
    elif not estimate.se < MAX_SE:
        problems.append(f"The SE is {estimate.se:.2f}, and must be under {MAX_SE}; {remedy}")
    if estimate.misfit > MAX_MISFIT:
        problems.append(
            "The draws do not follow this model's density: they are from other priors or data, "
            "or from an approximation such as ADVI, or they miss part of the posterior. "
            "Sample this very model with MCMC."
        )
    return problems
