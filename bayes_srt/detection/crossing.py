"""The exact null distribution of the largest of a person's change point statistics.

At one constant speed, z_1, z_2, ... are a standard normal Markov chain. The chance that it
ever passes b is a sum over first passages, carried from step to step on Gauss-Legendre nodes.
"""

from functools import cache
from math import erfc

import numba
import numpy as np
from scipy.interpolate import BarycentricInterpolator
from scipy.special import log_ndtr, ndtr, roots_legendre

from bayes_srt.arrays import Floats

_WINDOW = 9.0  # a chain further than this under b has not been above it
_FLOOR = -5.0  # nor has one down here, to speak of
_TABLE = 24  # values of b, among which many persons with the same items are interpolated
_HIGHEST = 30.0  # of b; the ratio to one test's p-value has long reached its limit

_rule = cache(roots_legendre)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _first_passages(r: Floats, b: float, x: Floats, weight: Floats, both: bool) -> float:
    """Compute P(max z > b), or P(max |z| > b), for correlations r between neighbours."""
    density = weight * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    total = (1 + both) * erfc(b / np.sqrt(2)) / 2
    passed, following = np.zeros(len(x)), np.empty(len(x))  # P(it passed earlier | z_k = x)
    for k in range(len(r)):
        sd, low = np.sqrt(1 - r[k] ** 2), 0
        for i in range(len(x)):
            mean = r[k] * x[i]
            outside = erfc((b - mean) / (sd * np.sqrt(2))) / 2
            if both:
                outside += erfc((b + mean) / (sd * np.sqrt(2))) / 2
            total += density[i] * (1 - passed[i]) * outside
            # The chain is reversible, so the same kernel looks back from z_{k+1} = x[i].
            while low < len(x) and x[low] < mean - 5 * sd:
                low += 1
            inside = 0.0
            for j in range(low, len(x)):
                if x[j] > mean + 5 * sd:
                    break
                inside += weight[j] * passed[j] * np.exp(-(((x[j] - mean) / sd) ** 2) / 2)
            following[i] = outside + inside / (sd * np.sqrt(2 * np.pi))
        passed, following = following, passed
    return total


def _log_multiple(r: Floats, b: float, both: bool) -> float:
    """Give the log of the p-value over that of a single one-sided test."""
    if both and b > _WINDOW / 2:  # no chain gets to both sides
        return np.log(2) + _log_multiple(r, b, False)
    low = -b if both else max(b - _WINDOW, min(_FLOOR, b - 2))
    finest = np.sqrt(1 - r.max(initial=0) ** 2)
    x, weight = _rule(8 + int(1.4 * (b - low) / finest))
    half = (b - low) / 2
    return np.log(_first_passages(r, b, low + half * (x + 1), half * weight, both)) - log_ndtr(-b)


def p_of_maximum(weights: Floats, b: Floats, both: bool) -> Floats:
    """Compute P(max z ≥ b), or that of max |z|, for a person whose items have α² = weights."""
    before = np.cumsum(weights)[:-1]
    odds = before / np.cumsum(weights[::-1])[-2::-1]
    # An item of very little weight would need countless nodes. A lower r is conservative.
    r = np.sqrt(np.minimum(odds[:-1] / odds[1:], 1 - 1 / len(weights)))
    at = b.clip(1e-3 if both else -_HIGHEST, _HIGHEST)
    if len(b) <= _TABLE:
        multiple = np.array([_log_multiple(r, value, both) for value in at])
    else:
        scaled, nodes = np.arcsinh(at), np.cos(np.pi * (np.arange(_TABLE) + 0.5) / _TABLE)
        nodes = scaled.min() + (np.ptp(scaled) + 0.01) * (nodes + 1) / 2
        table = [_log_multiple(r, value, both) for value in np.sinh(nodes)]
        multiple = BarycentricInterpolator(nodes, table, rng=0)(scaled)
    return np.minimum(np.exp(multiple) * ndtr(-b), 1)
