"""Responses of new persons from known parameters."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytensor.tensor as pt

from bayes_srt.arguments import Seed, check_count
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.covariates import learn_coding
from bayes_srt.data.labels import labelled
from bayes_srt.data.rules import Deadline, deadline_by_item
from bayes_srt.graphs import interpret
from bayes_srt.models.description import Description, description_of
from bayes_srt.models.families.custom import custom
from bayes_srt.models.family import Family
from bayes_srt.models.layout import Layout
from bayes_srt.models.truth import read_truth


def simulate(
    factory: Callable[..., pm.Model],
    parameters: Mapping[str, Any],
    *,
    n_persons: int,
    deadline: Deadline = None,
    n_items: int | None = None,
    items_per_person: int | None = None,
    random_order: bool = False,
    covariates: pd.DataFrame | pd.Series | None = None,
    traits: pd.DataFrame | None = None,
    random_seed: Seed = None,
    **options: Any,
) -> tuple[ResponseData, pd.DataFrame]:
    """Simulate a test.

    Parameters
    ----------
    factory : callable
        One of `bayes_srt.models`, such as ``srt_2d``, or a function from data to a model, such as
        a `functools.partial` of `models.custom`.
    parameters : mapping
        A value for every parameter of the model but its hyperparameters. Values are
        broadcast over items. The ``parameters`` of a fit will do. A Series or DataFrame
        among them gives the items their labels. ``ability_mean``, ``ability_sd`` and the
        same for other traits may be added; they are otherwise 0 and 1. So may the correlations of
        the parts' traits, which are otherwise 0.
    n_persons : int
    deadline : float or mapping from item to float, optional
        Needed by the models that need one to be fitted.
    n_items : int, optional
        Needed only if no parameter has a value per item.
    items_per_person : int, optional
        Give each person this many items, chosen at random. By default, all.
    random_order : bool
        Give each person the items in an order of their own, which matters to the part `drift`.
    covariates : DataFrame, optional
        A row for each person, whose labels it gives. `parameters` then needs
        ``ability_effect`` and ``speed_effect``, as far as the model has those traits.
    traits : DataFrame, optional
        The persons, in place of new ones: a row for each, and a column for each of the model's
        traits, such as the ``true_persons`` of an earlier call. The population then has no say.
    random_seed : int or numpy.random.Generator, optional
    **options
        For the factory, such as ``variant``, ``bins``, ``parts`` or ``suspect``.

    Returns
    -------
    data : ResponseData
        It holds what the model explains. Binned times are uniform within their bins.
    true_persons : DataFrame
        Each person's traits, and in a model with two groups whether they are ``affected``.

    Examples
    --------
    >>> import bayes_srt as bs
    >>> truth = {"ability_slope": 0.5, "speed_slope": 1, "intercept": [1.5, 1.5, 0], "rho": 0.5}
    >>> data, persons = bs.simulate(bs.models.srt_2d, truth, n_persons=100, n_items=20, deadline=30)
    >>> data.n_responses, list(persons.columns)
    (2000, ['ability', 'speed'])
    """
    if factory is custom:
        raise TypeError(
            "Bind a custom model's arguments first, and pass functools.partial(models.custom, "
            "response=..., traits=..., item_parameters=...) as the factory."
        )
    if traits is not None and covariates is not None:
        raise ValueError("Covariates bear only on the traits, so pass either those or `traits`.")
    family, probe = _family_of(factory, deadline is not None, options)
    persons = _persons(check_count("n_persons", n_persons), covariates)
    coding = None if covariates is None else learn_coding(covariates, persons)
    names = {*parameters.keys()} - {p.name for p in (*family.item_parameters, *family.parameters)}
    free = ([t for t in family.traits if t + end in names] for end in ("_mean", "_sd"))
    population = family.population.given(coding, *free)
    description = Description(family, population, probe, explicit=traits is not None)
    items, truth = read_truth(description, parameters, n_items)

    rng, limit = np.random.default_rng(random_seed), deadline_by_item(deadline, items)
    item = _design(len(persons), len(items), items_per_person, rng)
    columns = coding.columns(covariates, persons) if coding else None
    known = family.constants(items)
    order = rng.random(item.shape).argsort(axis=1).ravel() + 1.0 if random_order else None
    item_index, position = item.ravel(), None
    person_index = np.repeat(np.arange(len(persons), dtype=np.int32), item.shape[1])
    design = ResponseData(persons, items, person_index, item_index, None, None, None, order)
    if family.serial_position:
        position = family.serial_position(design).reshape(item.shape)
    no_order, count = np.empty(0, np.int32), np.array(len(items))
    layout = Layout(item, no_order, count, limit, columns, known, position)
    values = layout.variables() | {name: pytensor.shared(value) for name, value in truth.items()}
    if traits is not None:
        traits = table = _given(traits, family, len(persons))
        persons, values["traits"] = table.index, pt.constant(table.to_numpy())
    _, latent, responses = description.draw(
        values, pt.random.shared_rng(seed=int(rng.integers(2**63)))
    )
    drawn, *true = interpret([], [responses, *latent.values()])()

    correct, rt = family.outcome.restore(
        drawn.reshape(item.size, *drawn.shape[2:]),
        None if limit is None else limit[item_index],
        rng.random(item.size),
    )
    data = replace(
        design,
        persons=persons,
        correct=None if correct is None else correct.astype(np.int8),
        rt=rt,
        deadline=None if rt is None else limit,
    )
    drawn_persons = pd.DataFrame(dict(zip(latent, true, strict=True)), persons)
    return data, drawn_persons if traits is None else traits


def _given(traits: Any, family: Family, count: int) -> pd.DataFrame:
    names = list(family.traits)
    if not (
        isinstance(traits, pd.DataFrame)
        and len(traits) == count
        and traits.index.is_unique
        and np.isfinite(traits.reindex(columns=names).to_numpy(float)).all()
    ):
        raise ValueError(
            f"`traits` must be a DataFrame with a row for each of the {count:,} persons, and "
            f"finite numbers in the columns {names}."
        )
    return traits[names].astype(float).rename_axis("person")


def _family_of(
    factory: Callable[..., pm.Model], has_deadline: bool, options: Mapping[str, Any]
) -> tuple[Family, ResponseData]:
    """Call a factory on two persons, as it declares its family only when given data."""
    if not callable(factory):
        raise TypeError("Pass the factory itself, such as models.srt_2d, and not a model.")
    if idle := [name for name in ("fixed", "priors") if name in options]:
        raise TypeError(f"simulate takes no {idle}. Put all values in `parameters`.")
    ones, limit = np.ones((2, 2)), 1 if has_deadline else None
    probe = ResponseData.from_arrays(ones, ones / 2, deadline=limit, order=[[1, 2], [2, 1]])
    try:
        if declare := getattr(factory, "declare", None):
            family = declare(probe, **options)[0]
        else:
            family = description_of(factory(probe, **options)).family
        family.outcome.observe(probe)
    except DataError:
        if has_deadline:
            raise
        raise ValueError("Pass the `deadline`, of which this model's times are shares.") from None
    return family, probe


def _persons(count: int, covariates: Any) -> pd.Index:
    persons = pd.RangeIndex(count)
    if covariates is not None:
        persons = labelled(covariates, persons, "person", "covariates").index
        if len(persons) != count:
            raise ValueError(f"`covariates` has {len(persons)} rows, but `n_persons` is {count}.")
    return persons.rename("person")


def _design(n_persons: int, n_items: int, each: int | None, rng: np.random.Generator) -> Any:
    if each is None:
        return np.tile(np.arange(n_items, dtype=np.int32), (n_persons, 1))
    if check_count("items_per_person", each) > n_items:
        raise ValueError(f"`items_per_person` is {each}, but there are only {n_items} items.")
    chosen = [rng.choice(n_items, each, replace=False, shuffle=False) for _ in range(n_persons)]
    return np.sort(chosen, axis=1).astype(np.int32)
