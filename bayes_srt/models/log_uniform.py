"""The log-uniform distribution, which PyMC lacks.

A uniform prior on a logarithm would be sampled in the logit of that logarithm, where a
likelihood rises too steeply for NUTS.
"""

from typing import Any

import pytensor.tensor as pt
from pymc.distributions.distribution import Continuous, SymbolicRandomVariable
from pymc.distributions.shape_utils import rv_size_is_none
from pymc.distributions.transforms import Interval, _default_transform
from pymc.pytensorf import normalize_rng_param
from pytensor.tensor import TensorVariable
from pytensor.tensor.random.utils import normalize_size_param


class LogUniformRV(SymbolicRandomVariable):
    """exp of a uniform variable."""

    name = "log_uniform"
    extended_signature = "[rng],[size],(),()->[rng],()"
    _print_name = ("LogUniform", r"\operatorname{LogUniform}")

    @classmethod
    def rv_op(cls, lower: Any, upper: Any, *, size: Any = None, rng: Any = None) -> Any:
        """Make the variable."""
        inputs = [normalize_rng_param(rng), normalize_size_param(size), lower, upper]
        rng, log = inputs[0].uniform(pt.log(lower), pt.log(upper), size=inputs[1])
        return cls(inputs=inputs, outputs=[rng, pt.exp(log)])(*inputs)


class LogUniform(Continuous):
    """A density proportional to 1 / x, between two positive numbers."""

    rv_type, rv_op = LogUniformRV, LogUniformRV.rv_op

    @classmethod
    def dist(cls, lower: float, upper: float, **options: Any) -> TensorVariable:
        """Make the distribution outside a model."""
        return super().dist([pt.constant(v, dtype="float64") for v in (lower, upper)], **options)

    def support_point(rv: Any, size: Any, lower: Any, upper: Any) -> TensorVariable:
        """Give the median."""
        median = pt.sqrt(lower * upper)
        return median if rv_size_is_none(size) else pt.full(size, median)

    def logp(value: Any, lower: Any, upper: Any) -> TensorVariable:
        """Give the log density."""
        inside = (lower <= value) & (value <= upper)
        return pt.where(inside, -pt.log(value * pt.log(upper / lower)), -float("inf"))


@_default_transform.register(LogUniformRV)
def _between_the_bounds(*_: Any) -> Interval:
    return Interval(bounds_fn=lambda rng, size, lower, upper: (lower, upper))
