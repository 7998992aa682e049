"""What a family declares, and how its likelihood and its responses follow from that."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.data.bins import TimeBins
from bayes_srt.marginal import Integrand, PersonSums
from bayes_srt.models.priors import RHO, Parameter

type Values = Mapping[str, TensorVariable]


class Logits(NamedTuple):
    """P(s) ∝ exp(intercept + ability × θ1 + speed × θ2). Each broadcasts to (item, score)."""

    intercept: Any
    ability: Any
    speed: Any = None


def first_is_zero(values: TensorVariable) -> TensorVariable:
    """Put a zero for score 0 before each item's values for the other scores."""
    return pt.concatenate([pt.zeros((values.shape[0], 1)), values], axis=1)


@dataclass(frozen=True)
class Family:
    """A model for binned responses of persons whose traits are standard normal.

    Attributes
    ----------
    name
        That of the factory.
    traits
        ("ability",) or ("ability", "speed"). Two traits bring the parameter ``rho``.
    bins
    logits
        The model's equation, which takes the item parameters by name.
    item_parameters
    variant
    """

    name: str
    traits: tuple[str, ...]
    bins: TimeBins
    logits: Callable[..., Logits]
    item_parameters: Sequence[Parameter]
    variant: str | None = None

    @property
    def title(self) -> str:
        """The family's name as shown to users."""
        return f"{self.name} ({self.variant})" if self.variant else self.name

    @property
    def parameters(self) -> list[Parameter]:
        """All that the likelihood depends on."""
        return [*self.item_parameters, *([RHO] if len(self.traits) == 2 else [])]

    @property
    def slopes(self) -> dict[str, float]:
        """The span of each slope."""
        return {p.name: p.span for p in self.item_parameters if p.span is not None}

    def by_name(self, values: Sequence[TensorVariable]) -> dict[str, TensorVariable]:
        """Name values that come in the order of `parameters`."""
        return {p.name: value for p, value in zip(self.parameters, values, strict=True)}

    def _terms(self, values: Values) -> tuple[TensorVariable, TensorVariable]:
        """Return the logits' coefficients on (1, z), and the matrix from z to the traits."""
        b, u, v = self.logits(**{p.name: values[p.name] for p in self.item_parameters})
        if v is None:
            coefficients, root = [b, u], pt.ones((1, 1))
        else:  # θ1 = z1, θ2 = ρ z1 + √(1 - ρ²) z2
            rho = values["rho"]
            rest = pt.sqrt(pt.maximum(1 - rho**2, 1e-20))
            coefficients = [b, u + rho * v, rest * v]
            root = pt.stack([pt.stack([1.0, 0.0]), pt.stack([rho, rest])])
        return pt.stack(pt.broadcast_arrays(*coefficients), axis=-1), root

    def integrand(
        self, values: Values, item: TensorVariable, order: TensorVariable, score: TensorVariable
    ) -> Integrand:
        """Express the likelihood of scores (person, slot) on items; -1 marks no response."""
        terms, root = self._terms(values)
        n_items, n_scores, width = terms.shape
        entry = item * pt.cast(n_scores, "int32") + score
        # A score out of range, as pm.observe could supply, must not pass for another item's.
        entry = pt.where((score < 0) | (score >= n_scores), np.iinfo(np.int32).max, entry)
        entries = pt.where(item < 0, -1, entry)
        sums = PersonSums()(terms.reshape((n_items * n_scores, width)), entries)
        return Integrand(sums[:, 0], sums[:, 1:], terms, item, order, root)

    def draw(self, values: Values, item: TensorVariable, rng: Any) -> tuple[Any, Any, Any]:
        """Draw new persons and their scores; return the next rng, the traits and the scores."""
        terms, root = self._terms(values)
        rng, z = rng.normal(size=(item.shape[0], len(self.traits)))
        own = terms[item]
        logits = own[..., 0] + (own[..., 1:] * z[:, None, None, :]).sum(axis=-1)
        rng, u = rng.uniform(size=item.shape)  # rng.categorical is slow outside Numba
        cumulative = pt.special.softmax(logits, axis=-1).cumsum(axis=-1)
        score = (cumulative[..., :-1] < u[..., None]).sum(axis=-1)
        return rng, z @ root.T, pt.where(item < 0, -1, score).astype("int8")
