"""From a family and data to a PyMC model, and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.distribution import SymbolicRandomVariable
from pymc.logprob.abstract import _logprob
from pytensor.tensor import TensorVariable

from bayes_srt.data import ResponseData
from bayes_srt.marginal import Integrand
from bayes_srt.models.family import Family
from bayes_srt.models.layout import lay_out
from bayes_srt.models.priors import Priors, add_parameters


class ResponsesRV(SymbolicRandomVariable):
    """All the scores of a person, whose traits are drawn or integrated out.

    It carries the family and the data, which thus survive ``model.copy()`` and ``pm.do``.
    """

    family: Family
    data: ResponseData

    def integrand(self, score: TensorVariable, *inputs: TensorVariable) -> Integrand:
        """Express the likelihood of ``score`` given this variable's inputs."""
        item, order, *values, _ = inputs
        return self.family.integrand(self.family.by_name(values), item, order, score)


@_logprob.register(ResponsesRV)
def _responses_logp(op: ResponsesRV, values: Any, *inputs: Any, **_: Any) -> TensorVariable:
    return op.integrand(values[0], *inputs).log_likelihood()


def _responses(family: Family, data: ResponseData, *inputs: TensorVariable) -> TensorVariable:
    item, _, *values = inner = [variable.type() for variable in inputs]
    rng = pt.random.rng()
    next_rng, _, score = family.draw(family.by_name(values), item, rng)
    core = ",".join(f"({','.join(parameter.dims)})" for parameter in family.parameters)
    op = ResponsesRV(
        [*inner, rng],
        [next_rng, score],
        extended_signature=f"(slot),(),{core},[rng]->[rng],(slot)",
        name=family.name,
    )
    op.family, op.data = family, data
    op._print_name = (family.name, rf"\operatorname{{{family.name.replace('_', r'\_')}}}")
    return op(*inputs, pt.random.shared_rng(seed=None))


def build_model(family: Family, data: ResponseData, priors: Priors | None) -> pm.Model:
    """Build the model in which the persons are integrated out."""
    if not isinstance(data, ResponseData):
        raise TypeError(
            f"A model takes a ResponseData; got {type(data).__name__}. "
            "Make one with read_responses or ResponseData.from_arrays."
        )
    layout = lay_out(data, family.bins)
    coords = {
        "person": data.persons,
        "item": data.items,
        "score": np.arange(1, 2 * family.bins.count),
        "slot": np.arange(layout.item.shape[1]),
    }
    # Data are shared variables, so that compiled code serves data of any shape.
    with pm.Model(coords=coords, model=None) as model:
        parameters = add_parameters(family.parameters, priors or {})
        dims = ("person", "slot")
        item = pm.Data("item_index", layout.item, dims=dims)
        order = pytensor.shared(layout.order, name="person_order")
        responses = _responses(family, data, item, order, *parameters)
        observed = pytensor.shared(layout.score, name="scores")
        model.register_rv(responses, "responses", observed=observed, dims=dims)
    return model


@dataclass(frozen=True)
class Parts:
    """What inference needs to know about a factory's model."""

    responses: TensorVariable
    observed: TensorVariable

    @property
    def family(self) -> Family:
        """The family that the model belongs to."""
        return self.responses.owner.op.family

    @property
    def data(self) -> ResponseData:
        """The data that the model was built on."""
        return self.responses.owner.op.data

    @property
    def parameters(self) -> dict[str, TensorVariable]:
        """The family's parameters, be they free, derived or fixed."""
        return self.family.by_name(self.responses.owner.inputs[2:-1])

    def integrand(self) -> Integrand:
        """Build the graph of the observed responses' likelihood."""
        node = self.responses.owner
        return node.op.integrand(self.observed, *node.inputs)


def parts_of(model: pm.Model) -> Parts:
    """Find the responses in a model, which the user may have copied or extended."""
    for variable in getattr(model, "observed_RVs", []):
        if isinstance(variable.owner.op, ResponsesRV):
            return Parts(variable, model.rvs_to_values[variable])
    raise TypeError(
        "Expected a model from bayes_srt.models, such as srt_2d(data); "
        f"got {type(model).__name__}. For other PyMC models, use pm.sample."
    )
