"""From a likelihood in the traits, and their normal population, to an integral over z.

Correlations and SDs go into the loadings, so the lattice stays accurate as ρ approaches ±1.
The mean that persons share goes into the intercepts. Their own means cannot, as they share
the rows: those tilt the density of z instead.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.marginal.form import Form
from bayes_srt.marginal.integrand import Integrand


class Normal(NamedTuple):
    """The population of one or two traits. Sequences go by trait."""

    mean: Sequence[Any]
    sd: Sequence[Any]
    rho: Any = None
    shift: Sequence[TensorVariable] = ()  # each person's own mean, less `mean`

    @property
    def rest(self) -> TensorVariable:
        """The share of a trait's SD that is left when the other is known."""
        return pt.sqrt(pt.maximum(1 - self.rho**2, 1e-20))

    def next_trait(self, earlier: Sequence[TensorVariable]) -> tuple[Any, Any]:
        """Return by person the mean and SD of a trait, given the values of those before it."""
        center = [m + (self.shift[k] if self.shift else 0) for k, m in enumerate(self.mean)]
        if not earlier:
            return center[0], self.sd[0]
        standard = (earlier[0] - center[0]) / self.sd[0]
        return center[1] + self.rho * self.sd[1] * standard, self.rest * self.sd[1]


def _matrix(rows: Sequence[Sequence[Any]]) -> TensorVariable:
    entries = pt.stack([pt.as_tensor(entry, dtype="float64") for row in rows for entry in row])
    return entries.reshape((len(rows), len(rows[0])))


def whiten(form: Form, population: Normal, order: TensorVariable) -> Integrand:
    """Express the likelihood in as few standard normal axes as its rows need."""
    if form.terms.type.shape[-1] - 1 < len(population.mean):
        return _without_last_trait(form, population, order)

    sd = population.sd
    tilt = [shift / own for shift, own in zip(population.shift, sd, strict=False)]
    if len(sd) == 1:
        root = [[sd[0]]]
    else:
        # The lattice takes a curvature on its first axis alone.
        first, second = (0, 1) if form.precision is None else (1, 0)
        rho, rest = population.rho, population.rest
        by_trait = {first: [sd[first], 0], second: [rho * sd[second], rest * sd[second]]}
        root = [by_trait[0], by_trait[1]]
        tilt = tilt and [tilt[first], (tilt[second] - rho * tilt[first]) / rest]

    # (1, θ) = to_traits @ (1, z)
    affine = [[mean, *row] for mean, row in zip(population.mean, root, strict=True)]
    to_traits = _matrix([[1] + [0] * len(sd), *affine])
    sums, terms = form.sums @ to_traits, _transform(form.terms, to_traits)
    base, statistic, curvature = sums[:, 0], sums[:, 1:], pt.zeros(form.rows.shape[:1])
    if form.precision is not None:
        mean, weighted = population.mean[-1], form.precision * sd[-1]
        base -= form.precision * mean**2 / 2
        statistic -= (weighted * mean)[:, None] * np.eye(len(sd))[0]
        curvature = weighted * sd[-1]
    if tilt:
        base -= pt.add(*(axis**2 for axis in tilt)) / 2
        statistic += pt.stack(tilt, axis=1)
    problem = statistic, curvature, terms, form.kinds, form.rows, order
    return Integrand(base, *problem, to_traits[1:, 0], to_traits[1:, 1:], pt.zeros(1))


def _transform(terms: TensorVariable, matrix: TensorVariable) -> TensorVariable:
    return (terms.reshape((-1, terms.shape[2])) @ matrix).reshape(terms.shape)


def _without_last_trait(form: Form, population: Normal, order: TensorVariable) -> Integrand:
    """Integrate the second trait out in closed form: given the first, all about it is normal."""
    (mean1, mean2), (sd1, sd2), rho, shift = population
    # θ2 | θ1 ~ Normal(level + slope θ1, variance)
    slope, variance = rho * sd2 / sd1, (population.rest * sd2) ** 2
    level = mean2 - slope * mean1 + (shift[1] - slope * shift[0] if shift else 0)
    statistic, shrink = form.sums[:, 2], 1 / (1 + form.precision * variance)

    constant = statistic * (level + statistic * variance / 2) - form.precision * level**2 / 2
    by_first = slope * (statistic - form.precision * level)
    sums = form.sums[:, :2] + pt.stack(
        [shrink * constant + pt.log(shrink) / 2, shrink * by_first], axis=1
    )
    reduced = form._replace(sums=sums, precision=shrink * form.precision * slope**2)
    integrand = whiten(reduced, Normal([mean1], [sd1], None, shift[:1]), order)

    def by_trait(first: Any, second: TensorVariable) -> TensorVariable:
        return pt.stack([pt.full_like(second, first), second], axis=1)

    return integrand._replace(
        offset=by_trait(mean1, shrink * (level + slope * mean1 + variance * statistic)),
        root=by_trait(sd1, shrink * slope * sd1)[..., None],
        spread=by_trait(0, pt.sqrt(shrink * variance)),
    )
