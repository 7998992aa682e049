"""What a family declares. Both forms of its model, simulation and scoring follow from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.errors import name_labels
from bayes_srt.data.labels import spelling
from bayes_srt.data.odd_items import Estimate, odd_scores
from bayes_srt.marginal import Form
from bayes_srt.models.parameters import Parameter

# The parameters by name, and the arrays of a `Layout`.
type Values = Mapping[str, TensorVariable]


class Linear(NamedTuple):
    """intercept + ability × θ1 + speed × θ2. A trait that plays no part is left out."""

    intercept: Any
    ability: Any = None
    speed: Any = None

    def stack(self) -> TensorVariable:
        """Broadcast the coefficients of (1, θ) against each other, on a new last axis."""
        given = [pt.as_tensor(c, dtype="float64") for c in self if c is not None]
        return pt.stack(pt.broadcast_arrays(*given), axis=-1)


class Outcome(NamedTuple):
    """What a family explains of a response, in words. Comparable models agree in all of it."""

    what: str
    bins: str = ""
    timeouts: str = "ordinary responses"


def entries(item: TensorVariable, outcome: TensorVariable, n_outcomes: int) -> TensorVariable:
    """Give each pair of an item and an outcome a number, with -1 for no response."""
    entry = item * np.int32(n_outcomes) + pt.cast(outcome, "int32")
    # An outcome out of range, as pm.observe could supply, must not pass for another item's.
    entry = pt.where((outcome < 0) | (outcome >= n_outcomes), np.iinfo(np.int32).max, entry)
    return pt.where(item < 0, np.int32(-1), entry)


@dataclass(frozen=True, eq=False, kw_only=True)
class Family(ABC):
    """The distribution of a response, given the person's traits and the item's parameters.

    Attributes
    ----------
    name
        That of the factory.
    traits
        Such as "ability" and "speed", in that order. Those on which no row depends come last.
    item_parameters
    equation
        It takes the item parameters by name. Each subclass says what it returns.
    variant
    settings
        Any other options that change what the item parameters mean, as text to follow the name.
    coords
        The labels of the parameters' dimensions other than "item".
    measures
        The names of a response's values, if it has several.
    spreads
        The SDs of traits whose unit is not ours to choose.
    groups
        For a mixture: the ``prevalence`` of an affected group, and as ``mean_<trait>`` how far
        its traits lie above those of the others.
    suspect
        By item, whether it is on a list that the likelihood treats apart.
    srt_weights
        In an SRT model, the SRT score of what multiplies each of a row's predictors.
    """

    name: str
    traits: tuple[str, ...]
    item_parameters: Sequence[Parameter]
    equation: Callable[..., Any]
    variant: str | None = None
    settings: str = ""
    coords: Mapping[str, Any] = field(default_factory=dict)
    measures: tuple[str, ...] = ()
    spreads: Sequence[Parameter] = ()
    groups: Sequence[Parameter] = ()
    suspect: NDArray[np.bool_] | None = None
    srt_weights: Floats | None = None

    @property
    def title(self) -> str:
        """The family's name as shown to users."""
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def has_rho(self) -> bool:
        """Whether there are an ability and a speed to correlate."""
        return {"ability", "speed"} <= set(self.traits)

    @property
    def has_difficulty(self) -> bool:
        """Whether accuracy follows a 2PL, whose intercept may be written as a difficulty."""
        return any(p.name == "intercept" and p.dims == ("item",) for p in self.item_parameters)

    def derived(self, values: Values) -> dict[str, TensorVariable]:
        """Return further quantities by item that the results report."""
        if not self.has_difficulty:
            return {}
        return {"difficulty": -values["intercept"] / values["ability_slope"]}

    def evaluate(self, values: Values) -> Any:
        """Apply the equation."""
        return self.equation(**{p.name: values[p.name] for p in self.item_parameters})

    @abstractmethod
    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Return what the family explains of each response."""

    @abstractmethod
    def outcome(self, data: ResponseData) -> Outcome:
        """Describe that. How timeouts are treated matters only if the data has some."""

    @abstractmethod
    def restore(
        self, observed: NDArray[Any], deadline: Any, position: Any
    ) -> tuple[NDArray[Any] | None, Floats | None]:
        """Undo `observe`: return scores and times, at a position from 0 to 1 in any time bin."""

    @abstractmethod
    def form(self, values: Values, observed: TensorVariable) -> Form:
        """Express the likelihood of responses by (person, slot)."""

    @abstractmethod
    def draw(self, values: Values, traits: TensorVariable, rng: Any) -> tuple[Any, TensorVariable]:
        """Draw a response for every slot, given traits (person, trait); return the next rng too."""

    @abstractmethod
    def outcomes(self, items: Mapping[str, Any], traits: Floats) -> tuple[NDArray[Any], Floats]:
        """List responses (case, node, ...) and weights (case, node) for a sum over all outcomes.

        A case has a row of ``traits``, and an element in each item parameter and any "deadline".
        """

    def check(self, data: ResponseData, known: Mapping[str, Floats]) -> None:  # noqa: B027
        """Object to data that cannot be fitted, given the values of any fixed items."""

    def located(self, parameter: Parameter, fixed: NDArray[np.bool_]) -> set[str]:
        """Name the traits whose origin is set by fixing a parameter for some items."""
        return set(parameter.locates)

    def calibration(self, data: ResponseData) -> dict[str, Any]:
        """Say under what the item parameters hold, in a form that JSON can keep."""
        deadline = dict(zip(map(spelling, data.items), data.limits.tolist(), strict=True))
        return {"model": self.name + self.settings, "deadline": deadline}

    def check_new(self, fitted: ResponseData, new: ResponseData) -> None:
        """Refuse new data, with the fitted items, for which the estimates do not hold."""
        if len(differ := fitted.items[~np.isclose(fitted.limits, new.limits, atol=0)]):
            raise DataError(
                f"The deadline of item {name_labels(differ)} is not that of the fitted data, "
                "and the item parameters hold for that one only. Read both alike, in one unit."
            )

    def odd_items(self, data: ResponseData, estimate: Estimate) -> dict[int, str]:
        """Say by position which items measure nothing, or the reverse of the others."""
        return odd_scores(data, estimate)

    def spiked_items(self, data: ResponseData) -> NDArray[np.bool_]:
        """Find the items whose likelihood has no upper bound."""
        return np.zeros(data.n_items, bool)

    def empty_outcomes(self, data: ResponseData) -> list[int]:
        """List the scores that have a parameter of their own, and that nobody got."""
        return []
