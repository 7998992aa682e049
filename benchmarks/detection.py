"""The error rates and power of the detection methods.

Run ``python -m benchmarks.detection STUDY``. The placebos and ``suspects`` need the credential
data, which bayes_srt.datasets loads.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import bayes_srt as bs

N_PERSONS = 1000
# A quarter of the default draws. It moves a probability by about 0.01.
SHORT = {"chains": 2, "draws": 500, "cores": 1, "progressbar": False}


def in_parallel(function: Callable[..., Any], tasks: Iterable[Any]) -> list[Any]:
    """Run on every core, quietly."""
    with ProcessPoolExecutor(initializer=warnings.simplefilter, initargs=("ignore",)) as pool:
        return list(pool.map(function, tasks))


def simulate(
    rng: np.random.Generator, prevalence: float, leaked: np.ndarray, n_persons: int = N_PERSONS
) -> tuple[bs.ResponseData, pd.DataFrame, np.ndarray]:
    """Make a share of persons faster by 0.35 to 0.5, or for a negative share slower."""
    beta, alpha = rng.normal([[3.97], [2.04]], [[0.33], [0.28]], (2, len(leaked)))
    affected = np.arange(n_persons) < abs(prevalence) * n_persons
    shift = np.sign(prevalence) * affected * rng.uniform(0.35, 0.5, n_persons)
    speed = rng.normal(0, 0.16, (n_persons, 1)) + np.outer(shift, leaked)
    rt = np.exp(beta - speed + rng.normal(size=speed.shape) / alpha)
    items = pd.DataFrame({"time_intensity": beta, "time_precision": alpha})
    return bs.ResponseData.from_arrays(rt=rt), items, affected & (prevalence > 0)


def rates(screen: bs.Screen, affected: np.ndarray) -> dict[str, float]:
    """Judge a screen's flags by the truth."""
    flagged = screen.persons()["flagged"].to_numpy(bool)
    return {
        "flags": flagged.sum(),
        "fdr": np.sum(flagged & ~affected) / max(flagged.sum(), 1),
        "power": flagged[affected].mean() if affected.any() else np.nan,
    }


def one_simulation(task: tuple[float, int]) -> tuple[dict[str, float], pd.DataFrame]:
    """Screen 60 items, of which 20 leaked, with the items unknown and known."""
    prevalence, seed = task
    rng, leaked = np.random.default_rng([seed, round(100 + 100 * prevalence)]), np.arange(60) < 20
    data, items, affected = simulate(rng, prevalence, leaked)
    screen = bs.screen(data, leaked, random_seed=rng, **SHORT)
    row = {"prevalence": prevalence, **rates(screen, affected)}
    if prevalence > 0:
        centred = {"speed_mean": 0, "shift_mean": 0}
        known = bs.screen(data, leaked, fixed=items, priors=centred, random_seed=rng, **SHORT)
        row["power_known"] = rates(known, affected)["power"]
    return row, screen.persons()[["probability"]].assign(affected=affected)


