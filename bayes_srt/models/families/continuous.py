"""The signed residual time models for continuous time, without and with speed."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any, Literal, NamedTuple, Unpack, cast

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, TimeBins, any_bins
from bayes_srt.models.distributions import (
    Bernoulli,
    Categorical,
    by_category,
)
from bayes_srt.models.factory import Options, choose, factory
from bayes_srt.models.family import Family, call_by_name
from bayes_srt.models.fast_paths import linear
from bayes_srt.models.outcomes import BinnedScores, Response, TimesWithinDeadline
from bayes_srt.models.parameters import (
    FromData,
    Parameter,
    Prior,
    common_slope,
    location,
    normal,
    slope,
)
from bayes_srt.models.population import Population

SIGN = np.array([-1.0, 1.0])  # 2x - 1


def log_g(eta: TensorVariable) -> TensorVariable:
    """Compute log((e^η - 1) / η), smoothly through η = 0."""
    size = pt.maximum(abs(eta), 1e-3)
    far = pt.maximum(eta, 0) + pt.log(-pt.expm1(-size) / size)
    return pt.where(abs(eta) > 1e-3, far, eta / 2 + eta**2 / 24)


class _TimeLeft(NamedTuple):
    """A time whose share left, r = 1 - t/d, has the density exp(r rate - log_mass)."""

    rate: Any
    log_mass: Any
    deadline: Any

    def logp(self, value: TensorVariable) -> TensorVariable:
        return (1 - value / self.deadline) * self.rate - self.log_mass - pt.log(self.deadline)

    def draw(self, rng: Any, size: Any) -> tuple[Any, TensorVariable]:
        rng, u = rng.uniform(size=(size,))
        steepness = pt.maximum(abs(self.rate), 1e-12)
        from_mode = -pt.log1p(u * pt.expm1(-steepness)) / steepness
        return rng, self.deadline * pt.where(self.rate > 0, from_mode, 1 - from_mode)


def _following_ability_slope(plain: Parameter, scale: Any) -> Parameter:
    """Regress the mean of a parameter's prior on the item's ability slope.

    On real tests, steep items are steep in both traits, and slow. Priors that hold an item's
    parameters independent shrink them out of proportion, and that pulls ρ towards zero.
    """
    prior = cast(Prior, plain.prior)
    level, others = plain.hyperparameters[:1], plain.hyperparameters[1:]
    trend = Parameter(f"{plain.name}_trend", (), normal(0, scale))

    def regression(*values: Any) -> Any:
        *own_level, weight, slopes = values
        return sum(own_level) + weight * (abs(slopes) / abs(slopes).mean() - 1)

    mean = Parameter(f"{plain.name}_expected", ("item",), None, (*level, trend), regression)
    return replace(
        plain,
        prior=prior._replace(arguments={**prior.arguments, "mu": mean.name}),
        hyperparameters=(mean, *others),
        needs=("ability_slope",),
        anchored=plain,
    )


def _in_bins(family: Family, rates: Callable[..., Any], bins: TimeBins | None) -> Family:
    """Integrate the density over each score's stretch of the time left, if there are bins."""
    if not bins:
        return family
    most, least = (1 - bins.share(np.arange(bins.n_scores), end) for end in (0, 1))

    def response(**values: Any) -> Response:
        rate = call_by_name(rates, values)
        logits = [
            start * rate[x] + np.log(width) + log_g(width * rate[x])
            for x, start, width in zip(bins.correct, least, most - least, strict=True)
        ]
        return {"score": Categorical(pt.stack(logits))}

    variant = ", ".join(filter(None, [family.variant, "binned"]))
    outcome = BinnedScores(bins)
    return replace(family, variant=variant, outcome=outcome, response=response, fast_path=None)


def _srt_family(name: str, rates: Callable[..., Any], *traits: str, **fields: Any) -> Family:
    """Declare f(x, t) ∝ exp(r rates[x])."""

    def response(deadline: Any, **values: Any) -> Response:
        rate = call_by_name(rates, values)
        log_mass = log_g(rate)

        def time(correct: Any) -> _TimeLeft:
            own_rate, own_log_mass = (
                pt.where(correct, both[1], both[0]) for both in (rate, log_mass)
            )
            return _TimeLeft(own_rate, own_log_mass, deadline)

        return {"correct": Bernoulli(log_mass[1] - log_mass[0]), "rt": time}

    return Family(
        name=name,
        outcome=TimesWithinDeadline(peaks_at_deadline="speed" in traits),
        response=response,
        population=Population(traits),
        calibration=name,
        fast_path=partial(linear.time_left, rates),
        srt_weights=SIGN,
        **fields,
    )


@factory
def continuous_srt(
    data: ResponseData,
    *,
    variant: Literal["generalized", "common_slope"] = "generalized",
    bins: int | None = None,
    cuts: Cuts = None,
    **options: Unpack[Options],
) -> Family:
    """Build the continuous SRT model, in which ability alone explains accuracy and time.

    For the score x, the deadline d and the share of time left r = 1 - t/d::

        f(x, t) = η exp((2x - 1) r η) / (d (e^η - e^-η))
        η = ability_slope[i] (ability - difficulty[i])

    Parameters
    ----------
    data : ResponseData
        It needs a deadline. A timeout has r = 0.
    variant : {"generalized", "common_slope"}
        A slope per item (van Rijn and Ali), or one for all (Maris and van der Maas).
    """

    def rates(ability: Any, ability_slope: Any, difficulty: Any) -> Any:
        return by_category(SIGN, ability_slope * (ability - difficulty))

    slopes = choose(variant, generalized=slope, common_slope=common_slope)
    parameters = [slopes("ability", SIGN), location("difficulty", "ability")]
    family = _srt_family(
        "continuous_srt", rates, "ability", variant=variant, item_parameters=parameters
    )
    return _in_bins(family, rates, any_bins(bins, cuts))


@factory
def continuous_srt_2d(
    data: ResponseData, *, bins: int | None = None, cuts: Cuts = None, **options: Unpack[Options]
) -> Family:
    """Build the continuous SRT model with speed, the limit of `srt_2d` as its bins get narrow.

    For the score x and the share of time left r = 1 - t/d::

        f(x, t) ∝ exp((2x - 1) r η1 + r η2)
        η1 = ability_slope[i] (ability - difficulty[i])
        η2 = speed_slope[i] speed + speed_intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs a deadline. A timeout has r = 0.
    """

    def rates(
        ability: Any,
        speed: Any,
        ability_slope: Any,
        difficulty: Any,
        speed_slope: Any,
        speed_intercept: Any,
    ) -> Any:
        eta1, eta2 = ability_slope * (ability - difficulty), speed_slope * speed + speed_intercept
        return by_category(SIGN, eta1) + eta2

    # Under a generous deadline, the intercept is about the deadline over the mean time.
    share = fmean(data.times / data.limits[data.item_index])
    scale = FromData("speed_intercept_scale", 1 / np.clip(share, 1e-3, 1 / 3))
    intercept = Parameter("speed_intercept", ("item",), normal(0, scale), locates=("speed",))
    parameters = [
        slope("ability", SIGN),
        location("difficulty", "ability"),
        _following_ability_slope(slope("speed"), 1),
        _following_ability_slope(intercept, scale),
    ]
    family = _srt_family("continuous_srt_2d", rates, "ability", "speed", item_parameters=parameters)
    return _in_bins(family, rates, any_bins(bins, cuts))
