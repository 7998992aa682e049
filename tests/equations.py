"""Every model's equation in plain NumPy. It shares no code with the package.

Each takes one item's parameters, a response with its deadline, and arrays of ability and speed.
It returns the log probability or density of the response.
"""

import numpy as np
from scipy.special import exprel, log_expit, log_softmax
from scipy.stats import lognorm


def _pick(logits, s):
    return log_softmax(np.broadcast_arrays(*logits), axis=0)[s]


def _bin(t, d, cuts):
    return sum(t / d >= cut for cut in cuts)


def _score(x, t, d, cuts, late=False):
    if late and t >= d:
        return len(cuts) + 1
    return 2 * len(cuts) + 1 + late - _bin(t, d, cuts) if x else _bin(t, d, cuts)


def srt(p, x, t, d, ability, speed, c1=(0, 1, 2, 3), c2=(1, 0, 0, 1), cuts=(0.5,), late=False):
    a1, a2 = p["ability_slope"], p.get("speed_slope", 0)
    beta = -a1 * p["difficulty"] * np.array(c1) if "difficulty" in p else [0, *p["intercept"]]
    logits = [u * a1 * ability + v * a2 * speed + b for u, v, b in zip(c1, c2, beta, strict=True)]
    return _pick(logits, _score(x, t, d, cuts, late))


def nominal(p, x, t, d, ability, speed, cuts=(0.5,), late=False):
    logits = [a * ability + b for a, b in zip(p["ability_slope"], p["intercept"], strict=True)]
    return _pick([0, *logits], _score(x, t, d, cuts, late))


def two_pl(p, x, t, d, ability, speed):
    return log_expit((2 * x - 1) * (p["ability_slope"] * ability + p["intercept"]))


def hierarchical(p, x, t, d, ability, speed, c2=(1, 0), cuts=(0.5,), tree=False):
    b, beta = _bin(t, d, cuts), [*p["speed_intercept"], 0]
    of_bin = _pick([c * p["speed_slope"] * speed + k for c, k in zip(c2, beta, strict=True)], b)
    accuracy = {name: p[name][b] if tree else p[name] for name in ("ability_slope", "intercept")}
    return of_bin + two_pl(accuracy, x, t, d, ability, speed)


def continuous(p, x, t, d, ability, speed):
    eta1, r = p["ability_slope"] * (ability - p["difficulty"]), 1 - t / d
    eta2 = p.get("speed_slope", 0) * speed + p.get("speed_intercept", 0)
    normaliser = d * (exprel(eta2 + eta1) + exprel(eta2 - eta1))
    return (2 * x - 1) * r * eta1 + r * eta2 - np.log(normaliser)


def lognormal(p, x, t, d, ability, speed):
    times = lognorm(1 / p["time_precision"], scale=np.exp(p["time_intensity"] - speed))
    if d is not None and t >= d:
        return times.logsf(d)
    return times.logpdf(t) + (two_pl(p, x, t, d, ability, speed) if "intercept" in p else 0)


def given_traits(equation, truth, data, person, ability, speed):
    """Add up one person's responses."""
    total = np.zeros(np.broadcast_shapes(np.shape(ability), np.shape(speed)))
    for k in np.flatnonzero(data.person_index == person):
        i = data.item_index[k]
        x, t = (None if v is None else v[k].item() for v in (data.correct, data.rt))
        item = {n: v[i] if np.ndim(v) else v for n, v in truth.items() if "effect" not in n}
        total += equation(
            item, x, t, None if data.deadline is None else data.deadline[i], ability, speed
        )
    return total


def posterior(equation, truth, data, person, shift=(0, 0), points=201):
    """Return a person's marginal log-likelihood, a grid of both traits, and its weights."""
    z = np.linspace(-8, 8, points)
    (z1, z2), rho = np.meshgrid(z, z), truth.get("rho", 0)
    standard = np.array([z1, rho * z1 + np.sqrt(1 - rho**2) * z2]).reshape(2, -1)
    traits = np.array(
        [
            truth.get(f"{name}_mean", 0) + own + truth.get(f"{name}_sd", 1) * values
            for name, own, values in zip(("ability", "speed"), shift, standard, strict=True)
        ]
    )
    prior = np.exp(-(z1**2 + z2**2).ravel() / 2) * (z[1] - z[0]) ** 2 / (2 * np.pi)
    joint = prior * np.exp(given_traits(equation, truth, data, person, *traits))
    return np.log(joint.sum()), traits, joint / joint.sum()
