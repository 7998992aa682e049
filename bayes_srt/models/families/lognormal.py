"""The lognormal model for times, alone and with a 2PL for accuracy (van der Linden)."""

from collections.abc import Mapping
from functools import partial
from statistics import fmean
from typing import Any, Unpack

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.odd_items import Estimate, odd_scores, odd_times
from bayes_srt.data.times import check_same_unit, positive_times, refuse_constant
from bayes_srt.marginal import Form, PersonSums
from bayes_srt.marginal.log_concave.curves import CATEGORICAL, CENSORED
from bayes_srt.marginal.log_concave.form import predictors
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.two_pl import TWO_PL, UNTIMED, two_pl_logits
from bayes_srt.models.family import Family, Linear, Outcome, Values, entries
from bayes_srt.models.nodes import legendre, with_both_scores
from bayes_srt.models.parameters import POSITIVE, Parameter, from_data, pooled


class LogNormalTimes(Family):
    """ln t ~ Normal(β - τ, 1 / α²), censored at any deadline.

    The equation returns α, β and, if scores are explained too, their logits as a `Linear`.
    A timeout has the probability of not finishing: what the answer would have been is unseen.
    """

    @property
    def scored(self) -> bool:
        """Whether the scores are explained too."""
        return "ability" in self.traits

    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Take the times, or pair each score with its time."""
        t = positive_times(data)
        return np.column_stack([data.scores, t]) if self.scored else t

    def outcome(self, data: ResponseData) -> Outcome:
        """Say that a timeout has a probability."""
        outcome = Outcome("scores and continuous times" if self.scored else "times alone")
        return outcome._replace(timeouts="censored") if data.n_timeouts else outcome

    def restore(self, observed: Any, deadline: Any = None, position: Any = None) -> tuple[Any, Any]:
        """Take any pairs apart."""
        return (observed[..., 0], observed[..., 1]) if self.scored else (None, observed)

    def form(self, values: Values, observed: TensorVariable) -> Form:
        """Express the density of the times, and the probability of scores and timeouts."""
        linear, precision = self.sums(values, observed, values["item"])
        timeout = self._finished(values, observed, values["item"]) < values["item"]
        speed = int(self.scored)
        return Form(linear, *self._rows(values, timeout), {(speed, speed): precision})

    def _finished(self, values: Values, observed: TensorVariable, item: TensorVariable) -> Any:
        if "deadline" not in values:
            return item
        return pt.where(self.restore(observed)[1] < values["deadline"][item], item, np.int32(-1))

    def sums(self, values: Values, observed: TensorVariable, item: TensorVariable) -> Any:
        """Add up the slots that have an ``item``: return a `Form`'s sums, and speed's precision."""
        (alpha, beta, logits), (x, t) = self.evaluate(values), self.restore(observed)
        finished = self._finished(values, observed, item)

        # log f(t) = log α - log √(2π) - y - w (y - β + τ)² / 2, for y = ln t and w = α²
        w, b, log_alpha = alpha[:, None] ** 2, beta[:, None], pt.log(alpha)[:, None]
        constant = log_alpha - np.log(2 * np.pi) / 2 - w * b**2 / 2
        score, by_ability = (logits.intercept, logits.ability) if self.scored else (0, 0)
        polynomial = [  # rows: 1, y, y²; columns: 1, θ, τ, -τ² / 2
            [constant + score, by_ability, w * b, w],
            [w * b - 1, 0, -w, 0],
            [-w / 2, 0, 0, 0],
        ]
        entry = entries(finished, x, 2) if self.scored else finished
        sums = PersonSums()(_table(polynomial), entry, pt.log(pt.where(finished < 0, 1, t)))
        return sums[:, :3] if self.scored else sums[:, :3:2], sums[:, 3]

    def _rows(self, values: Values, timeout: TensorVariable) -> tuple[Any, Any, Any]:
        """Return terms, rows and blocks. A row is an item's 2PL, or its P(t ≥ d)."""
        alpha, beta, logits = self.evaluate(values)
        item, n_items = values["item"], values["n_items"]
        if "deadline" not in values and self.scored:
            return logits.stack(), item, ((CATEGORICAL, n_items),)
        if "deadline" not in values:  # one row that nobody has
            return pt.zeros((1, 2, 2)), pt.full_like(item[:, :1], -1), ((CENSORED, 1),)

        # P(t ≥ d) = Φ(α (β - τ - ln d))
        first = alpha[:, None] * np.array([1.0, 0.0])
        late = Linear(first * (beta - pt.log(values["deadline"]))[:, None], speed=-first)
        if not self.scored:
            rows = pt.sort(pt.where(timeout, item, np.int32(-1)), axis=1)[:, ::-1]
            return late.stack(), rows, ((CENSORED, n_items),)
        terms = pt.concatenate([logits._replace(speed=0).stack(), late._replace(ability=0).stack()])
        rows = item + timeout * pt.cast(n_items, "int32")
        return terms, rows, ((CATEGORICAL, n_items), (CENSORED, n_items))

    def draw(self, values: Values, traits: TensorVariable, rng: Any) -> tuple[Any, TensorVariable]:
        """Draw times and any scores. A timeout comes out as a wrong answer at the deadline."""
        (alpha, beta, logits), item = self.evaluate(values), values["item"]
        rng, noise = rng.normal(size=item.shape)
        limit = values["deadline"][item] if "deadline" in values else np.inf
        t = pt.minimum(pt.exp(beta[item] - traits[:, -1:] + noise / alpha[item]), limit)
        if not self.scored:
            return rng, t
        rng, u = rng.uniform(size=item.shape)
        x = (u < pt.sigmoid(predictors(logits.stack(), item, traits)[1])) & (t < limit)
        return rng, pt.stack([x.astype("float64"), t], axis=-1)

    def outcomes(self, items: Mapping[str, Any], traits: Floats) -> tuple[NDArray[Any], Floats]:
        """Cover 6 SDs of log time each way, as far as the deadline, and then the timeout."""
        middle = items["time_intensity"] - traits[:, self.traits.index("speed")]
        reach, limit = 6 / items["time_precision"], items.get("deadline", np.inf)
        y, weight = legendre(*(np.minimum(middle + k * reach, np.log(limit)) for k in (-1, 1)))
        t, weight = np.exp(y), np.exp(y) * weight
        if "deadline" in items:
            t, weight = np.c_[t, limit], np.c_[weight, np.ones(len(t))]
        if not self.scored:
            return t, weight
        right = np.where(t < np.c_[limit], weight, 0)  # a timeout is never right
        return with_both_scores(t), np.c_[weight, right]

    def check(self, data: ResponseData, known: Mapping[str, Floats]) -> None:
        """Refuse times that have no spread, or another unit than the fixed items."""
        refuse_constant(data)
        if "time_intensity" in known:
            check_same_unit(data, known["time_intensity"], "the fixed time intensities")

    def calibration(self, data: ResponseData) -> dict[str, Any]:
        """Name the two parts, whose parameters hold under any deadline."""
        return UNTIMED

    def check_new(self, fitted: ResponseData, new: ResponseData) -> None:
        """Refuse times in another unit. The deadline may differ."""
        check_same_unit(new, fitted.mean_by_item(np.log(fitted.times)), "the fitted times")

    def odd_items(self, data: ResponseData, estimate: Estimate) -> dict[int, str]:
        """Look at the times as well as at any scores."""
        return (odd_scores(data, estimate) if self.scored else {}) | odd_times(data, estimate)


