"""The normal distribution of the persons' traits, with its regression and its latent classes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations
from math import exp
from typing import Any, NamedTuple

import pymc as pm
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.data.covariates import Coding
from bayes_srt.marginal.normal import Normal, cholesky
from bayes_srt.models.parameters import (
    FromData,
    Parameter,
    Prior,
    Values,
    normal,
    standard_deviation,
    uniform,
)


class LatentClass(NamedTuple):
    """A share of the persons, whose traits' means lie above those of the usual ones."""

    name: str
    share: Parameter
    means: Mapping[str, Parameter]  # by trait


class Contrast(NamedTuple):
    """A trait that is added to another on the items of a list."""

    trait: str
    added_to: str
    on: str  # the constant that marks those


@dataclass(frozen=True, eq=False)
class Population:
    """trait = mean + covariates @ effect + residual, with correlated residuals.

    A mean that is not among the parameters is 0, and an SD is 1. Covariates are centred,
    so the mean is that of the average person.

    Attributes
    ----------
    traits
        For a fast path, those on which no row depends come last.
    sds
        By trait, an SD that is estimated.
    contrasts
    uncorrelated
        Sets of traits, such that a pair of traits that includes one has no correlation.
    classes
        Those beside the usual persons.
    located
        The traits whose mean is estimated.
    coding
    """

    traits: tuple[str, ...]
    sds: Mapping[str, Parameter] = field(default_factory=dict)
    contrasts: Sequence[Contrast] = ()
    uncorrelated: Sequence[set[str]] = ()
    classes: Sequence[LatentClass] = ()
    located: Collection[str] = ()
    coding: Coding | None = None

    def adding(
        self, trait: str, sd: Parameter | None = None, apart_from: Collection[str] = ()
    ) -> "Population":
        """Return the population with a further trait, which does not correlate with some."""
        return replace(
            self,
            traits=(*self.traits, trait),
            sds={**self.sds, trait: sd} if sd else self.sds,
            uncorrelated=[*self.uncorrelated, *({trait, other} for other in apart_from)],
        )

    def given(
        self, coding: Coding | None, located: Collection[str], scaled: Collection[str]
    ) -> "Population":
        """Add a regression, and free the means and SDs of some traits."""
        sds = {trait: standard_deviation(f"{trait}_sd", 1.0) for trait in scaled}
        located = {*self.located, *located}
        return replace(self, sds=sds | dict(self.sds), located=located, coding=coding)

    def typical_sd(self, trait: str) -> float:
        """Give the centre of the default prior of a trait's SD."""
        prior = self.sds[trait].prior if trait in self.sds else None
        return exp(prior.arguments["mu"]) if isinstance(prior, Prior) else 1.0

    @property
    def has_rho(self) -> bool:
        """Whether there are an ability and a speed to correlate."""
        return {"ability", "speed"} <= set(self.traits)

    @cached_property
    def correlations(self) -> dict[tuple[str, str], Parameter]:
        """By pair of traits.

        Each is uniform given the traits before both, and any earlier ones that the second does
        not correlate with.
        """

        def name(a: str, b: str) -> str | None:
            a, b = sorted((a, b), key=self.traits.index)
            if any(apart <= {a, b} for apart in self.uncorrelated):
                return None
            return "rho" if (a, b) == ("ability", "speed") else f"rho_{a}_{b}"

        found: dict[tuple[str, str], Parameter] = {}
        for (i, a), (j, b) in combinations(enumerate(self.traits), 2):
            if (called := name(a, b)) is None:
                continue
            found[a, b] = own = Parameter(
                called, (), uniform(-1, 1), bounds=(-1, 1), reaches_bounds=called != "rho"
            )
            given = [c for k, c in enumerate(self.traits[:j]) if k < i or not name(c, b)]
            if any(name(c, end) for c in given for end in (a, b)):
                names = [name(*pair) for end in (a, b) for pair in combinations([*given, end], 2)]
                found[a, b] = replace(
                    own,
                    prior=None,
                    hyperparameters=(replace(own, name=f"partial_{called}"),),
                    formula=partial(_from_partial, len(given) + 1, names),
                    needs=tuple(filter(None, names)),
                )
        return found

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Those of the classes, the correlations, the means and SDs, and the effects."""
        found = [p for own in self.classes for p in (own.share, *own.means.values())]
        found += self.correlations.values()
        for trait in self.traits:
            found += [Parameter(f"{trait}_mean", (), normal(0, 2))] * (trait in self.located)
            found += [self.sds[trait]] if trait in self.sds else []
        if self.coding is not None:
            # An effect of about one unit of the trait, per level or per SD of a number.
            unit = FromData("effect_unit", 1 / self.coding.scale, "covariate")
            effect = Parameter("", ("covariate",), normal(0, unit), unit=unit)
            found += [replace(effect, name=f"{trait}_effect") for trait in self.traits]
        return found

    def own(self, values: Values) -> Values:
        """Keep its parameters' values. A definition may use such a name for something else."""
        return {p.name: values[p.name] for p in self.parameters}

    def usual(self, values: Values) -> Normal:
        """Give the distribution of the persons in no latent class, at average covariates."""
        own, position = self.own(values), self.traits.index
        return Normal(
            [own.get(f"{trait}_mean", 0.0) for trait in self.traits],
            [own.get(f"{trait}_sd", 1.0) for trait in self.traits],
            {(position(a), position(b)): own[p.name] for (a, b), p in self.correlations.items()},
        )

    def groups(self, values: Values) -> list[tuple[Any, Normal]]:
        """Give the share (None if all) and distribution of the usual persons and of each class."""
        usual = self.usual(values)
        if self.coding is not None:
            offset = [values["covariates"] @ values[f"{trait}_effect"] for trait in self.traits]
            usual = usual._replace(offset=offset)
        others = []
        for _, share, means in self.classes:
            raised = [
                mean + values[means[trait].name] if trait in means else mean
                for trait, mean in zip(self.traits, usual.mean, strict=True)
            ]
            others.append((values[share.name], usual._replace(mean=raised)))
        return [(1 - sum(share for share, _ in others) if others else None, usual), *others]

    def next_trait(self, values: Values, earlier: Sequence[TensorVariable]) -> TensorVariable:
        """Make the ``.dist()`` of a trait, given the values of those before it."""
        groups = self.groups(values)
        parts = [pm.Normal.dist(*own.next_trait(earlier)) for _, own in groups]
        if not any(self.traits[len(earlier)] in own.means for own in self.classes):
            return parts[0]

        def log_joint(share: Any, own: Normal) -> TensorVariable:
            before = (pm.Normal.dist(*own.next_trait(earlier[:k])) for k in range(len(earlier)))
            return pt.log(share) + sum(map(pm.logp, before, earlier))

        weights = pt.stack([log_joint(*group) for group in groups], axis=-1)
        return pm.Mixture.dist(pt.special.softmax(weights, axis=-1), parts)

    def draw(self, values: Values, rng: Any) -> tuple[Any, dict[str, TensorVariable]]:
        """Draw new persons' traits, and who is in each latent class; return the next rng too."""
        size, members = values["item"].shape[:1], {}
        (_, drawn), *others = self.groups(values)
        if others:
            rng, u = rng.uniform(size=size)
        for own, (share, raised) in zip(self.classes, others, strict=True):
            members[own.name], u = (u >= 0) & (u < share), u - share
            means = zip(raised.mean, drawn.mean, strict=True)
            drawn = drawn._replace(mean=[pt.where(members[own.name], *pair) for pair in means])
        traits: list[TensorVariable] = []
        for _ in self.traits:
            rng, trait = rng.normal(*drawn.next_trait(traits), size=size)
            traits.append(trait)
        return rng, dict(zip(self.traits, traits, strict=True)) | members


def _from_partial(n: int, names: Sequence[Any], partial_correlation: Any, *known: Any) -> Any:
    """Correlate two traits, given the correlations among n - 1 others and each, or no name if 0."""
    pairs, values = (
        list(combinations(range(n), 2)),
        dict(zip(filter(None, names), known, strict=True)),
    )
    first, second = (
        cholesky(n, {pair: values[name] for pair, name in zip(pairs, own, strict=True) if name})[-1]
        for own in (names[: len(pairs)], names[len(pairs) :])
    )
    shared = sum(first[k] * second[k] for k in range(n - 1) if k in first and k in second)
    return shared + partial_correlation * first[n - 1] * second[n - 1]
