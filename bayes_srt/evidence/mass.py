"""The total mass of a model's prior, which PyMC does not always make 1."""

from collections.abc import Sequence
from math import lgamma
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from arviz_stats.base import array_stats
from pymc.distributions.multivariate import _LKJCholeskyCovRV
from pymc.distributions.transforms import Ordered, _default_transform
from pymc.logprob.transforms import ChainedTransform, LogTransform
from pytensor.graph.basic import equal_computations
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable
from scipy.special import logsumexp

from bayes_srt.evidence.refusals import GIVE_MASS
from bayes_srt.graphs import as_plain, interpret
from bayes_srt.models.transforms import InUnits, Probit

_SIMULATED = 200_000
_LEAST_EFFECTIVE = 100  # of those, for an SE of 0.1


class Mass(NamedTuple):
    """The log of a prior's mass, with its error if it was simulated."""

    log: float = 0.0
    se: float = 0.0


def prior_mass(model: pm.Model, potentials: Sequence[TensorVariable], rng: Any) -> Mass:
    """Find the mass that transforms and some Potentials leave of the prior."""
    cut = [variable for variable in model.free_RVs if _may_be_cut(model, variable)]
    if not potentials and all(_ordered_iid(model, variable) for variable in cut):
        shapes = interpret([], [variable.shape for variable in cut])()
        return Mass(-float(sum(np.prod(shape[:-1]) * lgamma(shape[-1] + 1) for shape in shapes)))

    causes = [variable.name for variable in (*cut, *potentials)]
    within = pt.all([np.array(True), *(_within_transform(model, variable) for variable in cut)])
    log_weight = pt.where(within, pt.add(0.0, *(as_plain(p).sum() for p in potentials)), -np.inf)
    mass = _average(pm.draw(log_weight, _SIMULATED, random_seed=rng))
    if mass is None:
        raise ValueError(
            f"PyMC leaves the prior unnormalised because of {causes}, and its mass could not be "
            "found by simulation; it may be infinite. Use a distribution with the constraint "
            f"built in, such as pm.ZeroSumNormal or pm.Truncated, or {GIVE_MASS}."
        )
    return mass


def _average(log_weights: Any) -> Mass | None:
    log_mean = logsumexp(log_weights, b=1 / len(log_weights))
    if not np.isfinite(log_mean):
        return None
    weights = np.exp(log_weights - log_mean)
    se = weights.std() / np.sqrt(len(weights))
    few_values = len(np.unique(weights)) < 1000  # as from constraints, which have no tail
    heavy = not few_values and array_stats.pareto_khat(weights[None], tail="right") > 0.5
    return None if heavy or se > _LEAST_EFFECTIVE**-0.5 else Mass(float(log_mean), float(se))


def _same(first: Any, second: Any, variable: TensorVariable) -> bool:
    if first is None or second is None:
        return first is second
    images = ([t.forward(variable, *variable.owner.inputs)] for t in (first, second))
    return type(first) is type(second) and equal_computations(*images)


def _may_be_cut(model: pm.Model, variable: TensorVariable) -> bool:
    """Say whether a variable's transform may reach less than its distribution does."""
    transform, op = model.rvs_to_transforms[variable], variable.owner.op
    if transform is None or isinstance(transform, InUnits | Probit):
        return False
    if isinstance(op, _LKJCholeskyCovRV):  # it takes any `sd_dist`, and drops the negative part
        sd = variable.owner.inputs[-1]
        if not isinstance(_default_transform(sd.owner.op, sd), LogTransform):
            return True
    return not _same(transform, _default_transform(op, variable), variable)


def _ordered_iid(model: pm.Model, variable: TensorVariable) -> bool:
    """Say whether a transform does no more than to order K exchangeable values, leaving 1/K!."""
    transform, node = model.rvs_to_transforms[variable], variable.owner
    *before, last = (
        transform.transform_list if isinstance(transform, ChainedTransform) else [transform]
    )
    return (
        isinstance(last, Ordered)
        and not last.positive
        and len(before) <= 1
        and _same(before[0] if before else None, _default_transform(node.op, variable), variable)
        and isinstance(node.op, RandomVariable)
        and node.op.ndim_supp == 0
        and all(p.type.shape[-1:] in ((), (1,)) for p in node.op.dist_params(node))
    )


def _within_transform(model: pm.Model, variable: TensorVariable) -> TensorVariable:
    transform, inputs = model.rvs_to_transforms[variable], variable.owner.inputs
    returned = transform.backward(transform.forward(variable, *inputs), *inputs)
    return pt.allclose(as_plain(returned), as_plain(variable))
