"""Tables of persons by items: bringing them into the same order, and stacking their cells."""

import re
from collections.abc import Mapping
from os.path import commonprefix
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.labels import refuse_repeats, spelling
from bayes_srt.reading.column import Column, as_typed
from bayes_srt.reading.rows import Rows, check_items, describe_response
from bayes_srt.reading.rules import MEASURES, Rules


def array_rows(tables: Mapping[str, Any], persons: Any, items: Any, rules: Rules) -> Rows:
    """Take the cells of arrays or frames by role, of which the first gives any lacking labels."""
    first = next(iter(tables.values()))
    frames = {role: _like(first, table, role) for role, table in tables.items()}
    n_persons, n_items = (model := next(iter(frames.values()))).shape
    persons = _axis_labels(model.index if persons is None else persons, n_persons, "person")
    items = _axis_labels(model.columns if items is None else items, n_items, "item")
    check_items(items)
    positions = (np.arange(count, dtype=np.int32) for count in model.shape)
    return stack(frames, persons, items, next(positions), next(positions), rules)


def stack(
    frames: Mapping[str, pd.DataFrame],
    persons: pd.Index,
    items: pd.Index,
    p: NDArray[np.int32],
    i: NDArray[np.int32],
    rules: Rules,
) -> Rows:
    """Make a row of each cell in use, given the person of each row and the item of each column."""
    measured = [frame.notna().to_numpy() for role, frame in frames.items() if role in MEASURES]
    row, column = np.nonzero(np.any(measured, axis=0) | (rules.blank == "timeout"))
    response = describe_response(persons, items, p[row], i[column])
    columns = {}
    for role, frame in frames.items():
        # Joined end to end, columns of text stay compact.
        own = [as_typed(values) for _, values in frame.items()] or [pd.Series(dtype=float)]
        cells = pd.concat(own, ignore_index=True).take(column * len(frame) + row)
        columns[role] = Column(cells, f"`{role}`", lambda k: f"({response(k)})")
    return Rows(persons, items, p[row], i[column], columns, True, row)


def _like(first: Any, table: Any, role: str) -> pd.DataFrame:
    """Return a table as a DataFrame whose cells correspond by position to the first's."""
    if np.ndim(table) != 2:
        raise DataError(
            f"Scores and times must be tables of persons by items; got {np.shape(table)}. "
            "For one row per response, use read_responses."
        )
    frame = pd.DataFrame(table)
    if frame.shape != np.shape(first):
        raise DataError(
            f"`{role}` has shape {frame.shape}, and the first table {np.shape(first)}; "
            "they must agree."
        )
    if not (isinstance(first, pd.DataFrame) and isinstance(table, pd.DataFrame)):
        return frame
    rows = match_axis(first.index, frame.index, "index", role)
    return frame.iloc[rows, match_axis(first.columns, frame.columns, "columns", role)]


def match_axis(scores: pd.Index, times: pd.Index, axis: str, role: str) -> Any:
    """Find each of the scores' labels among the times'."""
    if scores.equals(times):
        return slice(None)
    wanted, offered = scores.map(spelling), times.map(spelling)
    common = wanted.isin(offered)
    if len(wanted) == len(offered):
        if common.all() and wanted.is_unique:
            return offered.get_indexer(wanted)
        if axis == "columns" and not common.any():
            own, other = _cores(wanted), _cores(offered)
            if own.is_unique and own.sort_values().equals(other.sort_values()):
                return other.get_indexer(own)
            # Names with nothing in common go by position, unless their numbers show another order.
            ours, theirs = ([re.findall(r"\d+", s) for s in names] for names in (wanted, offered))
            if ours == theirs or sorted(ours) != sorted(theirs):
                return slice(None)
    only = scores[~common].append(times[~offered.isin(wanted)])
    named = name_labels(times if only.empty else only)
    raise DataError(
        f"`correct` and `{role}` differ in their {axis}: {named}. "
        "Give both the same labels, once each. Arrays in ResponseData.from_arrays go by position."
    )


def _cores(names: pd.Index) -> pd.Index:
    """Strip what all names begin and end with, so that Y1 finds RT1, and add finds add_rt."""
    for _ in "start", "end":
        shared = len(commonprefix(list(names)))  # noqa: RUF071, as these are no paths
        names = names.map(lambda name, shared=shared: name[shared:][::-1])
    return names


def _axis_labels(values: Any, count: int, kind: str) -> pd.Index:
    labels = pd.Index(list(values), tupleize_cols=False)
    if len(labels) != count:
        raise DataError(f"Got {len(labels)} {kind} labels for {count} {kind}s; give one each.")
    refuse_repeats(labels, kind)
    return labels
