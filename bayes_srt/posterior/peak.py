"""The highest point of a log density, and its curvature there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from bayes_srt.arrays import Floats
from bayes_srt.posterior.curvature import Blocks, Product, by_probing
from bayes_srt.posterior.parallel import thread_map

_LEGS, _STEPS = 40, 25
_FLATTEST = 8  # axes. The traits' origins and units are few, and most others are pooled values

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

    def no_flatter_than(self, objective: Objective, least_curvature: float) -> "Peak":
        """Raise the least curvatures if the objective falls far more than they say, one SD out."""
        curvature, top = np.maximum(self.curvature, least_curvature), objective(self.x)[0]
        for k in np.flatnonzero(curvature < 4)[:_FLATTEST]:
            for _ in range(8):
                step = self.axes[:, k] / np.sqrt(curvature[k])
                if top - (objective(self.x + step)[0] + objective(self.x - step)[0]) / 2 < 2:
                    break
                curvature[k] *= 4
        return replace(self, curvature=curvature)


def whiten(objective: Objective, center: Floats, root: Floats) -> Objective:
    """Express an objective in w, where x = center + root @ w."""

    def whitened(w: Floats) -> tuple[float, Floats]:
        value, gradient = objective(center + root @ w)
        return value, gradient @ root

    return whitened


def hold(
    objective: Objective, held: NDArray[np.bool_], at: Floats, precision: float = 25.0
) -> Objective:
    """Fix some elements in an objective, and give them a normal density of their own."""
    if not held.any():
        return objective

    def with_held(x: Floats) -> tuple[float, Floats]:
        value, gradient = objective(np.where(held, at, x))
        away = held * (x - at)
        value -= precision * float(away @ away) / 2
        return value, np.where(held, -precision * away, gradient)

    return with_held


def product_at(
    objective: Objective, x: Floats, gradient: Floats, step: float, cores: int
) -> Product:
    """Multiply rows by minus the Hessian at x, by differences of the gradient."""

    def product(rows: Floats) -> Floats:
        moved = thread_map(lambda row: objective(x + step * row)[1], rows, cores)
        return (gradient - np.array(moved)) / step

    return product


def ascend(objective: Objective, x: Floats, root: Any, tolerance: float, steps: int) -> Floats:
    """Take steps of L-BFGS, whitened by ``root``, until that gradient is within ``tolerance``."""
    whitened, at_start = whiten(objective, x, root), []

    def loss(w: Floats) -> tuple[float, Floats]:
        value, gradient = whitened(w)
        at_start.append(value)
        if np.isfinite(value + gradient.sum()):
            return at_start[0] - value, -gradient
        return 1.0, np.zeros_like(w)  # L-BFGS backs off from worse, but not from inf

    options = {"gtol": tolerance, "ftol": 0, "maxcor": 30, "maxiter": steps, "maxls": 10}
    return x + root @ minimize(loss, 0 * x, jac=True, method="L-BFGS-B", options=options).x


def climb(
    objective: Objective, x: Floats, tolerance: float, blocks: Blocks, cores: int, legs: int = _LEGS
) -> Floats:
    """Ascend until about ``tolerance`` SEs from a maximum, or until progress ends."""
    value, gradient = objective(x)
    if not np.isfinite(value):
        raise ValueError(
            "The model's log density is not finite at its initial point. "
            "Check that the priors keep each parameter in its range, such as an SD above zero, "
            "and that the model allows every observed value. model.debug() shows the term at fault."
        )
    rng, sketch = np.random.default_rng(0), None
    # Scales change on the way, and most where an estimate runs off, so they are measured anew.
    for _ in range(legs):
        sketch = blocks.sketch(product_at(objective, x, gradient, 1e-2, cores), sketch, rng)
        root, before = blocks.power(sketch, -0.5), value
        x = ascend(objective, x, root, tolerance, _STEPS)
        value, gradient = objective(x)
        if abs(gradient @ root).max() <= tolerance or value - before < max(tolerance**2, 1e-6):
            break
    return x


def block_covariance(objective: Objective, x: Floats, blocks: Blocks, cores: int) -> Any:
    """Measure roughly how each item's parameters vary at a mode x, given all the others."""
    product = product_at(objective, x, objective(x)[1], 1e-2, cores)
    rng = np.random.default_rng(0)
    first = blocks.sketch(product, None, rng)
    return blocks.power(sum(blocks.sketch(product, first, rng) for _ in range(3)) / 3, -1)


def survey(
    objective: Objective, x: Floats, step: float, cores: int, blocks: Blocks | None = None
) -> Peak:
    """Measure the curvature at x: by probing any ``blocks``, or else with a step on each axis."""
    value, gradient = objective(x)
    matrix = None
    if blocks is not None:
        matrix = by_probing(product_at(objective, x, gradient, 1e-3, cores), blocks)
    if matrix is None:
        matrix = product_at(objective, x, gradient, step, cores)(np.eye(len(x)))
    return Peak(x, value, gradient, *np.linalg.eigh((matrix + matrix.T) / 2))
