"""What a model is built from, and the observed variable that carries it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.abstract import _logprob
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.graphs import in_double
from bayes_srt.marginal import Mixture, whiten
from bayes_srt.models import definition
from bayes_srt.models.family import Family
from bayes_srt.models.layout import BY_PERSON, Layout, lay_out
from bayes_srt.models.parameters import Parameter, Prior, Values, with_hyperparameters
from bayes_srt.models.population import Population
from bayes_srt.models.priors import Priors


@dataclass(frozen=True, eq=False)
class Description:
    """All that a model is made from. Its file and its methods in a report are made from it too."""

    family: Family
    population: Population  # the family's, with any regression, and what fixed items set free
    data: ResponseData
    explicit: bool  # then its values include the `traits`, as (person, trait)
    covariates: Floats | None = None  # (person, covariate)
    known: Mapping[str, Floats] = field(default_factory=dict)  # of fixed items; NaN for the rest
    priors: Priors = field(default_factory=dict)  # the user's
    defaults: Mapping[str, Prior | float] = field(default_factory=dict)  # a saved fit's
    prior_width: float = 1.0  # a factor for the SDs of the default priors
    options: Mapping[str, Any] = field(default_factory=dict)  # the factory's arguments, as given
    unchecked: bool = False  # whether they come from a file, and passed only the checks of its day
    selected_among: int = 0  # the number of models that a search tried, if one chose the parts

    @property
    def selection_note(self) -> str:
        """A sentence on what a search does to a Bayes factor, if one chose the parts."""
        return bool(self.selected_among) * (
            f"This model's parts were selected among {self.selected_among} models on "
            "these same data, so its Bayes factor is that of a winner, and not of a planned test."
        )

    @property
    def own_traits(self) -> bool:
        """Whether the user gave the persons a prior other than the population."""
        return any(trait in self.priors for trait in self.family.traits)

    @property
    def parameters(self) -> list[Parameter]:
        """All that the marginal likelihood depends on."""
        by_item = [
            (p.anchored or p) if p.name in self.known else p for p in self.family.item_parameters
        ]
        return [*by_item, *self.family.parameters, *self.population.parameters]

    @property
    def default_priors(self) -> dict[str, Prior | float]:
        """By parameter or hyperparameter, the prior that it has unless the user gave another."""
        declared = {p.name: p.prior for p in with_hyperparameters(self.parameters)}
        return {name: p for name, p in declared.items() if p is not None} | dict(self.defaults)

    @property
    def constants(self) -> Mapping[str, Any]:
        """The values by item that the definition takes as known."""
        return self.family.constants(self.data.items)

    @in_double
    def integrand(self, values: Values, observed: TensorVariable) -> Mixture:
        """Build the graph of the integral over persons."""
        family, (shares, normals) = self.family, zip(*self.population.groups(values), strict=True)
        own = self.response_values(values)
        groups: list[Any]
        if family.fast_path and (form := family.fast_path(family, own, observed)) is not None:
            groups = [whiten(form, normal, values["order"]) for normal in normals]
        else:
            groups = definition.general_integrands(family, own, observed, normals)
        return Mixture(
            [
                group if share is None else group._replace(base=group.base + pt.log(share))
                for share, group in zip(shares, groups, strict=True)
            ]
        )

    def response_values(self, values: Values) -> Values:
        """Leave out what belongs to the population."""
        names = {p.name for p in self.population.parameters}
        return {name: value for name, value in values.items() if name not in names}

    @in_double
    def log_likelihood(self, values: Values, observed: TensorVariable) -> TensorVariable:
        """Build the graph of each person's log-likelihood."""
        if not self.explicit:
            return self.integrand(values, observed).log_likelihood()
        own = self.response_values(values)
        return definition.log_likelihood(self.family, own, values["traits"], observed)

    @in_double
    def draw(self, values: Values, rng: Any) -> tuple[Any, dict[str, Any], TensorVariable]:
        """Return the next rng, any new persons' traits and classes by name, and responses."""
        if self.explicit:
            persons, traits = dict[str, Any](), values["traits"]
        else:
            rng, persons = self.population.draw(values, rng)
            traits = pt.stack([persons[trait] for trait in self.family.traits], axis=1)
        rng, drawn = definition.draw(self.family, self.response_values(values), traits, rng)
        return rng, persons, drawn


