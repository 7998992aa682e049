"""The equations of the parts in plain NumPy, on any family. They share no code with the package.

A parameter or trait that is absent has no effect.
"""

from itertools import combinations

import numpy as np
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import lognorm, norm

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(40)


def _floored(p, x, log_right):
    right = p.get("guessing", 0) + (1 - p.get("guessing", 0)) * np.exp(log_right)
    return np.log(right if x else 1 - right)


def _on_the_clock(p, t, d):
    y, past = np.log(t), np.log(t / (p.get("hurry_onset", 1) * (d or 1)))
    y = y + (p.get("hurry_rate", 1) - 1) * (past + np.sqrt(past**2 + 0.04**2)) / 2
    return y - p.get("floor_time", 0) ** 2 / np.exp(2 * y)


def residual(p, t, d, speed, spread=0):
    """Give the normal residual of a time, and the log of its slope in t."""
    clock = _on_the_clock(p, t * (1 + 1e-20j), d)  # a complex step gives its slope in ln t
    epsilon, delta = p.get("time_skew", 0), p.get("time_tail", 1)
    precision = p["time_precision"] * np.exp(-spread)
    r = precision * (clock.real - p["time_intensity"] + speed)
    inner, precision = delta * np.arcsinh(r) - epsilon, precision * clock.imag * 1e20
    return np.sinh(inner), np.log(np.cosh(inner) * delta / np.hypot(1, r) * precision / t)


def lognormal(p, x, t, d, ability, speed, spread=0):
    e, log_slope = residual(p, t, d, speed, spread)
    if d is not None and t >= d:
        return norm.logsf(e)
    if "intercept" not in p:
        return norm.logpdf(e) + log_slope
    logit = p["ability_slope"] * ability + p["intercept"]
    logit = logit + p.get("dependence_slope", 0) * e + p.get("dependence_curve", 0) * (e**2 - 1)
    return norm.logpdf(e) + log_slope + _floored(p, x, log_expit(logit.clip(-30, 30)))


def floored(equation):
    """Put a floor under the probability of being right, given the time bin."""

    def own(p, x, t, *rest):
        both = [equation(p, score, t, *rest) for score in (0, 1)]
        of_bin = logsumexp(both, axis=0)
        return of_bin + _floored(p, x, both[1] - of_bin)

    return own


def binned(density, cuts, censored, late=False):
    """Integrate a density over a response's bin. Unless `late`, a timeout is slow and wrong."""

    def own(p, x, t, d, *traits):
        edges = d * np.array([0, *cuts, 1])
        b = min(np.searchsorted(edges, t, side="right"), len(cuts) + 1)
        beyond = np.exp(density(p, 0, d, d, *traits)) if censored else 0
        if late and t >= d:
            return np.log(beyond)
        width = edges[b] - edges[b - 1]  # the nodes are denser at the start, for short times
        mass = sum(
            weight * u * width * np.exp(density(p, x, edges[b - 1] + width * u**2, d, *traits))
            for u, weight in zip((_NODES + 1) / 2, _WEIGHTS, strict=True)
        )
        return np.log(mass + beyond * (not (x or late) and b > len(cuts)) + 1e-300)

    return own


def guess(p, x, t, d, *_):
    shape = 1 / p["guess_time_precision"], 0, p["guess_time"]
    if d is not None and t >= d:
        return lognorm.logsf(d, *shape)
    accuracy = p.get("guess_accuracy")
    return lognorm.logpdf(t, *shape) + (
        0 if accuracy is None else np.log(accuracy if x else 1 - accuracy)
    )


def guess_in_time(p, x, t, d, *_):
    limit = lognorm(1 / p["guess_time_precision"], scale=p["guess_time"]).logcdf(d)
    return guess(p, x, t, None) - limit


def by_kind(case, data, k, traits):
    """Give the log densities of response k as a usual one and as a guess, times their shares."""
    i, own = data.item_index[k], data.person_index == data.person_index[k]
    p = {name: v[i] if np.ndim(v) else v for name, v in case.truth.items()}
    place = data.item_index if data.order is None else data.order
    u = np.sum(place[own] < place[k]) / (own.sum() - 1) - 0.5
    ability, speed = traits.get("ability", 0), traits.get("speed", 0)
    speed = speed * (p.get("speed_slope", 1) if "time_intensity" in p else 1)
    speed = speed - p.get("time_on_ability", 0) * ability + traits.get("drift", 0) * u
    if "text" in traits and i in case.TEXT:
        ability = ability + p["text_loading"] * traits["text"]
    if "area" in traits and i in case.AREA:
        speed = speed + p["area_loading"] * traits["area"]

    x, t = (None if v is None else v[k].item() for v in (data.correct, data.rt))
    seen = p, x, t, None if data.deadline is None else data.deadline[i]
    usual = case.equation(*seen, ability, speed, *[traits.get("spread")] * ("spread" in traits))
    if "disengagement" not in traits:
        return usual, np.full_like(usual, -np.inf)
    share = expit(p["guess_log_odds"] + traits["disengagement"])
    return usual + np.log1p(-share), case.guess(*seen) + np.log(share)


def given_traits(case, data, person, traits):
    """Add up one person's responses."""
    own = np.flatnonzero(data.person_index == person)
    return sum(np.logaddexp(*by_kind(case, data, k, traits)) for k in own)


def moments(truth, traits):
    """Give the population's means and covariance."""
    matrix = np.eye(len(traits))
    for (i, a), (j, b) in combinations(enumerate(traits), 2):
        name = "rho" if (a, b) == ("ability", "speed") else f"rho_{a}_{b}"
        matrix[i, j] = matrix[j, i] = truth.get(name, 0)
    sd = np.array([truth.get(f"{name}_sd", 1) for name in traits])
    return np.array([truth.get(f"{name}_mean", 0) for name in traits]), matrix * np.outer(sd, sd)
