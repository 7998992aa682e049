"""The parameters that families share, with their default priors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm

from bayes_srt.marginal.log_concave.normalisers import STEEPEST


@dataclass(frozen=True)
class Parameter:
    """A model's parameter with its default prior.

    Attributes
    ----------
    name, dims
    default
        It takes a factor for the prior's width and the values of `hyperparameters` and `needs`,
        and returns a ``.dist()``, a number, or a function of those values alone.
    hyperparameters
    needs
        Other parameters of the model, which come earlier.
    bounds
        What no prior may exceed.
    ceiling
        The size at which maximum likelihood gives it up as infinite.
    scales
        The trait that it is a slope of. Fixing it sets that trait's unit.
    towards
        The weights, along its last dimension, by which its slopes should add up to above zero.
    locates
        The traits whose origin is set by fixing it, along with their slopes.
    unit
        It returns the natural size, where that depends on the data. Samplers move in this unit.
    start
        Where searches begin, if not at the centre of the prior.
    """

    name: str
    dims: tuple[str, ...]
    default: Callable[..., Any]
    hyperparameters: tuple["Parameter", ...] = ()
    bounds: tuple[float, float] = (-np.inf, np.inf)
    ceiling: float = np.inf
    scales: str | None = None
    towards: Any = 1.0
    locates: tuple[str, ...] = ()
    unit: Callable[[], Any] | None = None
    start: Any = None
    needs: tuple[str, ...] = ()

    def direction(self, values: Any) -> Any:
        """Add up slopes, behind any leading axes: below zero, their trait is reversed."""
        return np.sum(values * self.towards, axis=tuple(range(-len(self.dims), 0)))


POSITIVE = (0, np.inf)
_LOG_SLOPE = -0.5


def from_data(name: str, value: Any, dims: str | None = None) -> Any:
    """Put a number that a prior takes from the data into the model on the context stack, once.

    As `pm.Data` it is recorded with the draws, and other values compile nothing anew.
    """
    model = pm.modelcontext(None)
    return model[name] if name in model.named_vars else pm.Data(name, value, dims=dims)


def location(name: str, *traits: str, by: tuple[str, ...] = ()) -> Parameter:
    """Declare an intercept or difficulty per item, or per item and ``by``."""
    return Parameter(name, ("item", *by), lambda w: pm.Normal.dist(0, 3 * w), locates=traits)


def pooled(name: str, dims: tuple[str, ...], level: float, **role: Any) -> Parameter:
    """Declare positive values around a common level, whose log has the given mean and an SD of 1.

    With independent priors every item pays anew for a level that the prior did not expect,
    which can turn a Bayes factor the wrong way.
    """
    log_mean = Parameter(f"{name}_log_mean", (), lambda w: pm.Normal.dist(level, w))
    log_sd = Parameter(f"{name}_log_sd", (), lambda w: 0.35 * w, bounds=POSITIVE)
    return Parameter(
        name, dims, lambda _, m, s: pm.LogNormal.dist(m, s), (log_mean, log_sd), **role
    )


def slope(trait: str, weights: Any = (0, 1), by: tuple[str, ...] = ()) -> Parameter:
    """Declare a slope per item, or per item and ``by``, that multiplies the given weights."""
    ceiling = STEEPEST / np.ptp(weights)
    return pooled(f"{trait}_slope", ("item", *by), _LOG_SLOPE, ceiling=ceiling, scales=trait)


def common_slope(trait: str, weights: Any) -> Parameter:
    """Declare one slope for all items, with the prior of the pooled slopes' level."""
    return Parameter(
        f"{trait}_slope",
        (),
        lambda w: pm.LogNormal.dist(_LOG_SLOPE, w),
        ceiling=STEEPEST / np.ptp(weights),
        scales=trait,
    )
