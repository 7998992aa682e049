"""A user's table, from whatever source, and what its format says about its cells."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.column import DECLARED_MISSING, Column
from bayes_srt.data.errors import quote
from bayes_srt.data.header import WAREHOUSE, find_column, no_column
from bayes_srt.data.labels import number_labels


@dataclass(frozen=True, eq=False)
class Table:
    """A frame whose index numbers or names its rows as the user would."""

    frame: pd.DataFrame
    from_text: bool = False  # then the format has no types, and labels are text
    row_word: str = "row"
    decimal_comma: bool = False  # whether the separator suggests one
    value_labels: Mapping[Hashable, Mapping[Any, str]] = field(default_factory=dict)

    def find(self, role: str, name: Hashable) -> int | None:
        """Find the column for an argument of the reader."""
        other = [WAREHOUSE[role]] if name == role and role in WAREHOUSE else []
        return find_column(self.frame.columns, name, *other)

    def require(self, role: str, name: Hashable) -> int:
        """Find it, or say what there is instead."""
        if (position := self.find(role, name)) is None:
            raise no_column(self.frame.columns, role, name)
        return position

    def column(self, position: int) -> Column:
        """Take a column, whose faults are pointed at by row."""
        values = self.frame.iloc[:, position]
        return Column(values, f"Column {quote(values.name)}", self.place, self.decimal_comma)

    def place(self, row: int) -> str:
        """Say where a row is."""
        return f"in {self.row_word} {quote(self.frame.index[row])}"

    def labels(self, position: int) -> tuple[NDArray[np.int32], pd.Index]:
        """Find each row's position among a column's labels; see `number_labels`."""
        values = self.frame.iloc[:, position]
        if values.dtype.kind == "f":
            values = values.mask(values == DECLARED_MISSING)
        return number_labels(values, self.from_text)

    def filled(self, positions: list[int]) -> NDArray[np.bool_]:
        """Mark the rows that have anything in some columns."""
        filled = np.zeros(len(self.frame), bool)
        for position in positions:
            values = self.frame.iloc[:, position]
            filled |= values.notna().to_numpy()
            if filled.all():
                break
        return filled

    def keep(self, rows: NDArray[np.bool_]) -> Self:
        """Keep some rows."""
        return self if rows.all() else replace(self, frame=self.frame[rows])


def numbered(frame: pd.DataFrame, axis: int = 0) -> pd.DataFrame:
    """Count a file's unnamed rows or columns from 1."""
    labels = frame.axes[axis]
    unnamed = isinstance(labels, pd.RangeIndex) and labels.name is None and labels.start == 0
    return frame.set_axis(labels + 1, axis=axis) if unnamed else frame
