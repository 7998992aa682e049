"""Persons who each belong to one of several groups, unknown which."""

from collections.abc import Sequence
from itertools import batched, chain
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import softmax

from bayes_srt.arrays import Floats
from bayes_srt.marginal.lattice import Lattice
from bayes_srt.marginal.log_concave.integrand import Integrand


class Mixture(NamedTuple):
    """A sum of integrals, with the methods of one. Each `base` includes its group's log share."""

    groups: Sequence[Integrand]

    def flatten(self) -> list[Any]:
        """List the fields of all groups."""
        return list(chain(*self.groups))

    @classmethod
    def from_flat(cls, fields: Sequence[Any]) -> "Mixture":
        """Undo `flatten`."""
        return cls([Integrand(*own) for own in batched(fields, len(Integrand._fields))])

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        first, *others = (group.log_likelihood() for group in self.groups)
        for other in others:
            first = first + pt.softplus(other - first)
        return first

    def by_person(self, lattice: Lattice) -> Floats:
        """Compute each person's marginal log-likelihood."""
        return np.logaddexp.reduce([group.by_person(lattice) for group in self.groups])

    def total(self, lattice: Lattice) -> float:
        """Sum the marginal log-likelihood over persons."""
        return float(self.by_person(lattice).sum())

    def membership(self, lattice: Lattice) -> Floats:
        """Compute the posterior probabilities of the groups, as (group, person)."""
        return softmax([group.by_person(lattice) for group in self.groups], axis=0)

    def moments(self, lattice: Lattice) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihoods, and the traits' posterior means and SDs (person, trait)."""
        log_joint, means, sds = map(
            np.array, zip(*(group.moments(lattice) for group in self.groups), strict=True)
        )
        share = softmax(log_joint, axis=0)[..., None]
        mean = (share * means).sum(axis=0)
        variance = (share * (sds**2 + (means - mean) ** 2)).sum(axis=0)
        return np.logaddexp.reduce(log_joint), mean, np.sqrt(variance)

    def new_anchors(self) -> Floats:
        """Make what `draw` keeps from one call to the next."""
        return np.zeros((len(self.groups), len(self.groups[0].base), 3, 2))

    def draw(self, anchors: Floats, rng: np.random.Generator) -> Floats:
        """Draw every person's traits, as (person, trait)."""
        drawn = [group.draw(own, rng) for group, own in zip(self.groups, anchors, strict=True)]
        if len(drawn) == 1:
            return drawn[0]
        below = self.membership(Lattice())[:-1].cumsum(axis=0)
        return np.choose((below < rng.random(len(drawn[0]))).sum(axis=0)[:, None], drawn)
