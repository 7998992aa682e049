"""From a likelihood in the traits, and their normal population, to an integral over z.

Correlations and SDs go into the loadings, so the lattice stays accurate as ρ approaches ±1.
The mean that persons share goes into the intercepts. Their own means cannot, as they share
the rows: those tilt the density of z instead.
"""

from itertools import combinations_with_replacement

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.marginal.log_concave.form import Form
from bayes_srt.marginal.log_concave.integrand import Integrand
from bayes_srt.marginal.normal import Normal, cholesky, matrix


def whiten(form: Form, population: Normal, order: TensorVariable) -> Integrand:
    """Express the likelihood in as few standard normal axes as its rows need."""
    if form.terms.type.shape[-1] - 1 < len(population.mean):
        return _without_last_trait(form, population, order)

    sd, curved = population.sd, {k for pair in form.precision for k in pair}
    tilt = [offset / own for offset, own in zip(population.offset, sd, strict=False)]
    if len(sd) == 1:
        root = [[sd[0]]]
    else:
        # The lattice is quickest with a curvature on its first axis alone.
        first, second = (1, 0) if curved == {1} else (0, 1)
        row = cholesky(2, population.correlations)[1]
        rho, rest = row.get(0, 0.0), row[1]
        by_trait = {first: [sd[first], 0], second: [rho * sd[second], rest * sd[second]]}
        root = [by_trait[0], by_trait[1]]
        tilt = tilt and [tilt[first], (tilt[second] - rho * tilt[first]) / rest]

    # (1, θ) = to_traits @ (1, z)
    affine = [[mean, *row] for mean, row in zip(population.mean, root, strict=True)]
    to_traits = matrix([[1] + [0] * len(sd), *affine])
    sums, terms = form.sums @ to_traits, _transform(form.terms, to_traits)
    base, statistic, curvature = sums[:, 0], sums[:, 1:], pt.zeros((form.rows.shape[0], 1, 1))
    if curved:
        square = _quadratic_form(form, to_traits[1:], 1 + len(sd))
        base, statistic = base - square[:, 0, 0] / 2, statistic - square[:, 0, 1:]
        curvature = square[:, 1 : 1 + len(curved), 1 : 1 + len(curved)]
    if tilt:
        base -= pt.add(*(axis**2 for axis in tilt)) / 2
        statistic += pt.stack(tilt, axis=1)
    return Integrand(base, statistic, curvature, terms, form.kinds, form.rows, order, to_traits[1:])


def _transform(terms: TensorVariable, by: TensorVariable) -> TensorVariable:
    return (terms.reshape((-1, terms.shape[2])) @ by).reshape(terms.shape)


def _quadratic_form(form: Form, affine: TensorVariable, width: int) -> TensorVariable:
    """Write each person's θ' precision θ as a matrix between two (1, z)."""
    products = [(pt.outer(affine[i], affine[j]), i == j) for i, j in form.precision]
    parts = pt.stack([(part if same else part + part.T).ravel() for part, same in products])
    return (pt.stack(list(form.precision.values()), axis=1) @ parts).reshape((-1, width, width))


def _without_last_trait(form: Form, population: Normal, order: TensorVariable) -> Integrand:
    """Integrate the last trait out in closed form: given the others, all about it is normal."""
    k = len(population.mean) - 1
    level, slopes, sd = population.regression(k)
    statistic, own = form.sums[:, 1 + k], form.precision[k, k]
    cross = {i: q for (i, j), q in form.precision.items() if i < j == k}
    variance = sd**2 / (1 + own * sd**2)

    # At the trait's prior mean, the log-likelihood has the slope pull - Σ_j drag_j θ_j in it.
    pull = statistic - own * level
    drag = {j: cross.get(j, 0) + own * slopes.get(j, 0) for j in sorted({*cross, *slopes})}
    weight = {j: slopes.get(j, 0) - variance * drag[j] for j in drag}  # in its posterior mean
    constant = level * (statistic + pull) + variance * pull**2 - pt.log1p(own * sd**2)
    columns = [form.sums[:, 0] + constant / 2, *(form.sums[:, 1 + j] for j in range(k))]
    precision = {pair: q for pair, q in form.precision.items() if k not in pair}
    for j in drag:
        columns[1 + j] += weight[j] * pull - cross.get(j, 0) * level
    for i, j in combinations_with_replacement(drag, 2):
        change = weight[i] * drag[j] + cross.get(i, 0) * slopes.get(j, 0)
        precision[i, j] = precision.get((i, j), 0) + change
    reduced = form._replace(sums=pt.stack(columns, axis=1), precision=precision)
    integrand = whiten(reduced, population.without_last(), order)

    # The trait is its posterior mean, which is linear in the others, and noise of its own.
    others = integrand.affine + pt.zeros_like(own)[:, None, None]
    mean = pt.zeros_like(others[:, 0])[:, 0].set(level + variance * pull)
    mean += sum(weight[j][:, None] * others[:, j] for j in weight)
    noise = pt.sqrt(variance)[:, None, None] * np.eye(k + 1)[k][:, None]
    affine = pt.concatenate([pt.concatenate([others, mean[:, None]], axis=1), noise], axis=2)
    return integrand._replace(affine=affine)