def _table(polynomial: list[list[Any]]) -> TensorVariable:
    """Stack coefficients that broadcast to (item, score), as (item × score, power, column)."""
    cells = np.eye(12).reshape(3, 4, 12)
    filled = [
        value[..., None] * cells[power, column]
        for power, row in enumerate(polynomial)
        for column, value in enumerate(row)
        if isinstance(value, TensorVariable)
    ]
    return pt.add(*filled).reshape((-1, 3, 4))


def time_parameters(data: ResponseData) -> list[Parameter]:
    """Declare β and α."""
    y = np.log(positive_times(data))
    # Only the data can say what unit the times have.
    typical = partial(from_data, "mean_log_time", fmean(y))
    return [
        Parameter(
            "time_intensity",
            ("item",),
            lambda w: pm.Normal.dist(typical(), 2 * w),
            locates=("speed",),
            start=data.mean_by_item(y),
        ),
        pooled("time_precision", ("item",), 0.5, bounds=POSITIVE, ceiling=50),
    ]


def times_and_scores(time_intensity: Any, time_precision: Any, **accuracy: Any) -> tuple[Any, ...]:
    """Return α, β and the logits of any 2PL."""
    return time_precision, time_intensity, two_pl_logits(**accuracy) if accuracy else None


SPEED_SD = Parameter("speed_sd", (), lambda w: pm.LogNormal.dist(-1, w), bounds=POSITIVE)


@factory
def lognormal(data: ResponseData, **options: Unpack[Options]) -> pm.Model:
    """Build the lognormal model, which explains the times alone.

    ::

        ln t ~ Normal(time_intensity[i] - speed, SD 1 / time_precision[i])
        speed ~ Normal(0, SD speed_sd)

    Parameters
    ----------
    data : ResponseData
        It needs no scores and no deadline. With a deadline, timeouts are right-censored.
    """
    family = LogNormalTimes(
        name="lognormal",
        traits=("speed",),
        equation=times_and_scores,
        item_parameters=time_parameters(data),
        spreads=[SPEED_SD],
    )
    return build_model(family, data, **options)


@factory
def lognormal_hierarchical(data: ResponseData, **options: Unpack[Options]) -> pm.Model:
    """Build van der Linden's hierarchical model: `lognormal` and `two_pl`, correlated by ρ.

    ::

        ln t ~ Normal(time_intensity[i] - speed, SD 1 / time_precision[i])
        logit P(right) = ability_slope[i] ability + intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs no deadline. With one, timeouts are right-censored, and say nothing directly
        about accuracy.
    """
    family = LogNormalTimes(
        name="lognormal_hierarchical",
        traits=("ability", "speed"),
        equation=times_and_scores,
        item_parameters=[*TWO_PL, *time_parameters(data)],
        measures=("correct", "rt"),
        spreads=[SPEED_SD],
    )
    return build_model(family, data, **options)
