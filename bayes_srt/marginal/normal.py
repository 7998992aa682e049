"""The normal distribution of a few traits, written out entry by entry, as that compiles well."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

type Correlations = Mapping[tuple[int, int], Any]  # by (i, j) with i < j; 0 if absent


def cholesky(n: int, correlations: Correlations) -> list[dict[int, Any]]:
    """Factor a correlation matrix. Each row lists its entries that can be other than zero."""
    rows: list[dict[int, Any]] = []
    for j in range(n):
        row: dict[int, Any] = {}
        for i, earlier in enumerate(rows):
            shared = [row[k] * earlier[k] for k in earlier if k in row]
            if shared or (i, j) in correlations:
                row[i] = (correlations.get((i, j), 0) - sum(shared)) / earlier[i]
        left = 1 - sum(entry**2 for entry in row.values())
        rows.append(row | {j: pt.sqrt(pt.maximum(left, 1e-20)) if row else 1.0})
    return rows


def matrix(rows: Sequence[Sequence[Any]]) -> TensorVariable:
    """Stack scalars."""
    entries = pt.stack([pt.as_tensor(entry, dtype="float64") for row in rows for entry in row])
    return entries.reshape((len(rows), len(rows[0])))


class Normal(NamedTuple):
    """A population of traits. Sequences go by trait."""

    mean: Sequence[Any]
    sd: Sequence[Any]
    correlations: Correlations
    offset: Sequence[TensorVariable] = ()  # each person's own mean, less `mean`

    @property
    def _center(self) -> list[Any]:
        return [m + (self.offset[j] if self.offset else 0) for j, m in enumerate(self.mean)]

    def affine(self, zeros: Any, order: Sequence[int]) -> tuple[TensorVariable, TensorVariable]:
        """Give the traits as mean (person, trait) + root @ z, given a zero for each person.

        The root is triangular for the traits in the given order.
        """
        n, axis = len(self.sd), list(order).index
        pairs = {(min(map(axis, at)), max(map(axis, at))): r for at, r in self.correlations.items()}
        factor = cholesky(n, pairs)
        rows = [(self.sd[k], factor[axis(k)]) for k in range(n)]
        root = matrix([[sd * row[j] if j in row else 0 for j in range(n)] for sd, row in rows])
        return pt.stack([zeros + center for center in self._center], axis=1), root

    def regression(self, k: int) -> tuple[Any, dict[int, Any], Any]:
        """Return the intercept, slopes and residual SD of a trait on those before it."""
        rows, standard = cholesky(k + 1, self.correlations), dict[int, Any]()
        for j in reversed(range(k)):
            through = [weight * rows[i][j] for i, weight in standard.items() if j in rows[i]]
            if through or j in rows[k]:
                standard[j] = (rows[k].get(j, 0) - sum(through)) / rows[j][j]
        slopes = {j: weight * self.sd[k] / self.sd[j] for j, weight in standard.items()}
        center = self._center
        level = center[k] - sum(slope * center[j] for j, slope in slopes.items())
        return level, slopes, rows[k][k] * self.sd[k]

    def next_trait(self, earlier: Sequence[TensorVariable]) -> tuple[Any, Any]:
        """Return by person the mean and SD of a trait, given the values of those before it."""
        level, slopes, sd = self.regression(len(earlier))
        return level + sum(slope * earlier[j] for j, slope in slopes.items()), sd

    def without_last(self) -> "Normal":
        """Give the distribution of the other traits."""
        kept = {pair: r for pair, r in self.correlations.items() if pair[1] < len(self.sd) - 1}
        return Normal(self.mean[:-1], self.sd[:-1], kept, self.offset[:-1])
