"""Seconds for every factory and interface, and the gain over persons="explicit" under nutpie.

Run ``python benchmarks/models.py`` on a quiet machine. All models are fitted to the same
responses, so most of them are wrong, as on real data. Compiling is not counted.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import nutpie
import pandas as pd
from sampling import measure

import bayes_srt as bs


def responses(n_persons: int, n_items: int) -> bs.ResponseData:
    """Simulate a complete test, in which about one response in thirty is a timeout."""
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


def seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """Time a call by the clock."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def time_factory(name: str, data: bs.ResponseData, explicit: bool) -> dict[str, float]:
    """Time each interface once."""
    factory, fits = getattr(bs.models, name), []

    def sample() -> Any:
        fits.append(bs.sample(factory(data), random_seed=1, progressbar=False))
        return fits[0].idata

    compared = list(bs.maximize(factory(data.select(persons=data.persons[:100]))).parameters)
    ours = measure(sample, compared)
    row = {
        "sample": ours["wall s"],
        "maximize": seconds(lambda: bs.maximize(factory(data))),
        "score": seconds(fits[0].score, data),
        "feedback": seconds(fits[0].feedback) if name.endswith("srt_2d") else np.nan,
        "ESS per CPU s": ours["ESS per CPU s"],
    }
    if explicit:
        compiled = nutpie.compile_pymc_model(factory(data, persons="explicit"))
        options = {"chains": 4, "seed": 1, "progress_bar": False, "save_warmup": False}
        theirs = measure(lambda: nutpie.sample(compiled, **options), compared)["ESS per CPU s"]
        row |= {"explicit": theirs, "ratio": ours["ESS per CPU s"] / theirs}
    return row


def main() -> None:
    """Print a line for each factory."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--models", nargs="+", default=sorted({*bs.models.__all__} - {"speed_shift"})
    )
    parser.add_argument("--size", nargs=2, type=int, default=[500, 15], help="persons and items")
    parser.add_argument("--explicit", action=argparse.BooleanOptionalAction, default=True)
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The likelihood has no interior maximum")
    data = responses(*arguments.size)
    for k, name in enumerate(arguments.models):
        row = pd.DataFrame([time_factory(name, data, arguments.explicit)], [f"{name:<23}"])
        print(row.round(2).to_string(header=k == 0, col_space=13), flush=True)


if __name__ == "__main__":
    main()
