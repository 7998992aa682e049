"""A column of positions or timestamps, to numbers that rise as each person went on."""

from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.reading.column import BLANK_TEXT, Column, Mask

REMEDY = "Give each of a person's responses a number of its own, rising in the order taken."
_DATES = "Write dates with the year first, as in 2026-01-31 13:01:00, or as in 31 Jan 2026."
_WITH_YEAR = r"(?i)\d{4}([-/.]\d\d?){2}|\d{8}T\d|[a-z]{3}(.*\D)?\d{4}\b"
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})"
_DIALECTS = {  # of SAS, PsychoPy and JavaScript
    r"^(\d\d?)([A-Za-z]{3})(\d{4}):?": r"\1 \2 \3 ",
    r"_(\d\d)h(\d\d)\.": r" \1:\2:",
    r"GMT([-+]\d{4})( \(.*\))?$": r"\1",
}
_CLOSE = 3  # tied responses, whose order among themselves hardly matters


def read_positions(order: Column) -> NDArray[np.float64]:
    """Return the positions, or the ranks of timestamps, with NaN for blanks."""
    if order.values.dtype.kind in "mM":
        return order.values.rank(method="min").to_numpy()
    first = order.values.dropna()[:100].astype("str").str.strip()
    if not any(first.str.count(pattern).any() for pattern in (_WITH_YEAR, _YEAR_LAST)):
        return order.decode("values that are not numbers", f"{REMEDY} {_DATES}", [])[0]

    text = order.values.astype("str").str.strip()
    text = text.mask(text.str.lower().isin(BLANK_TEXT))
    for written, plain in _DIALECTS.items():
        text = text.str.replace(written, plain, regex=True)
    forms = [r"\3-\2-\1", r"\3-\1-\2"] if text.str.match(_YEAR_LAST).any() else [""]
    readings = [_ranks(text.str.replace(_YEAR_LAST, form, regex=True)) for form in forms]
    best, *others = sorted(readings, key=lambda ranks: np.isnan(ranks).sum())
    order.refuse(np.isnan(best) & text.notna().to_numpy(), "values that are no dates", _DATES)
    for other in others:
        if np.isnan(other).sum() == np.isnan(best).sum():
            fault = "dates in which the day or the month could come first"
            order.refuse(abs(other - best) > 0, fault, _DATES)
    return best


def _ranks(text: pd.Series) -> NDArray[np.float64]:
    dated = text.where(text.str.count(_WITH_YEAR) > 0)
    with suppress(ValueError):
        return pd.to_datetime(dated, format="ISO8601", utc=True).rank(method="min").to_numpy()
    # Left to itself, the slow parser would read a 13th month as the day.
    dated = dated.mask(dated.str.match(r"\d{4}-(1[3-9]|[2-9]\d)"))
    moments = pd.to_datetime(dated, format="mixed", utc=True, errors="coerce")
    return moments.rank(method="min").to_numpy()


def untied(order: Column, p: NDArray[np.int32], seen: Mask) -> tuple[NDArray[np.float64], Mask]:
    """Return the positions of the responses, with ties going by row, and mark the tied rows."""
    position = read_positions(order)
    order.refuse(seen & ~np.isfinite(position), "responses without a position", REMEDY)
    rank, distinct = pd.factorize(position)
    key, tied = (p.astype(np.int64) * len(distinct) + rank)[seen], np.zeros(len(p), bool)
    if not has_repeats(key):
        return position[seen], tied
    by_person = pd.Series(position[seen]).groupby(p[seen])
    size = np.zeros(len(p), int)
    size[seen] = by_person.obj.groupby(key).transform("size")
    # Only rows that follow the positions elsewhere can be trusted to do so within a tie.
    steps = by_person.diff()
    most = 1 if not steps.any() else _CLOSE if (steps < 0).any() else np.inf
    order.refuse(
        size > most,
        "positions that occur more than once for a person, in rows that do not show the order",
        f"{REMEDY} Ties go by row once the rows are sorted in that order.",
    )
    return by_person.rank(method="first").to_numpy(), size > 1


def has_repeats(key: NDArray[np.integer]) -> bool:
    """Say so several times as fast as a hash table."""
    if (key[1:] > key[:-1]).all():
        return False
    key = np.sort(key)
    return bool((key[1:] == key[:-1]).any())
