"""Nodes that stay where they were placed, so that the likelihood is smooth and cheap."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.marginal.lattice import Lattice


@dataclass(frozen=True, eq=False)
class Nodes:
    """Rows by (group, person), as `integrate` reads them. The properties are views of them."""

    lattice: Lattice  # for persons who have none
    rows: Floats
    n_axes: int

    @classmethod
    def unplaced(cls, lattice: Lattice, n_groups: int, n_persons: int, n_axes: int) -> Self:
        """Make rows that leave the placing to the kernel."""
        return cls(lattice, np.zeros((n_groups, n_persons, 3 + n_axes * (2 + n_axes))), n_axes)

    @property
    def count(self) -> Floats:
        """The number of nodes."""
        return self.rows[..., 0]

    @property
    def correction(self) -> Floats:
        """What is added to the log integral."""
        return self.rows[..., 1]

    @property
    def uniform(self) -> Floats:
        """The number that chooses a draw among the nodes, and then the lattice's shift."""
        return self.rows[..., 2 : 3 + self.n_axes]

    @property
    def placement(self) -> Floats:
        """The center, and then the rows of the scale."""
        return self.rows[..., 3 + self.n_axes :]

    def shifted(self, rng: np.random.Generator) -> Self:
        """Copy the nodes, with new uniform numbers."""
        new = type(self)(self.lattice, self.rows.copy(), self.n_axes)
        new.uniform[:] = rng.random(new.uniform.shape)
        return new

    @cached_property
    def _flat(self) -> Floats:
        return np.concatenate([self.lattice, self.rows], axis=None)

    def __array__(self, *_: Any, **__: Any) -> Floats:
        """Give the kernel's argument. The rows may not change afterwards."""
        return self._flat


# How an integral is summed. The fast path takes a lattice only.
type Rule = Lattice | Nodes
