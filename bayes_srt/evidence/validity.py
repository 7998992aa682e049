"""The part of a prior at which a model is invalid, as when a normal variable serves as an SD.

PyMC gives it density zero. That leaves the posterior as it is, and lowers the evidence.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pymc as pm
import pytensor.scalar as ps
import pytensor.tensor as pt
from pymc.logprob.utils import CheckParameterValue
from pytensor.graph import ancestors
from pytensor.tensor import TensorVariable
from pytensor.tensor.basic import MakeVector, ScalarFromTensor
from pytensor.tensor.math import All

from bayes_srt.arrays import Floats
from bayes_srt.evidence.mass import Mass
from bayes_srt.evidence.refusals import GIVE_MASS
from bayes_srt.graphs import PLAIN_NUMPY, as_plain, interpret, without_dims

_PROBES = 1000
_NEGLIGIBLE = 0.01
_FARTHEST = 25.0  # of a transformed value: a vague prior's draws would round to 0 or infinity


def valid_mass(
    model: pm.Model, potentials: Sequence[TensorVariable], inside: list[Floats], rng: Any
) -> Mass:
    """Refuse a model that is invalid on more than a negligible share of its prior.

    ``inside`` is a posterior draw of the value variables, and ``potentials`` are the prior's.
    """
    values = [model.rvs_to_values[variable] for variable in model.free_RVs]
    terms = zip([*model.basic_RVs, *model.potentials], model.logp(sum=False), strict=True)
    checks = {
        variable.name: interpret(values, conditions)
        for variable, term in terms
        if (conditions := list(_conditions(term, values)))
    }
    if not checks:
        return Mass()
    samplers = {v.name: (k, _sampler(model, v, values, rng)) for k, v in enumerate(model.free_RVs)}
    constraints = interpret(values, model.replace_rvs_by_values(potentials))

    def first_invalid() -> str | None:
        point = list(inside)
        for name in samplers | checks:  # parents first
            if name in checks and not all(map(np.all, checks[name](*point))):
                return name if all((term > -np.inf).all() for term in constraints(*point)) else None
            if name in samplers:
                k, draw = samplers[name]
                # What is out of a transform's range has been counted as cut off already.
                point[k] = inside[k] if np.isnan(drawn := draw(*point)[0]).any() else drawn
        return None

    invalid: Counter[str | None] = Counter()
    for _ in range(_PROBES):
        # A point at which NumPy cannot draw, for all that PyMC allows it, counts as valid.
        with suppress(ValueError, NotImplementedError), np.errstate(all="ignore"):
            invalid[first_invalid()] += 1
    del invalid[None]
    if (share := invalid.total() / _PROBES) > _NEGLIGIBLE:
        raise ValueError(
            f"About {share:.0%} of the prior gives invalid parameters to {list(invalid)}, such as "
            "a negative SD or unordered cutpoints, and PyMC leaves the rest unnormalised. Keep "
            f"them valid with pm.HalfNormal, pm.Truncated or an ordered transform, or {GIVE_MASS}."
        )
    return Mass(float(np.log1p(-share)), share)


def _conditions(term: TensorVariable, values: list[TensorVariable]) -> Iterator[TensorVariable]:
    """Yield the checks of a log density that its parameters could fail."""
    for variable in ancestors([term]):
        if variable.owner and isinstance(variable.owner.op, CheckParameterValue):
            for check in variable.owner.inputs[1:]:
                yield from (c for c in _parts(check) if {*ancestors([c])} & {*values})


def _parts(check: TensorVariable) -> Iterator[TensorVariable]:
    """Take a conjunction apart, and let a value pass that has merely been rounded to its bound."""
    op = getattr(check.owner, "op", None)
    scalar_op = getattr(op, "scalar_op", None)
    if isinstance(op, All | MakeVector | ScalarFromTensor) or isinstance(scalar_op, ps.AND):
        for part in check.owner.inputs:
            yield from _parts(part)
    elif isinstance(scalar_op, ps.GT | ps.LT):
        yield (pt.ge if isinstance(scalar_op, ps.GT) else pt.le)(*map(as_plain, check.owner.inputs))
    else:
        yield check


def _sampler(
    model: pm.Model, variable: TensorVariable, values: list[TensorVariable], rng: Any
) -> Callable[..., list[Floats]]:
    """Make a function that draws a value variable from its prior, given its parents' values."""
    inputs = model.replace_rvs_by_values(variable.owner.inputs)
    drawn = variable.owner.clone_with_new_inputs(inputs).outputs[variable.index]
    if transform := model.rvs_to_transforms[variable]:
        drawn = as_plain(transform.forward(drawn, *inputs)).clip(-_FARTHEST, _FARTHEST)
    graph = without_dims(values, [drawn])
    seed = int(rng.integers(2**63))
    return pm.compile(*graph, random_seed=seed, mode=PLAIN_NUMPY, on_unused_input="ignore")
