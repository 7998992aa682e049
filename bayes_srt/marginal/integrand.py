"""The integral over persons to which every model reduces, and what can be computed from it."""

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

        log L_p(z) = base_p + statistic_p · z - curvature_p z_1² / 2 - Σ_{r in rows_p} A_r(z)

    Given z, the person's traits are normal, with means ``offset + root @ z`` and SDs
    ``spread``. Those are zero but for a trait that was integrated out in closed form.

    The fields are PyTensor variables for `log_likelihood`, and arrays for the other methods.
    """

    base: Any  # (person,)
    statistic: Any  # (person, axis)
    curvature: Any  # (person,)
    terms: Any  # (row, term, 1 + axis)
    kinds: Any  # (row,)
    rows: Any  # (person, slot), padded with -1
    order: Any  # (person,): a hint for speed only; see `integrate`
    offset: Any  # broadcasts to (person, trait)
    root: Any  # broadcasts to (person, trait, axis)
    spread: Any  # broadcasts to (person, trait)

    @property
    def _problem(self) -> tuple[Any, ...]:
        return self.statistic, self.curvature, self.terms, self.kinds, self.rows, self.order

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        return self.base + log_integral(*self._problem, lattice=Lattice())

    def _arrays(self) -> list[Any]:
        return [np.require(array, requirements=["C", "W"]) for array in self._problem]

    def _integrate(self, lattice: Lattice) -> tuple[Floats, ...]:
        settings, no_gradient = np.array(lattice), np.empty(0)
        return integrate(*self._arrays(), settings, no_gradient)

    def _traits(self, z: Floats) -> Floats:
        return self.offset + np.einsum("...ta,...a->...t", self.root, z)

    def by_person(self, lattice: Lattice) -> Floats:
        """Compute each person's marginal log-likelihood."""
        return self.base + self._integrate(lattice)[0]

    def total(self, lattice: Lattice) -> float:
        """Sum the marginal log-likelihood over persons."""
        return float(self.by_person(lattice).sum())

    def moments(self, lattice: Lattice) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihoods, and the traits' posterior means and SDs (person, trait)."""
        log_integral, mean, square, _ = self._integrate(lattice)
        covariance = square - mean[:, :, None] * mean[:, None, :]
        variance = np.einsum("...ta,...ab,...tb->...t", self.root, covariance, self.root)
        return self.base + log_integral, self._traits(mean), np.sqrt(variance + self.spread**2)

    def draw(self, anchors: Floats, rng: np.random.Generator) -> Floats:
        """Draw every person's traits, as (person, trait); see `draw_conditional`."""
        traits = self._traits(draw_conditional(*self._arrays(), anchors, rng))
        return rng.normal(traits, self.spread) if self.spread.any() else traits
