"""Even the least able are sometimes right, as on multiple-choice items."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pytensor.tensor as pt

from bayes_srt.data.bins import TimeBins
from bayes_srt.models.distributions import Bernoulli, Categorical, log_add
from bayes_srt.models.family import Family, Part
from bayes_srt.models.parameters import Parameter, around_level, normal


def _floored(correct: Any, guessing: Any) -> Bernoulli | Callable[[Any], Any]:
    if callable(correct):
        return lambda t: _floored(correct(t), guessing)
    return Bernoulli(log_add(correct.logit, pt.log(guessing)) - pt.log1p(-guessing))


def _floored_in_each_bin(bins: TimeBins, score: Categorical, guessing: Any) -> Categorical:
    """Move a share of each bin's wrong answers to its right ones."""
    own = [score.logits[s] for s in range(bins.n_scores)]
    moved = [
        log_add(logit, own[wrong] + pt.log(guessing)) if x else logit + pt.log1p(-guessing)
        for logit, x, wrong in zip(own, bins.correct, bins.bin, strict=True)
    ]
    return Categorical(pt.stack(moved))


def _add(family: Family, _: Any) -> Family:
    logit = around_level("logit_guessing", normal(-2, 1), 0.5)
    floor = Parameter("guessing", ("item",), None, (logit,), pt.sigmoid, bounds=(0, 1))
    if (bins := family.outcome.bins) and "a 2PL in each bin" in family.features:
        return family.adding({"score": partial(_floored_in_each_bin, bins)}, [floor])
    family.require("guessing", "a 2PL")
    return family.adding({"correct": _floored}, [floor])


def guessing() -> Part:
    """Put a floor under each item's probability of a right answer, which makes a 2PL a 3PL.

    ::

        P(right) = guessing[i] + (1 - guessing[i]) P(right under the 2PL)

    Returns
    -------
    Part
    """
    return Part.of("guessing", _add)
