"""The simulation of Xin et al. (section 5), with the screen added, and an example like theirs."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.special import ndtri

from bayes_srt.data import ResponseData
from bayes_srt.detection.screening import screen
from bayes_srt.detection.statistics import speed_shift_test
from bayes_srt.plots import style
from bayes_srt.posterior.chains import ConvergenceWarning

REPLICATIONS, N_PERSONS, N_ITEMS = 20, 1000, 100
SHIFTS = {"low": (0.2, 0.35), "medium": (0.35, 0.5), "high": (0.5, 1)}
CONDITIONS = {"shift": list(SHIFTS), "n_suspect": [10, 20, 30], "n_affected": [50, 100, 200]}
# The power that the paper's text gives for 20 suspect items, by shift.
_PRINTED = {"SLR": (0.657, 0.948, 0.944), "BF": (0.710, 0.962, 0.965), "PP": (0.596, 0.814, 0.822)}
_PRIOR = {"speed_sd": 1}
_CENTRED = {"speed_mean": 0, "shift_mean": 0}  # as the tests of one person assume
_SHORT: dict[str, Any] = {"chains": 2, "draws": 500, "cores": 1, "progressbar": False}


def replicate(
    rng: np.random.Generator, shift: str, n_suspect: int, n_affected: int
) -> pd.DataFrame:
    """Test one data set with its items known; return the rates of each method and threshold."""
    beta, alpha = rng.normal([[3.97], [2.04]], [[0.33], [0.28]], (2, N_ITEMS))
    suspect, affected = np.arange(N_ITEMS) < n_suspect, np.arange(N_PERSONS) < n_affected
    extra = np.outer(affected * rng.uniform(*SHIFTS[shift], N_PERSONS), suspect)
    speed = rng.normal(size=(N_PERSONS, 1)) + extra
    data = ResponseData.from_arrays(rt=np.exp(beta - speed + rng.normal(size=speed.shape) / alpha))
    items = pd.DataFrame({"time_intensity": beta, "time_precision": alpha})

    with warnings.catch_warnings(action="ignore"):  # a fifth of the persons make the cohort drift
        test = speed_shift_test(data, suspect, items=items, prior=_PRIOR)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is counted
        screened = screen(data, suspect, fixed=items, priors=_CENTRED, random_seed=rng, **_SHORT)
    flags = {("screen", "FDR 5%"): screened.persons()["flagged"]}
    columns = {
        "SLR": ("slr", "slr_flag"),
        "BF": ("log_bf", "paper_bf_flag"),
        "PP": ("pp", "paper_pp_flag"),
    }
    for method, (statistic, flag) in columns.items():
        flags[method, "paper's"] = test[flag]
        flags[method, "equal"] = test[statistic] > test[statistic][~affected].quantile(0.95)
    rows = [
        {
            "method": method,
            "threshold": threshold,
            "power": flagged[affected].mean(),
            "false_positive_rate": flagged[~affected].mean(),
            "false_discovery_rate": flagged[~affected].sum() / max(flagged.sum(), 1),
            "converged": method != "screen" or screened.fit.diagnostics.converged,
        }
        for (method, threshold), flagged in flags.items()
    ]
    return pd.DataFrame(rows)


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Average the rates by condition, and set those for 20 suspect items beside the printed."""
    keys, rates = ["method", "threshold"], results.drop(columns="replication")
    twenty = rates[rates["n_suspect"] == 20].drop(columns=["n_suspect", "n_affected"])
    twenty = twenty.groupby(["shift", *keys], sort=False).mean()
    twenty["power_printed"] = pd.Series(
        {
            (shift, method, "paper's"): power
            for method, powers in _PRINTED.items()
            for shift, power in zip(SHIFTS, powers, strict=True)
        }
    )
    return {
        "rates": rates.groupby([*CONDITIONS, *keys], sort=False).mean(),
        "twenty_items": twenty,
        "example": example(),
    }


def example() -> pd.DataFrame:
    """Test eight persons who know 0 to 7 of the last 10 of 20 items, with β = 2 and α = 1.

    All have the same times otherwise, at ten normal quantiles in each half. A known item takes
    an eighth of its time.
    """
    usual = np.exp(2 + np.tile(ndtri((np.arange(10) + 0.5) / 10), 2))
    known = (np.arange(20) >= 10) & (np.arange(20) < 10 + np.arange(8)[:, None])
    data = ResponseData.from_arrays(rt=usual / 8.0**known)
    items = pd.DataFrame({"time_intensity": 2.0, "time_precision": 1.0}, data.items)
    table = speed_shift_test(data, range(10, 20), items=items, prior=_PRIOR)
    speeds = ["speed_secure", "speed_suspect", "speed_all"]
    return table.assign(bf=np.exp(table["log_bf"]))[
        [*speeds, "slr", "p_value", "bf", "pp"]
    ].rename_axis("known items")


def figures(results: pd.DataFrame) -> dict[str, Figure]:
    """Plot power against the number of suspect items, at each method's own threshold."""
    own = results[results["threshold"] != "equal"]
    power = own.groupby(["shift", "method", "n_suspect"])["power"].mean()
    figure, axes = style.panels(3, 3, (2.4, 3.0), sharey=True)
    for ax, (shift, (low, high)) in zip(axes, SHIFTS.items(), strict=True):
        for k, method in enumerate([*_PRINTED, "screen"]):
            ax.plot(
                power[shift, method], color=style.COLOURS[k], marker=style.MARKERS[k], label=method
            )
        ax.set(xticks=CONDITIONS["n_suspect"], ylim=(0, 1.03))
        ax.set_title(f"Shifts of {low} to {high}", fontsize="medium")
    axes[0].set_ylabel("Power")
    figure.supxlabel("Suspect items, of 100", fontsize="medium")
    style.legend(figure, axes[0], columns=4)
    return {"power": figure}
