"""A delimited text file to a DataFrame, with labels as typed and rows numbered by line."""

import csv
import warnings
from collections.abc import Hashable, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import pandas as pd

from bayes_srt.data.errors import DataError

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50


def header_key(name: Hashable) -> str:
    """Reduce a column name to what matters: not its case, nor spaces around it."""
    return str(name).strip().casefold()


def read_table(
    path: Path, labels: Sequence[Hashable], values: Sequence[Hashable], encoding: str
) -> pd.DataFrame:
    """Read the table whose header names the given columns. Labels come back as text."""
    options: dict[str, Any] = {
        "encoding": encoding,
        "header": None,
        "skip_blank_lines": False,
        "keep_default_na": False,
    }
    try:
        top = pd.read_csv(
            path, sep="\x1f", names=["line"], nrows=_TITLE_LINES, quoting=3, dtype=str, **options
        )
        line, separator, header = _find_header(top["line"].tolist(), [*labels, *values])
        numeric = {header_key(name) for name in values}
        is_value = [header_key(name) in numeric for name in header]
        as_text = [separator == ";" or not value for value in is_value]
        # Text among the numbers is dealt with later, row by row.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            frame = pd.read_csv(
                path,
                sep=separator,
                skiprows=line,
                names=range(len(header) + 1),  # the last is for a separator that ends the line
                dtype={k: str for k in range(len(header)) if as_text[k]},
                na_values={
                    k: ["", "NA"] if value else [""] for k, value in enumerate([*is_value, False])
                },
                skipinitialspace=True,
                **options,
            )
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not text in the encoding {encoding!r}. Save it as CSV UTF-8, "
            "or name its encoding, such as encoding='cp1252' or 'utf-16'."
        ) from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise DataError(
            f"{path.name} cannot be read as a table ({str(error).strip()}). Give every line the "
            "header's columns, and put quotes around values that contain the separator."
        ) from error

    # pandas makes an index of what it has no names for.
    surplus = frame.pop(len(header)).notna().to_numpy() | (frame.index != pd.RangeIndex(len(frame)))
    if surplus.any():
        raise DataError(
            f"Line {line + 1 + surplus.argmax()} of {path.name} has more values than the header. "
            "Name every column, and put quotes around values that contain the separator."
        )
    frame.index = pd.RangeIndex(line + 1, line + 1 + len(frame))
    if separator == ";":
        for k in compress(range(len(header)), is_value):
            frame[k] = _with_decimal_points(frame[k].str.strip(), header[k])
    return frame.set_axis(header, axis=1)


def _with_decimal_points(text: pd.Series, name: str) -> pd.Series:
    """Convert the numbers of a spreadsheet that may use a decimal comma."""
    dotted = text[text.str.contains(".", regex=False)]
    # Three fixed decimals would leave no value without a point.
    if (
        len(dotted)
        and dotted.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").all()
        and text.str.fullmatch(r"\d{3}").any()
    ):
        raise DataError(
            f"In column {name!r}, the point of {dotted.iloc[0]!r} in line {dotted.index[0]} may "
            "separate thousands or decimals. Save the file without thousands separators."
        )
    return text.str.replace(r"^(-?\d*),(\d+)$", r"\1.\2", regex=True)


def _find_header(lines: list[str], wanted: list[Hashable]) -> tuple[int, str, list[str]]:
    """Return the number, separator and names of the line that is most like the header."""
    keys = {header_key(name) for name in wanted}
    candidates = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(lines, start=1)
        for separator in _SEPARATORS
        if line.strip()
    ]
    if not candidates:
        raise DataError("The file is empty. It needs a header and one line per response.")
    return max(candidates, key=lambda c: (len(keys & set(map(header_key, c[2]))), len(c[2])))
