"""The rules by which scores and times are accepted, and what counts as a timeout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import SHOWN, DataError, first_few, name_labels, quote
from bayes_srt.data.labels import locate

type Deadline = float | Mapping[Any, float] | pd.Series | None
type Blank = Literal["missing", "timeout"]

_BLANK_TEXT = ("", "na", "n/a", "#n/a", "nan", "<na>", "null", "none", ".")
_SCORE_TEXT = {"true": "1", "false": "0"}
# Times this far below the deadline are in another unit: minutes against seconds, or worse.
_UNIT_GAP = 50


@dataclass(frozen=True)
class Column:
    """Values as the user gave them, and how to point at them in a message."""

    values: pd.Series
    name: str
    place: Callable[[int], str]

    def refuse(self, bad: NDArray[np.bool_], fault: str, remedy: str) -> None:
        """Raise an error that shows the first few bad values, if there are any."""
        if not bad.any():
            return
        rows = np.flatnonzero(bad)
        shown = [
            f"{'blank' if pd.isna(value) else quote(value)} {self.place(row)}"
            for row, value in zip(rows[:SHOWN], self.values.iloc[rows[:SHOWN]], strict=True)
        ]
        raise DataError(f"{self.name} has {fault}: {first_few(shown, len(rows))}. {remedy}")

    def numbers(self, fault: str, remedy: str, words: Mapping[str, str]) -> NDArray[np.float64]:
        """Convert to floats, with NaN for blanks."""
        if self.values.dtype.kind in "biuf":
            return self.values.to_numpy(dtype=float, na_value=np.nan)
        if self.values.dtype.kind == "m":
            raise DataError(f"{self.name} holds timedeltas. Convert it with .dt.total_seconds().")
        text = self.values.astype("string").str.strip().str.lower().fillna("").replace(dict(words))
        numbers = pd.to_numeric(text, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        self.refuse(np.isnan(numbers) & ~text.isin(_BLANK_TEXT).to_numpy(), fault, remedy)
        return numbers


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
                "`deadline` must be a positive number in the unit of the times, "
                f"or a mapping from item to such a number; got {quote(value)}."
            )
    return np.array(values, dtype=float)


def clean_order(
    order: Column, person: NDArray[np.int32], seen: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """Return the positions of the rows that hold a response."""
    remedy = "Give each of a person's responses a number of its own, rising in the order taken."
    moments = order.values
    if moments.dtype.kind == "O" and moments.astype(str).str.contains(r"\d{4}-\d\d-\d\d").any():
        moments = pd.to_datetime(moments, format="ISO8601", utc=True, errors="coerce")
    if moments.dtype.kind in "mM":
        position = moments.rank(method="min").to_numpy()
    else:
        convert = "Timestamps must look like 2026-01-31 13:01:00, or come from pd.to_datetime."
        position = order.numbers("values that are not numbers", f"{remedy} {convert}", {})
    order.refuse(seen & ~np.isfinite(position), "responses without a position", remedy)
    pairs = pd.DataFrame({"person": np.where(seen, person, -1), "position": position})
    tied = seen & pairs.duplicated(keep=False).to_numpy()
    order.refuse(
        tied,
        "positions that occur more than once for a person",
        f"{remedy} To break ties by row, use .rank(method='first').",
    )
    return position[seen]


def clean_values(
    correct: Column | None, rt: Column | None, deadline: NDArray[np.float64] | None, blank: Blank
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return valid scores and times, both NaN where the response is missing.

    ``deadline`` has one value a row. A declared timeout becomes a 0 at the deadline. A column
    that the data lacks comes back as zeros.
    """
    if blank not in ("missing", "timeout"):
        raise DataError(f"`blank` must be 'missing' or 'timeout'; got {blank!r}.")
    if blank == "timeout" and deadline is None:
        raise DataError("blank='timeout' needs the time limit: pass `deadline` too.")
    if rt is None:
        if correct is None or deadline is not None:
            raise DataError("Data without times (rt=None) needs scores, and takes no `deadline`.")
        x = _scores(correct)
        return x, 0 * x

    t = _times(rt)
    x = 0 * t if correct is None else _scores(correct)
    if deadline is not None:
        _check_unit(rt, t, deadline)
        if blank == "timeout":
            t = np.where(np.isnan(t) & (x != 1), deadline, t)
        x = np.where(np.isnan(x) & (t >= deadline), 0.0, x)
    rt.refuse(
        np.isnan(t) & ~np.isnan(x),
        "no time for responses that have a score",
        "Fill in the time, or blank the score too to leave the response out. "
        "Wrong answers without a time count as timeouts under blank='timeout'.",
    )
    if correct is not None:
        correct.refuse(
            np.isnan(x) & ~np.isnan(t),
            "no score for responses that have a time",
            "Fill in the score, or blank the time too to leave the response out. "
            "To model the times alone, pass correct=None.",
        )
    return x, t


def _scores(correct: Column) -> NDArray[np.float64]:
    bad_score = (
        "scores that are not 0 or 1",
        "Code a right answer as 1 and a wrong one as 0, and leave a missing one blank.",
    )
    x = correct.numbers(*bad_score, _SCORE_TEXT)
    correct.refuse(~np.isnan(x) & (x != 0) & (x != 1), *bad_score)
    return x


def _times(rt: Column) -> NDArray[np.float64]:
    t = rt.numbers(
        "times that are not numbers",
        "Write times as plain numbers, such as 12.5, with no unit.",
        {},
    )
    rt.refuse(
        (t < 0) | np.isinf(t),
        "negative or infinite times",
        "Give durations, not their logs, and leave the score and time of a missing response blank.",
    )
    return t


def _check_unit(rt: Column, t: NDArray[np.float64], deadline: NDArray[np.float64]) -> None:
    n_timed = np.count_nonzero(~np.isnan(t))
    remedy = "Give the times and `deadline` in the same unit, such as both in seconds."
    if np.count_nonzero(t > deadline) > n_timed / 2:
        rt.refuse(t > deadline, "most of its times past the deadline", remedy)
    if np.count_nonzero(t < deadline / _UNIT_GAP) > n_timed * 0.9:
        rt.refuse(t < deadline / _UNIT_GAP, "nearly all times under 2% of the deadline", remedy)
