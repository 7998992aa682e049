"""Which columns of a wide table are which item's."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.data.labels import locate, spelling
from bayes_srt.reading.arrays import match_axis
from bayes_srt.reading.attributes import matching
from bayes_srt.reading.header import PLACEHOLDER, is_unnamed, label_in, no_column
from bayes_srt.reading.table import Table

type Found = dict[str, dict[str, int]]  # by role and item label, the position of the column


def candidates(
    table: Table, role: str, pattern: str, person: Hashable, covariates: Sequence[Hashable]
) -> dict[str, int]:
    """Find the columns that follow a pattern, by their item's label."""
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


def paired(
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
