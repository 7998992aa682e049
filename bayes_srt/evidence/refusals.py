"""Refusing models that have no marginal likelihood, or whose constants are unknown."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import pymc as pm
import pytensor.scalar as ps
from pymc.distributions import continuous, custom, distribution, multivariate, simulator
from pymc.pytensorf import rvs_in_graph
from pymc.variational.minibatch_rv import MinibatchRandomVariable
from pytensor.graph import ancestors
from pytensor.graph.op import HasInnerGraph
from pytensor.tensor import TensorVariable

from bayes_srt.models.description import ResponsesRV

type Role = Literal["prior", "likelihood"]
type Roles = Role | Mapping[str, Role] | None

GIVE_MASS = "pass the log of the whole prior's integral as `log_prior_mass` (0 if it is normalised)"
_FLATTENING = ps.Clip, ps.Maximum, ps.Minimum, ps.Floor, ps.Ceil, ps.RoundHalfToEven


def refuse_model(model: pm.Model, mass_given: bool) -> None:
    """Raise an error that names the first variable at fault."""
    if not isinstance(model, pm.Model):
        raise TypeError(
            f"`model` must be a pm.Model; got {type(model).__name__}. A Fit has fit.evidence()."
        )
    if discrete := [variable.name for variable in model.discrete_value_vars]:
        raise ValueError(
            f"{discrete} are discrete, and bridge sampling needs continuous parameters. "
            "Sum them out, as pm.Mixture does."
        )
    for variable in model.basic_RVs:
        for op in _ops([variable], [v for v in model.basic_RVs if v is not variable]):
            fault = _fault(op, variable in model.free_RVs, mass_given, bool(model.potentials))
            if fault:
                raise ValueError(f"{variable.name!r} {fault}.")


def _ops(outputs: Any, blockers: list[TensorVariable]) -> Iterator[Any]:
    """Yield the Ops that make some variables, such as the parts of a mixture or random walk."""
    for variable in ancestors(outputs, blockers):
        if variable.owner and variable not in blockers:
            op = variable.owner.op
            yield getattr(op, "core_op", op)  # pymc.dims wraps its distributions
            if isinstance(op, HasInnerGraph) and not isinstance(op, ResponsesRV):
                yield from _ops(op.inner_outputs, [])


def _fault(op: Any, is_prior: bool, mass_given: bool, has_potentials: bool) -> str | None:
    if isinstance(op, simulator.SimulatorRV | MinibatchRandomVariable):
        return "is simulated or in minibatches, so its density is not exact. Give the full one"
    improper = isinstance(op, continuous.FlatRV | continuous.HalfFlatRV)
    if improper and not (mass_given and has_potentials):
        fault = (
            "has an improper prior (Flat or HalfFlat), under which the evidence is undefined. "
            "Give it a proper one, such as pm.Normal or pm.HalfNormal"
        )
        return fault + has_potentials * f". If a Potential makes it proper, {GIVE_MASS}"
    if isinstance(op, multivariate.CARRV | multivariate.ICARRV) and not (is_prior and mass_given):
        fault = "is CAR or ICAR, whose density in PyMC lacks its constant. Write it as pm.MvNormal"
        return fault + is_prior * f", or {GIVE_MASS}"
    if is_prior and _has_point_mass(op):
        return (
            "has a prior with a point mass, and bridge sampling needs continuous parameters. "
            "Use pm.Truncated, or compare the model at that point with the model without it"
        )
    own_logp = isinstance(op, custom.CustomDistRV | custom.CustomSymbolicDistRV) and not getattr(
        op, "inline_logprob", False
    )
    if is_prior and own_logp and not mass_given:
        return f"has a prior with your own logp, which may be unnormalised. To go on, {GIVE_MASS}"
    return None


def _has_point_mass(op: Any) -> bool:
    if isinstance(op, custom.CustomSymbolicDistRV):
        return any(
            isinstance(getattr(v.owner.op, "scalar_op", None), _FLATTENING) and rvs_in_graph(v)
            for v in ancestors(op.inner_outputs)
            if v.owner
        )
    return isinstance(op, distribution.DiracDeltaRV) or type(op).__name__.endswith("CensoredRV")


def prior_potentials(model: pm.Model, roles: Roles) -> list[TensorVariable]:
    """Pick the Potentials that belong to the prior. The others are part of the likelihood."""
    names = [potential.name for potential in model.potentials]
    by_name = roles if isinstance(roles, Mapping) else dict.fromkeys(names, roles)
    if wrong := [role for role in by_name.values() if role not in (None, "prior", "likelihood")]:
        raise ValueError(
            f"`potentials` must be 'prior', 'likelihood' or a dict of those; got {wrong[0]!r}."
        )
    if unknown := [name for name in by_name if name not in names]:
        raise ValueError(f"The model has no Potential {unknown}. It has {names}.")
    if open_ := [name for name in names if by_name.get(name) is None]:
        raise ValueError(
            f"The Potentials {open_} could be prior or likelihood, and nothing normalises them. "
            "Pass potentials='prior' to have the prior normalised with them, "
            "potentials='likelihood' if they are the full log density of data, or a dict by name."
        )
    return [potential for potential in model.potentials if by_name[potential.name] == "prior"]