def simulation(replications: int) -> None:
    """Print the false discovery rate, power and calibration. A negative prevalence is slower."""
    tasks = [(share, k) for share in (0, 0.05, 0.1, 0.2) for k in range(replications)]
    tasks += [(share, k) for share in (-0.02, -0.1) for k in range(replications // 4)]
    rows, persons = zip(*in_parallel(one_simulation, tasks), strict=True)
    print(pd.DataFrame(rows).groupby("prevalence").agg(["mean", "sem"]).round(3).to_string())
    pooled = pd.concat(persons)
    bins = pd.cut(pooled["probability"], [-1, 0.05, 0.2, 0.5, 0.8, 0.95, 1])
    print(pooled.groupby(bins).agg(["mean", "size"]).round(4))


def one_imperfect(seed: int) -> dict[str, float]:
    """Screen 100 items, of which 30 leaked, by a list that has 24 of those and 6 clean ones."""
    rng, item = np.random.default_rng(seed), np.arange(100)
    leaked, listed = item < 30, (item >= 6) & (item < 36)
    data, _, affected = simulate(rng, 0.1, leaked)
    screen = bs.screen(data, listed, random_seed=rng, **SHORT)
    evidence = screen.items()["leak_log_bf"]
    auc = mannwhitneyu(evidence[leaked], evidence[~leaked]).statistic / (30 * 70)
    return rates(screen, affected) | {"auc": auc, "items_right": np.mean((evidence > 0) == leaked)}


def imperfect(replications: int) -> None:
    """Print the same for an imperfect list, and how well the leaked items are ranked."""
    rows = pd.DataFrame(in_parallel(one_imperfect, range(replications)))
    print(rows.agg(["mean", "sem", "min"]).round(4))


def credential() -> tuple[bs.ResponseData, np.ndarray, np.ndarray]:
    """Return the examinees without a zero time, the compromised items and the vendor's suspects."""
    data = bs.datasets.load("credential")
    data = data.select(persons=data.responses_per_person == data.n_items)
    return data, data.item_info["compromised"].to_numpy(), data.covariates["flagged"].to_numpy()


def one_placebo(name: int | str, scores: bool = False) -> dict[str, Any]:
    """Screen by a random list, or by the 40 clean items that are most of something."""
    data, compromised, _ = credential()
    if isinstance(name, int):
        listed = np.random.default_rng(name).permutation(170) < 64
    else:
        data = data.select(items=~compromised)
        values = {"hardest": -data.scores, "longest": np.log(data.times), "last": data.item_index}
        listed = data.mean_by_item(values[name]).argsort().argsort() >= data.n_items - 40
    options = SHORT if scores or isinstance(name, int) else {"cores": 1, "progressbar": False}
    screen = bs.screen(data, listed, scores=scores, random_seed=1, **options)
    row = {"list": name, "flags": screen.n_flagged, "prevalence": screen.prevalence}
    row |= {"largest": screen.persons()["probability"].max()}
    row |= {"slr_flags": bs.speed_shift_test(data, listed)["slr_flag"].sum()}
    return row | {name: float(screen.fit.parameters[name]) for name in ("mean_shift", "shift_sd")}


def placebo(_: int) -> None:
    """Print the flags for lists that did not leak."""
    rows = in_parallel(one_placebo, ["hardest", "longest", "last", *range(20)])
    print(pd.DataFrame(rows).round(3).to_string(index=False))


def joint_placebo(_: int) -> None:
    """Do likewise with scores, on fewer lists."""
    rows = in_parallel(partial(one_placebo, scores=True), ["hardest", "longest", "last", 0])
    print(pd.DataFrame(rows).round(3).to_string(index=False))


def suspects(_: int) -> None:
    """Count the vendor's suspects who lie above the top 1% of the other examinees."""
    data, compromised, vendor = credential()
    test = bs.speed_shift_test(data, compromised, scores=True)
    methods = {name: test[name] for name in ("slr", "log_bf", "pp", "l_s", "l_st", "joint_log_bf")}
    for scores in False, True:
        start = time.perf_counter()
        screen = bs.screen(data, compromised, scores=scores, random_seed=1, progressbar=False)
        methods[f"screen(scores={scores})"] = (table := screen.persons())["probability"]
        print(screen, f"{time.perf_counter() - start:.0f} s, compiling included", sep="\n")
        print("Vendor's suspects among the flagged:", table["flagged"][vendor].sum())
    change = bs.change_point(data).persons()
    methods |= {"change_point log_bf": change["log_bf"], "either_z": change["either_z"]}
    methods["person_fit"] = (fit := bs.person_fit(data))["chi_square"]
    for name, values in methods.items():
        print(name, np.sum(values[vendor] > values[~vendor].quantile(0.99)))
    flags = test["slr_flag"]
    print("SLR flags", flags.sum(), flags[vendor].sum(), "misfit", np.mean(fit["p_value"] < 0.05))


if __name__ == "__main__":
    studies = {f.__name__: f for f in (simulation, imperfect, placebo, joint_placebo, suspects)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("--replications", type=int, default=32)
    arguments = parser.parse_args()
    studies[arguments.study](arguments.replications)
