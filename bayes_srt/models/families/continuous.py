"""The signed residual time models for continuous time, without and with speed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Literal, Unpack

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.marginal import Form, PersonSums
from bayes_srt.marginal.log_concave.curves import TRUNCATED
from bayes_srt.marginal.log_concave.form import log_g, predictors
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, choose, factory
from bayes_srt.models.family import Family, Linear, Outcome, Values, entries
from bayes_srt.models.nodes import legendre, with_both_scores
from bayes_srt.models.parameters import Parameter, common_slope, from_data, location, slope

SIGN = np.array([-1.0, 1.0])  # 2x - 1


@dataclass(frozen=True, eq=False, kw_only=True)
class ContinuousSRT(Family):
    """f(x, t) ∝ exp(r rate_x), where r = 1 - t/d is the share of time left.

    The equation returns the rates of a wrong and a right answer, as a `Linear` (item, x).
    """

    measures: tuple[str, ...] = ("correct", "rt")
    srt_weights: Floats = field(default_factory=SIGN.copy)

    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Pair each score with its time."""
        return np.column_stack([data.scores, np.minimum(data.times, data.limits[data.item_index])])

    def outcome(self, data: ResponseData) -> Outcome:
        """Say that a timeout has a density, like any other time."""
        return Outcome("scores and continuous times")

    def restore(self, observed: NDArray[Any], deadline: Any, position: Any) -> tuple[Any, Floats]:
        """Take the pairs apart."""
        return observed[:, 0], observed[:, 1]

    def form(self, values: Values, observed: TensorVariable) -> Form:
        """Express the density of scores and times by (person, slot, measure)."""
        item, rates = values["item"], self.evaluate(values).stack()
        x, t, d = observed[..., 0], observed[..., 1], values["deadline"][item]
        first_power = np.array([[0.0], [1.0]])
        table = rates.reshape((-1, 1, 1 + len(self.traits))) * first_power
        sums = PersonSums()(table, entries(item, x, 2), 1 - t / d)
        log_deadlines = pt.where(item < 0, 0, pt.log(d)).sum(axis=1, keepdims=True)
        sums -= log_deadlines * np.eye(1 + len(self.traits))[0]
        return Form(sums, rates, item, ((TRUNCATED, values["n_items"]),))

    def draw(self, values: Values, traits: TensorVariable, rng: Any) -> tuple[Any, TensorVariable]:
        """Draw accuracy, and then the time from a truncated exponential."""
        rates = predictors(self.evaluate(values).stack(), values["item"], traits)
        p = pt.special.softmax(log_g(rates), axis=0)
        rng, u = rng.uniform(size=p.shape)
        x = u[0] < p[1]
        rate = pt.where(x, rates[1], rates[0])
        size = pt.maximum(abs(rate), 1e-12)
        from_mode = -pt.log1p(u[1] * pt.expm1(-size)) / size
        t = values["deadline"][values["item"]] * pt.where(rate > 0, from_mode, 1 - from_mode)
        return rng, pt.stack([x.astype("float64"), t], axis=-1)

    def outcomes(self, items: Mapping[str, Any], traits: Floats) -> tuple[NDArray[Any], Floats]:
        """Cover the time up to the deadline, most densely at its ends."""
        t, weight = legendre(0, items["deadline"])
        return with_both_scores(t), np.tile(weight, 2)

    def spiked_items(self, data: ResponseData) -> NDArray[np.bool_]:
        """Find items with all times at 0, or at the deadline if speed can put the mode there."""
        ends = [data.times == 0] + [data.timeout] * ("speed" in self.traits)
        return np.any([data.mean_by_item(at_end) == 1 for at_end in ends], axis=0)


@factory
def continuous_srt(
    data: ResponseData,
    *,
    variant: Literal["generalized", "common_slope"] = "generalized",
    **options: Unpack[Options],
) -> pm.Model:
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

    def rates(ability_slope: Any, difficulty: Any) -> Linear:
        signed_slope = SIGN * ability_slope[..., None]
        return Linear(-signed_slope * difficulty[:, None], ability=signed_slope)

    declare = choose(variant, generalized=slope, common_slope=common_slope)
    family = ContinuousSRT(
        name="continuous_srt",
        variant=variant,
        traits=("ability",),
        equation=rates,
        item_parameters=[declare("ability", SIGN), location("difficulty", "ability")],
    )
    return build_model(family, data, **options)


@factory
def continuous_srt_2d(data: ResponseData, **options: Unpack[Options]) -> pm.Model:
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
        ability_slope: Any, difficulty: Any, speed_slope: Any, speed_intercept: Any
    ) -> Linear:
        signed_slope = SIGN * ability_slope[:, None]
        return Linear(
            speed_intercept[:, None] - signed_slope * difficulty[:, None],
            ability=signed_slope,
            speed=speed_slope[:, None],
        )

    def intercept_prior(w: float) -> Any:
        # Under a generous deadline, the intercept is about the deadline over the mean time.
        share = fmean(data.times / data.limits[data.item_index])
        scale = from_data("speed_intercept_scale", 1 / np.clip(share, 1e-3, 1 / 3))
        return pm.Normal.dist(0, w * scale)

    family = ContinuousSRT(
        name="continuous_srt_2d",
        traits=("ability", "speed"),
        equation=rates,
        item_parameters=[
            slope("ability", SIGN),
            location("difficulty", "ability"),
            slope("speed"),
            Parameter("speed_intercept", ("item",), intercept_prior, locates=("speed",)),
        ],
    )
    return build_model(family, data, **options)
