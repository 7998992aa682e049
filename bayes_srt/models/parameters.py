"""The parameters that families share, with their default priors."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bayes_srt.marginal.log_concave.normalisers import STEEPEST

# The parameters by name, and the arrays of a `Layout`.
type Values = Mapping[str, Any]


class FromData(NamedTuple):
    """A number that a prior takes from the data, and that the model holds as `pm.Data`.

    So it is recorded with the draws, and other values compile nothing anew.
    """

    name: str
    value: Any
    dims: str | None = None


class Prior(NamedTuple):
    """A default prior, as data that a file can hold.

    An argument is a number, a `FromData`, or the name of a hyperparameter. A prior's width
    multiplies its ``sigma``, unless that is a hyperparameter.
    """

    distribution: str  # its name in PyMC, or "LogUniform"
    arguments: Mapping[str, Any]


def normal(mu: Any, sigma: Any) -> Prior:
    """Declare a normal prior."""
    return Prior("Normal", {"mu": mu, "sigma": sigma})


def lognormal(mu: Any, sigma: Any) -> Prior:
    """Declare a prior whose logarithm is normal."""
    return Prior("LogNormal", {"mu": mu, "sigma": sigma})


def uniform(lower: Any, upper: Any) -> Prior:
    """Declare a uniform prior."""
    return Prior("Uniform", {"lower": lower, "upper": upper})


@dataclass(frozen=True)
class Parameter:
    """A model's parameter with its default prior.

    Attributes
    ----------
    name, dims
    prior
        A `Prior`; a number, for an SD that is held at it, times the width; or None.
    hyperparameters
    formula
        In place of a prior: a function of the values of `hyperparameters`, and then of `needs`.
    needs
        Other values of the model, which come earlier.
    anchored
        The parameter that serves the other items where some are fixed, if not this one.
    bounds
        What no prior may exceed.
    reaches_bounds
        Whether data often leave it near an end of a uniform prior.
    may_be_zero
        Whether `simulate` takes a lower bound of 0 itself, as for a null study.
    is_width
        Whether it is the SD of another prior. A width then multiplies it, and not its own SD.
    ceiling
        The size at which maximum likelihood gives it up as infinite.
    scales
        The trait that it is a slope of. Fixing it sets that trait's unit.
    towards
        The weights, along its last dimension, by which its slopes should add up to above zero.
    locates
        The traits whose origin is set by fixing it, along with their slopes.
    check
        It takes the data and the fixed values, and objects if they do not go together.
    listed
        The constant that marks the items that have it, if not all do. For the others it is 0.
    unit
        Its natural size, where that depends on the data. Samplers move in this unit.
    start
        Where searches begin, if not at the centre of the prior.
    """

    name: str
    dims: tuple[str, ...]
    prior: Prior | float | None = None
    hyperparameters: tuple["Parameter", ...] = ()
    formula: Callable[..., Any] | None = None
    needs: tuple[str, ...] = ()
    anchored: "Parameter | None" = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    reaches_bounds: bool = False
    may_be_zero: bool = False
    is_width: bool = False
    ceiling: float = np.inf
    scales: str | None = None
    towards: Any = 1.0
    locates: tuple[str, ...] = ()
    check: Callable[..., None] | None = None
    listed: str | None = None
    unit: FromData | None = None
    start: Any = None

    def direction(self, values: Any) -> Any:
        """Add up slopes, behind any leading axes: below zero, their trait is reversed."""
        return np.sum(values * self.towards, axis=tuple(range(-len(self.dims), 0)))


def with_hyperparameters(parameters: Iterable[Parameter]) -> Iterator[Parameter]:
    """Yield each parameter, and then all that its default rests on."""
    for parameter in parameters:
        yield parameter
        yield from with_hyperparameters(parameter.hyperparameters)


POSITIVE = (0, np.inf)
_LOG_SLOPE = -0.5


def standard_deviation(name: str, typical: float, log_sd: float = 1.0, **role: Any) -> Parameter:
    """Declare an SD. Its prior keeps it off zero, where the posterior would be a funnel."""
    return Parameter(name, (), lognormal(float(np.log(typical)), log_sd), bounds=POSITIVE, **role)


def spread_over_items(name: str, typical: float) -> Parameter:
    """Declare how far items differ, which is learned."""
    return standard_deviation(name, typical, 0.5, is_width=True, start=typical)


def location(name: str, *traits: str, by: tuple[str, ...] = ()) -> Parameter:
    """Declare an intercept or difficulty per item, or per item and ``by``."""
    return Parameter(name, ("item", *by), normal(0, 3), locates=traits)


def pooled(name: str, dims: tuple[str, ...], level: float, **role: Any) -> Parameter:
    """Declare positive values around a common level, whose log has the given mean and an SD of 1.

    With independent priors every item pays anew for a level that the prior did not expect,
    which can turn a Bayes factor the wrong way.
    """
    mean = Parameter(f"{name}_log_mean", (), normal(level, 1))
    sd = spread_over_items(f"{name}_log_sd", 0.35)
    return Parameter(name, dims, lognormal(mean.name, sd.name), (mean, sd), **role)


def around_one(name: str, typical_log_sd: float, **role: Any) -> Parameter:
    """Declare a factor per item, which is pooled around 1."""
    sd = spread_over_items(f"{name}_log_sd", typical_log_sd)
    return Parameter(name, ("item",), lognormal(0, sd.name), (sd,), bounds=POSITIVE, **role)


def around_zero(name: str, typical_sd: float) -> Parameter:
    """Declare a term per item, which is pooled around 0."""
    sd = spread_over_items(f"{name}_item_sd", typical_sd)
    return Parameter(name, ("item",), normal(0, sd.name), (sd,))


def summing_to_zero(name: str, sd: Parameter, **role: Any) -> Parameter:
    """Declare terms per item that add up to 0, and whose SD is learned."""
    return Parameter(name, ("item",), Prior("ZeroSumNormal", {"sigma": sd.name}), (sd,), **role)


def around_level(name: str, level: Prior, typical_sd: float, **role: Any) -> Parameter:
    """Declare a term per item, which is pooled around a level that has the given prior."""
    mean = Parameter(f"{name}_item_mean", (), level)
    sd = spread_over_items(f"{name}_item_sd", typical_sd)
    return Parameter(name, ("item",), normal(mean.name, sd.name), (mean, sd), **role)


def slope(trait: str, weights: Any = (0, 1), by: tuple[str, ...] = ()) -> Parameter:
    """Declare a slope per item, or per item and ``by``, that multiplies the given weights."""
    ceiling = STEEPEST / np.ptp(weights)
    return pooled(f"{trait}_slope", ("item", *by), _LOG_SLOPE, ceiling=ceiling, scales=trait)


def common_slope(trait: str, weights: Any) -> Parameter:
    """Declare one slope for all items, with the prior of the pooled slopes' level."""
    ceiling = STEEPEST / np.ptp(weights)
    return Parameter(f"{trait}_slope", (), lognormal(_LOG_SLOPE, 1), ceiling=ceiling, scales=trait)
