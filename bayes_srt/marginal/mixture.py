"""Persons who each belong to one of several groups, unknown which."""

from collections.abc import Sequence
from itertools import batched
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable
from scipy.special import softmax

from bayes_srt.arrays import Floats
from bayes_srt.marginal.general.nodes import Rule


class Mixture(NamedTuple):
    """A sum of integrals, with the methods of one. Each `base` includes its group's log share."""

    groups: Sequence[Any]  # all `Integrand`, or all `GeneralIntegrand`

    def flatten(self) -> list[Any]:
        """List the arrays of all groups."""
        return [array for group in self.groups for array in group.arrays()]

    def with_arrays(self, arrays: Sequence[Any]) -> "Mixture":
        """Put values in the place of the variables that `flatten` lists."""
        n = len(self.groups[0].arrays())
        pairs = zip(self.groups, batched(arrays, n), strict=True)
        return Mixture([type(group)(*own, *group[n:]) for group, own in pairs])

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        first, *others = (group.log_likelihood() for group in self.groups)
        for other in others:
            first = first + pt.softplus(other - first)
        return first

    def by_person(self, rule: Rule) -> Floats:
        """Compute each person's marginal log-likelihood."""
        return np.logaddexp.reduce([group.by_person(rule) for group in self.groups])

    def total(self, rule: Rule) -> float:
        """Sum the marginal log-likelihood over persons."""
        return float(self.by_person(rule).sum())

    def membership(self, rule: Rule) -> Floats:
        """Compute the posterior probabilities of the groups, as (group, person)."""
        return softmax([group.by_person(rule) for group in self.groups], axis=0)

    def moments(self, rule: Rule) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihoods, and the traits' posterior means and SDs (person, trait)."""
        log_joint, means, sds = map(
            np.array, zip(*(group.moments(rule) for group in self.groups), strict=True)
        )
        share = softmax(log_joint, axis=0)[..., None]
        mean = (share * means).sum(axis=0)
        variance = (share * (sds**2 + (means - mean) ** 2)).sum(axis=0)
        return np.logaddexp.reduce(log_joint), mean, np.sqrt(variance)

    def new_anchors(self) -> list[Any]:
        """Make what `draw` keeps from one call to the next."""
        return [group.new_anchors() for group in self.groups]

    def draw(self, anchors: list[Any], rng: np.random.Generator) -> Floats:
        """Draw every person's traits, as (person, trait)."""
        drawn = [group.draw(own, rng) for group, own in zip(self.groups, anchors, strict=True)]
        if len(drawn) == 1:
            return drawn[0]
        return choose(self.membership(self.groups[0].rule_for_draws), drawn, rng)


def choose(shares: Floats, values: Any, rng: np.random.Generator) -> Floats:
    """Take each person's row from the values of a group, drawn by shares (group, person)."""
    below = shares[:-1].cumsum(axis=0)
    return np.choose((below < rng.random(shares.shape[1])).sum(axis=0)[:, None], values)
