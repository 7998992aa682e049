"""What the benchmarks share: clocks, data, and a process of one's own."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import arviz as az
import numpy as np
import pandas as pd
import xarray as xr

import bayes_srt as bs

HERE = Path(__file__).parent
QUIET: dict[str, Any] = {"random_seed": 1, "progressbar": False}


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Return the result of a call, and its seconds by the clock."""
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def cpu_seconds() -> float:
    """Count those of this process and of its finished children."""
    return sum(os.times()[:4])


def efficiency(run: Callable[[], xr.DataTree], names: list[str]) -> dict[str, float]:
    """Time a sampler, and find the least of its bulk and tail ESS over the variables named."""
    start = cpu_seconds()
    idata, wall = timed(run)
    cpu = cpu_seconds() - start
    tables = (az.ess(idata, var_names=names, method=method) for method in ("bulk", "tail"))
    ess = min(float(v.min()) for table in tables for v in table.data_vars.values())
    return {"wall s": wall, "CPU s": cpu, "ESS / s": ess / cpu}


def python(*arguments: Any, **environment: str) -> tuple[str, float]:
    """Run a new interpreter; return what it printed, and its seconds."""
    command = [sys.executable, "-W", "ignore", *map(str, arguments)]
    return timed(subprocess.check_output, command, text=True, env=os.environ | environment)


def peak_mb() -> int:
    """Read the most memory that this process has held (Linux)."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) // 1000


def show(rows: dict[Any, dict[str, float]]) -> None:
    """Print a table, to three digits."""
    table = pd.DataFrame.from_dict(rows, orient="index")
    digits = {"precision": 3, "fractional": False, "trim": "-"}
    print(
        table.to_string(float_format=lambda x: np.format_float_positional(x, **digits)), flush=True
    )


def reference_set(name: str) -> bs.ResponseData:
    """Read one of the two simulated sets of the tests, or a public one."""
    if name.startswith("sim_"):
        return bs.read_responses(HERE.parent / f"tests/reference/{name}.csv.gz", deadline=20)
    data = bs.datasets.load(name)
    if name == "chess":  # mirt needs every score of every item
        data = data.select(items=[i for i in range(1, 41) if i not in (1, 2, 15, 31, 32)])
    least = data.n_items if name == "credential" else 1
    return data.select(persons=data.responses_per_person >= least)


def responses(n_persons: int, n_items: int) -> bs.ResponseData:
    """Simulate a complete test with lognormal times, of which one in thirty is a timeout."""
    rng = np.random.default_rng(n_persons)
    truth = {
        "ability_slope": rng.lognormal(0.1, 0.3, n_items),
        "difficulty": rng.normal(-0.3, 0.8, n_items),
        "time_intensity": rng.normal(2.5, 0.2, n_items),
        "time_precision": rng.lognormal(0.9, 0.15, n_items),
        "speed_sd": 0.3,
        "rho": 0.3,
    }
    factory = bs.models.lognormal_hierarchical
    return bs.simulate(factory, truth, n_persons=n_persons, deadline=33, random_seed=rng)[0]
