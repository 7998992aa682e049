"""The general integral over persons, and what can be computed from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.marginal.general.nodes import Nodes, Rule
from bayes_srt.marginal.general.ops import AddressOf, NodeSum
from bayes_srt.marginal.general.program import Program, compiled
from bayes_srt.marginal.general.quadrature import integrate
from bayes_srt.marginal.lattice import ROUGH, Lattice


class Found(NamedTuple):
    """By person: the log integral; z's moments, where nodes would serve best, and draws."""

    log_integral: Floats
    mean: Floats
    center: Floats
    covariance: Floats
    scale: Floats
    draws: Floats  # (draw, person, axis)


class GeneralIntegrand(NamedTuple):
    """Each person's likelihood, by a program, at the traits mean + root @ z.

    The fields are PyTensor variables for `log_likelihood`, and arrays for the other methods.
    """

    base: Any  # (person,): a term to add
    table: Any  # (item, column)
    mean: Any  # (person, trait)
    root: Any  # (trait, axis)
    item: Any  # (person, slot), padded at the end with -1
    data: Any  # (person, slot, column)
    request: Any  # (2,): its number in a mixture, and the number of draws
    program: Program

    @property
    def rule_for_draws(self) -> Lattice:
        """Under a random shift, a draw's density errs by no more than the integral does."""
        return ROUGH

    def arrays(self) -> Sequence[Any]:
        """List the fields that can differ between parameter values and data."""
        return self[:-1]

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        return self.base + NodeSum().log_integral(AddressOf(self.program)(self.root), *self[1:-1])

    def integrate(self, rule: Rule) -> Found:
        """Run the kernel."""
        arrays = (np.require(array, requirements=["C", "W"]) for array in self[1:-1])
        address, no_gradient = np.array([compiled(self.program)[1]], np.int64), np.empty(0)
        log_integral, *_, found = integrate(address, *arrays, np.asarray(rule), no_gradient)
        covariance, scale, draws = np.split(found[:, 2:], len(self.root) * np.array([1, 2]), axis=1)
        mean, center = found[:, 0], found[:, 1]
        return Found(
            self.base + log_integral, mean, center, covariance, scale, draws.swapaxes(0, 1)
        )

    def traits(self, z: Floats) -> Floats:
        """Go from (..., person, axis) to (..., person, trait)."""
        return self.mean + z @ self.root.T

    def by_person(self, rule: Rule) -> Floats:
        """Compute each person's marginal log-likelihood."""
        return self.integrate(rule).log_integral

    def moments(self, rule: Rule) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihoods, and the traits' posterior means and SDs (person, trait)."""
        found = self.integrate(rule)
        variance = np.einsum("ta,pab,tb->pt", self.root, found.covariance, self.root)
        return found.log_integral, self.traits(found.mean), np.sqrt(variance.clip(0))

    def new_anchors(self) -> None:
        """Keep nothing between draws: a person's modes can come and go with the parameters."""

    def draw(self, anchors: None, rng: np.random.Generator) -> Floats:
        """Draw every person's traits: one of their nodes, under a new shift, by its weight."""
        nodes = Nodes.unplaced(self.rule_for_draws, self.request[0] + 1, *self.mean.shape).shifted(
            rng
        )
        return self.traits(self.integrate(nodes).draws[0])
