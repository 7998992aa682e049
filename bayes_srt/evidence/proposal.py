"""Approximations to a posterior, each fitted to other draws than it is tested on."""

from collections.abc import Iterator
from contextlib import suppress
from math import lgamma
from typing import NamedTuple

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.posterior.peak import Objective, survey

FOLDS = 5
_DEGREES = (1, 1.5, 2, 3, 4, 6, 9, 14, 25, 50, 100, 300, 1000)
_CLEAR_GAIN = 5  # in the log-likelihood of the training draws


class Proposal(NamedTuple):
    """x = center + root @ z, where z is standard normal, or Student's t for a finite ``df``."""

    center: Floats
    root: Floats
    df: float = np.inf

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw points, as (point, parameter)."""
        z = rng.standard_normal((count, len(self.center)))
        if self.df < np.inf:
            z /= np.sqrt(rng.chisquare(self.df, (count, 1)) / self.df)
        return self.center + z @ self.root.T

    def distances(self, x: Floats) -> Floats:
        """Return |z|² at points (..., parameter)."""
        z = np.linalg.solve(self.root, (x - self.center).reshape(-1, len(self.root)).T)
        return (z**2).sum(axis=0).reshape(x.shape[:-1])

    def log_density(self, x: Floats) -> Floats:
        """Evaluate the normalised log density there."""
        standard = _log_standard(self.distances(x), len(self.root), self.df)
        return standard - np.linalg.slogdet(self.root)[1]


def _log_standard(distances: Floats, size: int, df: float) -> Floats:
    if df == np.inf:
        return -(distances + size * np.log(2 * np.pi)) / 2
    constant = lgamma((df + size) / 2) - lgamma(df / 2) - size * np.log(df * np.pi) / 2
    return constant - (df + size) / 2 * np.log1p(distances / df)


def cross_fit(
    objective: Objective, x: Floats, gradient: Floats, cores: int
) -> Iterator[tuple[Floats, Proposal]]:
    """Cut chains (chain, draw, parameter) into folds, and yield each fold with its proposal.

    A fold's proposal is fitted to the next two folds, round a circle. No two folds then serve
    each other, which would correlate their errors and hide up to half the variance.
    """
    folds = np.array_split(np.arange(x.shape[1]), FOLDS)
    for k, fold in enumerate(folds):
        training = np.concatenate([folds[(k + step) % FOLDS] for step in (1, 2)])
        by_time = (v[:, training].swapaxes(0, 1).reshape(-1, x.shape[2]) for v in (x, gradient))
        yield x[:, fold], _fit(objective, next(by_time), next(by_time), cores)


def _fit(objective: Objective, x: Floats, gradient: Floats, cores: int) -> Proposal:
    """Fit the simplest candidate, unless another clearly predicts held-out draws better."""
    mean, half = x.mean(axis=0), len(x) // 2
    root = _hessian_root(objective, x, cores)
    z, g = np.linalg.solve(root, (x - mean).T).T, gradient @ root

    chosen, best = _hessian, _hessian(z[:half], g[:half]).log_density(z[half:])
    for candidate in _matched, _moments:
        with suppress(np.linalg.LinAlgError):  # fewer distinct draws than parameters
            score = candidate(z[:half], g[:half]).log_density(z[half:])
            gain = np.tanh((score - best) / 2)  # bounded, or a heavy tail's few draws would decide
            if gain.mean() > 2 * gain.std() / np.sqrt(len(gain)):
                chosen, best = candidate, score
    whitened = _with_tails(chosen(z, g), z)
    return Proposal(mean + root @ whitened.center, root @ whitened.root, whitened.df)


def _with_tails(normal: Proposal, z: Floats) -> Proposal:
    """Exchange a normal proposal for a t of the same shape, if that clearly fits better."""
    distances, size = normal.distances(z), len(normal.root)
    chosen, best = normal, _log_standard(distances, size, np.inf).sum() + _CLEAR_GAIN
    for df in _DEGREES:
        variance = np.median(distances) / size
        for _ in range(10):  # EM for the scale
            variance = np.average(distances, weights=1 / (df + distances / variance)) / size
        fit = np.sum(_log_standard(distances / variance, size, df) - size * np.log(variance) / 2)
        if fit > best:
            chosen, best = Proposal(normal.center, normal.root * np.sqrt(variance), df), fit
    return chosen


def _hessian_root(objective: Objective, x: Floats, cores: int) -> Floats:
    """Return a root of the covariance that the curvature at the draws' mean implies."""
    mean, sd = x.mean(axis=0), x.std(axis=0)
    sd[np.ptp(x, axis=0) == 0] = 1.0  # stuck chains, which are reported as such

    def standardised(u: Floats) -> tuple[float, Floats]:
        value, gradient = objective(mean + sd * u)
        return value, gradient * sd

    peak = survey(standardised, np.zeros_like(mean), 0.01, cores)
    spread = np.maximum(((x - mean) / sd @ peak.axes).var(axis=0), 1e-12)
    # Where the density is flat or convex at the mean, only the draws can tell its width.
    curvature = np.where(peak.curvature * spread > 0.25, peak.curvature, 1 / spread)
    return sd[:, None] * peak.axes / np.sqrt(curvature)


# The candidates take draws z and gradients g, in the space that the Hessian whitens.


def _hessian(z: Floats, g: Floats) -> Proposal:
    return _centered(np.eye(z.shape[1]), z, g)


def _matched(z: Floats, g: Floats) -> Proposal:
    """Solve Σ Cov(g) Σ = Cov(z), after averaging each side with the Hessian's own value."""
    of_z, of_g = (_covariance(v) + np.eye(z.shape[1]) for v in (z, g))
    lower = np.linalg.cholesky(of_z)
    values, axes = np.linalg.eigh(lower.T @ of_g @ lower)
    return _centered(lower @ axes / np.maximum(values, 1) ** 0.25, z, g)


def _moments(z: Floats, g: Floats) -> Proposal:
    """Use the draws alone, for gradients that are absent or blind to an edge or a jump."""
    return Proposal(z.mean(axis=0), np.linalg.cholesky(_covariance(z)))


def _centered(root: Floats, z: Floats, g: Floats) -> Proposal:
    # The gradient's expectation is zero, so its mean shows how far the draws' mean errs.
    return Proposal(z.mean(axis=0) + root @ (g.mean(axis=0) @ root), root)


def _covariance(values: Floats) -> Floats:
    return np.atleast_2d(np.cov(values, rowvar=False))
