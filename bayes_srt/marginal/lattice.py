"""The lattice of person values over which the integral is summed."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np


class Lattice(NamedTuple):
    """How finely and how far the integral over persons is summed.

    The settings are relative, so one `Lattice` serves all parameter values. The defaults
    are accurate to 1e-6 or better in a person's log-likelihood on the fast path, and
    otherwise to about 0.003 in the total.

    Attributes
    ----------
    spacing
        Distance between points, in units of the least posterior SD that the items allow.
        In the general integral, it sets that of the scan for a person's modes.
    depth
        A person's sum stops where their log posterior has fallen by this much.
        In the general integral, each 2.5 more asks for 1/e of the error.
    """

    spacing: float = 1.1
    depth: float = 18.0

    def refined(self) -> "Lattice":
        """Return a finer and wider lattice, with about a twentieth of the error or less."""
        return Lattice(self.spacing / 1.25, self.depth + 3)

    def reference(self) -> "Lattice":
        """Return a lattice by which this one's error can be measured."""
        finer, default = self.refined(), Lattice()
        return Lattice(min(finer.spacing, default.spacing), max(finer.depth, default.depth))


# Quick, and accurate enough to find a starting point and a scale, or to draw a person.
ROUGH = Lattice(spacing=1.6, depth=12.0)


def cheap_lattices(n_persons: int) -> Iterator[Lattice]:
    """Yield lattices to try for sampling, from coarse up to the default spacing."""
    # The mass left out is lost for every person alike, so the depth grows with their number.
    depth = 2.0 + float(np.log(max(n_persons, 200)))
    for spacing in np.geomspace(2.35, Lattice().spacing, 11):
        yield Lattice(float(spacing), depth)
