"""Tables with a row per response."""

from collections.abc import Hashable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.data.attributes import Owners
from bayes_srt.data.errors import DataError
from bayes_srt.data.header import header_key
from bayes_srt.data.labels import locate
from bayes_srt.data.rows import Rows, describe_response
from bayes_srt.data.table import Table


def long_rows(table: Table, names: Mapping[str, Hashable], chosen: Any) -> tuple[Rows, Owners]:
    """Take the rows of any chosen items, given the columns' names by role."""
    at = {role: table.require(role, name) for role, name in names.items()}
    if len({*at.values()}) < len(at):
        raise DataError(f"Name different columns for each of {list(at)}; got {dict(names)}.")
    if header_key(names["person"]) == "item" or header_key(names["item"]) == "person":
        raise DataError("`person` and `item` seem to be swapped. If not, rename the columns.")
    table = table.keep(table.filled(list(at.values())))
    with ThreadPoolExecutor() as pool:
        (p, persons), (i, items) = pool.map(table.labels, (at["person"], at["item"]))
    if min(p.min(initial=0), i.min(initial=0)) < 0:
        # Spaces make a row look filled.
        text = table.frame.iloc[np.flatnonzero((p < 0) & (i < 0)), list(at.values())]
        real = (p >= 0) | (i >= 0)
        real[~real] = text.map(lambda cell: pd.notna(cell) and str(cell).strip() != "").any(axis=1)
        table, p, i = table.keep(real), p[real], i[real]
        for role, codes in ("person", p), ("item", i):
            remedy = f"Give every row its {role}."
            table.column(at[role]).refuse(codes < 0, "rows without a label", remedy)

    response = describe_response(persons, items, p, i)
    columns = {
        role: replace(table.column(k), place=lambda row: f"{table.place(row)} ({response(row)})")
        for role, k in at.items()
        if role not in ("person", "item")
    }
    rows = Rows(persons, items, p, i, columns, wide=False)
    if chosen is not None:
        kept = np.unique(locate(items, chosen, "item"))
        rows = rows.keep(np.isin(i, kept))
        rows = replace(rows, items=items[kept], i=np.searchsorted(kept, rows.i).astype(np.int32))
    return rows, Owners(table, p, persons)
