"""The posterior of a person's shift Δ in speed, in closed form.

The speed is τ on one set of items and τ + Δ on another, under a bivariate normal prior.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr

from bayes_srt.arrays import Floats
from bayes_srt.detection.speeds import Sums


class Shift(NamedTuple):
    """A normal distribution of Δ."""

    z: Any  # its mean over its SD
    sd: Any

    def log_odds(self, sign: int = 0) -> Floats:
        """Give log(mass / density at 0), for the mass on one side of 0 or (sign 0) on both.

        The posterior's less the prior's is the log Bayes factor against Δ = 0 (Savage and Dickey).
        """
        mass = log_ndtr(sign * self.z) if sign else 0.0
        return mass + self.z**2 / 2 + np.log(self.sd * np.sqrt(2 * np.pi))


@dataclass(frozen=True)
class Prior:
    """The distribution of (τ, Δ). The means may go by person."""

    speed_sd: float
    speed_mean: Any = 0.0
    shift_sd: float = 0.5
    shift_mean: Any = 0.0
    correlation: float = 0.0

    @classmethod
    def of(
        cls, given: Mapping[str, Any] | None, population: Mapping[str, float], sums: Sums
    ) -> Self:
        """Take the user's values, then a fit's, and estimate a speed SD that neither gives."""
        given, valid = {} if given is None else given, [field.name for field in fields(cls)]
        if not isinstance(given, Mapping) or not set(given) <= set(valid):
            raise ValueError(f"`prior` must be a dict with keys among {valid}; got {given!r}.")
        for name, value in given.items():
            low, high = (
                (-1, 1) if name == "correlation" else (0 if "sd" in name else -np.inf, np.inf)
            )
            if not (isinstance(value, Real) and low < float(value) < high):
                raise ValueError(
                    f"In `prior`, {name} must be a number between {low} and {high}; got {value!r}."
                )
        prior = cls(**{"speed_sd": np.nan, **population, **given})
        if np.isnan(prior.speed_sd):
            prior = replace(prior, speed_sd=_speed_sd(sums, prior.speed_mean))
        return prior

    @property
    def shift(self) -> Shift:
        """The prior of Δ."""
        return Shift(self.shift_mean / self.shift_sd, self.shift_sd)

    def _speed_given_shift(self) -> tuple[Any, float, float]:
        """Return the intercept, slope and residual precision of τ on Δ."""
        slope = self.correlation * self.speed_sd / self.shift_sd
        precision = 1 / (self.speed_sd**2 * (1 - self.correlation**2))
        return self.speed_mean - slope * self.shift_mean, slope, precision

    def _coupling(self, plain: Sums, shifted: Sums) -> tuple[Floats, Floats]:
        """Return by how much τ's posterior mean falls per unit of Δ, and its precision given Δ."""
        _, slope, precision = self._speed_given_shift()
        own = precision + plain.weight + shifted.weight
        return (shifted.weight - slope * precision) / own, own

    def speed(self, plain: Sums, shifted: Sums, shift: Any) -> Floats:
        """Give the posterior mean of τ at a value of Δ."""
        level, _, precision = self._speed_given_shift()
        fall, own = self._coupling(plain, shifted)
        return (precision * level + plain.total + shifted.total) / own - fall * shift

    def update(self, plain: Sums, shifted: Sums) -> Shift:
        """Give the posterior of Δ, with τ integrated out."""
        level, slope, precision = self._speed_given_shift()
        fall, own = self._coupling(plain, shifted)
        sd = (self.shift_sd**-2 + slope**2 * precision + shifted.weight - fall**2 * own) ** -0.5
        pull = self.shift_mean / self.shift_sd**2 - slope * precision * level + shifted.total
        return Shift(sd * (pull - fall * own * self.speed(plain, shifted, 0)), sd)

    def quantile_without_shift(self, plain: Sums, shifted: Sums, normal_score: float) -> Shift:
        """Give a quantile of the posteriors of persons who had these items, and have Δ = 0."""
        level, _, precision = self._speed_given_shift()
        typical = self.update(*(Sums(s.weight, s.weight * level) for s in (plain, shifted)))
        fall, _ = self._coupling(plain, shifted)
        # z is linear in the two totals, which vary with τ and with the times' noise.
        by_speed = (1 - fall) * shifted.weight - fall * plain.weight
        variance = (
            by_speed**2 / precision + (1 - fall) ** 2 * shifted.weight + fall**2 * plain.weight
        )
        return typical._replace(z=typical.z + normal_score * typical.sd * np.sqrt(variance))


def _speed_sd(sums: Sums, mean: float) -> float:
    """Find the posterior mode under `lognormal`'s prior, which matters only for a few persons."""
    seen = sums.weight > 0
    square, noise = (sums.speed[seen] - mean) ** 2, 1 / sums.weight[seen]

    def deviance(log_sd: float) -> float:
        variance = np.exp(2 * log_sd) + noise
        return float(np.sum(np.log(variance) + square / variance) + (log_sd + 1) ** 2)

    return float(np.exp(minimize_scalar(deviance, bounds=(-8, 4), options={"xatol": 1e-8}).x))
