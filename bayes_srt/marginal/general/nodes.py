"""Nodes that stay where they were placed, so that the likelihood is smooth and cheap."""

from typing import Any, Self

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.marginal.lattice import Lattice


class Nodes:
    """The rule that `integrate` reads. Its attributes are views, by (group, person).

    Attributes
    ----------
    count
        The number of nodes.
    correction
        What is added to the log integral.
    uniform
        The number that chooses a draw among the nodes, and then the lattice's shift.
    center, scale
    """

    def __init__(self, flat: Floats, n_groups: int, n_axes: int) -> None:
        self._flat, self.n_axes, n = flat, n_axes, n_axes
        rows = flat[len(Lattice()) :].reshape(n_groups, -1, 3 + n * (2 + n))
        self.count, self.correction = rows[..., 0], rows[..., 1]
        self.uniform, self.center = rows[..., 2 : 3 + n], rows[..., 3 + n : 3 + 2 * n]
        self.scale = rows[..., 3 + 2 * n :].reshape(n_groups, -1, n, n, copy=False)

    @classmethod
    def unplaced(cls, lattice: Lattice, n_groups: int, n_persons: int, n_axes: int) -> Self:
        """Leave the placing to the kernel, which follows the lattice."""
        rows = np.zeros(n_groups * n_persons * (3 + n_axes * (2 + n_axes)))
        return cls(np.r_[lattice, rows], n_groups, n_axes)

    def copy(self) -> Self:
        """Copy the nodes."""
        return type(self)(self._flat.copy(), len(self.count), self.n_axes)

    def shifted(self, rng: np.random.Generator) -> Self:
        """Copy the nodes, with new uniform numbers."""
        new = self.copy()
        new.uniform[:] = rng.random(new.uniform.shape)
        return new

    def __array__(self, *_: Any, **__: Any) -> Floats:
        return self._flat


# Under this, a model's density is all of it but the general integral.
NO_NODES = Lattice(spacing=np.inf)

# How an integral is summed. The fast path takes a lattice only.
type Rule = Lattice | Nodes
