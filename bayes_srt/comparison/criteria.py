"""What a fit adds to a comparison beside its evidence."""

import warnings
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from bayes_srt.data import DataError
from bayes_srt.data.labels import spelling
from bayes_srt.fitting.maximum import maximize
from bayes_srt.models.likelihood import Likelihood, lattice_of
from bayes_srt.models.rebuild import marginal_form
from bayes_srt.posterior.chains import ConvergenceWarning
from bayes_srt.posterior.parallel import count_cores, serial_blas, thread_map
from bayes_srt.results.diagnostics import ItemWarning
from bayes_srt.results.fit import Fit

_HIGH_K = 0.7
_NODE_ERROR = 0.005  # in a person's log-likelihood


class Criteria(NamedTuple):
    """Figures by column, the ELPD by person, and any caveats."""

    columns: dict[str, float]
    elpd: pd.Series | None
    notes: list[str]


_known: WeakKeyDictionary[Fit, Criteria] = WeakKeyDictionary()


def criteria_of(fit: Fit) -> Criteria:
    """Compute a fit's criteria, once."""
    if fit not in _known:
        _known[fit] = _criteria(fit)
    return _known[fit]


def _criteria(fit: Fit) -> Criteria:
    columns = fit.reliability().add_suffix("_reliability").to_dict()
    model = marginal_form(fit.model)
    if model is None or model.potentials or len(model.observed_RVs) > 1:
        note = "No ELPD, AIC or BIC: the likelihood is not a product of integrals over persons."
        return Criteria(columns, None, [note])

    loo = leave_one_out(Likelihood(model), fit)
    columns["pareto_k"], notes = loo["pareto_k"].max(), []
    if n_high := (loo["pareto_k"] > _HIGH_K).sum():
        notes.append(
            f"The ELPD may be too high: Pareto k exceeds {_HIGH_K} for {n_high:,} of the persons."
        )
    if fit.family.parts:
        note = "No AIC or BIC: the parts' parameters are pooled, and so cannot be counted."
        return Criteria(columns, loo["elpd"], [*notes, note])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the notes say it
            warnings.simplefilter("ignore", ItemWarning)  # the fit has said it
            ml = maximize(model)
    except (DataError, FloatingPointError) as error:
        return Criteria(columns, loo["elpd"], [*notes, f"No AIC or BIC: {error}"])
    columns |= {"aic": ml.aic, "bic": ml.bic, "n_parameters": ml.n_parameters}
    if ml.problems():
        kind = "a supremum of the likelihood" if ml.converged else "a search that did not converge"
        notes.append(f"AIC and BIC rest on {kind}; bayes_srt.maximize says why.")
    return Criteria(columns, loo["elpd"], notes)


def leave_one_out(likelihood: Likelihood, fit: Fit) -> pd.DataFrame:
    """Predict each person who responded from the others, by Pareto-smoothed importance sampling."""
    posterior = fit.idata["posterior"].to_dataset()
    points, lattice = likelihood.points(likelihood.thinned(posterior)), lattice_of(posterior)

    def table(piece: Likelihood) -> pd.DataFrame:
        rule = piece.rule(points, lattice, _NODE_ERROR)
        answered = piece.data.responses_per_person > 0
        terms = thread_map(lambda p: piece(p).by_person(rule)[answered], points, count_cores(None))
        elpd, k, _ = array_stats.loo(np.stack(terms, axis=1)[:, None, :])
        return pd.DataFrame(
            {"elpd": elpd, "pareto_k": k}, piece.data.persons[answered].map(spelling)
        )

    with serial_blas():
        return pd.concat(map(table, likelihood.pieces(len(points))))
