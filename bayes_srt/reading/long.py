"""Tables with a row per response."""

from collections.abc import Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_srt.data.errors import DataError
from bayes_srt.data.labels import header_key, locate, number_labels
from bayes_srt.reading.attributes import Owners
from bayes_srt.reading.column import BLANK_TEXT, Mask, canonical
from bayes_srt.reading.rows import Rows, describe_response
from bayes_srt.reading.rules import MEASURES, Rules
from bayes_srt.reading.table import Table


def long_rows(
    table: Table, names: Mapping[str, Hashable], chosen: Any, rules: Rules
) -> tuple[Rows, Owners]:
    """Take the rows of any chosen items, given the columns' names by role."""
    at = {role: table.require(role, name) for role, name in names.items()}
    if len({*at.values()}) < len(at):
        raise DataError(f"Name different columns for each of {list(at)}; got {dict(names)}.")
    if header_key(names["person"]) == "item" or header_key(names["item"]) == "person":
        raise DataError("`person` and `item` seem to be swapped. If not, rename the columns.")
    table = table.keep(table.filled(list(at.values())) & table.matches(rules.where))
    with ThreadPoolExecutor() as pool:
        labels = table.label_values(at["person"]), table.label_values(at["item"])
        (p, persons), (i, items) = pool.map(number_labels, labels, [table.from_text] * 2)
    if (idle := _without_item(table, at, i, items)).any():
        return long_rows(table.keep(~idle), names, chosen, replace(rules, where={}))
    for role, codes in ("person", p), ("item", i):
        remedy = f"Give every row its {role}, or keep only the rows of responses with `where`."
        table.column(at[role]).refuse(codes < 0, "rows without a label", remedy)

    response = describe_response(persons, items, p, i)
    columns = {
        role: replace(
            table.column(k, rules.named(role), role == "correct"),
            place=lambda row: f"{table.place(row)} ({response(row)})",
        )
        for role, k in at.items()
        if role not in ("person", "item")
    }
    others = table.others(list(at.values()))
    rows = Rows(persons, items, p, i, columns, False, np.arange(len(p), dtype=np.int32), others)
    if chosen is not None:
        kept = np.unique(locate(items, chosen, "item"))
        rows = rows.keep(np.isin(i, kept))
        rows = replace(rows, items=items[kept], i=np.searchsorted(kept, rows.i).astype(np.int32))
    return rows, Owners(table, p, persons)


def _without_item(table: Table, at: Mapping[str, int], i: Any, items: Any) -> Mask:
    """Mark rows such as a lab program's practice trials, which have no item, score or time."""
    blank = np.append(canonical(items).isin(BLANK_TEXT), True)[i]
    if (rows := np.flatnonzero(blank)).size:
        measures = [table.column(at[role]).take(rows) for role in MEASURES if role in at]
        filled = rows[~np.all([column.among(BLANK_TEXT) for column in measures], axis=0)]
        blank[filled] = False
        blank &= (i < 0) | ~np.isin(i, i[filled])  # an item with responses may be called "none"
    return blank
