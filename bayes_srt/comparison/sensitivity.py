"""How a Bayes factor depends on the width of the default priors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.arguments import Seed
from bayes_srt.comparison.entries import evidence_of
from bayes_srt.comparison.factor import factor_of, name_pair
from bayes_srt.evidence.bridge import estimate_evidence
from bayes_srt.evidence.options import Options
from bayes_srt.evidence.result import Evidence
from bayes_srt.fitting.sampling import draw_parameters
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.models.rebuild import as_built, rebuild
from bayes_srt.posterior.chains import warn
from bayes_srt.posterior.parallel import count_cores
from bayes_srt.results.fit import Fit

_WIDTHS = (0.1, 10)


def prior_sensitivity(
    first: Fit,
    second: Fit,
    *,
    widths: Sequence[float] = (0.5, 2.0),
    random_seed: Seed = None,
    cores: int | None = None,
    progressbar: bool = True,
) -> pd.DataFrame:
    """Fit two models again with narrower and wider default priors, and follow their Bayes factor.

    A width multiplies the SD of every default prior, which for a lognormal one is that of the
    log. Where that SD is learned, it multiplies its median. The uniform prior of ρ, and priors
    that you set, stay as they are.

    Parameters
    ----------
    first, second : Fit
    widths : sequence of float
        From 0.1 to 10. Each costs a fit of both models. Width 1 is always shown, and costs none.
    random_seed : int or numpy.random.Generator, optional
    cores : int, optional
        By default, all.
    progressbar : bool

    Returns
    -------
    DataFrame
        By width: ``log_bf`` of the first model over the second, its ``se``, its ``change`` from
        width 1, which model it ``favours`` with what ``strength``, whether it is ``reliable``,
        each model's log evidence, and ``notes`` with the reason for any doubt.

    Warns
    -----
    ConvergenceWarning
        If a row is not reliable.
    """
    asked = np.atleast_1d(widths)
    if (
        asked.dtype.kind not in "iuf"
        or asked.ndim > 1
        or not ((asked >= _WIDTHS[0]) & (asked <= _WIDTHS[1])).all()
    ):
        raise ValueError(
            f"`widths` must be numbers from {_WIDTHS[0]} to {_WIDTHS[1]}; got {widths!r}."
        )
    fits = name_pair(first, second)
    for name, fit in fits.items():
        if not (isinstance(fit, Fit) and as_built(fit.model)):
            raise TypeError(
                "Only a Fit of a factory's model, with nothing added, can be fitted again, and "
                f"{name} is not one. Build it with other priors yourself, and use bayes_factor."
            )
        if fit.family.priors:
            raise TypeError(
                f"All the priors of {name} are your own, so a width would change none. Build it "
                "with other priors yourself, and use bayes_factor."
            )
    rng, cores = np.random.default_rng(random_seed), count_cores(cores)
    by_width = {1.0: evidence_of(fits)}
    for width in np.setdiff1d(asked, [1.0]).tolist():
        by_width[width] = {
            name: _refit(fit, width, rng, cores, progressbar) for name, fit in fits.items()
        }

    table = pd.DataFrame(map(_row, by_width.values()), pd.Index(list(by_width), name="width"))
    table = table.sort_index()
    table.insert(2, "change", table["log_bf"] - table.loc[1.0, "log_bf"])
    for width, reason in table.loc[~table["reliable"], "notes"].items():
        warn(f"The Bayes factor at width {width:g} is NOT reliable. {reason}")
    return table


def _row(pair: dict[str, Evidence]) -> dict[str, Any]:
    factor, (first, second) = factor_of(pair), pair.values()
    shown = "log_bf", "se", "favours", "strength", "reliable"
    return {name: getattr(factor, name) for name in shown} | {
        "log_evidence_first": first.log_evidence,
        "log_evidence_second": second.log_evidence,
        "notes": " ".join(factor.problems + factor.notes),
    }


def _refit(
    fit: Fit, width: float, rng: np.random.Generator, cores: int, progressbar: bool
) -> Evidence:
    explicit = fit.likelihood.graph.description.own_traits
    model = rebuild(fit.model, prior_width=width, explicit=explicit)
    idata, diagnostics = draw_parameters(Likelihood(model), {}, 4, rng, cores, progressbar)
    return estimate_evidence(model, idata, Options(cores=cores), diagnostics.problems)
