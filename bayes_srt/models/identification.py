"""Which traits' origins and units some fixed items set, in a model that does not declare it.

Moving or stretching a trait changes the log density of a response. Where the free parameters can
undo that change, the data say nothing of the trait's mean or SD. To first order, they can if the
change lies in the span of the derivatives by those parameters.
"""

from collections.abc import Mapping

import numpy as np
import pytensor.tensor as pt

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.graphs import interpret, unchecked
from bayes_srt.models.family import Family
from bayes_srt.models.outcomes import Outcome, Scores, Times

_ROUNDING = 1e-7


def pinned_down(
    family: Family, known: Mapping[str, Floats], data: ResponseData
) -> tuple[set[str], set[str]]:
    """Find the traits whose mean, and whose SD, are identified with the fixed items only."""
    traits, slopes = _derivatives(family, known, data)
    changes = {("mean", trait): slopes[trait] for trait in traits}
    changes |= {("sd", trait): slopes[trait] * value for trait, value in traits.items()}
    shared = [slopes[p.name] for p in family.parameters if not np.isscalar(family.priors[p.name])]
    own = np.stack([slopes[p.name] for p in family.item_parameters], axis=-1)
    unknown = np.full(data.n_items, np.nan)
    free = np.isnan([known.get(p.name, unknown) for p in family.item_parameters]).T
    free[data.responses_per_item == 0] = True

    chosen: list[tuple[str, str]] = []
    for key, change in changes.items():
        others = shared + [changes[earlier] for earlier in chosen]
        if _undone(change, own, shared) and not _undone(change, own * free[:, None], others):
            chosen.append(key)
    taken = {p.name for p in (*family.item_parameters, *family.parameters)}
    if twice := [f"{trait}_{kind}" for kind, trait in chosen if f"{trait}_{kind}" in taken]:
        raise ValueError(
            f"With these fixed items the model estimates {twice} for the population. Give your "
            "parameter of that name another one."
        )
    located, scaled = ({trait for of, trait in chosen if of == kind} for kind in ("mean", "sd"))
    return located, scaled


def _undone(change: Floats, own: Floats, shared: list[Floats]) -> bool:
    """Regress (item, case) on each item's own columns, and then on those that all share."""
    columns = np.stack([change, *shared], axis=-1)
    columns /= np.linalg.norm(columns, axis=(0, 1)) + 1e-300
    left = np.concatenate(columns - own @ (np.linalg.pinv(own, 1e-11) @ columns))
    basis, sizes, _ = np.linalg.svd(left[:, 1:], full_matrices=False)
    basis = basis[:, sizes > _ROUNDING]
    return bool(np.linalg.norm(left[:, 0] - basis @ (basis.T @ left[:, 0])) < _ROUNDING)


def _derivatives(
    family: Family, known: Mapping[str, Floats], data: ResponseData
) -> tuple[dict[str, Floats], dict[str, Floats]]:
    """Make up persons and responses, and return the traits and derivatives by (item, case)."""
    rng = np.random.default_rng(0)
    shape = data.n_items, 20 * len(family.item_parameters)
    traits = {trait: rng.standard_normal(shape) for trait in family.traits}
    values = dict(traits)
    for p in family.item_parameters:
        given = known.get(p.name, np.nan)
        values[p.name] = np.where(np.isnan(given), rng.uniform(0.3, 0.7, shape[0]), given)[:, None]
    for p in family.parameters:
        prior = family.priors[p.name]
        values[p.name] = np.array(prior if np.isscalar(prior) else rng.uniform(0.3, 0.7), float)
    if data.deadline is not None:
        values["deadline"] = data.deadline[:, None]

    inputs = {name: pt.dvector() for name in values}
    response = family.distributions(inputs)
    outcome: Outcome = Times("correct" in response) if "rt" in response else Scores()
    seen = outcome.observe(data)
    observed = pt.as_tensor(rng.choice(seen, np.prod(shape)))
    [density] = unchecked(outcome.log_densities(response, observed, inputs.get("deadline"))[:1])
    names = [name for name in values if name != "deadline"]
    gradient = pt.grad(density.sum(), [inputs[name] for name in names])
    flat = (np.broadcast_to(value, shape).flatten() for value in values.values())
    log_density, *found = interpret([*inputs.values()], [density, *gradient])(*flat)
    possible = np.isfinite([log_density, *found]).all(axis=0)
    slopes = np.where(possible, found, 0)
    slopes /= 1 + np.linalg.norm(slopes, axis=0)  # so that no far-fetched case drowns the others
    return traits, dict(zip(names, slopes.reshape(-1, *shape), strict=True))
