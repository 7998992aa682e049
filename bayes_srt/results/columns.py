"""The four columns by which every table describes a quantity."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from bayes_srt.arrays import Floats


def tail_shares(prob: float) -> list[float]:
    """Return the shares at the ends of an equal-tailed interval."""
    if not 0 < prob < 1:
        raise ValueError(f"`prob` must lie between 0 and 1, such as 0.95; got {prob!r}.")
    return [(1 - prob) / 2, (1 + prob) / 2]


def normal_quantiles(mean: Floats, sd: Floats, shares: list[float]) -> Floats:
    """Return quantiles of normal distributions, stacked on a first axis."""
    return np.array([mean + z * sd for z in ndtri(shares)])


def described(name: str, estimate: Any, error: Any, ends: Any, kind: str = "sd") -> dict[str, Any]:
    """Name an estimate, its error, and the two ends of its interval."""
    interval = {f"{name}_lower": ends[0], f"{name}_upper": ends[1]}
    return {name: estimate, f"{name}_{kind}": error} | interval
