"""The part that a failed check points to, and whether a failure is too small to matter.

Several parts can mend one check. Each part has a check of its own, whose gaps give roughly what
it would gain in log-likelihood, and the largest gain decides. But a part keeps its own check unless
another gains three times as much.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from bayes_srt.checks.blocks import factor_name, strongest_block
from bayes_srt.checks.design import Design
from bayes_srt.checks.tally import LEVEL
from bayes_srt.checks.verdicts import Checked
from bayes_srt.fitting.approximation import approximate
from bayes_srt.marginal.lattice import ROUGH
from bayes_srt.models.build import assemble
from bayes_srt.models.description import Description
from bayes_srt.models.factory import usual_parts, with_other_parts
from bayes_srt.models.family import Part
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.models.parts import factor
from bayes_srt.results.result import Result


class _Row(NamedTuple):
    """What can mend a check, and the miss under which it is slight."""

    candidates: str
    slight: float


# "score" and "time" stand for factors.
_CHECKS = {
    "time eigenvalue": _Row("speed_slopes skew spread rapid_guessing time", 0.05),
    "category shares": _Row("rapid_guessing guessing", 0.02),
    "time quantiles": _Row("skew spread rapid_guessing hurrying time_floor", 0.05),
    "accuracy by time": _Row("dependence rapid_guessing ability_in_time hurrying", 0.02),
    "accuracy and time within persons": _Row("dependence rapid_guessing hurrying", 0.03),
    "accuracy and time by item": _Row("dependence rapid_guessing ability_in_time", 0.1),
    "dependence of scores": _Row("score rapid_guessing", 0.1),
    "dependence of times": _Row("time speed_slopes ability_in_time drift", 0.1),
    "total scores": _Row("guessing rapid_guessing", 0.02),
    "total times": _Row("rapid_guessing spread skew", 0.05),
    "time by speed": _Row("speed_slopes ability_in_time drift rapid_guessing time", 0.1),
    "time by ability": _Row("ability_in_time speed_slopes drift time", 0.1),
    "shape of times": _Row("skew rapid_guessing spread hurrying time_floor", 0.05),
    "steadiness": _Row("spread rapid_guessing", 0.1),
    "change of pace": _Row("drift speed_slopes ability_in_time time", 0.1),
    "very quick answers": _Row("rapid_guessing time_floor skew spread dependence", 0.02),
    "timeouts": _Row("hurrying skew", 0.05),
    "accuracy at the extremes": _Row("guessing rapid_guessing", 0.01),
    "person fit": _Row("spread rapid_guessing skew drift", 0.0),
}
_BACKED = 5.0  # a gain that chance seldom gives
_OWN = {
    "speed_slopes": "time by speed",
    "ability_in_time": "time by ability",
    "spread": "steadiness",
    "skew": "shape of times",
    "hurrying": "timeouts",
    "time_floor": "very quick answers",
    "dependence": "accuracy and time by item",
    "drift": "change of pace",
    "guessing": "accuracy at the extremes",
    "rapid_guessing": "very quick answers",
}


def _gain(own: Checked | None, n_persons: int) -> float:
    if own is None:
        return 0.0
    z = own.parts["gap"].dropna().to_numpy()
    if own.relative and len(z):  # it is a variance, and a larger one has a larger error too
        excess = max(z[0], 0) * np.sqrt(2 / n_persons)
        return float(n_persons / 2 * (excess - np.log1p(excess)) - 1)
    return float(np.sum(z**2 / 2 - 1))  # as in AIC


def _factor(design: Design, own: Checked, on: Literal["score", "time"]) -> tuple[Part, float]:
    excess = np.zeros(design.together.shape)
    excess[design.pairs] = own.parts["miss"] * design.together[design.pairs]
    block = strongest_block(excess + excess.T, design.together)
    name = factor_name(on, design.family.traits)
    return factor(name, design.data.items[block.items], on=on), block.merit


def remedies(fit: Result, design: Design, checked: Mapping[str, Checked]) -> dict[str, Part]:
    """Choose a part for each failed check that one could mend, with the largest gain first."""
    failed = [name for name in _CHECKS if name in checked and checked[name].verdict.p_value < LEVEL]
    parts = {part.kind: part for part in usual_parts(fit.data)} if failed else {}
    gains = {kind: _gain(checked.get(_OWN[kind]), fit.data.n_persons) for kind in parts}
    on: Literal["score", "time"]
    for on in "score", "time":
        if failed and (pairs := checked.get(f"dependence of {on}s")):
            parts[on], gains[on] = _factor(design, pairs, on)

    # Guesses and erratic persons also make tails, so they are credited with what they explain.
    if "steadiness" in failed:
        gains["spread"] += max(gains["skew"], 0)
    quick = checked["very quick answers"].parts["gap"] if "very quick answers" in failed else []
    if len(quick) > 1 and max(quick) < -2:
        gains["rapid_guessing"] += max(gains["spread"], gains["skew"]) + max(gains["dependence"], 0)
    # A floor shows in the same check as guesses do, but on the other side. It makes a skew too.
    if len(quick) and quick[0] > 2:
        gains["time_floor"] += max(gains["skew"], 0)
        gains["rapid_guessing"] = 0.0
    else:
        gains["time_floor"] = 0.0

    description = fit.likelihood.graph.description
    suited = [kind for kind, part in parts.items() if _suits(description, part)]
    backed = [kind for kind in suited if gains[kind] > _BACKED]
    found = {}
    for name in failed:
        own = [kind for kind in _CHECKS[name].candidates.split() if kind in suited]
        # A large misfit spills over into checks that have nothing to do with it.
        if candidates := [kind for kind in own if kind in backed] or backed or own[:1]:
            best = max(candidates, key=gains.__getitem__)
            rivals = (k for k in candidates if _OWN.get(k) == name and gains[k] > gains[best] / 3)
            found[name] = next(rivals, best)
    return {name: parts[found[name]] for name in sorted(found, key=lambda n: -gains[found[n]])}


def _suits(description: Description, part: Part) -> bool:
    with suppress(ValueError), warnings.catch_warnings(action="ignore"):
        anchored = replace(description, options={**description.options, "fixed": None})
        return bool(with_other_parts(anchored, [*description.family.parts, part]))
    return False


def is_slight(name: str, own: Checked) -> bool:
    """Say whether a check fails by a miss that only many responses make significant."""
    off = own.parts.loc[own.ranking[: max(own.n_off, 1)]]
    miss = off["miss"] / (off["replicated"] if name == "time eigenvalue" else 1)
    return (
        own.verdict.p_value < LEVEL
        and name in _CHECKS
        and bool(miss.abs().max() < _CHECKS[name].slight)
    )


def abilities_move(fit: Result, parts: Sequence[Part]) -> float | None:
    """Give the RMS change in the first trait, in its SDs by person, once some parts are added."""
    description = fit.likelihood.graph.description
    if not parts or description.own_traits:
        return None
    with warnings.catch_warnings(action="ignore"):
        try:
            mended = with_other_parts(description, [*description.family.parts, *parts])
        except ValueError:
            return None
        mode = approximate(model := assemble(replace(mended, explicit=False)))
    mean, sd = fit.moments(fit.family.traits[0])
    after = Likelihood(model, compiled=False)(mode.point).moments(ROUGH)[1][:, 0]
    answered = fit.data.responses_per_person > 0
    return float(np.sqrt(np.mean(((after - mean) / sd)[answered] ** 2)))
