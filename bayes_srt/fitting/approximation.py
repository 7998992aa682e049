"""A model's log evidence by Laplace's approximation, without compiling the model.

It is taken in the coordinates of `Pooling`, where a learned spread is nearly independent of the
values that it pools. The Hessian lacks only the terms between two items. Those belong to the
traits' origins and units, and are much the same for a model with a part and without it.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
from scipy.sparse import diags_array

from bayes_srt.arrays import Floats
from bayes_srt.fitting.start import starting_point
from bayes_srt.marginal import Lattice, Rule
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.likelihood import COARSE, Likelihood, Point
from bayes_srt.posterior.curvature import Blocks, Product
from bayes_srt.posterior.density import Density
from bayes_srt.posterior.peak import Objective, ascend, hold, product_at
from bayes_srt.posterior.pooling import Pooling, spreads_of

_FEW_NODES, _MORE_NODES, _MANY_NODES = 32, 128, 256
_ROUNDS, _STEPS = 12, 25
_SKETCHES = 5  # of the last curvature: one leaves an error of about 2 in the evidence
_NEAR, _SETTLED = 30.0, 1.0  # gains in log density that end the first climb, and the second
_UNPOOLED = Pooling(np.empty((0, 3), np.intp), np.empty((0, 4)))


class Approximation(NamedTuple):
    """The log evidence, and the mode: as free variables, unconstrained too, and as parameters."""

    log_evidence: float
    point: Point
    unconstrained: Mapping[str, Floats]
    parameters: Mapping[str, Floats]


def _product(objective: Objective, y: Floats) -> Product:
    return product_at(objective, y, objective(y)[1], 1e-2, 1)


class _Climber:
    """Climbs a posterior with few nodes."""

    def __init__(self, model: pm.Model) -> None:
        self.likelihood = Likelihood(model, compiled=False)
        self.density = Density(model, compiled=False)
        self.blocks, self.rng = Blocks(self.density.items()), np.random.default_rng(0)

    def near(self, x: Floats) -> Objective:
        """Give a cheap log posterior, which is tilted to have the right slope at x."""
        density = self.density
        if not self.likelihood.general:
            return partial(density, lattice=ROUGH)
        survey = self.likelihood.survey([density.constrain(x)], COARSE)
        few = survey.nodes(_FEW_NODES, 0.8)
        many = survey.nodes(min(16 * 2**few.n_axes, _MANY_NODES))
        tilt = density(x, many)[1] - density(x, few)[1]

        def objective(at: Floats) -> tuple[float, Floats]:
            value, gradient = density(at, few)
            return value + float(tilt @ (at - x)), gradient + tilt

        return objective

    def climb(
        self, y: Floats, pooling: Pooling, held: Any, settled: float, sketch: Any = None
    ) -> tuple[Floats, Any, Objective]:
        """Place the nodes and ascend in turn. Return the mode, a sketch and the objective there."""
        gain, step = np.inf if sketch is None else 0.0, np.zeros_like(y)
        for _ in range(_ROUNDS):
            objective = hold(pooling.wrap(self.near(pooling(y))), held, y)
            if gain > _NEAR:
                sketch = self.blocks.sketch(_product(objective, y), sketch, self.rng)
            (before, slope), root = objective(y), self.blocks.power(sketch, -0.5)
            top = ascend(objective, y, root, np.sqrt(settled / len(y)), _STEPS)
            gain = objective(top)[0] - before
            # Few nodes can understate a curvature, and whole steps would then swing for ever.
            step = (top - y) / (2 if gain < _NEAR and slope @ step < -gain / 2 else 1)
            y = y + step
            if not gain > settled or (gain < _NEAR and not self.likelihood.general):
                break
        return y, sketch, objective

    def log_determinant(self, cheap: Objective, y: Floats, pooling: Pooling, sketch: Any) -> float:
        """Measure that of the items' blocks, and of the other parameters given the items."""
        rule: Rule = ROUGH
        if self.likelihood.general:  # few nodes would miss the curvature of a weak correlation
            survey = self.likelihood.survey([self.density.constrain(pooling(y))], COARSE)
            rule = survey.nodes(min(16 * 2 ** len(self.likelihood.family.traits), _MORE_NODES))
        exact = pooling.wrap(partial(self.density, lattice=rule))
        products = _product(cheap, y), _product(exact, y)
        return self.blocks.log_determinant(*products, sketch, self.rng, _SKETCHES)

    def log_posterior(self, x: Floats) -> float:
        if self.likelihood.general:
            return self.density.value(x, self.likelihood, ROUGH)
        return self.density(x, Lattice())[0]


def approximate(model: pm.Model, near: Approximation | None = None) -> Approximation:
    """Start from the mode of a similar model, if there is one."""
    climber = _Climber(model)
    density, likelihood, blocks = climber.density, climber.likelihood, climber.blocks
    x = starting_point(density)
    for name, value in near.unconstrained.items() if near else ():
        if name in likelihood.names:
            x[density.positions(name)] = value
    x, sketch, _ = climber.climb(x, _UNPOOLED, spreads_of(density), _NEAR)
    pooling, y = Pooling.at(density, x, blocks.power(sketch, -1).diagonal())
    units = diags_array(pooling.units(y), format="csr")
    y, sketch, objective = climber.climb(
        y, pooling, np.zeros(len(y), bool), _SETTLED, units @ sketch @ units
    )
    log_determinant = climber.log_determinant(objective, y, pooling, sketch)

    x = pooling(y)
    log_volume = (len(y) * np.log(2 * np.pi) - log_determinant) / 2
    return Approximation(
        climber.log_posterior(x) + pooling.log_jacobian(y) + log_volume,
        point := density.constrain(x),
        {name: x[density.positions(name)] for name in likelihood.names},
        likelihood.parameters(point),
    )
