"""Rows of a person, an item and raw values, which every layout comes down to."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, caution, name_labels, quote
from bayes_srt.data.rules import by_item, deadline_by_item
from bayes_srt.reading.column import SCORE_WORDS, Column, Mask, canonical
from bayes_srt.reading.header import find_column
from bayes_srt.reading.occasions import check_waves, repeat_remedy, telling_column, where_remedy
from bayes_srt.reading.positions import REMEDY, has_repeats, read_positions, untied
from bayes_srt.reading.rules import Rules, as_list
from bayes_srt.reading.values import BLANK_ROWS, clean_values

MAX_ITEMS = 10_000
_ENOUGH = 30  # repeated responses, of which some should be right


def check_items(items: pd.Index) -> None:
    """Refuse more items than any bank has."""
    if len(items) > MAX_ITEMS:
        raise DataError(
            f"There are {len(items):,} items ({name_labels(items)}), and the limit is "
            f"{MAX_ITEMS:,}. Check that these are not the persons, or choose some with items=..."
        )


def describe_response(
    persons: pd.Index, items: pd.Index, p: NDArray[np.int32], i: NDArray[np.int32]
) -> Callable[[int], str]:
    """Return a function that names the person and item of a row."""
    return lambda row: f"person {quote(persons[p[row]])}, item {quote(items[i[row]])}"


@dataclass(frozen=True, eq=False)
class Rows:
    """Positions among the labels, and any of the columns "correct", "rt", "order" and "key"."""

    persons: pd.Index
    items: pd.Index
    p: NDArray[np.int32]
    i: NDArray[np.int32]
    columns: dict[str, Column]
    wide: bool  # then a blank is just a pair without a response
    origin: NDArray[Any]  # each one's row in the table
    others: pd.DataFrame = field(default_factory=pd.DataFrame)  # that table's further columns

    def keep(self, rows: Mask) -> Self:
        """Keep some rows."""
        kept = np.flatnonzero(rows)
        columns = {role: column.take(kept) for role, column in self.columns.items()}
        return replace(
            self, p=self.p[kept], i=self.i[kept], columns=columns, origin=self.origin[kept]
        )

    def pairs(self, rows: Mask) -> NDArray[np.int32]:
        """List the person and item positions of some rows."""
        at = np.flatnonzero(rows)
        return np.column_stack([self.p[at], self.i[at]])


def clean_rows(rows: Rows, rules: Rules) -> dict[str, Any]:
    """Apply the rules, and return the fields of a `ResponseData`."""
    check_items(rows.items)
    for labels in rows.persons, rows.items:
        if labels.dtype == object and any(isinstance(label, tuple) for label in labels):
            raise DataError(
                f"Labels of several parts ({name_labels(labels)}) cannot name a model's "
                "dimension. Join each into one text, as with index.map(str)."
            )
    limit, notes = deadline_by_item(rules.deadline, rows.items), {}
    if rules.key is not None:
        options = pd.Series([tuple(as_list(v)) for v in by_item(rules.key, rows.items, "key")])
        key = Column(options.take(rows.i), "`key`", rows.columns["correct"].place)
        rows = replace(rows, columns=rows.columns | {"key": key})
    if (surplus := _surplus(rows, rules)) is not None:
        notes["repeated responses, left out"] = rows.pairs(surplus)
        rows = rows.keep(~surplus)
    by_row: Any = limit
    if limit is not None and len(limit):
        by_row = limit[rows.i] if np.ptp(limit) else limit[0]
    x, t, seen, applied = clean_values(rows.columns, by_row, rules)
    kept, order = slice(None) if seen.all() else seen, None
    if seen.any():
        chosen = [find_column(rows.others.columns, name) for name in rules.where]
        names = rows.others.columns[[k for k in chosen if k is not None]]
        check_waves(rows.others, rows.origin[kept], rows.p[kept], names)
    if "order" in rows.columns:
        order, applied["tied positions, ordered by row"] = untied(
            rows.columns["order"], rows.p, seen
        )
    if rows.wide:
        del applied[BLANK_ROWS]
    notes |= {rule: rows.pairs(mask) for rule, mask in applied.items() if mask.any()}
    return {
        "persons": rows.persons.rename("person"),
        "items": rows.items.rename("item"),
        "person_index": rows.p[kept],
        "item_index": rows.i[kept],
        "correct": None if x is None else x[kept],
        "rt": None if t is None else t[kept],
        "deadline": limit,
        "order": order,
        "unit": None if t is None else rules.unit,
        "notes": notes,
    }


def _surplus(rows: Rows, rules: Rules) -> Mask | None:
    """Mark the rows to leave out, if a person has an item more than once."""
    n_items = len(rows.items)
    key = rows.p.astype(np.min_scalar_type(-len(rows.persons) * n_items - 2**16), copy=False)
    key = key * n_items
    key += rows.i
    if not has_repeats(key):
        return None
    pairs = pd.Series(key)
    repeated = pairs.duplicated(keep=False).to_numpy()
    telling = telling_column(rows.others.iloc[rows.origin[repeated]], key[repeated])
    data = Column(
        pd.Series(rows.items[rows.i]), "The data", next(iter(rows.columns.values())).place
    )
    if rules.repeated == "error":
        fault = "items that occur more than once for a person"
        data.refuse(repeated, fault, repeat_remedy(telling))
    if order := rows.columns.get("order"):
        position = read_positions(order)
        order.refuse(np.isnan(position) & repeated, "repeated responses without a position", REMEDY)
        pairs = pairs.iloc[np.argsort(position, kind="stable")]
    surplus = pairs.duplicated(keep=rules.repeated).sort_index().to_numpy()

    # In an export with a row per screen, the first and the last are seldom the response.
    kept, option = repeated & ~surplus, f"repeated={rules.repeated!r}"
    if kept.sum() >= _ENOUGH and (correct := rows.columns.get("correct")):
        right = correct.among(word for word, score in SCORE_WORDS.items() if score)
        if right[surplus].sum() >= _ENOUGH / 3 and not right[kept].any():
            fault = f"repeated items, of which {option} keeps no right answer and drops them all"
            data.refuse(kept, fault, where_remedy(telling))
    if telling is not None:
        kinds = canonical(telling[kept[repeated]].drop_duplicates())
        if len(kinds) == 1 and not kinds.str.fullmatch(r"\d+").all():
            name = quote(telling.name)
            caution(
                f"Of repeated items, {option} keeps only rows whose {name} is {kinds.iloc[0]!r}. "
                f"Choose the rows that are the responses with where={{{name}: ...}}."
            )
    return surplus
