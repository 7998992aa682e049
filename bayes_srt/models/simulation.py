"""Responses of new persons from known parameters."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_srt.arguments import Seed, check_count
from bayes_srt.data import ResponseData
from bayes_srt.data.rules import Deadline, deadline_by_item
from bayes_srt.marginal.lattice import Floats
from bayes_srt.models.build import parts_of
from bayes_srt.models.family import Family


def simulate(
    factory: Callable[..., pm.Model],
    parameters: Mapping[str, Any],
    *,
    n_persons: int,
    deadline: Deadline,
    n_items: int | None = None,
    items_per_person: int | None = None,
    random_seed: Seed = None,
    **options: Any,
) -> tuple[ResponseData, pd.DataFrame]:
    """Simulate a test.

    Parameters
    ----------
    factory : callable
        One of `bayes_srt.models`, such as ``srt_2d``.
    parameters : mapping
        A value for every item parameter, and for ``rho`` if the model has it. Values are
        broadcast over items. The ``parameters`` of a fit will do. A Series or DataFrame
        among them gives the items their labels.
    n_persons : int
    deadline : float or mapping from item to float
    n_items : int, optional
        Needed only if no parameter has a value per item.
    items_per_person : int, optional
        Give each person this many items, chosen at random. By default, all.
    random_seed : int or numpy.random.Generator, optional
    **options
        For the factory, such as ``variant`` or ``bins``.

    Returns
    -------
    data : ResponseData
        Times are uniform within their bins.
    true_persons : DataFrame
        The ability and speed of each person.

    Examples
    --------
    >>> import bayes_srt as bs
    >>> truth = {"ability_slope": 0.5, "speed_slope": 1, "intercept": [1.5, 1.5, 0], "rho": 0.5}
    >>> data, persons = bs.simulate(bs.models.srt_2d, truth, n_persons=100, n_items=20, deadline=30)
    >>> data.n_responses, list(persons.columns)
    (2000, ['ability', 'speed'])
    """
    if not callable(factory):
        raise TypeError("Pass the factory itself, such as models.srt_2d, and not a model.")
    if deadline is None:
        raise ValueError("Pass the `deadline`, of which the simulated times are shares.")
    # A factory declares its family only when given data.
    probe = factory(ResponseData.from_arrays([[1]], [[0.5]], deadline=1), **options)
    family = parts_of(probe).family
    items, values = _item_values(family, probe, parameters, n_items)
    persons = pd.RangeIndex(check_count("n_persons", n_persons), name="person")
    rng = np.random.default_rng(random_seed)
    item = _design(len(persons), len(items), items_per_person, rng)

    constants = {name: pt.constant(value, dtype="float64") for name, value in values.items()}
    stream = pt.random.shared_rng(seed=int(rng.integers(2**63)))
    _, *outputs = family.draw(constants, pytensor.shared(item), stream)
    traits, score = pytensor.function([], outputs, mode=_PLAIN_NUMPY)()

    score, item_index = score.ravel(), item.ravel()
    limit = deadline_by_item(deadline, items)
    assert limit is not None
    data = ResponseData(
        persons,
        items,
        np.repeat(np.arange(len(persons), dtype=np.int32), item.shape[1]),
        item_index,
        family.bins.correct[score].astype(np.int8),
        family.bins.draw_share(score, rng) * limit[item_index],
        limit,
        late_correct=np.zeros(len(score), bool),
        blanks=np.empty((0, 2), np.int32),
    )
    return data, pd.DataFrame(traits, persons, list(family.traits))


_PLAIN_NUMPY = pytensor.compile.mode.Mode(linker="py", optimizer=None)


def _design(n_persons: int, n_items: int, each: int | None, rng: np.random.Generator) -> Any:
    if each is None:
        return np.tile(np.arange(n_items, dtype=np.int32), (n_persons, 1))
    if check_count("items_per_person", each) > n_items:
        raise ValueError(f"`items_per_person` is {each}, but there are only {n_items} items.")
    chosen = [rng.choice(n_items, each, replace=False, shuffle=False) for _ in range(n_persons)]
    return np.sort(chosen, axis=1).astype(np.int32)


def _item_values(
    family: Family, probe: pm.Model, given: Mapping[str, Any], n_items: int | None
) -> tuple[pd.Index, dict[str, Floats]]:
    """Return the items' labels, and the parameters in their full shapes."""
    names = [parameter.name for parameter in family.parameters]
    if set(given.keys()) != set(names):
        raise ValueError(f"{family.title} takes the parameters {names}; got {list(given.keys())}.")
    by_item = [
        given[p.name] for p in family.parameters if p.dims and np.ndim(given[p.name]) == len(p.dims)
    ]
    labelled = [value.index for value in by_item if isinstance(value, pd.Series | pd.DataFrame)]
    if not all(index.equals(labelled[0]) for index in labelled):
        raise ValueError("The parameters list different items; give them all the same index.")
    if n_items is None and not by_item:
        raise ValueError("No parameter has a value per item, so pass `n_items`.")
    count = check_count("n_items", max(map(len, by_item)) if n_items is None else n_items)

    values = {}
    for parameter in family.parameters:
        name, (low, high) = parameter.name, parameter.bounds
        value = given[name]
        if isinstance(value, pd.DataFrame) and set(value.columns) == set(probe.coords["score"]):
            value = value.sort_index(axis=1)
        value = np.asarray(value, dtype=float)
        shape = tuple(count if dim == "item" else len(probe.coords[dim]) for dim in parameter.dims)
        try:
            values[name] = np.broadcast_to(value, shape).copy()
        except ValueError:
            raise ValueError(
                f"{name!r} has shape {value.shape}, but needs {shape} for {parameter.dims}."
            ) from None
        if not np.isfinite(value).all():
            raise ValueError(f"{name!r} must be finite.")
        if not np.all((low <= value) & (value <= high)):
            raise ValueError(f"{name!r} must lie between {low} and {high}.")
    return (labelled[0] if labelled else pd.RangeIndex(count)).rename("item"), values
