"""Creating parameters in a PyMC model, from default priors, the user's, or known values."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.distributions.transforms import _default_transform
from pymc.pytensorf import rvs_in_graph
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.op import RandomVariable

from bayes_srt.arrays import Floats
from bayes_srt.models.log_uniform import LogUniform
from bayes_srt.models.parameters import FromData, Parameter, Prior, with_hyperparameters
from bayes_srt.models.transforms import InUnits, Probit

type Priors = Mapping[str, Any]


class Choices(NamedTuple):
    """Where a parameter's prior comes from."""

    own: Priors  # the user's
    defaults: Mapping[str, Prior | float] = {}  # in place of the declared ones, as a file has them
    width: float = 1.0  # a factor for the SDs of the default priors


def check_names(priors: Priors, parameters: Sequence[Parameter], others: Sequence[str]) -> None:
    """Refuse priors for anything but the parameters, their hyperparameters and ``others``."""
    # A formula that only carries values to a prior is no variable of the model.
    inner = with_hyperparameters(hyper for p in parameters for hyper in p.hyperparameters)
    valid = [p.name for p in parameters] + [p.name for p in inner if not p.formula]
    valid += others
    if not isinstance(priors, Mapping):
        raise TypeError(f"`priors` must be a dict from name to prior, with names among {valid}.")
    if unknown := [name for name in priors if name not in valid]:
        raise ValueError(
            f"This model has no parameter {unknown}. Its priors are for {valid}. Those of a part "
            "need it in `parts`."
        )


def free_name(model: pm.Model, name: str) -> str:
    """Name the variable that holds those of a parameter's values that are not fixed."""
    return f"{name}_free" if f"{name}_free" in model.named_vars else name


def add_parameter(
    parameter: Parameter, choices: Choices, known: Floats | None = None, needed: Sequence[Any] = ()
) -> TensorVariable:
    """Create a parameter in the model on the context stack, with any values that are not NaN."""
    name, dims, model = parameter.name, parameter.dims, pm.modelcontext(None)
    if known is None:
        return _add(parameter, choices, needed)
    if not np.isnan(known).any():
        if idle := [p.name for p in with_hyperparameters([parameter]) if p.name in choices.own]:
            raise ValueError(f"{name!r} is fixed for all items, so {idle} can have no prior.")
        return pm.Data(name, known, dims=dims or None)

    free = np.flatnonzero(np.isnan(known).reshape(len(known), -1).any(axis=1))
    model.add_coord(f"{name}_item", [model.coords["item"][i] for i in free])
    own_dims = (f"{name}_item", *dims[1:])
    inner = tuple(
        replace(p, dims=own_dims) if p.dims == dims else p for p in parameter.hyperparameters
    )
    rest = replace(parameter, name=f"{name}_free", dims=own_dims, hyperparameters=inner)
    own, defaults = (
        {rest.name if key == name else key: prior for key, prior in priors.items()}
        for priors in choices[:2]
    )
    estimated = _add(rest, Choices(own, defaults, choices.width))
    whole = pytensor.shared(np.nan_to_num(known))[pytensor.shared(free)].set(estimated)
    return pm.Deterministic(name, whole, dims=dims)


def _in_model(number: FromData) -> TensorVariable:
    model = pm.modelcontext(None)
    return (
        model[number.name]
        if number.name in model.named_vars
        else pm.Data(*number[:2], dims=number.dims)
    )


def _default(parameter: Parameter, choices: Choices, needed: Sequence[Any] = ()) -> Any:
    """Make a ``.dist()``, a number, or the value of a formula."""
    declared = {hyper.name: hyper for hyper in parameter.hyperparameters}

    def hyperparameter(name: str) -> TensorVariable:
        hyper = declared.get(name, Parameter(name, ()))
        return _default(hyper, choices, needed) if hyper.formula else _add(hyper, choices)

    if parameter.formula:
        return parameter.formula(*map(hyperparameter, declared), *needed)
    prior: Any = choices.defaults.get(parameter.name, parameter.prior)
    if not isinstance(prior, Prior):
        return prior * choices.width
    arguments = {}
    for key, value in prior.arguments.items():
        if isinstance(value, str):
            arguments[key] = hyperparameter(value)
        else:
            number = _in_model(value) if isinstance(value, FromData) else value
            arguments[key] = number
            if key == "sigma" and not parameter.is_width:
                arguments[key] = number * choices.width
            elif key == "mu" and parameter.is_width:
                arguments[key] = number + np.log(choices.width)
    if prior.distribution == "ZeroSumNormal":
        arguments["support_shape"] = [pm.modelcontext(None).dim_lengths[parameter.dims[0]]]
    return DISTRIBUTIONS[prior.distribution].dist(**arguments)


DISTRIBUTIONS = {
    kind.__name__: kind
    for kind in (pm.HalfNormal, pm.LogNormal, LogUniform, pm.Normal, pm.Uniform, pm.ZeroSumNormal)
}


