"""The fast paths of lognormal times, with any 2PL, whose speed integrates in closed form."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.marginal import Form, PersonSums
from bayes_srt.marginal.log_concave.curves import CATEGORICAL, CENSORED
from bayes_srt.models.family import Family
from bayes_srt.models.fast_paths.linear import entries, two_pl_terms
from bayes_srt.models.parameters import Values


def lognormal(family: Family, values: Values, observed: TensorVariable) -> Form:
    """Express the density of the times, and the probability of scores and timeouts."""
    (x, t), item = family.outcome.restore(observed), values["item"]
    linear, precision = _sums(values, x, t, item)
    speed, timeout = int(x is not None), _finished(values, t, item) < item
    return Form(linear, *_rows(values, x is not None, timeout), {(speed, speed): precision})


def shifted(family: Family, values: Values, observed: TensorVariable) -> Form | None:
    """Follow each trait by one that has the suspect items' part of what the plain one has."""
    (x, t), item, suspect = family.outcome.restore(observed), values["item"], values["suspect"]
    scored, censored = x is not None, "deadline" in values
    if (scored and censored) or "speed_slope" in values:  # four axes, or unlike weights
        return None
    plain = lognormal(family, values, observed)
    sums, on_suspect = _sums(values, x, t, pt.where(suspect[item], item, np.int32(-1)))
    terms = plain.terms
    if scored or censored:  # the rows are the items' 2PLs, or their timeouts
        terms = _interleave(terms, suspect[:, None, None] * terms, 2)
    [on_all], tau = plain.precision.values(), family.traits.index("speed")
    precision = {(tau, tau): on_all, (tau, tau + 1): on_suspect, (tau + 1, tau + 1): on_suspect}
    sums = _interleave(plain.sums, sums, 2 + scored)
    return plain._replace(sums=sums, terms=terms, precision=precision)


def _interleave(plain: TensorVariable, added: TensorVariable, width: int) -> TensorVariable:
    """Keep the plain constant, and alternate the other columns."""
    pairs = [part[..., k] for k in range(1, width) for part in (plain, added)]
    return pt.stack([plain[..., 0], *pairs], axis=-1)


def _finished(values: Values, t: TensorVariable, item: TensorVariable) -> Any:
    if "deadline" not in values:
        return item
    return pt.where(t < values["deadline"][item], item, np.int32(-1))


def _sums(values: Values, x: Any, t: TensorVariable, item: TensorVariable) -> Any:
    """Add up the slots that have an ``item``: return a `Form`'s sums, and speed's precision."""
    alpha, b = values["time_precision"][:, None], values["time_intensity"][:, None]
    finished, scored = _finished(values, t, item), x is not None

    # log f(t) = log α - log √(2π) - y - w (y - β + φ τ)² / 2, for y = ln t and w = α²
    w, right = alpha**2, np.array([0.0, 1.0])
    phi = values["speed_slope"][:, None] if "speed_slope" in values else 1
    constant = pt.log(alpha) - np.log(2 * np.pi) / 2 - w * b**2 / 2
    score, by_ability = (
        right * values[name][:, None] if scored else 0 for name in ("intercept", "ability_slope")
    )
    polynomial = [  # rows: 1, y, y²; columns: 1, θ, τ, -τ² / 2
        [constant + score, by_ability, w * phi * b, w * phi**2],
        [w * b - 1, 0, -w * phi, 0],
        [-w / 2, 0, 0, 0],
    ]
    entry = entries(finished, x, 2) if scored else finished
    sums = PersonSums()(_table(polynomial), entry, pt.log(pt.where(finished < 0, 1, t)))
    return sums[:, :3] if scored else sums[:, :3:2], sums[:, 3]


def _table(polynomial: list[list[Any]]) -> TensorVariable:
    """Stack coefficients that broadcast to (item, score), as (item × score, power, column)."""
    cells = np.eye(12).reshape(3, 4, 12)
    filled = [
        value[..., None] * cells[power, column]
        for power, row in enumerate(polynomial)
        for column, value in enumerate(row)
        if isinstance(value, TensorVariable)
    ]
    return pt.add(*filled).reshape((-1, 3, 4))


def _rows(values: Values, scored: bool, timeout: TensorVariable) -> tuple[Any, Any, Any]:
    """Return terms, rows and blocks. A row is an item's 2PL, or its P(t ≥ d)."""
    item, n_items = values["item"], values["n_items"]
    if "deadline" not in values and scored:
        return two_pl_terms(values), item, ((CATEGORICAL, n_items),)
    if "deadline" not in values:  # one row that nobody has
        return pt.zeros((1, 2, 2)), pt.full_like(item[:, :1], -1), ((CENSORED, 1),)

    # P(t ≥ d) = Φ(α (β - φ τ - ln d))
    alpha, margin = values["time_precision"], values["time_intensity"] - pt.log(values["deadline"])
    weights = [alpha * margin, *[0 * alpha] * scored, -alpha * values.get("speed_slope", 1)]
    late = pt.stack(weights, axis=-1)[:, None] * np.array([[1.0], [0.0]])
    if not scored:
        rows = pt.sort(pt.where(timeout, item, np.int32(-1)), axis=1)[:, ::-1]
        return late, rows, ((CENSORED, n_items),)
    terms = pt.concatenate([two_pl_terms(values, 0.0), late])
    rows = item + timeout * pt.cast(n_items, "int32")
    return terms, rows, ((CATEGORICAL, n_items), (CENSORED, n_items))
