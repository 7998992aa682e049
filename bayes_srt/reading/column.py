"""Values as the user gave them: finding codes, making numbers, and pointing at the bad ones."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bayes_srt.data.errors import SHOWN, DataError, first_few, quote
from bayes_srt.data.labels import spelling

type Mask = NDArray[np.bool_]

# It stands for a code that the file itself declares as missing.
DECLARED_MISSING = float(np.finfo(float).min)
BLANK_TEXT = ("", "na", "n/a", "#n/a", "#null!", "nan", "<na>", "null", "none", ".")
SCORE_WORDS = {"1": 1, "correct": 1, "right": 1, "0": 0, "incorrect": 0, "wrong": 0}
_NUMBER = re.compile(r"^\+?(-?)0*(\d+)(?:[.,](\d*?)0*)?$")
_FLOAT = re.compile(r"-?(\d*\.?\d+(e[-+]?\d+)?|inf)")
_GROUPED = r"[1-9]\d{{0,2}}(\{}\d{{3}})+"


def literal(values: Iterable[Any]) -> pd.Series:
    """Write values so that " B" and "b" come out alike, and so do 1, "1.0" and True."""
    return pd.Series(list(map(_literal, values)), dtype=object)


def canonical(values: Iterable[Any]) -> pd.Series:
    """Do that, and write every number in one way: "01,50" as 1.5."""
    return pd.Series([_NUMBER.sub(_plainly, _literal(value)) for value in values], dtype=object)


def _literal(value: Any) -> str:
    if not isinstance(value, str) and pd.isna(value) is True:
        return ""
    text = normalize("NFC", str(value).strip().lower()).replace("−", "-")
    return {"true": "1", "false": "0"}.get(text) or spelling(text)


def _plainly(number: re.Match[str]) -> str:
    return f"{number[1]}{number[2]}.{number[3] or ''}".removesuffix(".")


def as_typed(values: pd.Series) -> pd.Series:
    """Give 32-bit floats the decimals that they stand for: 999.9, and not 999.90002."""
    if values.dtype.kind != "f" or values.dtype.itemsize > 4:
        return values
    text = pa.array(values.to_numpy(np.float32, na_value=np.nan)).cast(pa.string())
    return pd.Series(_floats(text), values.index, name=values.name)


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

    def without(self, rows: Mask) -> Self:
        """Blank some rows."""
        return replace(self, values=self.values.mask(rows)) if rows.any() else self

    def refuse(self, bad: Mask, fault: str, remedy: str) -> None:
        """Raise an error that shows the first few bad values, if there are any."""
        if not bad.any():
            return
        rows = np.flatnonzero(bad)
        shown = [
            f"{'blank' if pd.isna(value) else quote(value)} {self.place(row)}"
            for row, value in zip(rows[:SHOWN], self.values.iloc[rows[:SHOWN]], strict=True)
        ]
        raise DataError(f"{self.name} has {fault}: {first_few(shown, len(rows))}. {remedy}")

    @cached_property
    def distinct(self) -> tuple[NDArray[np.intp], pd.Series]:
        """Each row's position among the values that occur, and those in `literal` form."""
        try:
            at, found = pd.factorize(self.values)
        except TypeError:  # lists, as in JSON
            at, found = pd.factorize(self.values.astype("str"))
        return at, literal([*found.tolist(), None])

    def among(self, codes: Iterable[Any]) -> Mask:
        """Mark the rows that have one of some values, however it is spelled."""
        if not (codes := list(codes)):
            return np.zeros(len(self.values), bool)
        if self.values.dtype == np.float64:  # which may have a million values to spell
            written = canonical(codes)
            numbers = [
                float(code or "nan") for code in written if not code or _FLOAT.fullmatch(code)
            ]
            return self.values.isin(numbers).to_numpy()
        at, found = self.distinct
        return canonical(found).isin(canonical(codes)).to_numpy()[at]

    def equal(self, value: Any) -> Mask:
        """Mark the rows with a value as it is spelled, so that 1.10 is not 1.1; or else `among`."""
        at, found = self.distinct
        exact = found.isin(literal([value])).to_numpy()
        return exact[at] if exact.any() else self.among([value])

    def decode(self, fault: str, remedy: str, *lists: list[Any]) -> tuple[Any, ...]:
        """Convert to floats, with NaN for blanks and codes, and mark the rows of each list's."""
        written = [canonical(codes).tolist() for codes in lists]
        numeric = [{code for code in own if _FLOAT.fullmatch(code)} for own in written]
        marks = [self.among({*own} - some) for own, some in zip(written, numeric, strict=True)]
        numbers = self.without(np.any(marks, axis=0)).numbers(fault, remedy)
        marks[0] |= numbers == DECLARED_MISSING
        for mark, own in zip(marks, numeric, strict=True):
            for code in map(float, own):  # which may have passed through a 32-bit float
                mark |= np.isclose(numbers, code, 1e-7, 0) if code % 1 else numbers == code
        coded = np.any(marks, axis=0)
        return np.where(coded, np.nan, numbers) if coded.any() else numbers, *marks

    def numbers(self, fault: str, remedy: str) -> NDArray[np.float64]:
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
        distinct = pd.Series(found).str.strip().str.lower().str.replace("−", "-")
        distinct = distinct.mask(distinct.isin(BLANK_TEXT))
        if distinct.str.contains(",", regex=False).any():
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
        others = r"\d{3}|\d+,\d+" if mark == "." else r"\d{3}" if self.decimal_comma else ".*"
        if text.str.strip().str.fullmatch(others).any():
            self.refuse(
                marked,
                f"a {mark!r} that may separate thousands or decimals",
                "Save the file without thousands separators, or with a decimal point and commas.",
            )


def _floats(text: Any) -> NDArray[np.float64]:
    return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
