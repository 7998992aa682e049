"""Seconds and peak memory from the data to the table of persons, each in a process of its own."""

import json
import sys
from pathlib import Path

import numpy as np

import bayes_srt as bs
from benchmarks.timing import QUIET, peak_mb, python, show, timed

_BATCH = 10_000
# The method; persons, items, and items per person.
CASES = [
    ("laplace", 10_000, 40, 40),
    ("laplace", 100_000, 40, 40),
    ("maximize", 100_000, 40, 40),
    ("maximize", 1_000_000, 40, 40),
    ("maximize", 2_000, 100, 30),
    ("maximize", 20_000, 1000, 30),
]


def simulate(n_persons: int, n_items: int, each: int, path: Path) -> None:
    """Write responses from srt_2d. In a bank, persons get items near their ability."""
    rng = np.random.default_rng(n_items)
    slope, difficulty = rng.uniform(0.35, 0.9, n_items), rng.normal(0, 1, n_items)
    truth = {
        "ability_slope": slope,
        "speed_slope": rng.uniform(0.7, 1.5, n_items),
        "intercept": rng.normal(0.3, 0.4, (n_items, 3)) - np.outer(slope * difficulty, [1, 2, 3]),
        "rho": 0.3,
    }
    path.mkdir()
    for first in range(0, n_persons, _BATCH):
        n = min(_BATCH, n_persons)
        data, persons = bs.simulate(
            bs.models.srt_2d, truth, n_persons=n, deadline=20, random_seed=rng
        )
        # The choice rests on a noisy ability, as in a test's first stage.
        aim = persons["ability"].to_numpy() + rng.normal(0, 0.7, n)
        distance = abs(aim[:, None] - difficulty) + rng.exponential(2.0, (n, n_items))
        given = distance.argsort(axis=1).argsort(axis=1) < each
        frame = data.to_frame()[given.ravel()].drop(columns="timeout")
        frame.assign(person=frame["person"] + first).to_parquet(path / f"{first}.parquet")


def sizes(folder: Path) -> None:
    """Large samples and a large bank, each beside a tenth of its size."""
    rows = {}
    for method, *size in CASES:
        if not (path := folder / "{}x{}x{}.parquet".format(*size)).exists():
            simulate(*size, path)
        rows[method, *size] = json.loads(python("-m", "benchmarks.sizes", method, path)[0])
    show(rows)


def fit(method: str, path: str) -> dict[str, float]:
    """Read, fit and tabulate. The memory includes the reading."""
    data, reading = timed(bs.read_responses, path, deadline=20)
    options = {} if method == "maximize" else {"method": method} | QUIET
    run = bs.maximize if method == "maximize" else bs.sample
    result, fitting = timed(lambda: run(bs.models.srt_2d(data), **options))
    row = {"reading": reading, "fit": fitting, "persons": timed(result.persons)[1], "MB": peak_mb()}
    if method == "maximize":
        return row | {"converged": result.converged}
    return row | {"Pareto k": result.diagnostics.pareto_k, "ESS": result.diagnostics.min_ess_bulk}


if __name__ == "__main__":
    print(json.dumps(fit(*sys.argv[1:])))
