"""The normal distribution of the persons' traits, and its regression on covariates."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.data.covariates import Coding
from bayes_srt.marginal import Normal
from bayes_srt.models.family import Family, Values
from bayes_srt.models.parameters import POSITIVE, Parameter, from_data

_RHO = Parameter("rho", (), lambda _: pm.Uniform.dist(-1, 1), bounds=(-1, 1))


@dataclass(frozen=True, eq=False)
class Population:
    """trait = mean + covariates @ effect + residual, with residual SDs and correlation ρ.

    A mean that is not among the parameters is 0, and an SD is 1. Covariates are centred,
    so the mean is that of the average person.
    """

    traits: tuple[str, ...]
    parameters: list[Parameter]
    coding: Coding | None

    def normal(self, values: Values) -> Normal:
        """Give the distribution at some values of the parameters."""
        shift = []
        if self.coding is not None:
            shift = [values["covariates"] @ values[f"{trait}_effect"] for trait in self.traits]
        return Normal(
            [values.get(f"{trait}_mean", 0.0) for trait in self.traits],
            [values.get(f"{trait}_sd", 1.0) for trait in self.traits],
            values.get("rho"),
            shift,
        )

    def draw(self, values: Values, rng: Any) -> tuple[Any, TensorVariable]:
        """Draw new persons as (person, trait); return the next rng too."""
        normal = self.normal(values)
        traits: list[TensorVariable] = []
        for _ in self.traits:
            rng, trait = rng.normal(*normal.next_trait(traits), size=values["item"].shape[:1])
            traits.append(trait)
        return rng, pt.stack(traits, axis=1)


def population_of(
    family: Family, coding: Coding | None, located: Collection[str], scaled: Collection[str]
) -> Population:
    """Declare a population whose means and SDs are free for the traits named."""
    own = {parameter.name: parameter for parameter in family.spreads}
    parameters = [_RHO] if len(family.traits) == 2 else []
    for trait in family.traits:
        if trait in located:
            parameters.append(Parameter(f"{trait}_mean", (), lambda w: pm.Normal.dist(0, 2 * w)))
        if (name := f"{trait}_sd") in own or trait in scaled:
            usual = Parameter(name, (), lambda w: pm.LogNormal.dist(0, w), bounds=POSITIVE)
            parameters.append(own.get(name, usual))
    if coding is not None:
        # An effect of about one unit of the trait, per level or per SD of a number.
        unit = partial(from_data, "effect_unit", 1 / coding.scale, "covariate")
        effect = Parameter("", ("covariate",), lambda w: pm.Normal.dist(0, w * unit()), unit=unit)
        parameters += [replace(effect, name=f"{trait}_effect") for trait in family.traits]
    return Population(family.traits, parameters, coding)