def _add(parameter: Parameter, choices: Choices, needed: Sequence[Any] = ()) -> TensorVariable:
    name, priors = parameter.name, choices.own
    if name not in priors:
        return register(parameter, _default(parameter, choices, needed))

    if idle := [
        p.name for p in with_hyperparameters(parameter.hyperparameters) if p.name in priors
    ]:
        raise ValueError(f"{idle} belongs to the default prior of {name!r}. Set one or the other.")
    prior = priors[name]
    if callable(prior) and not isinstance(prior, type):
        variable = prior(name, parameter.dims)
        if variable is not pm.modelcontext(None).named_vars.get(name):
            raise TypeError(f"The prior function for {name!r} must return a variable of that name.")
    else:
        _check_kind(parameter, prior)
        variable = register(parameter, prior)
    _check_bounds(parameter, variable)
    return variable


def _is_dist(prior: Any) -> bool:
    return isinstance(prior, TensorVariable) and hasattr(getattr(prior.owner, "op", 0), "ndim_supp")


def register(parameter: Parameter, prior: Any) -> TensorVariable:
    """Make a ``.dist()`` a variable of the model on the context stack, and likewise any value."""
    if isinstance(prior, Real):
        return pt.constant(float(prior), name=parameter.name, dtype="float64")
    if not _is_dist(prior):
        return pm.Deterministic(parameter.name, prior, dims=parameter.dims or None)
    model = pm.modelcontext(None)
    shape = [model.dim_lengths[dim] for dim in parameter.dims]
    if isinstance(op := prior.owner.op, RandomVariable) and op.dtype != "float64":
        double = copy(op)
        double.dtype = "float64"  # it was made under another floatX
        prior = double.make_node(*prior.owner.inputs).default_output()
    resized = change_dist_size(prior, shape[: len(shape) - prior.owner.op.ndim_supp])
    options: dict[str, Any] = {}
    if parameter.reaches_bounds and isinstance(op, pm.Uniform.rv_type):
        options["default_transform"] = Probit()
    if parameter.unit is not None and _default_transform(resized.owner.op, resized) is None:
        options["default_transform"] = InUnits(_in_model(parameter.unit))
    return model.register_rv(resized, parameter.name, dims=parameter.dims or None, **options)


def _check_kind(parameter: Parameter, prior: Any) -> None:
    name, model = parameter.name, pm.modelcontext(None)
    if isinstance(prior, Real) and parameter.dims:
        raise TypeError(
            f"{name!r} has a value per {parameter.dims[0]}, which a number cannot fix. Give it a "
            f"narrow prior, such as pm.Normal.dist({prior}, 0.01), or put known items in `fixed`."
        )
    if isinstance(prior, Real):
        if name.endswith("_sd") and prior == 0:
            raise ValueError(f"{name!r} must be positive. For nearly equal values, use 0.01.")
        return
    if not (_is_dist(prior) and prior.dtype.startswith("float")):
        raise TypeError(
            f"The prior of {name!r} must be a continuous PyMC distribution made with .dist(), "
            f"such as pm.Normal.dist(0, 2); got {prior!r}."
        )
    if rvs_in_graph(pm.logp(prior, prior.type(), warn_rvs=False)):
        raise ValueError(
            f"The prior of {name!r} depends on other random variables. For hyperpriors pass a "
            "function: lambda name, dims: pm.Normal(name, pm.Normal('level'), 1, dims=dims)."
        )
    shape = tuple(len(model.coords[dim]) for dim in parameter.dims)
    own = prior.type.shape
    if len(own) > len(shape) or any(
        n not in (None, 1, length) for n, length in zip(own[::-1], shape[::-1], strict=False)
    ):
        raise ValueError(
            f"The prior of {name!r} has shape {own}, which does not broadcast to its "
            f"dimensions {parameter.dims} of shape {shape}."
        )


def _check_bounds(parameter: Parameter, variable: TensorVariable) -> None:
    low, high = parameter.bounds
    model = pm.modelcontext(None)
    if np.isinf([low, high]).all() or variable in model.deterministics:
        return
    if variable.owner is None:
        ends = variable
    else:
        ends = pt.constant([-50.0, 50.0], dtype="float64")
        if transform := model.rvs_to_transforms[variable]:
            ends = transform.backward(ends, *variable.owner.inputs)
    reached = ends.eval(mode="FAST_COMPILE")
    if not np.all((low <= reached) & (reached <= high)):
        if variable.owner is None:
            raise ValueError(
                f"{parameter.name!r} must stay between {low} and {high}; got {reached}."
            )
        raise ValueError(
            f"The prior of {parameter.name!r} must stay between {low} and {high}. Use a "
            "distribution with such bounds, like pm.TruncatedNormal.dist(..., lower=, upper=)."
        )
