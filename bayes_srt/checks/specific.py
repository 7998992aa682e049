"""The statistics that each show the lack of one part, to which the general ones are half blind."""

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats
from bayes_srt.checks.design import ENOUGH, Design, Sample
from bayes_srt.checks.statistic import Statistic, by_item, either, mean_by_item

_ONE = pd.DataFrame(index=[0])
_VERY_QUICK = 0.03  # a share of all responses
_LATE = 0.75  # a share of the deadline


def specific_statistics(sample: Sample) -> list[Statistic]:
    """List those that apply to what a model explains."""
    design, scored, timed = sample.design, sample.correct is not None, sample.time is not None
    continuous = timed and not design.family.outcome.bins
    applies = {
        _time_by_speed: continuous,
        _time_by_ability: continuous and scored,
        _shape: continuous,
        _steadiness: continuous,
        _pace: timed,
        _very_quick: continuous,
        _timeouts: continuous and _censors(sample),
        _floor: scored,
    }
    enough = np.sum(design.per_person > 2) >= ENOUGH
    return [make(design) for make, holds in applies.items() if holds and enough]


def _time_by_speed(design: Design) -> Statistic:
    return mean_by_item(
        design,
        "time by speed",
        "Correlation of log time with that on the other items",
        either(
            "Some item's time follows the persons' speed {} than the model expects.", "less", "more"
        ),
        lambda s: s.standard_log_time * design.rest(s.standard_log_time),
    )


def _time_by_ability(design: Design) -> Statistic:
    return mean_by_item(
        design,
        "time by ability",
        "Correlation of the time's residual with the other scores",
        either("On some item, able persons are {} than their speed implies.", "quicker", "slower"),
        lambda sample: sample.log_residual * sample.rest_score,
    )


def _shape(design: Design) -> Statistic:
    used, parts = by_item(design, ["skew", "tails"])

    def compute(sample: Sample) -> Floats:
        r = sample.log_residual  # these are both 0 if it is normal, and less noisy than moments
        skew, tails = design.by_item(r * abs(r)), np.sqrt(2 / np.pi) - design.by_item(abs(r))
        return np.c_[skew, tails][used]

    return Statistic(
        "shape of times",
        "items",
        "Skew or tail weight of the log times' residuals",
        (
            "Some item's log times lean more to the quick side, or have lighter tails, than the "
            "model expects.",
            "Some item's log times lean more to the slow side, or have heavier tails, than the "
            "model expects.",
        ),
        compute,
        parts,
    )


def _between_persons(design: Design, values: Floats) -> float:
    """Give the variance of the persons' sums, over what it is for independent values."""
    total = np.bincount(design.person, values)
    return float(total @ total / (values @ values + 1e-300))


def _steadiness(design: Design) -> Statistic:
    return Statistic(
        "steadiness",
        "number",
        "Variance over persons of the size of their times' residuals",
        either(
            "Persons differ {} in how much their times vary than the model expects.", "less", "more"
        ),
        lambda sample: _between_persons(design, design.standardised(abs(sample.log_residual))),
        _ONE,
        relative=True,
    )


def _pace(design: Design) -> Statistic:
    return Statistic(
        "change of pace",
        "number",
        "Mean square over persons of the trend in their times",
        either("Persons speed up or slow down {} than the model expects.", "less", "more"),
        lambda sample: _between_persons(design, sample.log_residual * design.position),
        _ONE,
        relative=True,
    )


def _very_quick(design: Design) -> Statistic:
    scored = "scores" in design.family.outcome.explains

    def compute(sample: Sample) -> list[float]:
        y = sample.log_time
        limit, median = np.quantile(y, [_VERY_QUICK, 0.5])
        quick = y <= limit
        own = [float(np.exp(y[quick].mean() - median))]
        return [*own, sample.correct[quick].mean()] if scored else own

    return Statistic(
        "very quick answers",
        "curve",
        f"Value for the quickest {_VERY_QUICK:.0%} of answers",
        either(
            "The quickest answers of all are {} than the model expects.",
            "quicker, or less often right,",
            "slower, or more often right,",
        ),
        compute,
        pd.DataFrame({"part": ["relative time", "share right"][: 1 + scored]}),
    )


def _censors(sample: Sample) -> bool:
    """Say whether the model explains timeouts, and enough answers come late to judge that."""
    design = sample.design
    if design.deadline is None or design.family.outcome.in_shares:
        return False
    return np.sum(sample.time > _LATE * design.deadline) >= ENOUGH


def _timeouts(design: Design) -> Statistic:
    def compute(sample: Sample) -> float:
        share = sample.time / design.deadline
        return np.sum(share >= 1) / max(np.sum(share > _LATE), 1)

    return Statistic(
        "timeouts",
        "number",
        f"Share of timeouts among responses that take over {_LATE:.0%} of the time allowed",
        either(
            "Persons who near the deadline miss it {} than the model expects.",
            "less often, as when they hurry,",
            "more often",
        ),
        compute,
        _ONE,
    )


def _floor(design: Design) -> Statistic:
    def compute(sample: Sample) -> float:
        ability = sample.rest_score
        bend = design.standardised(ability**2)
        bend -= design.by_item(bend * ability)[design.item] * ability
        return float(np.mean(bend * sample.standard_score))

    return Statistic(
        "accuracy at the extremes",
        "number",
        "Partial covariance of a score with the square of the others",
        either(
            "The weakest and the ablest persons are right {} than the model expects.",
            "less often",
            "more often, as when the weakest guess,",
        ),
        compute,
        _ONE,
    )
