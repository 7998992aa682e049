"""Models whose marginal likelihood has a closed form, or is one integral."""

from typing import NamedTuple

import numpy as np
import pymc as pm
from scipy import integrate, stats


class Known(NamedTuple):
    model: pm.Model
    log_evidence: float
    data: dict


def beta_binomial():
    with pm.Model() as model:
        pm.Binomial("y", 20, pm.Beta("p", 2, 3), observed=17)
    return Known(model, stats.betabinom.logpmf(17, 20, 2, 3), {"y": 17})


def dirichlet_multinomial():
    y, a = np.array([12, 0, 3, 7, 1]), np.array([1, 2, 0.8, 1.5, 1])
    with pm.Model() as model:
        pm.Multinomial("y", y.sum(), pm.Dirichlet("p", a), observed=y)
    return Known(model, stats.dirichlet_multinomial.logpmf(y, a, y.sum()), {"y": y, "a": a})


def bounded():
    """The likelihood peaks just inside the lower bound."""
    with pm.Model() as model:
        pm.Normal("y", pm.Uniform("mu", 0, 2), 0.5, observed=0.1)
    return Known(model, np.log(np.diff(stats.norm.cdf([0, 2], 0.1, 0.5))[0] / 2), {"y": 0.1})


def skewed(size=1, shape=0.5, mean=1):
    y = np.random.default_rng(0).poisson(mean, size)
    with pm.Model() as model:
        pm.Poisson("y", pm.Gamma("rate", shape, 1, shape=size), observed=y)
    return Known(model, stats.nbinom.logpmf(y, shape, 0.5).sum(), {"y": y, "shape": shape})


def regression(size=100):
    """Correlated predictors, and a variance that is unknown too."""
    rng, n = np.random.default_rng(size), 3 * size
    x = (rng.normal(size=(n, size)) + rng.normal(size=(n, 1))) / 4
    y = x @ rng.normal(size=size) + rng.normal(size=n)
    with pm.Model() as model:
        sd = pm.InverseGamma("variance", 3, 2) ** 0.5
        pm.Normal("y", x @ pm.Normal("beta", 0, sd, shape=size), sd, observed=y)
    exact = stats.multivariate_t.logpdf(y, shape=2 / 3 * (np.eye(n) + x @ x.T), df=6)
    return Known(model, exact, {"y": y, "x": x})


def latent(size=200):
    """A latent value for every observation, with an unknown spread."""
    y = np.random.default_rng(size).normal(0, 2, size)
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("theta", 0, pm.HalfNormal("tau", 2), shape=size), 1, observed=y)
    tau = np.linspace(0, 6, 4001)
    terms = stats.norm.logpdf(y[:, None], 0, np.hypot(tau, 1)).sum(axis=0)
    terms += stats.halfnorm.logpdf(tau, scale=2)
    exact = terms.max() + np.log(integrate.simpson(np.exp(terms - terms.max()), x=tau))
    return Known(model, exact, {"y": y})


KNOWN = {
    "beta_binomial": beta_binomial,
    "dirichlet_multinomial": dirichlet_multinomial,
    "bounded": bounded,
    "skewed": skewed,
    "regression 100": regression,
    "skewed 150": lambda: skewed(150, shape=3, mean=3),
    "latent 200": latent,
}
