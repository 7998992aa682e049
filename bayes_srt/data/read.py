"""Long tables, with one row per response, to `ResponseData`."""

from collections.abc import Hashable
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.data.files import header_key, read_table
from bayes_srt.data.labels import number_labels
from bayes_srt.data.responses import ResponseData, assemble, describe_response
from bayes_srt.data.rules import Blank, Column, Deadline


def read_responses(
    source: str | PathLike[str] | pd.DataFrame,
    *,
    person: Hashable = "person",
    item: Hashable = "item",
    correct: Hashable | None = "correct",
    rt: Hashable | None = "rt",
    deadline: Deadline = None,
    blank: Blank = "missing",
    order: Hashable | None = None,
    encoding: str = "utf-8",
) -> ResponseData:
    """Read a table with one row per response.

    Parameters
    ----------
    source : path or DataFrame
        A CSV file, or a table already in memory. Pairs of a person and an item that have
        no row are missing. Other columns are ignored.
    person, item, correct, rt : str
        The columns with the two labels, the score (0 or 1) and the time. For times or scores
        alone, pass None as the other.
    deadline : float or mapping from item to float, optional
        The time limit, in the unit of the times. A response at or past it is a timeout:
        a wrong answer at the deadline.
    blank : {"missing", "timeout"}
        What a row with no score and no time means.
    order : str, optional
        A column of numbers that rise as each person went through their items, for `change_point`.
    encoding : str
        The file's encoding.

    Returns
    -------
    ResponseData
        With persons and items sorted by label.

    Raises
    ------
    DataError
        For a missing column, a bad value or a repeated person-item pair.

    Examples
    --------
    >>> frame = pd.DataFrame({"person": ["a", "a", "b"], "item": [1, 2, 1],
    ...                       "correct": [1, None, 0], "rt": [4.2, None, 11.0]})
    >>> data = read_responses(frame, deadline=20, blank="timeout")
    >>> data.n_responses, data.n_timeouts, data.n_missing
    (3, 1, 1)
    """
    roles = {"person": person, "item": item, "correct": correct, "rt": rt}
    roles = {role: name for role, name in roles.items() if name is not None}
    if len(set(roles.values())) < max(len(roles), 3) or person is None or item is None:
        raise DataError(
            f"Name different columns for person, item, and correct or rt or both; got {roles}."
        )
    if order is not None and order in roles.values():
        raise DataError(f"`order` needs a column of its own; {order!r} is in use. Copy it first.")
    roles |= {} if order is None else {"order": order}
    if isinstance(source, pd.DataFrame):
        frame, from_text, row_word = source, False, "row"
    elif isinstance(source, str | PathLike):
        frame = read_table(Path(source), [person, item], [*roles.values()][2:], encoding)
        from_text, row_word = True, "line"
    else:
        raise TypeError(
            f"`source` must be a path or a pandas DataFrame; got {type(source).__name__}. "
            "For tables of persons by items, use ResponseData.from_arrays."
        )

    frame = frame.iloc[:, [_find_column(frame.columns, *role) for role in roles.items()]]
    frame = frame.dropna(how="all")
    p, persons = number_labels(frame.iloc[:, 0], from_text)
    i, items = number_labels(frame.iloc[:, 1], from_text)
    response = describe_response(persons, items, p, i)

    def place(row: int) -> str:
        where = f"in {row_word} {quote(frame.index[row])}"
        return f"{where} ({response(row)})" if min(p[row], i[row]) >= 0 else where

    columns = {
        role: Column(values, f"Column {quote(name)}", place)
        for role, (name, values) in zip(roles, frame.items(), strict=True)
    }
    columns["person"].refuse(p < 0, "rows without a label", "Give every row its person.")
    columns["item"].refuse(i < 0, "rows without a label", "Give every row its item.")
    pairs = pd.Index(p.astype(np.int64) * len(items) + i)
    if not pairs.is_unique:
        columns["item"].refuse(
            pairs.duplicated(keep=False),
            "items that occur more than once for a person",
            "Keep one row per person and item, and check that `person` and `item` name "
            "the right columns.",
        )
    measured = columns.get("correct"), columns.get("rt")
    return assemble(persons, items, p, i, *measured, deadline, blank, columns.get("order"))


def _find_column(header: pd.Index, role: str, name: Hashable) -> int:
    found = [k for k, column in enumerate(header) if column == name] or [
        k for k, column in enumerate(header) if header_key(column) == header_key(name)
    ]
    if not found:
        optional = f" If the data has none, pass {role}=None." if role in ("correct", "rt") else ""
        raise DataError(
            f"There is no column {name!r}. The columns are {name_labels(header, shown=20)}; "
            f"name the right one with {role}=..., after .reset_index() if it is a frame's index."
            + optional
        )
    if len(found) > 1:
        raise DataError(f"{len(found)} columns are called {name!r}. Rename all but one.")
    return found[0]
