"""How often each predictive check fails on data from the model itself, and how long it takes.

Run ``python -m benchmarks.checks rates`` or ``... speed`` from the repository's root.
"""

import argparse
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import pandas as pd

import bayes_srt as bs
from tests.cases import MAIN
from tests.support import simulated


def one(task: tuple[str, int]) -> pd.Series:
    """Simulate 200 persons on 8 items, fit, and say which checks fail."""
    name, seed = task
    case = MAIN[name]
    with warnings.catch_warnings(action="ignore"):
        model = case.model(case.simulate(200, random_seed=seed)[0])
        fit = bs.sample(model, chains=1, draws=200, random_seed=seed, cores=1, progressbar=False)
        return bs.check(fit, replicates=200, cores=1).table["failed"]


def rates(replications: int) -> None:
    """Print the share of failures by check, and by model."""
    tasks = list(product(MAIN, range(replications)))
    with ProcessPoolExecutor() as pool:
        results = dict(zip(tasks, pool.map(one, tasks, chunksize=10), strict=True))
    failed = pd.concat(results, names=["model", "seed"])
    for level in "check", "model":
        print(failed.groupby(level).agg(["mean", "size"]).round(3))
    print("Most in one model and check:", failed.groupby(["model", "check"]).sum().max())


def speed(_: int) -> None:
    """Time srt_2d's fit, checks and report."""
    for size in (50, 8, None), (300, 10, None), (1000, 20, None), (4000, 40, None):
        model = bs.models.srt_2d(simulated(*size[:2], items_per_person=size[2]))
        start = time.perf_counter()
        fit = bs.sample(model, random_seed=1, progressbar=False)
        fitted = time.perf_counter()
        checks = bs.check(fit)
        checked = time.perf_counter()
        bs.report(fit, checks=checks)
        seconds = fitted - start, checked - fitted, time.perf_counter() - checked
        print(size, "fit {:.1f}, check {:.1f}, report {:.1f}".format(*seconds), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=["rates", "speed"])
    parser.add_argument("--replications", type=int, default=40)
    arguments = parser.parse_args()
    {"rates": rates, "speed": speed}[arguments.study](arguments.replications)
