"""Values as the user gave them: turning them into numbers, and pointing at the bad ones."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bayes_srt.data.errors import SHOWN, DataError, first_few, quote

# It stands for a code that the file itself declares as missing.
DECLARED_MISSING = float(np.finfo(float).min)
BLANK_TEXT = ("", "na", "n/a", "#n/a", "#null!", "nan", "<na>", "null", "none", ".")
_GROUPED = r"[1-9]\d{{0,2}}(\{}\d{{3}})+"


@dataclass(frozen=True)
class Column:
    """Values, what to call them in a message, and a function that says where a row is."""

    values: pd.Series
    name: str
    place: Callable[[int], str]
    decimal_comma: bool = False

    def take(self, rows: NDArray[np.intp]) -> Self:
        """Keep the rows at some positions."""
        return replace(self, values=self.values.iloc[rows], place=lambda k: self.place(rows[k]))

    def refuse(self, bad: NDArray[np.bool_], fault: str, remedy: str) -> None:
        """Raise an error that shows the first few bad values, if there are any."""
        if not bad.any():
            return
        rows = np.flatnonzero(bad)
        shown = [
            f"{'blank' if pd.isna(value) else quote(value)} {self.place(row)}"
            for row, value in zip(rows[:SHOWN], self.values.iloc[rows[:SHOWN]], strict=True)
        ]
        raise DataError(f"{self.name} has {fault}: {first_few(shown, len(rows))}. {remedy}")

    def without_words(self, codes: Sequence[Any]) -> tuple[Self, NDArray[np.bool_]]:
        """Blank the missing codes that are text, and mark their rows."""
        words = [code.strip().lower() for code in codes if isinstance(code, str)]
        if not words or self.values.dtype.kind != "O":
            return self, np.zeros(len(self.values), bool)
        coded = self.values.astype("str").str.strip().str.lower().isin(words).to_numpy()
        return replace(self, values=self.values.mask(coded)), coded

    def decode(
        self, codes: Sequence[Any], fault: str, remedy: str, words: Mapping[str, str]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Convert to floats, with NaN for blanks and missing codes, and mark the codes."""
        column, coded = self.without_words(codes)
        numbers = column.numbers(fault, remedy, words)
        listed = pd.to_numeric(pd.Series(codes, dtype=object), errors="coerce").dropna()
        for code in [*listed, DECLARED_MISSING]:
            coded = coded | (numbers == code)
        return np.where(coded, np.nan, numbers) if coded.any() else numbers, coded

    def numbers(self, fault: str, remedy: str, words: Mapping[str, str]) -> NDArray[np.float64]:
        """Convert to floats, with NaN for blanks."""
        if self.values.dtype.kind in "biuf":
            return self.values.to_numpy(dtype=float, na_value=np.nan)
        if self.values.dtype.kind == "m":
            raise DataError(f"{self.name} holds timedeltas. Convert it with .dt.total_seconds().")
        text = self.values.astype("str")
        if self.decimal_comma:
            self._refuse_grouping(text, ".")
        with suppress(pa.ArrowInvalid):
            return _floats(text)

        codes, found = pd.factorize(text)
        distinct = pd.Series(found).str.strip().str.lower().replace(dict(words))
        distinct = distinct.mask(distinct.isin(BLANK_TEXT))
        if not self.decimal_comma and distinct.str.contains(",", regex=False).any():
            self._refuse_grouping(text, ",")
        distinct = distinct.str.replace(r"^([-+]?\d*),(\d+(e[-+]?\d+)?)$", r"\1.\2", regex=True)
        try:
            return np.append(_floats(distinct), np.nan)[codes]
        except pa.ArrowInvalid:
            numbers = pd.to_numeric(distinct, errors="coerce").astype(float)
            self.refuse(np.append(numbers.isna() & distinct.notna(), False)[codes], fault, remedy)
            return np.append(numbers, np.nan)[codes]

    def _refuse_grouping(self, text: pd.Series, mark: str) -> None:
        """Stop at a mark that is not the file's usual one, if it may separate thousands."""
        marked = text.str.contains(mark, regex=False).to_numpy()
        if not (
            marked.any() and text[marked].str.strip().str.fullmatch(_GROUPED.format(mark)).all()
        ):
            return
        # Three fixed decimals would leave no value without a point.
        if mark == "," or text.str.strip().str.fullmatch(r"\d{3}|\d+,\d+").any():
            self.refuse(
                marked,
                f"a {mark!r} that may separate thousands or decimals",
                "Save the file without thousands separators, or with a decimal point and commas.",
            )


def _floats(text: pd.Series) -> NDArray[np.float64]:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
