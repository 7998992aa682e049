"""Rows of a person, an item and raw values, which every layout comes down to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.column import Column
from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.data.rules import BLANK_ROWS, Mask, Rules, clean_values, deadline_by_item

MAX_ITEMS = 10_000
_ORDER_REMEDY = "Give each of a person's responses a number of its own, rising in the order taken."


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
    """Positions among the labels, and the columns "correct", "rt" and "order" where given."""

    persons: pd.Index
    items: pd.Index
    p: NDArray[np.int32]
    i: NDArray[np.int32]
    columns: dict[str, Column]
    wide: bool  # then a blank is just a pair without a response

    def keep(self, rows: Mask) -> Self:
        """Keep some rows."""
        kept = np.flatnonzero(rows)
        columns = {role: column.take(kept) for role, column in self.columns.items()}
        return replace(self, p=self.p[kept], i=self.i[kept], columns=columns)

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
    if (surplus := _surplus(rows, rules)) is not None:
        notes["repeated responses, left out"] = rows.pairs(surplus)
        rows = rows.keep(~surplus)
    by_row: Any = limit
    if limit is not None and len(limit):
        by_row = limit[rows.i] if np.ptp(limit) else limit[0]
    measured = rows.columns.get("correct"), rows.columns.get("rt")
    x, t, seen, applied = clean_values(*measured, by_row, rules)
    if rows.wide:
        del applied[BLANK_ROWS]
    notes |= {rule: rows.pairs(mask) for rule, mask in applied.items() if mask.any()}
    kept = slice(None) if seen.all() else seen
    return {
        "persons": rows.persons.rename("person"),
        "items": rows.items.rename("item"),
        "person_index": rows.p[kept],
        "item_index": rows.i[kept],
        "correct": None if x is None else x[kept],
        "rt": None if t is None else t[kept],
        "deadline": limit,
        "order": _clean_order(rows, seen) if "order" in rows.columns else None,
        "unit": None if t is None else rules.unit,
        "notes": notes,
    }


def _has_repeats(key: NDArray[Any]) -> bool:
    """Say so several times as fast as a hash table."""
    if (key[1:] > key[:-1]).all():
        return False
    key = np.sort(key)
    return bool((key[1:] == key[:-1]).any())


def _surplus(rows: Rows, rules: Rules) -> Mask | None:
    """Mark the rows to leave out, if a person has an item more than once."""
    n_items = len(rows.items)
    key = rows.p.astype(np.min_scalar_type(-len(rows.persons) * n_items - 2**16), copy=False)
    key = key * n_items
    key += rows.i
    if not _has_repeats(key):
        return None
    if rules.repeated == "error":
        place = next(iter(rows.columns.values())).place
        Column(pd.Series(rows.items[rows.i]), "The data", place).refuse(
            pd.Index(key).duplicated(keep=False),
            "items that occur more than once for a person",
            "Check that `person` and `item` name the right columns. To keep one response of "
            "each, pass repeated='first' or repeated='last'.",
        )
    pairs = pd.Series(key)
    if order := rows.columns.get("order"):
        position = _positions(order)
        unplaced = np.isnan(position) & pairs.duplicated(keep=False).to_numpy()
        order.refuse(unplaced, "repeated responses without a position", _ORDER_REMEDY)
        pairs = pairs.iloc[np.argsort(position, kind="stable")]
    return pairs.duplicated(keep=rules.repeated).sort_index().to_numpy()


def _positions(order: Column) -> NDArray[np.float64]:
    moments = order.values
    first = moments.dropna()[:100].astype(str)
    if moments.dtype.kind == "O" and first.str.contains(r"\d{4}-\d\d-\d\d").any():
        moments = pd.to_datetime(moments, format="ISO8601", utc=True, errors="coerce")
    if moments.dtype.kind in "mM":
        return moments.rank(method="min").to_numpy()
    convert = "Timestamps must look like 2026-01-31 13:01:00, or come from pd.to_datetime."
    return order.decode([], "values that are not numbers", f"{_ORDER_REMEDY} {convert}", {})[0]


def _clean_order(rows: Rows, seen: Mask) -> NDArray[np.float64]:
    """Return the positions of the rows that hold a response."""
    order = rows.columns["order"]
    position = _positions(order)
    order.refuse(seen & ~np.isfinite(position), "responses without a position", _ORDER_REMEDY)
    rank, distinct = pd.factorize(position)
    key = rows.p.astype(np.int64) * len(distinct) + rank
    if _has_repeats(key[seen]):
        order.refuse(
            seen & pd.Index(np.where(seen, key, -1)).duplicated(keep=False),
            "positions that occur more than once for a person",
            f"{_ORDER_REMEDY} To break ties by row, use .rank(method='first').",
        )
    return position[seen]
