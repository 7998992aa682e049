"""A user's table, from whatever source, and what its format says about its cells."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.reading.column import (
    BLANK_TEXT,
    DECLARED_MISSING,
    SCORE_WORDS,
    Column,
    Mask,
    as_typed,
    canonical,
)
from bayes_srt.reading.header import WAREHOUSE, find_column, no_column

_LABELS = SCORE_WORDS | {"yes": 1, "no": 0}

type Tables = dict[str, "Table"]


@dataclass(frozen=True, eq=False)
class Table:
    """A frame whose index numbers or names its rows as the user would."""

    frame: pd.DataFrame
    from_text: bool = False  # then the format has no types, and labels are text
    row_word: str = "row"
    decimal_comma: bool = False  # whether the separator suggests one
    value_labels: Mapping[Any, Mapping[Any, str]] = field(default_factory=dict)
    declared: Mapping[Any, list[Any]] = field(default_factory=dict)  # codes for missing

    def find(self, role: str, name: Hashable) -> int | None:
        """Find the column for an argument of the reader."""
        other = [WAREHOUSE[role]] if name == role and role in WAREHOUSE else []
        return find_column(self.frame.columns, name, *other)

    def require(self, role: str, name: Hashable) -> int:
        """Find it, or say what there is instead."""
        if (position := self.find(role, name)) is None:
            raise no_column(self.frame.columns, role, name)
        return position

    def column(self, position: int, named: Iterable[Any] = (), scores: bool = False) -> Column:
        """Take a column. The file's missing codes apply, but to values that the user ``named``."""
        values = as_typed(self.frame.iloc[:, position])
        described = values.name in self.value_labels or values.name in self.declared
        if described and (swaps := self._swaps(values.name, {*canonical(named)}, scores)):
            values = values.astype(object).replace(swaps).infer_objects()
        return Column(values, f"Column {quote(values.name)}", self.place, self.decimal_comma)

    def _swaps(self, name: Hashable, own: set[str], scores: bool) -> dict[Any, Any]:
        def is_named(value: Any) -> bool:
            return canonical([value])[0] in own

        labels = self.value_labels.get(name, {})
        # A label stands in for its code where the user goes by it, or where 0 is called "correct".
        said = zip(canonical(labels.values()).map(_LABELS), labels, strict=True)
        reverse = scores and any(score in (0, 1) and score != code for score, code in said)
        swaps = {code: label for code, label in labels.items() if reverse}
        swaps |= dict.fromkeys(self.declared.get(name, []), DECLARED_MISSING)
        swaps |= {code: label for code, label in labels.items() if own and is_named(label)}
        return {code: new for code, new in swaps.items() if not (own and is_named(code))}

    def place(self, row: int) -> str:
        """Say where a row is."""
        return f"in {self.row_word} {quote(self.frame.index[row])}"

    def label_values(self, position: int) -> pd.Series:
        """Take a column of labels, among which the file's missing codes are blanks."""
        values = self.frame.iloc[:, position]
        declared = self.declared.get(values.name)
        return values.mask(values.isin(declared)) if declared else values

    def others(self, used: list[int]) -> pd.DataFrame:
        """Take all columns but some."""
        return self.frame.iloc[:, np.setdiff1d(range(self.frame.shape[1]), used)]

    def filled(self, positions: list[int]) -> Mask:
        """Mark the rows that have anything in some columns."""
        filled = np.zeros(len(self.frame), bool)
        for position in positions:
            values = self.frame.iloc[:, position]
            filled |= values.notna().to_numpy()
            if filled.all():
                break
        return filled

    def matches(self, where: Mapping[Hashable, list[Any]]) -> Mask:
        """Mark the rows that have one of the listed values, or value labels, in each column."""
        kept = np.ones(len(self.frame), bool)
        for name, listed in where.items():
            column = self.column(self.require("where", name), listed)
            marks = {value: column.equal(value) for value in listed}
            if absent := [value for value, mark in marks.items() if not mark.any()]:
                labels = self.value_labels.get(column.values.name, {})
                found = [labels.get(v, v) for v in column.values.dropna().drop_duplicates()]
                raise DataError(
                    f"{column.name} has no {name_labels(absent)}. In `where`, name some of its "
                    f"values: {name_labels(found, shown=20) or 'it is empty'}."
                )
            kept &= np.any(list(marks.values()), axis=0)
        if where and not kept.any():
            raise DataError("No row meets all of `where`. Leave one of its columns out.")
        return kept

    def keep(self, rows: Mask) -> Self:
        """Keep some rows."""
        return self if rows.all() else replace(self, frame=self.frame[rows])

    def below_header(self) -> Self:
        """Drop a survey export's question texts and import ids: words above columns of numbers."""
        top = self.frame[:50].select_dtypes(exclude="number")
        if top.empty or any(str(cell).isdecimal() for cell in top.iloc[0]):
            return self
        cells = canonical(top.to_numpy(object).ravel()).to_numpy().reshape(top.shape)
        number = pd.notna(pd.to_numeric(cells.ravel(), errors="coerce")).reshape(top.shape)
        word = ~(number | np.isin(cells, BLANK_TEXT))
        for n in 2, 1:
            # A real response has a number, or shares its person or item with another.
            own = word[:n] & ~(cells[:n, None] == cells[None, n:]).any(axis=1)
            described = (own & number[n:].any(axis=0)).sum(axis=1) >= 2
            most = own.sum(axis=1) > self.frame.shape[1] / 2
            if (
                len(top) > n
                and (described & most).all()
                and not (number[:n] | word[:n] ^ own).any()
            ):
                return replace(self, frame=self.frame[n:])
        return self


def numbered(frame: pd.DataFrame, axis: int = 0) -> pd.DataFrame:
    """Count a file's unnamed rows or columns from 1."""
    labels = frame.axes[axis]
    unnamed = isinstance(labels, pd.RangeIndex) and labels.name is None and labels.start == 0
    return frame.set_axis(labels + 1, axis=axis) if unnamed else frame
