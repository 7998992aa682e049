"""Scales on which samplers move more easily than on PyMC's own."""

from typing import Any

import numpy as np
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform
from pytensor.tensor import TensorVariable


class InUnits(Transform):
    """Divides by a unit, so that steps and jitter of about 1 suit a covariate of any scale."""

    name = "scaled"

    def __init__(self, unit: TensorVariable) -> None:
        self.unit = unit

    def forward(self, value: TensorVariable, *_: Any) -> TensorVariable:
        """Count the units."""
        return value / self.unit

    def backward(self, value: TensorVariable, *_: Any) -> TensorVariable:
        """Return to the parameter's own scale."""
        return value * self.unit

    def log_jac_det(self, value: TensorVariable, *_: Any) -> TensorVariable:
        """Give the log Jacobian of `backward`."""
        return pt.log(self.unit) + pt.zeros_like(value)


class Probit(Transform):
    """Makes a uniform variable standard normal.

    On the logit scale, a posterior that reaches a bound has a heavy tail, in which chains stick.
    """

    name = "probit"

    def forward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        """Give the normal quantile."""
        low, high = inputs[-2:]
        return np.sqrt(2) * pt.erfinv((2 * value - low - high) / (high - low))

    def backward(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        """Return to the parameter's own scale."""
        low, high = inputs[-2:]
        return low + (high - low) * (1 + pt.erf(value / np.sqrt(2))) / 2

    def log_jac_det(self, value: TensorVariable, *inputs: Any) -> TensorVariable:
        """Give the log Jacobian of `backward`."""
        low, high = inputs[-2:]
        return pt.log(pt.cast(high - low, "float64")) - (value**2 + np.log(2 * np.pi)) / 2
