"""What a family and a part declare. All else about a model follows from that."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.labels import spelling
from bayes_srt.models.outcomes import DISTRIBUTIONS, Outcome, Response
from bayes_srt.models.parameters import Parameter, Values
from bayes_srt.models.population import Population


def call_by_name(function: Callable[..., Any], values: Mapping[str, Any]) -> Any:
    """Pass a function those of some values that it names. With ``**``, it gets them all."""
    arguments = inspect.signature(function).parameters
    everything = any(a.kind is a.VAR_KEYWORD for a in arguments.values())
    return function(**{name: v for name, v in values.items() if everything or name in arguments})


class Part(str):
    """An addition to a family. As text it is its name.

    Attributes
    ----------
    kind, arguments
        The function in `bayes_srt.parts` that makes it, and what that was given.
    add_to
        It takes a family and the data, and returns the family with the part.
    """

    kind: str
    arguments: Mapping[str, Any]
    add_to: Callable[["Family", ResponseData], "Family"]

    @classmethod
    def of(cls, kind: str, add_to: Callable[..., "Family"], **arguments: Any) -> Self:
        """Make a part. One with a ``name`` can be added more than once."""
        part = cls(f"{kind}({arguments['name']})" if "name" in arguments else kind)
        part.kind, part.add_to = kind, add_to
        part.arguments = {name: v for name, v in arguments.items() if v is not None}
        return part

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"bs.parts.{self.kind}({given})" if given else super().__repr__()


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
    plain
        The family before any parts were added.
    terms
        Pairs of a name and a function that gives what takes its place. The name is that of an
        argument of the definition or of a distribution, and the function takes any of those.
    serial_position
        From data to each response's place in its person's order, if the definition takes that.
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
    plain: "Family | None" = None
    terms: tuple[tuple[str, Callable[..., Any]], ...] = ()
    serial_position: Callable[[ResponseData], Floats] | None = None
    coords: Mapping[str, Any] = field(default_factory=dict)
    constants: Callable[[pd.Index], Mapping[str, NDArray[Any]]] = lambda _: {}
    priors: Mapping[str, Any] = field(default_factory=dict)
    fast_path: Callable[..., Any] | None = None
    srt_weights: Floats | None = None

    @property
    def title(self) -> str:
        """The family's name as shown to users."""
        name = f"{self.name} ({self.variant})" if self.variant else self.name
        return " + ".join([name, *self.parts])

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
        for name, term in self.terms:
            if name not in DISTRIBUTIONS:
                values[name] = call_by_name(term, values)
        response = dict(call_by_name(self.response, values))
        for name, term in self.terms:
            if name in DISTRIBUTIONS:
                response[name] = call_by_name(term, values | response)
        return response

    @property
    def has_speed_slopes(self) -> bool:
        """Whether items may differ in how much speed matters to them."""
        return "lognormal times" not in self.features or "speed_slopes" in self.parts

    def require(self, part: str, *needs: str) -> None:
        """Refuse a part that builds on features, traits or measures that the family lacks."""
        has = {*self.features, *(f"a trait named {trait}" for trait in self.traits)}
        has |= {*self.outcome.explains}
        if lacking := [need for need in needs if need not in has]:
            raise ValueError(
                f"The part {part!r} needs a model with {lacking[0]}, such as "
                f"lognormal_hierarchical, and this is {self.title}. Use such a model, or write "
                "the term into the response function of models.custom."
            )

    def require_bins(self, part: str, least: int, why: str) -> None:
        """Refuse a part that so few time bins do not identify."""
        if (bins := self.outcome.bins) and bins.count < least:
            raise ValueError(
                f"The part {part!r} is not identified with {bins.count} time bins: {why}. Use "
                f"{least} bins or more, or continuous times."
            )

    def require_own_times(self, part: str, other_remedy: str = "") -> None:
        """Refuse a part that time bins do not identify."""
        if self.outcome.bins:
            raise ValueError(
                f"The part {part!r} needs each answer's own time. Leave out `bins`{other_remedy}."
            )

    def adding(
        self,
        terms: Mapping[str, Callable[..., Any]],
        item_parameters: Sequence[Parameter] = (),
        population: Population | None = None,
        locates: Mapping[str, str] | None = None,
    ) -> "Family":
        """Return the family with further terms and parameters, and without its fast path.

        ``locates`` gives, by an item parameter, a new trait whose origin is set by fixing it.
        """
        new = locates or {}
        own = [
            replace(p, locates=(*p.locates, new[p.name])) if p.name in new else p
            for p in self.item_parameters
        ]
        return replace(
            self,
            terms=(*self.terms, *terms.items()),
            item_parameters=[*own, *item_parameters],
            population=population or self.population,
            fast_path=None,
        )

    def calibrated_for(self, data: ResponseData) -> dict[str, Any]:
        """Say under what the item parameters hold, in a form that JSON can keep."""
        limits = data.limits.tolist() if self.outcome.in_shares else []
        deadline = dict(zip(map(spelling, data.items), limits, strict=False))
        return {"model": self.calibration, "deadline": deadline}
