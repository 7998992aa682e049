"""The one form to which every model reduces, and what can be computed from it."""

from typing import Any, NamedTuple

import numpy as np
from pytensor.tensor import TensorVariable

from bayes_srt.marginal.conditional import draw_conditional
from bayes_srt.marginal.lattice import Floats, Lattice
from bayes_srt.marginal.ops import log_integral
from bayes_srt.marginal.quadrature import integrate


class Integrand(NamedTuple):
    """Each person's likelihood as a function of standard normal z, in one or two axes.

    ::

        log L_p(z) = base_p + statistic_p · z - Σ_{r in rows_p} log Σ_s exp(terms[r, s] · (1, z))

    The person's traits are ``root @ z``. With correlations in `root`, and so in the
    loadings, the lattice stays accurate as ρ approaches ±1.

    The fields are PyTensor variables for `log_likelihood`, and arrays for the other methods.
    """

    base: Any  # (person,)
    statistic: Any  # (person, axis)
    terms: Any  # (row, term, 1 + axis)
    rows: Any  # (person, slot), padded with -1
    order: Any  # (person,): a hint for speed only; see `integrate`
    root: Any  # (trait, axis)

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        return self.base + log_integral(
            self.statistic, self.terms, self.rows, self.order, Lattice()
        )

    def _integrate(self, lattice: Lattice) -> tuple[Floats, ...]:
        settings, no_gradient = np.array(lattice), np.empty(0)
        return integrate(*self._arrays(), settings, no_gradient)

    def _arrays(self) -> list[Any]:
        return [
            np.ascontiguousarray(a) for a in (self.statistic, self.terms, self.rows, self.order)
        ]

    def total(self, lattice: Lattice) -> float:
        """Sum the marginal log-likelihood over persons."""
        return float(self.base.sum() + self._integrate(lattice)[0].sum())

    def moments(self, lattice: Lattice) -> tuple[Floats, Floats]:
        """Return the posterior means and SDs of the traits, each (person, trait)."""
        _, mean, square, _ = self._integrate(lattice)
        mean = mean @ self.root.T
        return mean, np.sqrt(np.einsum("ta,pab,tb->pt", self.root, square, self.root) - mean**2)

    def draw(self, anchors: Floats, rng: np.random.Generator) -> Floats:
        """Draw every person's traits, as (person, trait); see `draw_conditional`."""
        return draw_conditional(*self._arrays(), anchors, rng) @ self.root.T
