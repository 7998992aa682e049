"""Coordinates in which pooled parameters and their learned SD make no funnel.

Let x_i ~ Normal(m, s) have a nearly normal likelihood, with precision λ_i and mode η_i / λ_i.
Given m and s, x_i then has the precision P_i = λ_i + 1 / s², and the mean (η_i + m / s²) / P_i. Its
distance from that mean, in SDs, is nearly independent of s, whether the data say much or little.
Any λ and η give a valid change of variables; better ones only make the sampler quicker.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from pytensor.tensor.elemwise import DimShuffle

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.marginal.jit import kernel
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective


class Pool(NamedTuple):
    """A variable whose unconstrained elements are normal, with a scalar variable as their SD."""

    variable: Any
    mean: Any
    sd: Any


def pools_of(model: pm.Model) -> Iterator[Pool]:
    """Find them among a model's priors."""

    def bare(value: Any) -> Any:
        shuffled = isinstance(getattr(value.owner, "op", None), DimShuffle)
        return bare(value.owner.inputs[0]) if shuffled else value

    for variable in model.free_RVs:
        op = variable.owner.op
        if type(op) in (pm.Normal.rv_type, pm.LogNormal.rv_type):
            mean, sd = map(bare, op.dist_params(variable.owner))
        elif type(op) is pm.ZeroSumNormal.rv_type:
            mean, sd = None, bare(op.dist_params(variable.owner)[0])
        else:
            continue
        if variable.ndim and sd in model.free_RVs and sd.ndim == 0 and model.rvs_to_transforms[sd]:
            yield Pool(variable, mean, sd)


def spreads_of(density: Density) -> np.ndarray:
    """Mark the elements that are the SD of a pool."""
    marked = np.zeros(len(density.start), bool)
    for pool in pools_of(density.model):
        marked[density.positions(pool.sd.name)] = True
    return marked


class Pooling(NamedTuple):
    """The map from y to x. Only the pooled elements differ."""

    positions: np.ndarray  # (element, 3): its own, that of its log SD, and that of its mean or -1
    numbers: Floats  # (element, 4): λ, η, and what is added to those two elements

    @classmethod
    def at(
        cls, density: Density, x: Floats, variance: Floats, least: float = 1e-3
    ) -> tuple["Pooling", Floats]:
        """Read λ and η off a mode x at given SDs, and the variances there. Return its y too.

        No λ is under ``least``, which is thus a guess at all of them if the variances are infinite.
        """
        model, point = density.model, density.constrain(x)
        positions, numbers = [np.empty((0, 3), np.intp)], [np.empty((0, 4))]
        for variable, mean, sd in pools_of(model):
            own, [of_sd], of_mean = density.positions(variable.name), density.positions(sd.name), -1
            m, s = np.zeros(len(own)), point[sd.name]
            if mean is not None:
                [value] = interpret(model.free_RVs, [mean])(
                    *(point[v.name] for v in model.free_RVs)
                )
                m += np.broadcast_to(value, point[variable.name].shape).ravel()
            if mean in model.free_RVs and mean.ndim == 0 and not model.rvs_to_transforms[mean]:
                [of_mean] = density.positions(mean.name)
            precision = np.maximum(1 / variance[own] - s**-2, least)
            eta = x[own] * (precision + s**-2) - m * s**-2
            added = np.log(s) - x[of_sd], m - x[of_mean] * (of_mean >= 0)
            positions.append(np.column_stack(np.broadcast_arrays(own, of_sd, of_mean)))
            numbers.append(np.column_stack(np.broadcast_arrays(precision, eta, *added)))
        pooling, y = cls(np.concatenate(positions), np.concatenate(numbers)), x.copy()
        y[pooling.positions[:, 0]] = 0.0
        return pooling, y

    def __call__(self, y: Floats) -> Floats:
        """Give x."""
        return _forward(*self, y)[0]

    def wrap(self, objective: Objective) -> Objective:
        """Express a log density in y."""

        def in_y(y: Floats) -> tuple[float, Floats]:
            x, log_jacobian = _forward(*self, y)
            value, gradient = objective(x)
            return value + log_jacobian, _backward(*self, y, x, gradient)

        return in_y if len(self.positions) else objective

    def units(self, y: Floats) -> Floats:
        """Give the slope of each element of x in its own element of y."""
        pooled = np.isin(np.arange(len(y)), self.positions[:, 0])
        return np.where(pooled, self(y + pooled) - self(y), 1.0)

    def log_jacobian(self, y: Floats) -> float:
        """Give what `wrap` adds."""
        return _forward(*self, y)[1]


@kernel
def _prior(positions: Any, numbers: Floats, y: Floats, k: int) -> tuple[float, float]:
    mean = numbers[k, 3] + (y[positions[k, 2]] if positions[k, 2] >= 0 else 0.0)
    return mean, np.exp(-2 * (y[positions[k, 1]] + numbers[k, 2]))


@kernel
def _forward(positions: Any, numbers: Floats, y: Floats) -> tuple[Floats, float]:
    x, log_jacobian = y.copy(), 0.0
    for k, i in enumerate(positions[:, 0]):
        mean, prior = _prior(positions, numbers, y, k)
        precision = numbers[k, 0] + prior
        x[i] = (numbers[k, 1] + prior * mean) / precision + y[i] / np.sqrt(precision)
        log_jacobian -= np.log(precision) / 2
    return x, log_jacobian


@kernel
def _backward(positions: Any, numbers: Floats, y: Floats, x: Floats, by_x: Floats) -> Floats:
    by_y = by_x.copy()
    for k, i in enumerate(positions[:, 0]):
        mean, prior = _prior(positions, numbers, y, k)
        precision = numbers[k, 0] + prior
        share, sd = prior / precision, 1 / np.sqrt(precision)
        by_y[i] = by_x[i] * sd
        by_y[positions[k, 1]] += share * (1 + by_x[i] * (2 * (x[i] - mean) - y[i] * sd))
        if positions[k, 2] >= 0:
            by_y[positions[k, 2]] += share * by_x[i]
    return by_y
