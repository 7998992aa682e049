"""A delimited text file to a DataFrame, with labels as typed and rows numbered by line."""

import csv
from collections.abc import Hashable, Sequence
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
        frame = pd.read_csv(
            path,
            sep=separator,
            skiprows=line,
            names=range(len(header)),
            dtype={k: str for k in range(len(header)) if not is_value[k]},
            na_values={k: ["", "NA"] if is_value[k] else [""] for k in range(len(header))},
            skipinitialspace=True,
            low_memory=False,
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

    if not isinstance(frame.index, pd.RangeIndex):
        raise DataError(
            f"Line {line + 1} of {path.name} has more values than the header has names. Name every "
            "column, and put quotes around values that contain the separator."
        )
    if separator == ";":  # where spreadsheets write decimal commas
        for k, column in frame.items():
            if is_value[int(str(k))] and column.dtype == "str":
                frame[k] = column.str.replace(",", ".")
    return frame.set_axis(header, axis=1).set_axis(frame.index + line + 1)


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
