"""Whether the search finds just the parts that were planted, and a remedy names them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bayes_srt as bs

REPLICATIONS, N_PERSONS, N_ITEMS, BLOCK = 20, 1000, 16, 5
DEADLINE = 75  # which about a tenth of the unhurried answers miss
SINGLE = [*bs.parts.__all__[:-1], "score_factor", "time_factor"]
CONDITIONS = {"planted": ["none", *SINGLE, "three"]}


def _added(rng: np.random.Generator, name: str) -> tuple[Any, dict[str, Any]]:
    """Give a part and its parameters, of about the size that real tests show."""

    def by_item(mean: float, sd: float) -> Any:
        own = rng.normal(0, sd, N_ITEMS)
        return mean + own - own.mean()

    if name.endswith("_factor"):
        on: Any = name.removesuffix("_factor")
        part = bs.parts.factor(name, np.sort(rng.choice(N_ITEMS, BLOCK, replace=False)), on=on)
        return part, {f"{name}_loading": np.exp(by_item(0 if on == "score" else -1.3, 0.2))}
    return name, {
        "speed_slopes": {"speed_slope": np.exp(by_item(0, 0.25))},
        "ability_in_time": {"time_on_ability": by_item(0, 0.1)},
        "spread": {"spread_sd": 0.2},
        "skew": {"time_skew": by_item(-0.1, 0.15), "time_tail": np.exp(by_item(-0.1, 0.15))},
        "hurrying": {"hurry_onset": 0.85, "hurry_rate": 2.5},
        "time_floor": {"floor_time": 8},
        "dependence": {
            "dependence_slope": by_item(-0.2, 0.2),
            "dependence_curve": by_item(-0.1, 0.05),
        },
        "drift": {"drift_sd": 0.35},
        "guessing": {"guessing": rng.uniform(0.15, 0.3, N_ITEMS)},
        "rapid_guessing": {
            "guess_log_odds": by_item(-4, 0.5),
            "guess_time": 3,
            "guess_time_precision": 2,
            "guess_accuracy": 0.25,
            "disengagement_sd": 1.5,
        },
    }[name]


def _kind(part: Any) -> str:
    return f"{part.arguments['on']}_factor" if part.kind == "factor" else part.kind


def replicate(rng: np.random.Generator, planted: str) -> dict[str, Any]:
    """Simulate, search, and check the plain model. Three parts are chosen at random."""
    names = {"none": [], "three": rng.choice(SINGLE, 3, replace=False).tolist()}
    own = names.get(planted, [planted])
    truth = {
        "ability_slope": rng.uniform(1.2, 2.4, N_ITEMS),
        "intercept": rng.normal(-0.5, 1.2, N_ITEMS),
        "time_intensity": rng.normal(3.5, 0.3, N_ITEMS),
        "time_precision": rng.uniform(1.6, 2.6, N_ITEMS),
        "speed_sd": 0.35,
        "rho": -0.3,
    }
    added = dict(_added(rng, name) for name in own)
    truth |= {name: value for values in added.values() for name, value in values.items()}
    factory = bs.models.lognormal_hierarchical
    deadline = DEADLINE if "hurrying" in own or rng.random() < 0.25 else None
    data, _ = bs.simulate(
        factory, truth, n_persons=N_PERSONS, deadline=deadline, parts=list(added), random_seed=rng
    )
    found = bs.search(model := factory(data), cores=1, progressbar=False).parts
    with warnings.catch_warnings(action="ignore"):  # a slope may run off
        ml = bs.maximize(model, standard_errors=False, cores=1)
    remedies = bs.check(ml, replicates=200, cores=1).remedies

    def blocks(parts: Any) -> list[Any]:
        return sorted(part.arguments["items"] for part in parts if part.startswith("factor"))

    return {
        "found": " ".join(map(_kind, found)),
        "true": " ".join(own),
        "deadline": deadline is not None,
        "just those": sorted(map(_kind, found)) == sorted(own),
        "with the right items": blocks(found) == blocks(added),
        "named by a remedy": set(own) <= set(map(_kind, remedies)),
        "other remedies": len(set(map(_kind, remedies)) - set(own)),
    }


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Count the successes, and list the failures."""
    groups = results.groupby("planted", sort=False)
    counts = groups[["just those", "with the right items", "named by a remedy"]].sum()
    counts = counts.assign(runs=groups.size()).join(groups["other remedies"].mean())
    return {
        "counts": counts,
        "failures": results.loc[~results["just those"], ["true", "found", "deadline"]],
    }


def figures(results: pd.DataFrame) -> dict[str, Figure]:
    """Give none: the tables say it all."""
    return {}
