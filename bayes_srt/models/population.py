"""The normal distribution of the persons' traits, and its regression on covariates."""

from collections.abc import Collection, Sequence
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
    so the mean is that of the average person. An affected group differs in its means alone.
    """

    traits: tuple[str, ...]
    parameters: list[Parameter]
    coding: Coding | None

    def groups(self, values: Values) -> list[tuple[Any, Normal]]:
        """Give the share (None if it is all) and distribution of each group, the affected last."""
        offset = []
        if self.coding is not None:
            offset = [values["covariates"] @ values[f"{trait}_effect"] for trait in self.traits]
        usual = Normal(
            [values.get(f"{trait}_mean", 0.0) for trait in self.traits],
            [values.get(f"{trait}_sd", 1.0) for trait in self.traits],
            offset,
        )
        if "rho" in values:
            usual = usual._replace(rho=values["rho"], partner=self.traits.index("speed"))
        if "prevalence" not in values:
            return [(None, usual)]
        raised = [
            mean + values.get(f"mean_{trait}", 0.0)
            for trait, mean in zip(self.traits, usual.mean, strict=True)
        ]
        share = values["prevalence"]
        return [(1 - share, usual), (share, usual._replace(mean=raised))]

    def next_trait(self, values: Values, earlier: Sequence[TensorVariable]) -> TensorVariable:
        """Make the ``.dist()`` of a trait, given the values of those before it."""
        groups = self.groups(values)
        parts = [pm.Normal.dist(*normal.next_trait(earlier)) for _, normal in groups]
        if f"mean_{self.traits[len(earlier)]}" not in values:
            return parts[0]

        def log_joint(share: Any, normal: Normal) -> TensorVariable:
            before = (pm.Normal.dist(*normal.next_trait(earlier[:k])) for k in range(len(earlier)))
            return pt.log(share) + sum(map(pm.logp, before, earlier))

        weights = pt.stack([log_joint(*group) for group in groups], axis=-1)
        return pm.Mixture.dist(pt.special.softmax(weights, axis=-1), parts)

    def draw(self, values: Values, rng: Any) -> tuple[Any, dict[str, TensorVariable]]:
        """Draw new persons' traits, and in a mixture who is affected; return the next rng too."""
        size, group = values["item"].shape[:1], {}
        (_, normal), *others = self.groups(values)
        for share, affected in others:
            rng, u = rng.uniform(size=size)
            group["affected"] = u < share
            means = zip(affected.mean, normal.mean, strict=True)
            normal = normal._replace(mean=[pt.where(u < share, *pair) for pair in means])
        traits: list[TensorVariable] = []
        for _ in self.traits:
            rng, trait = rng.normal(*normal.next_trait(traits), size=size)
            traits.append(trait)
        return rng, dict(zip(self.traits, traits, strict=True)) | group


def population_of(
    family: Family, coding: Coding | None, located: Collection[str], scaled: Collection[str]
) -> Population:
    """Declare a population whose means and SDs are free for the traits named."""
    own = {parameter.name: parameter for parameter in family.spreads}
    parameters = [_RHO] if family.has_rho else []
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
