"""Effective draws per CPU second: bayes_srt against srt_2d with persons as parameters.

Run ``python benchmarks/sampling.py`` on a quiet machine. Both sides use nutpie, the same priors
and as many draws. Compiling is not counted. Tuning is, and so is everything else that
`bayes_srt.sample` does: finding the mode, checking the draws and drawing the persons.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import xarray as xr

import bayes_srt as bs

DATA = Path(__file__).parents[1] / "tests" / "reference"
COMPARED = ["ability_slope", "speed_slope", "intercept", "rho"]


def explicit_model(data: bs.ResponseData) -> pm.Model:
    """Write srt_2d as an analyst would, with two standard normal parameters per person."""
    fast = data.rt < data.deadline[data.item_index] / 2
    score = np.where(data.correct == 1, 2 + fast, 1 - fast)
    person, item = data.person_index, data.item_index
    with pm.Model() as model:
        a1, a2 = (
            pm.LogNormal(name, pm.Normal(f"{name}_log_mean", -0.5, 1), 0.35, shape=data.n_items)
            for name in ("ability_slope", "speed_slope")
        )
        intercept = pm.Normal("intercept", 0, 3, shape=(data.n_items, 3))
        rho = pm.Uniform("rho", -1, 1)
        z1, z2 = (pm.Normal(name, shape=data.n_persons) for name in ("z1", "z2"))
        ability = a1[item] * z1[person]
        speed = a2[item] * (rho * z1 + pt.sqrt(1 - rho**2) * z2)[person]
        b1, b2, b3 = (intercept[:, s][item] for s in range(3))
        # Written out, this is much faster than pm.Categorical on a (response, 4) array.
        logits = [speed, ability + b1, 2 * ability + b2, 3 * ability + speed + b3]
        chosen = sum(logit * (score == s) for s, logit in enumerate(logits))
        pm.Potential("responses", (chosen - pt.log(sum(map(pt.exp, logits)))).sum())
    return model


def measure(run: Callable[[], xr.DataTree], names: list[str] = COMPARED) -> dict[str, float]:
    """Time a run, and find its least bulk and tail ESS over the variables named."""
    cpu, wall = time.process_time(), time.perf_counter()
    idata = run()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    ess, tail = (
        min(float(v.min()) for v in az.ess(idata, var_names=names, method=m).data_vars.values())
        for m in ("bulk", "tail")
    )
    return {
        "wall s": wall,
        "CPU s": cpu,
        "tail ESS": tail,
        "ESS": ess,
        "ESS per CPU s": ess / cpu,
    }


def compare(data: bs.ResponseData, seed: int) -> pd.DataFrame:
    """Run both samplers at their defaults, with 4 chains of 1,000 draws."""
    explicit = nutpie.compile_pymc_model(explicit_model(data))
    runs = {
        "explicit": lambda: nutpie.sample(
            explicit, chains=4, seed=seed, progress_bar=False, save_warmup=False
        ),
        "bayes_srt": lambda: (
            bs.sample(bs.models.srt_2d(data), random_seed=seed, progressbar=False).idata
        ),
    }
    table = pd.DataFrame({name: measure(run) for name, run in runs.items()}).T
    return table.assign(ratio=table["ESS per CPU s"] / table.loc["explicit", "ESS per CPU s"])


def main() -> None:
    """Print a table for each data set."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", default=["sim_complete", "sim_sparse"])
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for name in arguments.sets:
        data = bs.read_responses(DATA / f"{name}.csv.gz", deadline=20)
        few = data.select(persons=data.persons[:400])
        bs.sample(bs.models.srt_2d(few), progressbar=False)  # compiles
        print(name, compare(data, arguments.seed).round(3).to_string(), sep="\n", flush=True)


if __name__ == "__main__":
    main()
