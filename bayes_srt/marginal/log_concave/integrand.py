"""The integral over persons to which every model reduces, and what can be computed from it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.marginal.lattice import Lattice
from bayes_srt.marginal.log_concave.conditional import draw_conditional
from bayes_srt.marginal.log_concave.ops import LatticeSum
from bayes_srt.marginal.log_concave.quadrature import integrate


class Integrand(NamedTuple):
    """Each person's likelihood as a function of standard normal z, in one or two axes.

    ::

        log L_p(z) = base_p + statistic_p · z - z' curvature_p z / 2 - Σ_{r in rows_p} A_r(z)

    The person's traits are ``affine @ (1, z, ε)``, where ε has a standard normal element for
    each trait that was integrated out in closed form.

    The fields are PyTensor variables for `log_likelihood`, and arrays for the other methods.
    """

    base: Any  # (person,)
    statistic: Any  # (person, axis)
    curvature: Any  # (person, axis, axis), or (person, 1, 1) for the first axis alone
    terms: Any  # (row, term, 1 + axis)
    kinds: Any  # (row,)
    rows: Any  # (person, slot), padded with -1
    order: Any  # (person,): a hint for speed only; see `integrate`
    affine: Any  # broadcasts to (person, trait, 1 + trait)

    @property
    def rule_for_draws(self) -> Lattice:
        """The lattice by which a person's group is drawn."""
        return Lattice()

    def arrays(self) -> Sequence[Any]:
        """List the fields that can differ between parameter values and data."""
        return self

    @property
    def _problem(self) -> tuple[Any, ...]:
        return self.statistic, self.curvature, self.terms, self.kinds, self.rows, self.order

    def log_likelihood(self) -> TensorVariable:
        """Return the graph of each person's marginal log-likelihood."""
        return self.base + LatticeSum().log_integral(*self._problem)

    def _arrays(self) -> list[Any]:
        return [np.require(array, requirements=["C", "W"]) for array in self._problem]

    def _integrate(self, lattice: Lattice) -> tuple[Floats, ...]:
        settings, no_gradient = np.array(lattice), np.empty(0)
        return integrate(*self._arrays(), settings, no_gradient)

    def _traits(self, z: Floats) -> Floats:
        root = self.affine[..., 1 : 1 + z.shape[1]]
        return self.affine[..., 0] + np.einsum("...ta,...a->...t", root, z)

    def by_person(self, lattice: Lattice) -> Floats:
        """Compute each person's marginal log-likelihood."""
        return self.base + self._integrate(lattice)[0]

    def moments(self, lattice: Lattice) -> tuple[Floats, Floats, Floats]:
        """Return the log-likelihoods, and the traits' posterior means and SDs (person, trait)."""
        log_integral, mean, square, _ = self._integrate(lattice)
        covariance = square - mean[:, :, None] * mean[:, None, :]
        root, noise = np.split(self.affine[..., 1:], [mean.shape[1]], axis=-1)
        variance = np.einsum("...ta,...ab,...tb->...t", root, covariance, root)
        variance += (noise**2).sum(axis=-1)
        return self.base + log_integral, self._traits(mean), np.sqrt(variance)

    def tilted(self, trait: int, t: Floats) -> "Integrand":
        """Multiply each person's likelihood by exp(t θ) for one trait, with t by person."""
        n_axes, own = self.statistic.shape[1], t[:, None] * self.affine[..., trait, :]
        noise = own[:, 1 + n_axes :]  # which is also the mean that ε gets
        affine = np.broadcast_to(self.affine, (len(t), *self.affine.shape[-2:])).copy()
        affine[..., 0] += np.einsum("pte,pe->pt", affine[..., 1 + n_axes :], noise)
        base = self.base + own[:, 0] + (noise**2).sum(axis=1) / 2
        statistic = self.statistic + own[:, 1 : 1 + n_axes]
        return self._replace(base=base, statistic=statistic, affine=affine)

    def new_anchors(self) -> Floats:
        """Make what `draw` keeps from one call to the next."""
        return np.zeros((len(self.base), 3, 2))

    def draw(self, anchors: Floats, rng: np.random.Generator) -> Floats:
        """Draw every person's traits, as (person, trait); see `draw_conditional`."""
        z = draw_conditional(*self._arrays(), anchors, rng)
        noise = rng.standard_normal((len(z), self.affine.shape[-2] - z.shape[1]))
        return self._traits(np.hstack([z, noise]))
