"""The lattice of person values, and how its spacing follows the item parameters."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_srt.marginal.jit import kernel

type Floats = NDArray[np.float64]
type Indices = NDArray[np.int32]

# Bounds the work at absurd parameters. An item this steep is a step 0.04 SD wide.
STEEPEST = 25.0


class Lattice(NamedTuple):
    """How finely and how far the integral over persons is summed.

    The settings are relative, so one `Lattice` serves all parameter values. The defaults
    are accurate to about 1e-8 in a person's log-likelihood.

    Attributes
    ----------
    spacing
        Distance between points, in units of the least posterior SD that the items allow.
    depth
        A person's sum stops where their log posterior has fallen by this much.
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


def cheap_lattices(n_persons: int) -> Iterator[Lattice]:
    """Yield lattices to try for sampling, from very coarse up to the default spacing."""
    # The mass left out is lost for every person alike, so the depth grows with their number.
    depth = 2.0 + float(np.log(max(n_persons, 200)))
    for spacing in np.geomspace(3.2, Lattice().spacing, 15):
        yield Lattice(float(spacing), depth)


@kernel
def least_sd(terms: Floats, rows: Indices) -> Floats:
    """Bound from below, on each axis, the scale on which any person's posterior varies.

    A row's information is the variance of its loadings, so at most a quarter of their
    squared range. The steepest row counts again, in full: alone it leaves the posterior
    wide, yet gives it an edge that the lattice has to resolve. The prior counts three times,
    to be overstated as much as the rest: one spacing then suits weak and strong tests alike.
    """
    n_rows, n_terms, width = terms.shape
    bound = np.empty(width - 1)
    squared_range = np.zeros(n_rows + 1)  # padding in `rows` reads the last entry
    for axis in range(1, width):
        steepest = 0.0
        for r in range(n_rows):
            low = high = terms[r, 0, axis]
            for s in range(1, n_terms):
                low, high = min(low, terms[r, s, axis]), max(high, terms[r, s, axis])
            squared_range[r] = min(high - low, STEEPEST) ** 2
            steepest = max(steepest, squared_range[r])
        information = 0.0
        for p in range(len(rows)):
            own = 0.0
            for k in range(rows.shape[1]):
                own += squared_range[rows[p, k]]
            information = max(information, own / 4)
        bound[axis - 1] = 1 / np.sqrt(3 + information + steepest)
    return bound
