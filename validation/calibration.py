"""Simulation-based calibration (Talts et al. 2018) of every factory and part.

If parameters come from the prior and data from them, a true value's rank among its posterior
draws is uniform.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
from matplotlib.figure import Figure
from scipy.stats import chisquare

from bayes_srt import models
from bayes_srt.data import ResponseData
from bayes_srt.fitting.sampling import sample
from bayes_srt.graphs import PLAIN_NUMPY
from bayes_srt.models import parts
from bayes_srt.models.description import graph_of
from bayes_srt.models.simulation import simulate
from bayes_srt.plots import style

REPLICATIONS, N_PERSONS, N_ITEMS = 100, 60, 6
CONDITIONS = {"model": [*(name for name in models.__all__ if name != "custom"), *parts.__all__]}
_DRAWS, _THINNED, _BINS = 990, 99, 10


def _design(model: str) -> tuple[float | None, dict[str, Any], dict[str, Any]]:
    """Return a deadline, options, and priors in place of those that depend on the data."""
    times = pm.Normal.dist(2, 1)
    own: dict[str, tuple[float | None, dict[str, Any], dict[str, Any]]] = {
        "two_pl": (None, {}, {}),
        "continuous_srt_2d": (20, {}, {"speed_intercept": pm.Normal.dist(0, 3)}),
        "lognormal": (60, {}, {"time_intensity": times}),
        "lognormal_hierarchical": (None, {}, {"time_intensity": times}),
        "speed_shift": (None, {"suspect": [0, 1, 2]}, {"average_time_intensity": times}),
    }
    if model in parts.__all__:
        part = parts.factor("text", [0, 1, 2]) if model == "factor" else model
        short = {
            "rapid_guessing": {"guess_time": pm.Uniform.dist(0, 2)},
            "time_floor": {"floor_time": pm.LogNormal.dist(0, 0.7)},
        }
        deadline = 20 if model == "hurrying" else 60
        return deadline, {"parts": [part]}, {"time_intensity": times} | short.get(model, {})
    return own.get(model, (20, {}, {}))


def replicate(rng: np.random.Generator, model: str) -> pd.DataFrame:
    """Rank the first element of each parameter, and the first person's traits."""
    factory = models.lognormal_hierarchical if model in parts.__all__ else getattr(models, model)
    deadline, options, priors = _design(model)
    cells = np.ones((2, N_ITEMS))
    probe = ResponseData.from_arrays(cells, 5 * cells, deadline=deadline)
    graph = graph_of(prior := factory(probe, **options, priors=priors))
    declared = [parameter.name for parameter in graph.description.parameters]
    variables = {v.name: v for v in prior.free_RVs if v.ndim == 0}  # the hyperparameters too
    variables |= {name: graph.values[name] for name in declared}
    drawn = pm.draw([*variables.values()], random_seed=rng, mode=PLAIN_NUMPY)
    truth = dict(zip(variables, drawn, strict=True))
    data, persons = simulate(
        factory,
        {name: truth[name] for name in declared},
        n_persons=N_PERSONS,
        deadline=deadline,
        random_seed=rng,
        **options,
    )
    run: dict[str, Any] = {"chains": 2, "draws": _DRAWS // 2, "cores": 1, "progressbar": False}
    try:
        with warnings.catch_warnings(action="ignore"):  # odd items; convergence is counted
            fit = sample(factory(data, **options, priors=priors), random_seed=rng, **run)
    except FloatingPointError:  # the table counts these too
        return pd.DataFrame(
            {"rank": np.nan, "converged": False}, pd.Index([*truth], name="quantity")
        )
    truth |= {trait: persons[trait].to_numpy() for trait in fit.family.traits}
    first = {
        name: fit.draws_of(name).reshape(_DRAWS, -1)[:: _DRAWS // _THINNED, 0] for name in truth
    }
    ranks = {name: np.sum(draws < truth[name].flat[0]) for name, draws in first.items()}
    table = pd.Series(ranks, name="rank").rename_axis("quantity").to_frame()
    return table.assign(converged=fit.diagnostics.converged)


def _counts(results: pd.DataFrame) -> pd.DataFrame:
    bins = results["rank"] * _BINS // (_THINNED + 1)
    counts = pd.crosstab([results["model"], results["quantity"]], bins)
    return counts.reindex(columns=range(_BINS), fill_value=0)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Test each histogram for uniformity by chi-square, with Bonferroni's correction."""
    counts = _counts(results)
    table = counts.assign(p_value=chisquare(counts, axis=1).pvalue)
    table["corrected"] = (table["p_value"] * len(table)).clip(upper=1)
    groups = results.assign(refused=results["rank"].isna()).groupby(["model", "quantity"])
    table["converged"], table["refused"] = groups["converged"].mean(), groups["refused"].sum()
    return {"ranks": table}


def figures(results: pd.DataFrame) -> dict[str, Figure]:
    """Plot each model's histograms, added up over its quantities."""
    pooled = _counts(results).groupby("model").sum()
    figure, axes = style.panels(len(pooled), 4, (1.9, 1.5), sharex=True, sharey=True)
    for ax, (model, counts) in zip(axes, pooled.iterrows(), strict=True):
        ax.bar(10 * counts.index + 5, counts / counts.mean(), 9, color=style.BLUE)
        ax.axhline(1, color="black", linewidth=0.7)
        ax.set_title(str(model), fontsize="small")
    figure.supxlabel("Rank of the true value among 99 draws", fontsize="medium")
    figure.supylabel("Count over expected", fontsize="medium")
    return {"ranks": figure}
