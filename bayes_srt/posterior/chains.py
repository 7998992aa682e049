"""Whether chains have converged."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from bayes_srt.arrays import Floats
from bayes_srt.data.errors import PACKAGE

MAX_RHAT = 1.01
MIN_ESS = 400


class ConvergenceWarning(UserWarning):
    """A result's numbers may be wrong, or some of them have no finite value."""


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Give a warning that points at the user's own line."""
    warnings.warn(message, category, skip_file_prefixes=(PACKAGE,))


class Convergence(NamedTuple):
    """The worst figures over all parameters, and a sentence for each failed check."""

    max_rhat: float
    min_ess_bulk: float
    min_ess_tail: float
    divergences: int
    problems: list[str]


def check_chains(draws: Floats, name: Callable[[int], str], idata: xr.DataTree) -> Convergence:
    """Judge draws (chain, draw, parameter), given a function that names a parameter."""
    stats: Any = idata.children.get("sample_stats", {})
    divergences = int(np.sum(stats.get("diverging", 0)))
    axes = {"chain_axis": 0, "draw_axis": 1}
    with np.errstate(all="ignore"):  # a stuck chain has no variance
        rhat = array_stats.rhat(draws, **axes)
        bulk = array_stats.ess(draws, method="bulk", **axes)
        tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes)

    problems = []
    if len(draws) == 1:
        problems.append("Convergence cannot be checked with one chain; sample at least 2.")
    elif not rhat.max() <= MAX_RHAT:
        worst = name(rhat.argmax())
        problems.append(f"R-hat exceeds {MAX_RHAT} for {worst}; raise `draws` and `tune`.")
    if not (ess := np.minimum(bulk, tail)).min() >= MIN_ESS:
        problems.append(f"ESS is under {MIN_ESS} for {name(ess.argmin())}; raise `draws`.")
    if divergences:
        problems.append("Divergences can bias the draws; raise `target_accept`, or tighten priors.")
    return Convergence(
        float(rhat.max()), float(bulk.min()), float(tail.min()), divergences, problems
    )
