"""Rows that are not one sitting's responses: other screens of a trial, and other waves."""

import re
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, caution, name_labels, quote
from bayes_srt.data.labels import header_key

_LEVELS = 20  # of a column that sorts rows into kinds
_WAVE = r"(.*_)?(wave|occasion|time_?point)(_?(id|no|nr|num|number))?|welle"
_MAYBE_WAVE = r"(session|visit|time|day|week|term|semester|year|administration)(_?(id|no|nr|num))?"
_WAVE_TAG = r"(pre|post)[-_ ]?(test)?|baseline|follow[-_ ]?up|wave[-_ ]?\d+"


def telling_column(others: pd.DataFrame, key: NDArray[Any]) -> pd.Series | None:
    """Find the column of few values that best tells apart the rows with one key."""
    best, most = None, 1.4 * len(pd.unique(key))
    for _, column in others.items():
        kind, levels = pd.factorize(column.astype("str"), use_na_sentinel=False)
        few = len(levels) <= min(_LEVELS, len(key) / 2)
        if few and (count := len(pd.unique(key.astype(np.int64) * _LEVELS + kind))) > most:
            best, most = column, count
    return best


def where_remedy(telling: pd.Series | None) -> str:
    """Advise on choosing among repeated rows, given any `telling_column`."""
    if telling is None:
        return "If some rows are other screens or waves, keep the right ones with `where`."
    return (
        f"Column {quote(telling.name)} tells them apart, with {_levels(telling)}. Keep the rows "
        f"that you mean with where={{{quote(telling.name)}: ...}}."
    )


def repeat_remedy(telling: pd.Series | None) -> str:
    """Offer `repeated` as well."""
    return (
        f"{where_remedy(telling)} Only if each row is an answer, as with second attempts, pass "
        "repeated='first' or repeated='last'. Check also that `person` and `item` name the right "
        "columns."
    )


def check_waves(
    others: pd.DataFrame, rows: NDArray[Any], p: NDArray[np.int32], chosen: Collection[Hashable]
) -> None:
    """Object if a person's responses, in some rows, span waves that the user has not chosen."""
    for name, column in others.drop(columns=list(chosen)).items():
        sure = bool(re.fullmatch(_WAVE, header_key(name)))
        if re.fullmatch(_WAVE_TAG, header_key(column.iloc[rows[0]])):
            tags = map(header_key, column.drop_duplicates())
            sure |= sum(bool(re.fullmatch(_WAVE_TAG, tag)) for tag in tags) > 1
        if not (sure or re.fullmatch(_MAYBE_WAVE, header_key(name))):
            continue
        column = column.iloc[rows]
        kind, levels = pd.factorize(column.astype("str"), use_na_sentinel=False)
        several = np.count_nonzero(pd.Series(kind).groupby(p).nunique() > 1)
        if not several or (len(levels) > _LEVELS and not sure):
            continue
        listed = ", ".join(map(quote, column.drop_duplicates().replace({np.nan: ""})[:_LEVELS]))
        message = (
            f"Column {quote(name)} has several values ({_levels(column)}) for {several:,} persons, "
            "whose waves are pooled into one ability and speed if all are read. Read one with "
            f"where={{{quote(name)}: ...}}, or pool them with where={{{quote(name)}: [{listed}]}}."
        )
        if sure:
            raise DataError(message)
        caution(message)


def doubt_item_waves(items: pd.Index, p: NDArray[np.int32], i: NDArray[np.int32]) -> None:
    """Warn if the items' labels name waves, as in q1_pre, and some person has several."""
    tagged = rf"(?i)(?:^|[-_. ])({_WAVE_TAG}|(?<=[-_. ])[tw]\d|[tw]\d(?=[-_. ]))(?:$|[-_. ])"
    tags = items.astype("str").str.extract(tagged)[0].str.lower()
    if tags.nunique() > 1 and (pd.Series(pd.factorize(tags)[0][i]).groupby(p).nunique() > 1).any():
        caution(
            f"The items' labels seem to name waves ({_levels(tags)}), which are pooled into one "
            "ability and speed. List the items of one wave in `items`, or all if they are one test."
        )


def _levels(column: pd.Series) -> str:
    return name_labels(column.dropna().drop_duplicates().tolist(), shown=8)
