"""The fast paths of definitions whose logits or rates are linear in the traits."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.marginal import Form, PersonSums
from bayes_srt.marginal.log_concave.curves import CATEGORICAL, TRUNCATED
from bayes_srt.models.definition import by_item
from bayes_srt.models.family import Family, call_by_name
from bayes_srt.models.parameters import Values


def coefficients(family: Family, values: Values, linear: Callable[..., Any]) -> TensorVariable:
    """Read a function (..., item) of a definition's arguments off as (item, ..., 1 + trait)."""
    own, n = by_item(family, values), len(family.traits)
    at_zero, *at_one = (
        call_by_name(linear, own | dict(zip(family.traits, map(pt.constant, at), strict=True)))
        for at in np.eye(1 + n)[:, 1:, None]
    )
    return pt.moveaxis(pt.stack([at_zero, *(each - at_zero for each in at_one)], axis=-1), -2, 0)


def entries(item: TensorVariable, outcome: TensorVariable, n_outcomes: int) -> TensorVariable:
    """Give each pair of an item and an outcome a number, with -1 for no response."""
    entry = item * np.int32(n_outcomes) + pt.cast(outcome, "int32")
    # An outcome out of range, as pm.observe could supply, must not pass for another item's.
    entry = pt.where((outcome < 0) | (outcome >= n_outcomes), np.iinfo(np.int32).max, entry)
    return pt.where(item < 0, np.int32(-1), entry)


def _softmax(terms: TensorVariable, rows: Any, n_rows: Any, observed: TensorVariable) -> Form:
    n_scores, width = terms.type.shape[-2:]
    entry = entries(rows, observed, n_scores)
    sums = PersonSums()(terms.reshape((-1, 1, width)), entry, np.empty((0, 0)))
    return Form(sums, terms.reshape((-1, n_scores, width)), rows, ((CATEGORICAL, n_rows),))


def categorical(family: Family, values: Values, observed: TensorVariable) -> Form:
    """Express a `Categorical` score."""
    terms = coefficients(family, values, lambda **own: family.distributions(own)["score"].logits)
    return _softmax(terms, values["item"], values["n_items"], observed)


def two_pl_terms(values: Values, *others: float) -> TensorVariable:
    """Give the logits of a wrong and a right answer, with any weights of further traits."""
    weights = pt.broadcast_arrays(values["intercept"], values["ability_slope"], *others)
    return pt.stack(weights, axis=-1)[:, None] * np.array([[0.0], [1.0]])


def bernoulli(family: Family, values: Values, observed: TensorVariable) -> Form:
    """Express a 2PL."""
    return _softmax(two_pl_terms(values), values["item"], values["n_items"], observed)


def tree(logits: Callable[..., Any], family: Family, values: Values, observed: Any) -> Form:
    """Express a score whose probability is read from the logits (bin, score, item) of its bin."""
    bins: Any = family.outcome.bins
    rows = entries(values["item"], pt.take(bins.bin, observed, mode="clip"), bins.count)
    terms = coefficients(family, values, logits)
    return _softmax(terms, rows, values["n_items"] * bins.count, observed)


def time_left(rates: Callable[..., Any], family: Family, values: Values, observed: Any) -> Form:
    """Express f(x, t) ∝ exp(r rates[x]), where r is the share of time left."""
    item, terms, width = values["item"], coefficients(family, values, rates), 1 + len(family.traits)
    x, t, d = observed[..., 0], observed[..., 1], values["deadline"][item]
    first_power = np.array([[0.0], [1.0]])
    sums = PersonSums()(terms.reshape((-1, 1, width)) * first_power, entries(item, x, 2), 1 - t / d)
    sums -= pt.where(item < 0, 0, pt.log(d)).sum(axis=1, keepdims=True) * np.eye(width)[0]
    return Form(sums, terms, item, ((TRUNCATED, values["n_items"]),))
