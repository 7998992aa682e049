"""A likelihood given the persons' traits, in the exponential form that all families share."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.marginal.log_concave.curves import CATEGORICAL, CENSORED, TRUNCATED


def log_g(eta: TensorVariable) -> TensorVariable:
    """Compute log((e^η - 1) / η), smoothly through η = 0."""
    size = pt.maximum(abs(eta), 1e-3)
    far = pt.maximum(eta, 0) + pt.log(-pt.expm1(-size) / size)
    return pt.where(abs(eta) > 1e-3, far, eta / 2 + eta**2 / 24)


# The kinds of `curves` as graphs, for predictors on the first axis.
NORMALISERS = {
    CATEGORICAL: lambda eta: pt.logsumexp(eta, axis=0),
    TRUNCATED: lambda eta: pt.logsumexp(log_g(eta), axis=0),
    CENSORED: lambda eta: -pm.logcdf(pm.Normal.dist(), eta[0]),
}


def predictors(terms: TensorVariable, rows: TensorVariable, traits: TensorVariable) -> Any:
    """Evaluate each person's rows at their traits (person, trait), as (term, person, slot)."""
    # Under NumPy, only a flat index leaves the short first axis outermost in memory.
    flat = rows * terms.shape[1] + pt.arange(terms.shape[1])[:, None, None]
    eta = terms[..., 0].ravel()[flat]
    for k in range(terms.type.shape[-1] - 1):
        eta += terms[..., 1 + k].ravel()[flat] * traits[:, k, None]
    return eta


class Form(NamedTuple):
    """Each person's likelihood as a function of their traits θ.

    ::

        log L_p(θ) = sums_p · (1, θ) - θ' precision_p θ / 2 - Σ_{r in rows_p} A_r(θ)

    A_r is a function of the predictors ``terms[r, s] · (1, θ)``, of a kind listed in `curves`.
    If no row depends on the last traits, `terms` may lack their columns.
    """

    sums: TensorVariable  # (person, 1 + trait)
    terms: TensorVariable  # (row, term, 1 + trait), whose last length is known in advance
    rows: TensorVariable  # (person, slot), padded at the end with -1
    blocks: tuple[tuple[int, Any], ...]  # the kind and number of the rows, in their order
    # By person, the entries (i, j) with i ≤ j that are not zero.
    precision: Mapping[tuple[int, int], TensorVariable] = {}

    @property
    def kinds(self) -> TensorVariable:
        """The kind of each row."""
        return pt.concatenate([pt.alloc(np.int32(kind), count) for kind, count in self.blocks])

    def log_likelihood(self, traits: TensorVariable) -> TensorVariable:
        """Return the graph of log L by person, for traits of shape (person, trait)."""
        total = self.sums[:, 0] + (self.sums[:, 1:] * traits).sum(axis=1)
        for (i, j), entry in self.precision.items():
            total -= entry * traits[:, i] * traits[:, j] / (1 + (i == j))
        eta, kinds = predictors(self.terms, self.rows, traits), self.kinds[self.rows]
        for kind, _ in self.blocks:
            present = (self.rows >= 0) & pt.eq(kinds, kind)
            total -= pt.where(present, NORMALISERS[kind](eta), 0).sum(axis=1)
        return total
