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
    """By person: the log integral; z's moments; and where nodes would serve best."""

    log_integral: Floats
    mean: Floats
    center: Floats
    covariance: Floats
    scale: Floats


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
    group: int  # its number in a mixture
    program: Program

    @property
    def rule_for_draws(self) -> Lattice:
        """Under a random shift, a draw's density errs by no more than the integral does."""
        return ROUGH

    def arrays(self) -> Sequence[Any]:
        """List the fields that can differ between parameter values and data."""
        return self[:-2]

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        address, request = AddressOf(self.program)(self.root), np.array([self.group, 0, 0])
        return self.base + NodeSum().log_integral(address, *self[1:-2], request)

    def _run(self, rule: Rule, n_draws: int, summary: bool) -> tuple[Floats, Floats]:
        arrays = (a if a.flags.carray else a.copy() for a in self[1:-2])
        address = np.array([compiled(self.program)[1]], np.int64)
        request, no_gradient = np.array([self.group, n_draws, summary], np.int32), np.empty(0)
        log_integral, *_, found = integrate(
            address, *arrays, request, np.asarray(rule), no_gradient
        )
        return self.base + log_integral, found

    def integrate(self, rule: Rule) -> Found:
        """Find each person's posterior."""
        log_integral, found = self._run(rule, 0, True)
        return Found(log_integral, found[:, 0], found[:, 1], *np.split(found[:, 2:], 2, axis=1))

    def draws(self, nodes: Nodes, count: int) -> tuple[Floats, Floats]:
        """Return the log-likelihoods, and traits (draw, person, trait) of nodes drawn by weight."""
        log_integral, z = self._run(nodes, count, False)
        return log_integral, self.traits(z.swapaxes(0, 1))

    def traits(self, z: Floats) -> Floats:
        """Go from (..., person, axis) to (..., person, trait)."""
        return self.mean + (z.reshape(-1, len(self.root)) @ self.root.T).reshape(z.shape)

    def by_person(self, rule: Rule) -> Floats:
        """Compute each person's marginal log-likelihood."""
        return self._run(rule, 0, False)[0]

    def moments(self, rule: Rule) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihoods, and the traits' posterior means and SDs (person, trait)."""
        found = self.integrate(rule)
        variance = np.einsum("ta,pab,tb->pt", self.root, found.covariance, self.root)
        return found.log_integral, self.traits(found.mean), np.sqrt(variance.clip(0))

    def new_anchors(self) -> None:
        """Keep nothing between draws: a person's modes can come and go with the parameters."""

    def draw(self, anchors: None, rng: np.random.Generator) -> Floats:
        """Draw every person's traits: one of their nodes, under a new shift, by its weight."""
        nodes = Nodes.unplaced(self.rule_for_draws, self.group + 1, *self.mean.shape).shifted(rng)
        return self.draws(nodes, 1)[1][0]
