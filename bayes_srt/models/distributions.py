"""The distributions in which a family defines a response.

Their parameters are vectors by response, or of length 1. Categories go on an axis before that.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, NamedTuple, Protocol

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.shape_utils import change_dist_size
from pymc.logprob.abstract import MeasurableOp
from pymc.pytensorf import collect_default_updates
from pytensor.graph import graph_replace
from pytensor.tensor import TensorVariable
from pytensor.tensor.elemwise import DimShuffle


class Distribution(Protocol):
    """That of a score or a time. One of a time that can be censored also has ``log_survival``."""

    def logp(self, value: TensorVariable) -> TensorVariable:
        """Give the log probability or density."""

    def draw(self, rng: Any, size: Any) -> tuple[Any, TensorVariable]:
        """Return the next rng, and a vector of draws."""


def log_add(a: Any, b: Any) -> TensorVariable:
    """Compute log(exp(a) + exp(b)) with one exponential, where `pt.logaddexp` takes two."""
    first = a > b
    return pt.where(first, a, b) + pt.softplus(pt.where(first, b - a, a - b))


class Bernoulli(NamedTuple):
    """A right or a wrong answer."""

    logit: Any

    def logp(self, value: TensorVariable) -> TensorVariable:
        return -pt.softplus((1 - 2 * value) * self.logit)

    def draw(self, rng: Any, size: Any) -> tuple[Any, TensorVariable]:
        rng, u = rng.uniform(size=(size,))
        return rng, (u < pt.sigmoid(self.logit)).astype("int8")


class Categorical(NamedTuple):
    """P(s) ∝ exp(logits[s])."""

    logits: Any

    def logp(self, value: TensorVariable) -> TensorVariable:
        chosen = pt.eq(np.arange(self.logits.type.shape[0])[:, None], value)
        return pt.where(chosen, self.logits, 0).sum(axis=0) - pt.logsumexp(self.logits, axis=0)

    def draw(self, rng: Any, size: Any) -> tuple[Any, TensorVariable]:
        rng, u = rng.uniform(size=(size,))  # rng.categorical is slow outside Numba
        p = pt.special.softmax(self.logits, axis=0)
        below = accumulate(p[s] for s in range(self.logits.type.shape[0] - 1))  # and so is cumsum
        return rng, sum((share < u).astype("int8") for share in below)


def by_category(weights: Any, values: Any) -> TensorVariable:
    """Multiply a weight for each category by a value for each response."""
    return np.asarray(weights, float)[:, None] * values


def first_is_zero(values: TensorVariable) -> TensorVariable:
    """Put a category of zeros before the others."""
    return pt.concatenate([pt.zeros_like(values[:1]), values])


class Reshaping(NamedTuple):
    """An increasing map of a log time, or of a residual towards a normal one."""

    forward: Callable[[Any], tuple[Any, Any]]  # it gives the log of its slope too
    inverse: Callable[[Any], Any]


class LogTime(NamedTuple):
    """A time whose residual, precision (ln t - location), is standard normal once reshaped.

    Any ``clocks`` map ln t before that.
    """

    location: Any
    precision: Any
    reshapings: tuple[Reshaping, ...] = ()
    clocks: tuple[Reshaping, ...] = ()

    def reshaped(self, forward: Any, inverse: Any) -> "LogTime":
        """Add a last `Reshaping`."""
        return self._replace(reshapings=(*self.reshapings, Reshaping(forward, inverse)))

    def clocked(self, forward: Any, inverse: Any) -> "LogTime":
        """Add a last clock."""
        return self._replace(clocks=(*self.clocks, Reshaping(forward, inverse)))

    def residual(self, t: TensorVariable) -> tuple[Any, Any]:
        """Return the normal residual, and the log of its slope in t."""
        y, log_slope = pt.log(t), pt.log(self.precision) - pt.log(t)
        for clock in self.clocks:
            y, own = clock.forward(y)
            log_slope += own
        e = self.precision * (y - self.location)
        for reshaping in self.reshapings:
            e, own = reshaping.forward(e)
            log_slope += own
        return e, log_slope

    def logp(self, value: TensorVariable) -> TensorVariable:
        e, log_slope = self.residual(value)
        return log_slope - 0.5 * e**2 - np.log(2 * np.pi) / 2

    def log_survival(self, value: TensorVariable) -> TensorVariable:
        return pm.logcdf(pm.Normal.dist(), -self.residual(value)[0])

    def draw(self, rng: Any, size: Any) -> tuple[Any, TensorVariable]:
        rng, e = rng.normal(size=(size,))
        for reshaping in reversed(self.reshapings):
            e = reshaping.inverse(e)
        y = self.location + e / self.precision
        for clock in reversed(self.clocks):
            y = clock.inverse(y)
        return rng, pt.exp(y)


class Guess(NamedTuple):
    """A second kind of response, which takes the place of the usual one with some odds."""

    log_odds: Any
    response: Any  # its distributions by measure


class FromPyMC(NamedTuple):
    """A PyMC ``.dist()``, or an expression in one whose density PyMC can derive."""

    variable: Any
    given: list[Any]  # what it was made from, which may be random too

    def logp(self, value: TensorVariable) -> TensorVariable:
        return pm.logp(self.variable, value.astype(self.variable.dtype))

    def log_survival(self, value: TensorVariable) -> TensorVariable:
        return pm.logccdf(self.variable, value)

    def _resized(self, variable: Any, size: Any) -> Any:
        """Give each response a draw of its own, as m + s * pm.Normal.dist() does not."""
        node = variable.owner
        if node is None or variable in self.given:
            return variable
        if isinstance(node.op, MeasurableOp):
            return change_dist_size(variable, (size,)) if variable.ndim <= 1 else variable
        inputs = [self._resized(own, size) for own in node.inputs]
        if inputs == node.inputs:
            return variable
        if isinstance(node.op, DimShuffle) and node.inputs[0].ndim == 0:
            return inputs[0]
        return node.op.make_node(*inputs).outputs[variable.index]

    def draw(self, rng: Any, size: Any) -> tuple[Any, TensorVariable]:
        drawn = self._resized(self.variable, size)
        # Each of its own generators gives way to the one that was passed, in turn.
        updates = collect_default_updates([drawn], inputs=self.given)
        outputs = [drawn, *updates.values()]
        for k, own in enumerate(updates, start=1):
            outputs = graph_replace(outputs, {own: rng})
            rng = outputs[k]
        return rng, outputs[0]
