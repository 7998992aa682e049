"""Tables with a row per person, alone or as a pair."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError, quote
from bayes_srt.data.labels import number_labels, spelling
from bayes_srt.reading.arrays import match_axis, stack
from bayes_srt.reading.attributes import Owners
from bayes_srt.reading.column import Column
from bayes_srt.reading.header import PLACEHOLDER, is_pattern, is_unnamed, no_column
from bayes_srt.reading.occasions import repeat_remedy, telling_column
from bayes_srt.reading.patterns import candidates, paired
from bayes_srt.reading.rows import Rows, check_items
from bayes_srt.reading.rules import Rules
from bayes_srt.reading.table import Table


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
    owners = dict(zip(distinct, _chosen_rows(list(distinct), names["person"], rules), strict=True))
    patterns = {
        role: str(names[role]) if is_pattern(names[role]) else PLACEHOLDER for role in tables
    }
    found = {
        role: candidates(table, role, patterns[role], names["person"], [*covariates, *rules.where])
        for role, table in tables.items()
    }
    labels = paired(tables, found, patterns, chosen)
    i, items = number_labels(pd.Series(labels, name="item"), from_text=True)
    check_items(items)

    first, *_ = aligned = _aligned(list(owners.values()))
    by_table = dict(zip(owners, aligned, strict=True))
    frames = {
        role: pd.concat(
            [
                by_table[table]
                .table.column(found[role][label], rules.named(role), role == "correct")
                .values
                for label in labels
            ],
            axis=1,
        )
        for role, table in tables.items()
    }
    rows = stack(frames, first.persons, items, first.p, i, rules)
    used = [k for role, own in found.items() if tables[role] in [*owners][:1] for k in own.values()]
    rows = replace(rows, others=first.table.others(used))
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


def _chosen_rows(tables: list[Table], name: Hashable, rules: Rules) -> list[Owners]:
    """Apply `where` to the tables that have its columns. The other of a pair follows."""
    wheres = [{k: v for k, v in rules.where.items() if t.find("", k) is not None} for t in tables]
    if lacking := [key for key in rules.where if not any(key in own for own in wheres)]:
        raise no_column(tables[0].frame.columns, "where", lacking[0])
    labelled = [_labelled(table, name) for table in tables]
    kept = [table.matches(where) for (table, _), where in zip(labelled, wheres, strict=True)]
    if len(tables) > 1 and rules.where:
        spelled = [labels.values.map(spelling).to_numpy() for _, labels in labelled]
        dropped = [{*own[~rows]} - {*own[rows]} for own, rows in zip(spelled, kept, strict=True)]
        gone = list(dropped[0] | dropped[1])
        kept = [rows & ~np.isin(own, gone) for own, rows in zip(spelled, kept, strict=True)]
    return [
        _owners(table.keep(rows), labels.take(np.flatnonzero(rows)), rules)
        for (table, labels), rows in zip(labelled, kept, strict=True)
    ]


def _labelled(table: Table, name: Hashable) -> tuple[Table, Column]:
    """Label the rows by the person column, or else by row names, or else by their numbers."""
    frame = table.frame
    position = table.find("person", name) if name == "person" else table.require("person", name)
    filled = table.filled(list(range(frame.shape[1])))
    if position is None and frame.shape[1] and is_unnamed(frame.columns[0]):
        position = 0 if frame.iloc[:, 0].notna().any() else None
    if position is not None:
        table = table.keep(filled)
        return table, replace(table.column(position), values=table.label_values(position))
    if table.from_text:  # an empty row may be a person, whom the numbering must not skip
        table = table.keep(np.arange(len(frame)) <= np.flatnonzero(filled).max(initial=-1))
    labels = np.arange(1, len(table.frame) + 1) if table.from_text else frame.index
    index = pd.Series(pd.Index(labels).to_flat_index(), name="index")
    return table, Column(index, "Column 'index'", table.place)


def _owners(table: Table, labels: Column, rules: Rules) -> Owners:
    p, persons = number_labels(labels.values, table.from_text)
    labels.refuse(p < 0, "rows without a label", "Give every row its person.")
    if rules.repeated == "error" and (twice := pd.Index(p).duplicated(keep=False)).any():
        # Scores are columns of few values too.
        others = table.frame.loc[twice, ~table.frame.columns.astype(str).str.contains(r"\d")]
        remedy = repeat_remedy(telling_column(others, p[twice]))
        labels.refuse(twice, "persons with more than one row", remedy)
    return Owners(table, p, persons)


def _aligned(owners: list[Owners]) -> list[Owners]:
    """Put the rows of a second table in the order of the first."""
    first, *others = owners
    for k, (table, p, persons) in enumerate(others):
        rows = match_axis(first.persons[first.p], persons[p], "persons", "rt")
        others[k] = first._replace(table=replace(table, frame=table.frame.iloc[rows]))
    return [first, *others]
