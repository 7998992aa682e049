"""Refusing options under which another would be dropped, or a parameter would lose its meaning."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph import Constant, ancestors, clone_replace

from bayes_srt.graphs import PLAIN_NUMPY, interpret
from bayes_srt.models.description import graph_of
from bayes_srt.models.parameters import Values

_DRAWS = 30_000  # of a trait, at each of a few draws of the other parameters
_TOLERANCE = 0.05  # of its SD, and in a correlation
_MODEL = "pm.modelcontext(None)"


def check_meaning(model: pm.Model) -> None:
    """Raise an error unless every parameter of a new model is what its name says."""
    graph = graph_of(model)
    description, values = graph.description, graph.description.population.own(graph.values)
    family, population = description.family, description.population
    for slope in (p for p in family.item_parameters if p.scales):
        known = description.known.get(slope.name, description.priors.get(slope.name))
        names = [f"{slope.scales}_effect", "rho"]
        idle = [name for name in names if not _is_fixed_at(values, name, 0)]
        if idle and isinstance(known, float | int | np.ndarray) and not np.any(known):
            raise ValueError(
                f"With every {slope.name} fixed at 0, the data say nothing about {idle}. Use a "
                f"model without {slope.scales}."
            )
    for share in (own.share.name for own in population.classes):
        if any(_is_fixed_at(values, share, end) for end in (0, 1)):
            raise ValueError(f"With a `{share}` of 0 or 1 there is one group. Pass groups=False.")

    traits = [model[name] for name in family.traits if description.own_traits]
    for trait in (trait for trait in traits if trait.name in description.priors):
        if population.classes:
            raise ValueError(
                f"The probability of being affected holds for normal traits, so {trait.name!r} can "
                "have no prior of yours. Set its SD's prior instead, or pass groups=False."
            )
        if others := {p.name for p in population.correlations.values()} - {"rho"}:
            raise ValueError(
                f"The correlations {sorted(others)} hold for normal traits, so {trait.name!r} can "
                "have no prior of yours. Transform the trait in the function of models.custom."
            )
        _check_use(trait, [other for other in traits if other is not trait], values)
        # The default speed is a regression on ability, whose slope is ρ at the usual SD alone.
        regressor = trait.name == "ability" and "speed" not in description.priors
        regressor &= not _is_fixed_at(values, "rho", 0)
        if regressor or {f"{trait.name}_sd", f"{trait.name}_mean"} & {*values}:
            _check_moments(model, trait, values, regressor)
        if trait.name == "speed" and population.has_rho:
            _check_correlation(model, values)


def _is_fixed_at(values: Values, name: str, number: float) -> bool:
    """Count a parameter that the model lacks as fixed."""
    return name not in values or (isinstance(v := values[name], Constant) and v.data == number)


def _check_use(trait: Any, others: list[Any], values: Values) -> None:
    """Refuse a trait's prior that passes its own parameters by. They may still reach another."""
    name, used = trait.name, set(ancestors([trait], blockers=others))
    if (effect := f"{name}_effect") in values and values[effect] not in used:
        raise ValueError(
            f"Your prior for {name!r} leaves the covariates without any effect on it. Leave one of "
            f"the two out, or make the prior a function that adds {_MODEL}['covariates'] @ "
            f"{_MODEL}[{effect!r}] to the mean."
        )
    own = [own for own in (f"{name}_mean", f"{name}_sd") if own in values]
    idle = [own for own in own if not isinstance(values[own], Constant)]
    idle += ["rho"] * (name == "speed" and not _is_fixed_at(values, "rho", 0))
    if idle := [own for own in idle if values[own] not in used]:
        raise ValueError(
            f"Your priors for the persons leave {idle} without any effect on {name!r}. Use them in "
            f"a prior function, as {_MODEL}[{idle[0]!r}], or fix them at what your prior has, as "
            f"in priors={{{idle[0]!r}: {int(idle[0].endswith('_sd'))}}}."
        )


def _persons(model: pm.Model, traits: list[Any], claims: list[Any]) -> Iterator[tuple[Any, Any]]:
    """Draw all but the persons a few times. Give traits (trait, draw, person) and claims."""
    n, rng = len(model.coords["person"]), np.random.default_rng(0)
    outputs = [pt.stack(traits), *map(pt.as_tensor, claims)]
    upstream = set(ancestors(outputs))
    random = [v for v in model.free_RVs if v in upstream]
    for _ in range(4):
        try:
            drawn = zip(random, pm.draw(random, random_seed=rng, mode=PLAIN_NUMPY), strict=True)
        except NotImplementedError as error:
            raise ValueError(
                f"The prior of {traits[-1].name!r} has no SD that can be checked. Make it, and any "
                "hyperpriors, distributions that can be drawn from."
            ) from error
        given = {v: v.type.make_constant(x) for v, x in drawn if x.shape[:1] != (n,)}
        own, *fixed = clone_replace(outputs, given)
        x = pm.draw(own, int(np.clip(_DRAWS // n, 2, 2000)), random_seed=rng, mode=PLAIN_NUMPY)
        yield x.swapaxes(0, 1), interpret([], fixed)()


def _check_correlation(model: pm.Model, values: Values) -> None:
    ability, speed = model["ability"], model["speed"]
    if _is_fixed_at(values, "rho", 0) and ability not in set(ancestors([speed])):
        return
    for x, [rho] in _persons(model, [ability, speed], [values["rho"]]):
        found = np.corrcoef((x - x.mean(axis=1, keepdims=True)).reshape(2, -1))[0, 1]
        if not abs(found - rho) < _TOLERANCE:
            raise ValueError(
                f"Where `rho` is {rho:.2f}, your prior for 'speed' gives it a correlation of "
                f"{found:.2f} with ability. With both of SD 1, it needs the mean rho * ability, "
                "and around that the SD sqrt(1 - rho**2)."
            )


def _check_moments(model: pm.Model, trait: Any, values: Values, regressor: bool) -> None:
    """Compare a trait with the population's mean and SD."""
    name, remedy = trait.name, " Or fix ρ at 0, with priors={'rho': 0}." * regressor
    claims = [values.get(f"{name}_mean", 0.0), values.get(f"{name}_sd", 1.0)]
    located = f"{name}_mean" in values or (regressor and "speed_mean" in values)
    for [x], (mean, sd) in _persons(model, [trait], claims):
        squares = (x - x.mean(axis=0)) ** 2 * len(x) / (len(x) - 1)
        found = np.sqrt(squares.mean())
        error_of_log = min(squares.std() / squares.mean() / np.sqrt(squares.size) / 2, _TOLERANCE)
        if not abs(np.log(found / sd)) < _TOLERANCE + 3 * error_of_log:
            lost = "`rho` would be no correlation" if regressor else f"`{name}_sd` would not be it"
            raise ValueError(
                f"Given the other parameters, your prior gives {name!r} an SD of {found:.3g} where "
                f"the model has {sd:.3g}, so {lost}. Scale the prior to that SD, as "
                f"pm.StudentT.dist(5, sigma=(3 / 5) ** 0.5) is to 1.{remedy}"
            )
        if located and abs(x.mean() - mean) > 2 * _TOLERANCE * sd:
            raise ValueError(
                f"Your prior gives {name!r} a mean of {x.mean():.3g} where the model has "
                f"{mean:.3g}, so the population's means would be wrong. Centre it there."
            )
