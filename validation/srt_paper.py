"""The simulation of Tijmstra and Bolsinova (section 5): how well four models recover ability."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayes_srt import models
from bayes_srt.fitting.maximum import maximize
from bayes_srt.models.simulation import simulate
from bayes_srt.plots import style
from bayes_srt.posterior.chains import ConvergenceWarning
from bayes_srt.results.diagnostics import ItemWarning

REPLICATIONS, N_PERSONS = 1000, 1000
MODELS = ["srt_1d", "srt_2d", "hierarchical", "irtree"]
INTERCEPTS = np.array([[0, 0, 0], [1.5, 1.5, 0], [-1.5, -1.5, 0], [0, 1.5, 1.5], [0, -1.5, -1.5]])
_FACTORS = ["speed_slope", "n_items", "rho"]

# By condition, and by model in the order above: bias, variance, MSE and reliability, in
# thousandths. The tables print ρ as 0, .2 and .5, for what the text gives as 0, .5 and -.5.
_PRINTED = {
    (0, 20, 0.0): "127 145 177 825  127 145 178 825  148 165 212 791  129 155 198 811",
    (0, 40, 0.0): "067 088 099 903  067 089 099 903  077 105 122 882  066 098 117 892",
    (1, 20, 0.0): "193 140 230 835  140 148 199 804  167 166 232 789  143 160 209 796",
    (1, 20, 0.5): "201 140 228 836  151 140 193 810  181 154 224 798  155 148 204 806",
    (1, 20, -0.5): "207 140 233 836  151 140 192 810  182 154 225 798  155 148 202 806",
    (1, 40, 0.0): "181 086 159 908  077 095 115 886  125 106 143 880  077 103 121 883",
    (1, 40, 0.5): "200 083 163 913  088 091 112 890  138 098 140 886  091 096 117 887",
    (1, 40, -0.5): "199 082 168 914  087 092 115 889  136 098 143 886  089 098 121 886",
}
CONDITIONS = [dict(zip(_FACTORS, cell, strict=True)) for cell in _PRINTED]


def true_persons(rho: float) -> pd.DataFrame:
    """Give the persons, who stay the same over replications, as bias is per person.

    Their means, SDs and correlation are exact, since a model cannot tell a sample's from the
    population's, and would count the difference as bias.
    """
    z = np.random.default_rng(0).standard_normal((N_PERSONS, 2))
    z = np.linalg.qr(z - z.mean(axis=0))[0] * np.sqrt(N_PERSONS)
    return pd.DataFrame({"ability": z[:, 0], "speed": z @ [rho, np.sqrt(1 - rho**2)]})


def replicate(rng: np.random.Generator, speed_slope: int, n_items: int, rho: float) -> pd.DataFrame:
    """Fit the four models to one data set; return a row for each, with its EAPs as an array."""
    truth: dict[str, Any] = {"ability_slope": 0.5, "intercept": np.resize(INTERCEPTS, (n_items, 3))}
    truth |= {"speed_slope": speed_slope, "rho": rho} if speed_slope else {}
    factory, traits = getattr(models, "srt_2d" if speed_slope else "srt_1d"), true_persons(rho)
    data, _ = simulate(
        factory, truth, n_persons=N_PERSONS, deadline=20, traits=traits, random_seed=rng
    )
    rows = []
    with warnings.catch_warnings():
        for category in ConvergenceWarning, ItemWarning:  # without speed, its slopes go to zero
            warnings.simplefilter("ignore", category)
        for name in MODELS:
            fit = maximize(getattr(models, name)(data), standard_errors=False, cores=1)
            eap = fit.persons()["ability"].to_numpy(np.float32)
            rows.append((name, fit.converged, fit.reliability()["ability"], eap))
    return pd.DataFrame(rows, columns=["model", "converged", "reliability", "eap"])


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Give the paper's Tables 1 and 2 as one, beside the printed values."""
    rows = {}
    for (*cell, name), own in results.groupby([*_FACTORS, "model"], sort=False):
        error = np.stack(own["eap"]) - true_persons(cell[-1])["ability"].to_numpy()
        ours = {
            "bias": abs(error.mean(axis=0)).mean(),
            "variance": error.var(axis=0, ddof=1).mean(),
            "mse": (error**2).mean(),
            "reliability": own["reliability"].mean(),
        }
        printed = np.array(_PRINTED[tuple(cell)].split(), int).reshape(4, 4)[MODELS.index(name)]
        row: dict[str, float] = {}
        for (key, value), theirs in zip(ours.items(), printed / 1000, strict=True):
            row |= {key: value, f"{key}_printed": theirs}
        rows[*cell, name] = row | {"replications": len(own), "converged": own["converged"].sum()}
    return {"recovery": pd.DataFrame.from_dict(rows, "index").rename_axis([*_FACTORS, "model"])}


def figures(results: pd.DataFrame) -> dict[str, Figure]:
    """Give its Figures 2 and 3: each person's mean estimate against their ability."""
    drawn = {}
    for name, slope in ("without_speed", 0), ("with_speed", 1):
        own = results[(results[_FACTORS] == [slope, 40, 0]).all(axis=1)]
        drawn[name], axes = style.panels(4, 2, (2.9, 2.7), sharex=True, sharey=True)
        for ax, model in zip(axes, MODELS, strict=True):
            mean = np.stack(own.loc[own["model"] == model, "eap"]).mean(axis=0)
            ax.scatter(true_persons(0)["ability"], mean, color=style.BLUE, **style.dots(len(mean)))
            ax.axline((0, 0), slope=1, color=style.GREY, linewidth=0.7, linestyle="--")
            ax.set_title(model, fontsize="medium")
        drawn[name].supxlabel("True ability", fontsize="medium")
        drawn[name].supylabel("Mean estimate", fontsize="medium")
    return drawn
