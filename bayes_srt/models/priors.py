"""Default priors, and putting the user's in their place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.pytensorf import rvs_in_graph
from pytensor.tensor import TensorVariable

from bayes_srt.marginal.lattice import Floats

type Priors = Mapping[str, Any]


@dataclass(frozen=True)
class Parameter:
    """A model's parameter with its default prior.

    ``default`` takes the values of ``hyperparameters`` and returns a ``.dist()`` or a number.
    A slope has a ``span``: the range over scores of the weights that it multiplies.
    """

    name: str
    dims: tuple[str, ...]
    default: Callable[..., Any]
    hyperparameters: tuple["Parameter", ...] = ()
    bounds: tuple[float, float] = (-np.inf, np.inf)
    span: float | None = None


INTERCEPT = Parameter("intercept", ("item", "score"), lambda: pm.Normal.dist(0, 3))
DIFFICULTY = Parameter("difficulty", ("item",), lambda: pm.Normal.dist(0, 3))
RHO = Parameter("rho", (), lambda: pm.Uniform.dist(-1, 1), bounds=(-1, 1))

_LOG_SLOPE = (-0.5, 1.0)


def pooled_slope(name: str, weights: Floats) -> Parameter:
    """Declare a slope per item, around a common level.

    With independent priors every item pays anew for a level that the prior did not expect,
    which can turn a Bayes factor the wrong way.
    """
    log_mean = Parameter(f"{name}_log_mean", (), lambda: pm.Normal.dist(*_LOG_SLOPE))
    log_sd = Parameter(f"{name}_log_sd", (), lambda: 0.35, bounds=(0, np.inf))
    return Parameter(name, ("item",), pm.LogNormal.dist, (log_mean, log_sd), span=np.ptp(weights))


def common_slope(name: str, weights: Floats) -> Parameter:
    """Declare one slope for all items, with the prior of the pooled slopes' level."""
    return Parameter(name, (), lambda: pm.LogNormal.dist(*_LOG_SLOPE), span=np.ptp(weights))


def add_parameters(parameters: Sequence[Parameter], priors: Priors) -> list[TensorVariable]:
    """Create the parameters in the model on the context stack."""
    valid = [p.name for parameter in parameters for p in (parameter, *parameter.hyperparameters)]
    if not isinstance(priors, Mapping):
        raise TypeError(f"`priors` must be a dict from name to prior, with names among {valid}.")
    if unknown := [name for name in priors if name not in valid]:
        raise ValueError(f"This model has no parameter {unknown}. Its priors are for {valid}.")
    return [_add(parameter, priors) for parameter in parameters]


def _add(parameter: Parameter, priors: Priors) -> TensorVariable:
    name = parameter.name
    if name not in priors:
        hyperparameters = [_add(hyper, priors) for hyper in parameter.hyperparameters]
        return _register(parameter, parameter.default(*hyperparameters))

    if idle := [hyper.name for hyper in parameter.hyperparameters if hyper.name in priors]:
        raise ValueError(f"{idle} belongs to the default prior of {name!r}. Set one or the other.")
    prior = priors[name]
    if callable(prior) and not isinstance(prior, type):
        variable = prior(name, parameter.dims)
        if variable is not pm.modelcontext(None).named_vars.get(name):
            raise TypeError(f"The prior function for {name!r} must return a variable of that name.")
    else:
        _check_kind(parameter, prior)
        variable = _register(parameter, prior)
    _check_bounds(parameter, variable)
    return variable


def _register(parameter: Parameter, prior: Any) -> TensorVariable:
    if isinstance(prior, Real):
        return pt.constant(float(prior), name=parameter.name, dtype="float64")
    model = pm.modelcontext(None)
    shape = [model.dim_lengths[dim] for dim in parameter.dims]
    resized = change_dist_size(prior, shape[: len(shape) - prior.owner.op.ndim_supp])
    return model.register_rv(resized, parameter.name, dims=parameter.dims or None)


def _check_kind(parameter: Parameter, prior: Any) -> None:
    name, model = parameter.name, pm.modelcontext(None)
    if isinstance(prior, Real) and parameter.dims:
        raise TypeError(
            f"{name!r} has a value per item, which a number cannot fix. "
            f"Give it a narrow prior, such as pm.Normal.dist({prior}, 0.01)."
        )
    if isinstance(prior, Real):
        if name.endswith("_sd") and prior == 0:
            raise ValueError(f"{name!r} must be positive. For nearly equal values, use 0.01.")
        return
    is_dist = isinstance(prior, TensorVariable) and hasattr(
        getattr(prior.owner, "op", 0), "ndim_supp"
    )
    if not (is_dist and prior.dtype.startswith("float")):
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
        raise ValueError(
            f"The prior of {parameter.name!r} must stay between {low} and {high}. Use a "
            "distribution with such bounds, like pm.TruncatedNormal.dist(..., lower=, upper=)."
        )
