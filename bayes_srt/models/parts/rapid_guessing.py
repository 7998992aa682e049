"""Some answers are given without reading."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_srt.data import ResponseData
from bayes_srt.models.distributions import Bernoulli, Guess, LogTime
from bayes_srt.models.family import Family, Part
from bayes_srt.models.outcomes import BinnedScores, Outcome
from bayes_srt.models.parameters import (
    POSITIVE,
    FromData,
    Parameter,
    Prior,
    around_level,
    normal,
    standard_deviation,
    uniform,
)

_ENOUGH, _MOST_IN_FIRST_BIN = 100, 1 / 3  # responses, and their share


class _Chance(NamedTuple):
    """A score whose logarithms go by item, and so are worked out ahead."""

    p: Any

    def logp(self, value: Any) -> Any:
        return value * pt.log(self.p) + (1 - value) * pt.log1p(-self.p)

    def draw(self, rng: Any, size: Any) -> tuple[Any, Any]:
        return Bernoulli(pt.special.logit(self.p)).draw(rng, size)


class _InTime(NamedTuple):
    """A lognormal time, given that it is under the deadline."""

    time: LogTime
    deadline: Any

    def logp(self, value: Any) -> Any:
        within = pm.logcdf(pm.Normal.dist(), self.time.residual(self.deadline)[0])
        return self.time.logp(pt.maximum(value, 1e-100)) - within

    def draw(self, rng: Any, size: Any) -> tuple[Any, Any]:
        rng, u = rng.uniform(size=(size,))
        within = pt.erfc(-self.time.residual(self.deadline)[0] / np.sqrt(2))
        e = -np.sqrt(2) * pt.erfcinv(u * within)
        return rng, pt.exp(self.time.location + e / self.time.precision)


def _guess(outcome: Outcome, **values: Any) -> Guess:
    time = LogTime(pt.log(values["guess_time"]), values["guess_time_precision"])
    response: dict[str, Any] = {"rt": time}
    if "scores" in outcome.explains:
        response["correct"] = _Chance(values["guess_accuracy"])
    if isinstance(outcome, BinnedScores):
        response = {"score": outcome.as_score(response, values["deadline"])}
    elif outcome.in_shares:
        response["rt"] = _InTime(time, values["deadline"])
    return Guess(values["guess_log_odds"] + values["disengagement"], response)


def _add(family: Family, data: ResponseData) -> Family:
    family.require("rapid_guessing", "times")
    if (bins := family.outcome.bins) and data.n_responses >= _ENOUGH:
        fastest = np.mean(bins.bin[bins.score(data)] == 0)
        if fastest > _MOST_IN_FIRST_BIN:
            cut = np.quantile(data.times / data.limits[data.item_index], 0.15)
            raise ValueError(
                f"The part 'rapid_guessing' is not identified with {fastest:.0%} of the responses "
                "in the fastest time bin: any quick answer would pass for a guess. Give the model "
                f"`cuts` that start near {cut:.2g}, or use continuous times."
            )
    # Without these bounds, the guesses would stand in for slow answers, or for outliers.
    longest = FromData("longest_guess_time", np.median(data.times[data.times > 0]) / 3)
    precision = Prior("LogUniform", {"lower": 1, "upper": 5})
    own = [
        around_level("guess_log_odds", normal(-5, 2.5), 0.8, locates=("disengagement",)),
        Parameter("guess_time", (), uniform(0, longest), bounds=POSITIVE, reaches_bounds=True),
        Parameter("guess_time_precision", (), precision, bounds=POSITIVE),
    ]
    if "scores" in family.outcome.explains:
        own.append(
            Parameter("guess_accuracy", (), uniform(0, 0.6), bounds=(0, 1), reaches_bounds=True)
        )
    sd = standard_deviation("disengagement_sd", 2.0, 0.5)
    population = family.population.adding("disengagement", sd)
    return family.adding({"guess": partial(_guess, family.outcome)}, own, population)


def rapid_guessing() -> Part:
    """Let any response be a rapid guess, in a model with times.

    A guess has one short time and one accuracy, whatever the person and the item::

        logit P(guess) = guess_log_odds[i] + disengagement
        ln t ~ Normal(ln guess_time, SD 1 / guess_time_precision),  P(right) = guess_accuracy

    The trait ``disengagement`` is normal with the SD ``disengagement_sd``. A fit's
    ``guesses()`` gives each response's probability of being one.

    Returns
    -------
    Part
    """
    return Part.of("rapid_guessing", _add)