class ResponsesRV(SymbolicRandomVariable):
    """All the responses of a person.

    It carries the description, which thus survives ``model.copy()`` and ``pm.do``.
    """

    description: Description
    names: list[str]

    def by_name(self, inputs: Any) -> dict[str, TensorVariable]:
        """Name the inputs other than the rng."""
        return dict(zip(self.names, inputs[:-1], strict=True))


@_logprob.register(ResponsesRV)
def _responses_logp(op: ResponsesRV, observed: Any, *inputs: Any, **_: Any) -> TensorVariable:
    return op.description.log_likelihood(op.by_name(inputs), observed[0])


def responses_variable(description: Description, values: Values) -> TensorVariable:
    """Make the random variable."""
    family, rng = description.family, pt.random.rng()
    inner = {name: variable.type() for name, variable in values.items()}
    next_rng, _, drawn = description.draw(inner, rng)
    dims = BY_PERSON | {p.name: p.dims for p in description.parameters}
    core = ",".join(f"({','.join(dims.get(name, ['item']))})" for name in values)
    own = "slot,measure" if family.outcome.measures else "slot"
    op = ResponsesRV(
        [*inner.values(), rng],
        [next_rng, drawn],
        extended_signature=f"{core},[rng]->[rng],({own})",
        name=family.name,
    )
    op.description, op.names = description, list(values)
    op._print_name = (family.name, rf"\operatorname{{{family.name.replace('_', r'\_')}}}")
    return op(*values.values(), pt.random.shared_rng(seed=None))


@dataclass(frozen=True, eq=False)
class ModelGraph:
    """A description, with the variables that stand for its values in one model."""

    description: Description
    values: Mapping[str, TensorVariable]
    observed: TensorVariable

    @property
    def reported(self) -> dict[str, TensorVariable]:
        """The parameters, be they free or fixed, and what the family derives from them."""
        own = {p.name: self.values[p.name] for p in self.description.parameters}
        return own | self.description.family.derived(own)

    def integrand(self) -> Mixture:
        """Build the graph of the observed responses' likelihood."""
        return self.description.integrand(self.values, self.observed)

    def on(self, data: ResponseData, covariates: Floats | None) -> Self:
        """Put other persons' responses to the same items in place of the model's own."""
        layout, observed = lay_out(self.description.family, data, covariates)
        kept = {name: v for name, v in self.values.items() if name not in Layout._fields}
        description = replace(self.description, data=data, covariates=covariates)
        return type(self)(description, kept | layout.variables(), pytensor.shared(observed))


def has_responses(model: pm.Model) -> bool:
    """Say whether a model comes from one of the factories."""
    return any(isinstance(variable.owner.op, ResponsesRV) for variable in model.observed_RVs)


def graph_of(model: pm.Model) -> ModelGraph:
    """Find the responses in a model, which the user may have copied or extended."""
    for variable in getattr(model, "observed_RVs", []):
        if isinstance(op := variable.owner.op, ResponsesRV):
            values = op.by_name(variable.owner.inputs)
            return ModelGraph(op.description, values, model.rvs_to_values[variable])
    holds_one = not isinstance(model, pm.Model) and hasattr(model, "model")
    raise TypeError(
        "Expected a model from bayes_srt.models, such as srt_2d(data); "
        f"got {type(model).__name__}. "
        + ("Pass its .model." if holds_one else "For other PyMC models, use pm.sample.")
    )


def description_of(model: pm.Model) -> Description:
    """Return what a model was built from."""
    return graph_of(model).description
