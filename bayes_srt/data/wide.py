"""Tables with a row per person: which columns are which item's, and who is in which row."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.data.arrays import match_axis, stack
from bayes_srt.data.attributes import Owners, matching
from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.data.header import PLACEHOLDER, is_pattern, is_unnamed, label_in, no_column
from bayes_srt.data.labels import locate, number_labels, spelling
from bayes_srt.data.rows import Rows, check_items
from bayes_srt.data.rules import Rules
from bayes_srt.data.table import Table

type Found = dict[str, dict[str, int]]  # by role and item label, the position of the column


def wide_rows(
    tables: Mapping[str, Table],
    names: Mapping[str, Hashable],
    chosen: Any,
    covariates: Sequence[Hashable],
    rules: Rules,
) -> tuple[Rows, list[Owners]]:
    """Take the cells of any chosen items, given each role's table and its name or pattern."""
    distinct = dict.fromkeys(tables.values())
    if len(distinct) > 1:
        _check_pair(tables["correct"], tables["rt"], names["person"])
    owners = {table: _owners(table, names["person"], rules) for table in distinct}
    patterns = {
        role: str(names[role]) if is_pattern(names[role]) else PLACEHOLDER for role in tables
    }
    found = {
        role: _candidates(table, role, patterns[role], names["person"], covariates)
        for role, table in tables.items()
    }
    labels = _paired(tables, found, patterns, chosen)
    i, items = number_labels(pd.Series(labels, name="item"), from_text=True)
    check_items(items)

    first, *_ = aligned = _aligned(list(owners.values()))
    by_table = dict(zip(owners, aligned, strict=True))
    frames = {
        role: by_table[table].table.frame.iloc[:, [found[role][label] for label in labels]]
        for role, table in tables.items()
    }
    rows = stack(frames, first.persons, items, first.p, i, rules)
    for role, table in tables.items():
        name = f"`{role}`" if patterns[role] == PLACEHOLDER else f"Column {patterns[role]!r}"
        rows.columns[role] = replace(
            rows.columns[role], name=name, decimal_comma=table.decimal_comma
        )
    return rows, aligned


def _check_pair(scores: Table, times: Table, person: Hashable) -> None:
    """Stop at two long tables, or at labels that would be passed over in matching the rows."""
    if all(table.find("item", "item") is not None for table in (scores, times)):
        raise DataError(
            "A pair is read as scores and times, with a row per person. These have a column "
            "'item', so join them into one DataFrame first."
        )
    if person != "person" or scores.find("person", person) is not None:
        return
    for name, column in scores.frame.items():
        if is_unnamed(name) or (k := times.find("", name)) is None:
            continue
        own, other = (c.dropna().map(spelling) for c in (column, times.frame.iloc[:, k]))
        if len(own) > 1 and own.is_unique and sorted(own) == sorted(other):
            raise DataError(
                f"Both tables have a column {quote(name)} that seems to label the persons. Pass "
                f"person={quote(name)}, so that their rows are matched by it."
            )


def _owners(table: Table, name: Hashable, rules: Rules) -> Owners:
    """Label the rows by the person column, or else by row names, or else by their numbers."""
    frame = table.frame
    position = table.find("person", name) if name == "person" else table.require("person", name)
    filled = table.filled(list(range(frame.shape[1])))
    if position is None and frame.shape[1] and is_unnamed(frame.columns[0]):
        position = 0 if frame.iloc[:, 0].notna().any() else None
    if position is None:
        if table.from_text:  # an empty row may be a person, whom the numbering must not skip
            table = table.keep(np.arange(len(frame)) <= np.flatnonzero(filled).max(initial=-1))
        labels = np.arange(1, len(table.frame) + 1) if table.from_text else frame.index
        column = Table(pd.DataFrame({"index": pd.Index(labels).to_flat_index()}, table.frame.index))
        position = 0
    else:
        column = table = table.keep(filled)
    p, persons = column.labels(position)
    column.column(position).refuse(p < 0, "rows without a label", "Give every row its person.")
    if rules.repeated == "error":
        column.column(position).refuse(
            pd.Index(p).duplicated(keep=False),
            "persons with more than one row",
            "Check that `person` names the right column. To keep one response per person and "
            "item, pass repeated='first' or repeated='last'.",
        )
    return Owners(table, p, persons)


def _aligned(owners: list[Owners]) -> list[Owners]:
    """Put the rows of a second table in the order of the first."""
    first, *others = owners
    for k, (table, p, persons) in enumerate(others):
        rows = match_axis(first.persons[first.p], persons[p], "persons", "rt")
        others[k] = first._replace(table=replace(table, frame=table.frame.iloc[rows]))
    return [first, *others]


def _candidates(
    table: Table, role: str, pattern: str, person: Hashable, covariates: Sequence[Hashable]
) -> dict[str, int]:
    taken = {table.find("person", person), *(k for c in covariates for k in matching(table, c))}
    found: dict[str, int] = {}
    for k, name in enumerate(table.frame.columns):
        if k in taken or is_unnamed(name) or (label := label_in(pattern, name)) is None:
            continue
        if found.setdefault(label, k) != k:
            raise DataError(
                f"Two columns are called {quote(name)}. Give every item a name of its own, in a "
                "header above the values."
            )
    if not found:
        raise no_column(table.frame.columns, role, pattern)
    return found


def _paired(
    tables: Mapping[str, Table], found: Found, patterns: Mapping[str, str], chosen: Any
) -> list[str]:
    """List the items that have a column for every role, and stop at any that has only some."""
    first, *others = found.values()
    for role, own in list(found.items())[1:]:
        cased = {label.casefold(): label for label in first}
        found[role] = {k if k in first else cased.get(k.casefold(), k): v for k, v in own.items()}
    if {*patterns.values()} == {PLACEHOLDER} and others and not first.keys() & found["rt"].keys():
        at = match_axis(pd.Index(list(first)), pd.Index(list(others[0])), "columns", "rt")
        found["rt"] = dict(zip(first, np.array(list(others[0].values()))[at], strict=True))
    labels = [label for label in first if all(label in own for own in found.values())]
    if labels and chosen is not None:
        return [labels[k] for k in np.unique(locate(pd.Index(labels), chosen, "item"))]

    used = [(tables[role], own[label]) for role, own in found.items() for label in labels]
    if len(taken := set(used)) < len(used):
        raise DataError(f"The patterns {patterns} claim the same columns. Choose items with items=")
    shapes = {_shape(label) for label in labels}
    numbered = bool(labels) and all("0" in shape for shape in shapes)
    for role, own in found.items():
        # "Year" is no item beside Y1 and Y2. In a pair of tables, every column should be one.
        shared = sum(table is tables[role] for table in tables.values()) > 1
        lenient = numbered if patterns[role] != PLACEHOLDER else shared and bool(labels)
        strays = [
            tables[role].frame.columns[k]
            for label, k in own.items()
            if (tables[role], k) not in taken and (_shape(label) in shapes or not lenient)
        ]
        if strays:
            raise DataError(
                f"Column {name_labels(strays)} follows {role}={patterns[role]!r}, but its item "
                f"lacks a column for one of {dict(patterns)}. Add or rename that, or list the "
                "items to read with items=..."
            )
    if len(found) == 1 and any("0" in shape for shape in shapes) and not numbered:
        odd = [label for label in labels if "0" not in _shape(label)]
        raise DataError(
            f"It is unclear whether {name_labels(odd)} is an item, as the others have numbers. "
            "List the items to read with items=..."
        )
    return labels


def _shape(label: str) -> str:
    return re.sub(r"\d+", "0", spelling(label).casefold())
