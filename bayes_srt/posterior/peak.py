"""The highest point of a log density, and its curvature there."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from bayes_srt.marginal.lattice import Floats, Lattice
from bayes_srt.posterior.parallel import thread_map

# Quick, and accurate enough to find a starting point and a scale.
ROUGH = Lattice(spacing=1.6, depth=12.0)

type Objective = Callable[[Floats], tuple[float, Floats]]


@dataclass(frozen=True)
class Peak:
    """A maximum, with minus its Hessian as ``axes @ diag(curvature) @ axes.T``."""

    x: Floats
    value: float
    gradient: Floats
    curvature: Floats
    axes: Floats

    def root(self, least_curvature: float) -> Floats:
        """Return the symmetric square root of the covariance of the normal approximation."""
        return (self.axes / np.sqrt(np.maximum(self.curvature, least_curvature))) @ self.axes.T


def whiten(objective: Objective, center: Floats, root: Floats) -> Objective:
    """Express an objective in w, where x = center + root @ w."""

    def whitened(w: Floats) -> tuple[float, Floats]:
        value, gradient = objective(center + root @ w)
        return value, gradient @ root

    return whitened


def hold(objective: Objective, held: NDArray[np.bool_], at: Floats) -> Objective:
    """Fix some elements in an objective, and give them a narrow normal density of their own."""
    precision = 25.0

    def with_held(x: Floats) -> tuple[float, Floats]:
        value, gradient = objective(np.where(held, at, x))
        away = held * (x - at)
        value -= precision * float(away @ away) / 2
        return value, np.where(held, -precision * away, gradient)

    return with_held


def climb(objective: Objective, start: Floats, tolerance: float) -> Floats:
    """Ascend by L-BFGS until the gradient is within ``tolerance``, or progress ends."""
    at_start = objective(start)[0]
    if not np.isfinite(at_start):
        raise ValueError(
            "The model's log density is not finite at its initial point. "
            "Check the priors; model.debug() shows the term at fault."
        )

    def loss(x: Floats) -> tuple[float, Floats]:
        value, gradient = objective(x)
        if np.isfinite(value + gradient.sum()):
            return -value, -gradient
        return 1 - at_start, np.zeros_like(x)  # L-BFGS backs off from worse, but not from inf

    options = {"gtol": tolerance, "ftol": 1e-13, "maxcor": 30, "maxiter": 1000}
    return minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x


def survey(objective: Objective, x: Floats, step: float, cores: int) -> Peak:
    """Measure the curvature at x by differences of the gradient."""
    value, gradient = objective(x)
    moved = thread_map(lambda point: objective(point)[1], x + step * np.eye(len(x)), cores)
    hessian = (np.array(moved) - gradient) / step
    return Peak(x, value, gradient, *np.linalg.eigh(-(hessian + hessian.T) / 2))
