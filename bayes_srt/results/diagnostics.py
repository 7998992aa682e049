"""Whether a set of draws can be trusted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from bayes_srt.data.errors import quote
from bayes_srt.models.likelihood import Likelihood, lattice_of
from bayes_srt.posterior.chains import check_chains
from bayes_srt.results.integration_error import TOLERANCE, worst_lattice_error


class ItemWarning(UserWarning):
    """An item measures nothing, or the reverse of the others."""


@dataclass(frozen=True)
class Diagnostics:
    """Convergence of the model's free parameters, and the accuracy of the likelihood.

    Attributes
    ----------
    max_rhat, min_ess_bulk, min_ess_tail : float
        The worst rank-normalised split R-hat and effective sample sizes.
    divergences : int
    lattice_error : float
        The largest error found in the total log-likelihood; 0 with explicit persons.
    problems : tuple of str
        A sentence for each failed check, with its remedy.
    pareto_k : float or None
        That of the importance weights under ``method="laplace"``; None for draws by MCMC.
    """

    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    lattice_error: float
    problems: tuple[str, ...]
    pareto_k: float | None = None

    @property
    def converged(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    def __str__(self) -> str:
        own = f"{self.divergences} divergences"
        if self.pareto_k is not None:
            own = f"Pareto k {self.pareto_k:.2f} (Laplace)"
        figures = (
            f"{'Converged' if self.converged else 'NOT converged'}: R-hat {self.max_rhat:.4f}, "
            f"bulk ESS {self.min_ess_bulk:,.0f}, tail ESS {self.min_ess_tail:,.0f}, "
            f"{own}, lattice error {self.lattice_error:.1g}."
        )
        return " ".join([figures, *self.problems])


def diagnose(
    likelihood: Likelihood, idata: xr.DataTree, cores: int, lattice_error: float | None = None
) -> Diagnostics:
    """Judge the draws of the free parameters, whose first dimensions are chain and draw."""
    posterior = idata["posterior"].to_dataset()
    if lattice_error is None:
        lattice_error = worst_lattice_error(likelihood, posterior, lattice_of(posterior), cores)
    free = posterior[likelihood.names]
    shape = free.sizes["chain"], free.sizes["draw"], -1
    draws = np.concatenate([v.to_numpy().reshape(shape) for v in free.values()], axis=2)
    chains = check_chains(draws, partial(_element, free), idata)
    problems = reversed_traits(likelihood, posterior) + chains.problems
    if not lattice_error <= TOLERANCE:
        problems.append(
            f"The likelihood errs by more than {TOLERANCE}; fit with bayes_srt.sample, "
            "which refines the lattice."
        )
    return Diagnostics(*chains[:4], lattice_error, tuple(problems), posterior.attrs.get("pareto_k"))


def reversed_traits(likelihood: Likelihood, draws: Mapping[Any, Any]) -> list[str]:
    """Name the slopes that add up to less than zero in over 1% of some draws."""
    anchored = likelihood.graph.description.known  # then the direction is the user's
    slopes = [p for p in likelihood.family.item_parameters if p.scales and p.name in draws]
    return [
        f"{slope.name} comes out negative on the whole, which reverses its trait. "
        "Give it a prior that favours positive values, such as pm.Normal.dist(0.6, 0.3)."
        for slope in slopes
        if slope.name not in anchored
        and np.mean(slope.direction(np.asarray(draws[slope.name])) < 0) > 0.01
    ]


def _element(free: xr.Dataset, position: int) -> str:
    names = [
        f"{name}[{', '.join(quote(v[d].values[k]) for d, k in zip(v.dims[2:], at, strict=True))}]"
        for name, v in free.items()
        for at in np.ndindex(v.shape[2:])
    ]
    return names[position].removesuffix("[]")
