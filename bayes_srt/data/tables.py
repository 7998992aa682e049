"""A table of scores and one of times, both persons by items, brought into the same order."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.labels import refuse_repeats, spelling


def pair_tables(correct: Any, rt: Any, name: str = "rt") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return both as DataFrames whose cells correspond by position."""
    for values in correct, rt:
        if np.ndim(values) != 2:
            raise DataError(
                f"Scores and times must be tables of persons by items; got {np.shape(values)}. "
                "For one row per response, use read_responses."
            )
    x, t = pd.DataFrame(correct), pd.DataFrame(rt)
    if x.shape != t.shape:
        raise DataError(f"`correct` has shape {x.shape} and `{name}` {t.shape}; they must agree.")
    if isinstance(correct, pd.DataFrame) and isinstance(rt, pd.DataFrame):
        rows = _match(x.index, t.index, "index", name)
        t = t.iloc[rows, _match(x.columns, t.columns, "columns", name)]
    return x, t


def _match(scores: pd.Index, times: pd.Index, axis: str, table: str) -> Any:
    """Find each of the scores' labels among the times'."""
    if scores.equals(times):
        return slice(None)
    wanted, offered = scores.map(spelling), times.map(spelling)
    common = wanted.isin(offered)
    if common.all() and wanted.is_unique:
        return offered.get_indexer(wanted)
    if axis == "columns" and not common.any():
        # RT1 goes with Y1 by position, unless the numbers show another order.
        ours, theirs = ([re.findall(r"\d+", name) for name in names] for names in (wanted, offered))
        if ours == theirs or sorted(ours) != sorted(theirs):
            return slice(None)
    raise DataError(
        f"`correct` and `{table}` differ in their {axis}: {name_labels(scores)} against "
        f"{name_labels(times)}. Give both the same labels, or pass {table}.to_numpy() to go by "
        "position."
    )


def axis_labels(values: Any, count: int, kind: str) -> pd.Index:
    """Check the labels for one side of a table."""
    labels = pd.Index(list(values), tupleize_cols=False)
    if len(labels) != count:
        raise DataError(f"Got {len(labels)} {kind} labels for {count} {kind}s; give one each.")
    refuse_repeats(labels, kind)
    return labels
