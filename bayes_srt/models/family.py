"""What a family and a part declare. All else about a model follows from that."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.labels import spelling
from bayes_srt.models.outcomes import Outcome, Response
from bayes_srt.models.parameters import Parameter, Values
from bayes_srt.models.population import Population


def call_by_name(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    """Pass a function those of some values that it names. With ``**``, it gets them all."""
    arguments = inspect.signature(function).parameters
    everything = any(a.kind is a.VAR_KEYWORD for a in arguments.values())
    return function(**{name: v for name, v in values.items() if everything or name in arguments})


@dataclass(frozen=True, kw_only=True)
class Part:
    """An addition to a family's response distribution.

    Attributes
    ----------
    name
    requires
        What the family must have among its ``features``.
    terms
        By the name of a trait, a parameter or a measure's distribution, a function that gives
        what takes its place. It takes any of those by name.
    item_parameters
    traits
        The SD of each new trait, by the trait's name.
    locates
        By an item parameter of the family, a new trait whose origin is set by fixing it.
    in_fast_paths
        Whether the fast paths of the families that take it know of it.
    """

    name: str
    requires: str = field(repr=False)
    terms: Mapping[str, Callable[..., Any]] = field(repr=False, compare=False)
    item_parameters: Sequence[Parameter] = field(default=(), repr=False, compare=False)
    traits: Mapping[str, Parameter] = field(default_factory=dict, repr=False, compare=False)
    locates: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    in_fast_paths: bool = field(default=False, repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Family:
    """A response distribution, its parameters, and a population.

    Attributes
    ----------
    name, variant
        Those of the factory.
    outcome
    response
        The definition. It takes traits, parameters, constants and any ``deadline`` by name, and
        returns the distribution of each measure.
    item_parameters, parameters
        Those that ``items()`` reports, and any others that the definition takes.
    population
    parts, features
        What has been added, and what parts can build on.
    coords
        The labels of the parameters' dimensions other than "item".
    constants
        From the items' labels to known values by item, by name.
    priors
        Those that stand in for defaults, as in a model of the user's.
    calibration
        In words, the models for which the item parameters mean the same.
    fast_path
        It takes the family, its values and the responses, and returns a `Form` that equals the
        definition, or None.
    srt_weights
        In an SRT model, the SRT score of what multiplies each predictor in that form.
    """

    name: str
    outcome: Outcome
    response: Callable[..., Response]
    item_parameters: Sequence[Parameter]
    population: Population
    calibration: str
    variant: str | None = None
    parameters: Sequence[Parameter] = ()
    parts: tuple[Part, ...] = ()
    features: tuple[str, ...] = ()
    coords: Mapping[str, Any] = field(default_factory=dict)
    constants: Callable[[pd.Index], Mapping[str, NDArray[Any]]] = lambda _: {}
    priors: Mapping[str, Any] = field(default_factory=dict)
    fast_path: Callable[..., Any] | None = None
    srt_weights: Floats | None = None

    @property
    def title(self) -> str:
        """The family's name as shown to users."""
        name = f"{self.name} ({self.variant})" if self.variant else self.name
        return " + ".join([name, *(part.name for part in self.parts)])

    @property
    def traits(self) -> tuple[str, ...]:
        """The names of the population's traits."""
        return self.population.traits

    @property
    def has_difficulty(self) -> bool:
        """Whether accuracy follows a 2PL, whose intercept may be written as a difficulty."""
        return "a 2PL" in self.features

    def derived(self, values: Values) -> dict[str, Any]:
        """Return further quantities by item that the results report."""
        if not self.has_difficulty:
            return {}
        return {"difficulty": -values["intercept"] / values["ability_slope"]}

    def distributions(self, values: Values) -> Response:
        """Apply the definition, with the parts' terms before and after it."""
        values = dict(values)
        terms = [term for part in self.parts for term in part.terms.items()]
        inputs = [term for term in terms if term[0] in values]
        for name, term in inputs:
            values[name] = call_by_name(term, values)
        response = dict(call_by_name(self.response, values))
        for name, term in (term for term in terms if term not in inputs):
            response[name] = call_by_name(term, values | response)
        return response

    def adding(self, part: Part) -> "Family":
        """Return the family with one more part."""
        own = [
            replace(p, locates=(*p.locates, part.locates[p.name])) if p.name in part.locates else p
            for p in self.item_parameters
        ]
        return replace(
            self,
            parts=(*self.parts, part),
            item_parameters=[*own, *part.item_parameters],
            population=self.population.adding(part.traits),
            calibration=f"{self.calibration} + {part.name}",
            fast_path=self.fast_path if part.in_fast_paths else None,
        )

    def calibrated_for(self, data: ResponseData) -> dict[str, Any]:
        """Say under what the item parameters hold, in a form that JSON can keep."""
        limits = data.limits.tolist() if self.outcome.in_shares else []
        deadline = dict(zip(map(spelling, data.items), limits, strict=False))
        return {"model": self.calibration, "deadline": deadline}
