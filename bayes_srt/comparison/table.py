"""One table that compares several models."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from bayes_srt.comparison.criteria import Criteria, criteria_of
from bayes_srt.comparison.entries import Entry, evidence_of
from bayes_srt.posterior.chains import warn
from bayes_srt.results.fit import Fit

_COLUMNS = [
    *("log_evidence", "se", "log_bf", "probability", "reliable"),
    *("elpd", "elpd_se", "elpd_diff", "elpd_diff_se", "pareto_k"),
    *("aic", "bic", "n_parameters", "ability_reliability", "speed_reliability", "notes"),
]


def compare(
    fits: Mapping[Any, Entry], *, prior_odds: Mapping[Any, float] | None = None
) -> pd.DataFrame:
    """Compare models by their evidence, their predictions and their reliability.

    Parameters
    ----------
    fits : mapping from name to Fit or Evidence
        Two or more models that explain the same observations.
    prior_odds : mapping from name to float, optional
        Each model's prior weight. Those left out have 1.

    Returns
    -------
    DataFrame
        By model, the most probable first:

        - ``log_evidence`` and its ``se``; ``log_bf`` against the first row; and the posterior
          ``probability`` among these models.
        - ``reliable``: whether the row's evidence is. ``notes`` gives the reason if not, and
          any other caveat.
        - ``elpd`` with a person left out at a time, and ``elpd_se``; ``elpd_diff`` from the
          highest, and ``elpd_diff_se``; the largest ``pareto_k``, which should be under 0.7.
        - ``aic``, ``bic`` and ``n_parameters``, from `maximize`.
        - ``ability_reliability`` and ``speed_reliability``. A wrong model can show the higher.

        The last three groups need a Fit.

    Raises
    ------
    DataError
        If two of the models explain different things.

    Warns
    -----
    ConvergenceWarning
        If any evidence is not reliable, for then no probability is.
    """
    if not isinstance(fits, Mapping) or len(fits) < 2:
        raise TypeError("Pass a dict of two fits or more, as in {'1D': fit_1d, '2D': fit_2d}.")
    log_odds = _log_odds(list(fits), {} if prior_odds is None else prior_odds)
    evidence = evidence_of(fits)
    criteria = {name: criteria_of(fit) for name, fit in fits.items() if isinstance(fit, Fit)}
    doubtful = [name for name, e in evidence.items() if not e.reliable]

    log_evidence = np.array([e.log_evidence for e in evidence.values()])
    order = np.argsort(-(log_evidence + log_odds), kind="stable")
    rows = []
    for (name, e), probability in zip(
        evidence.items(), softmax(log_evidence + log_odds), strict=True
    ):
        notes = [] if e.reliable else [f"NOT reliable: {e.reason}"]
        if e.reliable and doubtful:
            notes.append(f"The probability rests on the unreliable evidence of {doubtful}.")
        own = criteria.get(name, Criteria({}, None, []))
        rows.append(
            {
                "log_evidence": e.log_evidence,
                "se": e.se,
                "log_bf": e.log_evidence - log_evidence[order[0]],
                "probability": probability,
                "reliable": e.reliable,
                **_predictive(own, list(criteria.values())),
                **own.columns,
                "notes": " ".join([*notes, *e.notes, *own.notes]),
            }
        )
    if doubtful:
        reasons = [f"For {name}: {evidence[name].reason}" for name in doubtful]
        warn(" ".join(["The model probabilities are NOT reliable.", *reasons]))
    table = pd.DataFrame(rows, pd.Index(list(fits), name="model", tupleize_cols=False))
    return table.iloc[order][[column for column in _COLUMNS if column in table]]


def _log_odds(names: list[Any], given: Mapping[Any, float]) -> np.ndarray:
    if not isinstance(given, Mapping) or not {*given} <= {*names}:
        raise ValueError(f"`prior_odds` must be a dict with names among {names}; got {given!r}.")
    if not all(isinstance(odds, Real) and 0 < odds < np.inf for odds in given.values()):
        raise ValueError(f"`prior_odds` must be positive numbers; got {given!r}.")
    return np.log([float(given.get(name, 1)) for name in names])


def _predictive(own: Criteria, everyone: list[Criteria]) -> dict[str, float]:
    if own.elpd is None:
        return {}
    best = max((other.elpd for other in everyone if other.elpd is not None), key=np.sum)
    columns = {}
    for name, by_person in ("elpd", own.elpd), ("elpd_diff", own.elpd - best):
        columns[name] = by_person.sum()
        columns[f"{name}_se"] = np.sqrt(len(by_person) * by_person.var())
    return columns
