"""The rules by which scores and times are accepted, left out, or counted as timeouts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.column import Column
from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.data.labels import locate
from bayes_srt.data.units import Unit, as_recorded, check_deadline, in_seconds, refuse_codes

type Deadline = float | Mapping[Any, float] | pd.Series | None
type Missing = Mapping[Hashable, Any] | None
type Blank = Literal["missing", "timeout"]
type Zero = Literal["keep", "missing"]
type Incomplete = Literal["error", "missing"]
type Repeated = Literal["error", "first", "last"]
type Mask = NDArray[np.bool_]

BLANK_ROWS = "blank rows, read as missing"
_SCORE_TEXT = {"true": "1", "false": "0"}


@dataclass(frozen=True)
class Rules:
    """The keywords of `read_responses` that say what values mean, checked."""

    deadline: Deadline
    blank: Blank
    missing: Missing
    unit: Unit
    zero: Zero
    incomplete: Incomplete
    repeated: Repeated = "error"

    def __post_init__(self) -> None:
        kinds = {"blank": Blank, "zero": Zero, "incomplete": Incomplete, "repeated": Repeated}
        allowed = {name: get_args(kind.__value__) for name, kind in kinds.items()}
        for name, choices in (allowed | {"unit": ("s", "ms", "log", None)}).items():
            if (value := getattr(self, name)) not in choices:
                listed = " or ".join(map(repr, choices))
                raise DataError(f"`{name}` must be {listed}; got {value!r}.")
        if self.blank == "timeout" and self.deadline is None:
            raise DataError("blank='timeout' needs the time limit: pass `deadline` too.")
        if not isinstance(self.missing, Mapping | None):
            raise DataError(
                "Give `missing` by column, since a code for scores can be a real time: "
                "missing={'correct': [9], 'rt': [9999]}."
            )

    def codes(self, name: Hashable) -> list[Any]:
        """List the missing codes of a column."""
        given = (self.missing or {}).get(name, [])
        return list(given) if pd.api.types.is_list_like(given) else [given]

    def check_codes(self, names: list[Hashable]) -> None:
        """Refuse missing codes for anything but some columns."""
        if unknown := [name for name in self.missing or {} if name not in names]:
            raise DataError(f"`missing` names {name_labels(unknown)}. Its keys may be {names}.")


class Values(NamedTuple):
    """By row: the score and time, whether they are a response, and each rule that applied."""

    correct: NDArray[np.int8] | None
    rt: NDArray[np.float64] | None
    seen: Mask
    notes: dict[str, Mask]


def deadline_by_item(deadline: Deadline, items: pd.Index) -> NDArray[np.float64] | None:
    """Expand one deadline, or a mapping from item to deadline, to an array over items."""
    if deadline is None:
        return None
    if isinstance(deadline, Mapping | pd.Series):
        given = pd.Series(dict(deadline.items()))
        try:
            values = given.iloc[locate(given.index, items, "item")].tolist()
        except DataError:
            raise DataError(
                f"`deadline` must cover every item ({name_labels(items)}), "
                f"but names only {name_labels(given.index)}."
            ) from None
    else:
        values = [deadline] * len(items)
    for value in values:
        is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
        if not (is_number and 0 < value < np.inf):
            raise DataError(
                "`deadline` must be a positive number, "
                f"or a mapping from item to such a number; got {quote(value)}."
            )
    return np.array(values, dtype=float)


def clean_values(correct: Column | None, rt: Column | None, deadline: Any, rules: Rules) -> Values:
    """Apply the rules, given one deadline or one a row."""
    if rt is None:
        if correct is None or deadline is not None:
            raise DataError("Data without times (rt=None) needs scores, and takes no `deadline`.")
        right, blank, coded = _scores(correct, rules)
        notes = {BLANK_ROWS: blank, "missing codes among the scores": coded}
        return Values(right.view(np.int8), None, ~(blank | coded), notes)

    never = np.zeros(len(rt.values), bool)
    right, no_score, coded_score = (never,) * 3 if correct is None else _scores(correct, rules)
    t, has_time, coded_time = _times(rt, coded_score, deadline, rules)
    has_score = never if correct is None else ~(no_score | coded_score)
    zero = t == 0 if rules.zero == "missing" else never
    left_out = coded_score | coded_time | zero

    unanswered = ~(has_time | right | left_out) if rules.blank == "timeout" else never
    timeout = never if deadline is None else unanswered | (t >= deadline)
    lone_score = has_score & ~(has_time | timeout)
    lone_time = never if correct is None else has_time & ~(has_score | timeout | zero)
    if correct is not None and rules.incomplete == "error":
        _refuse_incomplete(correct, rt, lone_score & ~left_out, lone_time & ~left_out)
    blank = ~(has_score | has_time | left_out | timeout)
    notes = {
        BLANK_ROWS: blank,
        "blank times, read as timeouts": unanswered,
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
    scores = None if correct is None else (right & ~timeout).view(np.int8)
    return Values(scores, t, ~(blank | left_out | lone_score | lone_time), notes)


def _refuse_incomplete(correct: Column, rt: Column, lone_score: Mask, lone_time: Mask) -> None:
    remedy = "Fill it in, or pass incomplete='missing' to leave such responses out."
    rt.refuse(
        lone_score,
        "no time for responses that have a score",
        f"{remedy} Wrong answers without a time count as timeouts under blank='timeout'.",
    )
    correct.refuse(
        lone_time,
        "no score for responses that have a time",
        f"{remedy} To model the times alone, pass correct=None.",
    )


def _scores(correct: Column, rules: Rules) -> tuple[Mask, Mask, Mask]:
    """Mark the right answers, the blanks and the missing codes."""
    bad_score = (
        "scores that are not 0 or 1",
        "Code a right answer as 1 and a wrong one as 0. Name any codes for a missing response, "
        "as in missing={'correct': [9]}.",
    )
    x, coded = correct.decode(rules.codes("correct"), *bad_score, _SCORE_TEXT)
    right, absent = x == 1, np.isnan(x)
    correct.refuse(~(right | absent | (x == 0)), *bad_score)
    return right, absent & ~coded, coded


def _times(
    rt: Column, coded_score: Mask, deadline: Any, rules: Rules
) -> tuple[NDArray[np.float64], Mask, Mask]:
    """Return the times, and mark the rows that have one, and the missing codes."""
    codes = "Name any codes for a missing response, as in missing={'rt': [-1]}."
    given, coded = rt.decode(
        rules.codes("rt"),
        "times that are not numbers",
        f"Write times as plain numbers, such as 12.5, with no unit. {codes}",
        {},
    )
    has_time = ~np.isnan(given)
    if coded_score.any():  # a time beside one is not used, so it may be anything
        given = np.where(coded_score, np.nan, given)
    t = in_seconds(rt, given, rules.unit)
    rt.refuse(
        (t < 0) | (t == np.inf),
        "negative or infinite times",
        f"For logarithms, pass unit='log'. {codes}",
    )
    recorded = None if deadline is None else as_recorded(deadline, rt, given, rules.unit)
    if rules.codes("rt") or "rt" not in (rules.missing or {}):
        refuse_codes(rt, given, recorded)
    if deadline is not None:
        if np.any(recorded != deadline):
            t = np.where(given == recorded, deadline, t)
        check_deadline(rt, t, deadline, rules.unit)
    return t, has_time, coded
