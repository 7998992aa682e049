"""How often each predictive check fails on data from the model itself.

Run ``python -m benchmarks.checks``.
"""

import argparse
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product

import pandas as pd

import bayes_srt as bs
from tests.cases import MAIN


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


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=40)
    rates(parser.parse_args().replications)
