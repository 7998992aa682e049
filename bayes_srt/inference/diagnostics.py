"""Whether a set of draws can be trusted."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayes_srt.data.errors import PACKAGE, quote
from bayes_srt.inference.accuracy import TOLERANCE, worst_lattice_error
from bayes_srt.inference.likelihood import Likelihood
from bayes_srt.marginal import Lattice

MAX_RHAT = 1.01
MIN_ESS = 400


class ConvergenceWarning(UserWarning):
    """A fit's numbers may be wrong, or some of them have no finite value."""


class ItemWarning(UserWarning):
    """An item measures nothing, or the reverse of the others."""


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Give a warning that points at the user's own line."""
    warnings.warn(message, category, skip_file_prefixes=(PACKAGE,))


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
    """

    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    lattice_error: float
    problems: tuple[str, ...]

    @property
    def converged(self) -> bool:
        """Whether every check passed."""
        return not self.problems

    def __str__(self) -> str:
        figures = (
            f"{'Converged' if self.converged else 'NOT converged'}: R-hat {self.max_rhat:.4f}, "
            f"bulk ESS {self.min_ess_bulk:,.0f}, tail ESS {self.min_ess_tail:,.0f}, "
            f"{self.divergences} divergences, lattice error {self.lattice_error:.1g}."
        )
        return " ".join([figures, *self.problems])


def diagnose(likelihood: Likelihood, idata: xr.DataTree, cores: int) -> Diagnostics:
    """Judge the draws of the free parameters, whose first dimensions are chain and draw."""
    posterior = idata["posterior"].to_dataset()
    lattice = Lattice(*posterior.attrs.get("lattice", ()))
    lattice_error = 0.0
    if not likelihood.explicit:
        lattice_error = worst_lattice_error(likelihood, posterior, lattice, cores)
    stats: Any = idata.children.get("sample_stats", {})
    divergences = int(np.sum(stats.get("diverging", 0)))
    free = posterior[likelihood.names]
    shape = free.sizes["chain"], free.sizes["draw"], -1
    draws = np.concatenate([v.to_numpy().reshape(shape) for v in free.values()], axis=2)
    axes = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(all="ignore"):  # a stuck chain has no variance
        rhat = array_stats.rhat(draws, **axes)
        bulk = array_stats.ess(draws, method="bulk", **axes)
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)

    problems = reversed_traits(likelihood, posterior)
    if shape[0] == 1:
        problems.append("Convergence cannot be checked with one chain; sample at least 2.")
    elif not rhat.max() <= MAX_RHAT:
        worst = _element(free, rhat.argmax())
        problems.append(f"R-hat exceeds {MAX_RHAT} for {worst}; raise `draws` and `tune`.")
    if not (ess := np.minimum(bulk, tail)).min() >= MIN_ESS:
        problems.append(
            f"ESS is under {MIN_ESS} for {_element(free, ess.argmin())}; raise `draws`."
        )
    if divergences:
        problems.append("Divergences can bias the draws; raise `target_accept`, or tighten priors.")
    if not lattice_error <= TOLERANCE:
        problems.append(
            f"The likelihood errs by more than {TOLERANCE}; fit with bayes_srt.sample, "
            "which refines the lattice."
        )
    worst_ess = float(bulk.min()), float(tail.min())
    return Diagnostics(float(rhat.max()), *worst_ess, divergences, lattice_error, tuple(problems))


def reversed_traits(likelihood: Likelihood, draws: Mapping[Any, Any]) -> list[str]:
    """Name the slopes that add up to less than zero in over 1% of some draws."""
    anchored = likelihood.parts.blueprint.anchored  # then the direction is the user's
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
