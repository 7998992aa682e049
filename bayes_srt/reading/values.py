"""Which scores and times are accepted, left out, or counted as timeouts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, caution
from bayes_srt.reading.column import Column, Mask
from bayes_srt.reading.rules import Rules
from bayes_srt.reading.scores import Scores, read_scores
from bayes_srt.reading.units import (
    as_recorded,
    check_deadline,
    doubt_log_unit,
    in_seconds,
    refuse_codes,
)

BLANK_ROWS = "blank rows, read as missing"
_ENOUGH = 5  # wrong answers beside a code, to be no accident


class Values(NamedTuple):
    """By row: the score and time, whether they are a response, and each rule that applied."""

    correct: NDArray[np.int8] | None
    rt: NDArray[np.float64] | None
    seen: Mask
    notes: dict[str, Mask]


def clean_values(columns: Mapping[str, Column], deadline: Any, rules: Rules) -> Values:
    """Apply the rules to the columns by role, given one deadline or one a row."""
    correct, rt = columns.get("correct"), columns.get("rt")
    never = np.zeros(len(next(iter(columns.values())).values), bool)
    scores = Scores(never, never, never, never)
    if correct is not None:
        scores = read_scores(correct, columns.get("key"), rules)
    if rt is None:
        if deadline is not None:
            raise DataError("Data without times (rt=None) needs scores, and takes no `deadline`.")
        notes = {BLANK_ROWS: scores.blank, "missing codes among the scores": scores.missing}
        return Values(scores.right.view(np.int8), None, ~(scores.blank | scores.missing), notes)

    t, has_time, coded_time, expired = _times(rt, scores, deadline, rules)
    omitted = never if rules.omitted is None else scores.blank & has_time
    right = scores.right | (omitted if rules.omitted else never)
    # A timeout has no answer and no time, so its other column may well have a missing code.
    expired |= scores.timeout
    coded_score, coded_time = scores.missing & ~expired, coded_time & ~expired
    has_score = never if correct is None else ~(scores.blank | scores.missing) | omitted
    zero = t == 0 if rules.zero == "missing" else never
    left_out = coded_score | coded_time | zero

    unanswered = ~(has_time | right | left_out | expired) if rules.blank == "timeout" else never
    timeout = never if deadline is None else unanswered | expired | (t >= deadline)
    lone_score = has_score & ~(has_time | timeout)
    lone_time = never if correct is None else has_time & ~(has_score | timeout | zero)
    if correct is not None and rules.incomplete == "error":
        _refuse_incomplete(correct, rt, lone_score & ~left_out, lone_time & ~left_out)
    if deadline is not None and not (timeout.any() or right[coded_time].any()):
        _doubt_missing(rt, coded_time & has_score)
    blank = ~(has_score | has_time | left_out | timeout)
    notes = {
        BLANK_ROWS: blank,
        "blank times, read as timeouts": unanswered,
        "blank scores with a time, recoded": omitted,
        "codes for a timeout": expired,
        "missing codes among the scores": coded_score,
        "missing codes among the times": coded_time,
        "scores without a time, read as missing": lone_score,
        "times without a score, read as missing": lone_time,
        "times of zero, read as missing": zero,
        "timeouts marked correct, scored wrong": timeout & right,
    }
    if deadline is not None:
        notes["times past the deadline, set to it"] = t > deadline
    t = np.fmin(t, np.inf if deadline is None else deadline)  # also a copy of the user's own
    x = None if correct is None else (right & ~timeout).view(np.int8)
    return Values(x, t, ~(blank | left_out | lone_score | lone_time), notes)


def _refuse_incomplete(correct: Column, rt: Column, lone_score: Mask, lone_time: Mask) -> None:
    remedy = "fill it in, or pass incomplete='missing' to leave such responses out."
    rt.refuse(
        lone_score,
        "no time for responses that have a score",
        f"If the time ran out, pass blank='timeout' and the `deadline`. If it was lost, {remedy}",
    )
    correct.refuse(
        lone_time,
        "no score for responses that have a time",
        "If these are omitted answers that count as wrong, pass recode={'': 0}. To model the times "
        f"alone, pass correct=None. If the score was lost, {remedy}",
    )


def _doubt_missing(rt: Column, wrong: Mask) -> None:
    if (count := np.count_nonzero(wrong)) >= _ENOUGH:
        caution(
            f"{rt.name} has a missing code beside {count:,} wrong answers and no right one, and "
            "nobody reached the deadline. They are left out. If the code means that the time ran "
            "out, move it from `missing` to `timeout`."
        )


def _times(
    rt: Column, scores: Scores, deadline: Any, rules: Rules
) -> tuple[NDArray[np.float64], Mask, Mask, Mask]:
    """Return the times, and mark the rows with one, with a missing code and with a timeout's."""
    given, coded, expired = rt.decode(
        "times that are not numbers",
        "Write times as plain numbers, such as 12.5, with no unit. Name a word that means that "
        "the time ran out in timeout={'rt': [...]}, and one for a missing response in "
        "missing={'rt': [...]}.",
        rules.codes("rt"),
        rules.timeouts("rt"),
    )
    has_time = ~np.isnan(given)
    if (unused := scores.missing | scores.timeout).any():  # a time beside a code may be anything
        given = np.where(unused, np.nan, given)
    t = in_seconds(rt, given, rules.unit)
    recorded = None if deadline is None else as_recorded(deadline, given, rules.unit)
    if rules.codes("rt") or "rt" not in (rules.missing or {}):
        refuse_codes(rt, given, recorded)
    if deadline is not None:
        for limit in recorded, np.float32(recorded).astype(float):
            if np.any(limit != deadline):
                t = np.where(given == limit, deadline, t)
        check_deadline(rt, t, deadline, rules.unit)
    elif rules.unit == "log":
        doubt_log_unit(rt, t)
    return t, has_time, coded, expired
