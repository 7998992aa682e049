"""Whether the slopes' default prior suits items that differ much, and a speed that matters little.

A prior that pools too hard misses the smallest slopes. One that pools too little makes every
item pay for a weak speed, and turns the Bayes factor against it.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayes_srt as bs

REPLICATIONS, N_ITEMS, PROB = 12, 20, 0.94
CONDITIONS = {"design": ["two_pl", "srt_2d", "weak speed"]}
_FIT: dict[str, Any] = {"chains": 2, "draws": 500, "cores": 1, "progressbar": False}


def replicate(rng: np.random.Generator, design: str) -> pd.DataFrame:
    """Fit one data set. Return a row per slope, or the log Bayes factor for speed."""
    slopes = ["ability_slope", "speed_slope"][: 1 + (design != "two_pl")]
    factory = bs.models.two_pl if design == "two_pl" else bs.models.srt_2d
    truth: dict[str, Any] = {name: rng.lognormal(-0.5, 0.8, N_ITEMS) for name in slopes}
    if design == "weak speed":
        truth = {"ability_slope": 0.5, "speed_slope": 0.3}
    truth["intercept"] = rng.normal(0, 1, N_ITEMS if design == "two_pl" else (N_ITEMS, 3))
    truth |= {} if design == "two_pl" else {"rho": 0.3}
    n_persons = 1000 if design == "weak speed" else 500
    data, _ = bs.simulate(factory, truth, n_persons=n_persons, deadline=20, random_seed=rng)
    with warnings.catch_warnings(action="ignore"):  # the runs are short, and some items flat
        fit = bs.sample(factory(data), random_seed=rng, **_FIT)
        if design == "weak speed":
            simpler = bs.sample(bs.models.srt_1d(data), random_seed=rng, **_FIT)
            return pd.DataFrame({"log_bf": [bs.bayes_factor(fit, simpler).log_bf]})
    items = fit.items(PROB)
    return pd.concat(
        pd.DataFrame(
            {
                "covered": (items[f"{name}_lower"] < truth[name])
                & (truth[name] < items[f"{name}_upper"]),
                "smallest": truth[name] <= np.quantile(truth[name], 0.2),
            }
        )
        for name in slopes
    ).reset_index(drop=True)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Give the coverage by design, and the range of the Bayes factors."""
    slopes = results.dropna(subset="covered").astype({"covered": float, "smallest": bool})
    coverage = {
        name: rows.groupby("design")["covered"].agg(["mean", "size"])
        for name, rows in (("all", slopes), ("smallest fifth", slopes[slopes["smallest"]]))
    }
    factors = results["log_bf"].dropna()
    summary = pd.concat([factors.describe(), pd.Series({"for speed": (factors > 0).sum()})])
    return {"coverage": pd.concat(coverage, axis=1), "bayes_factor": summary.to_frame("log_bf")}


def figures(results: pd.DataFrame) -> dict[str, Figure]:
    """Give none: the tables say it all."""
    return {}
