"""A delimited text file to a DataFrame of text as typed, with rows numbered by line."""

import csv
import re
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from bayes_srt.data.errors import DataError
from bayes_srt.reading.header import TITLE_LINES, Wanted, find_header

_SEPARATORS = "\t;|, "  # a comma may be a decimal mark, and a space may be anything


def read_delimited(path: Path, wanted: Wanted, encoding: str) -> tuple[pd.DataFrame, str]:
    """Return the table below the header, with nothing but empty cells as NaN, and its separator."""
    try:
        with path.open(encoding=encoding) as file:
            top = [line.lstrip("\ufeff").rstrip("\n") for line in islice(file, TITLE_LINES)]
        separator, skipped, header = _dialect(top, wanted)
        frame = pd.read_csv(
            path,
            sep=separator,
            skiprows=skipped,
            names=range(len(header) + 1),  # the last is for a separator that ends the line
            dtype="large_string[pyarrow]",  # several times as fast as "str"
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            encoding=encoding,
        )
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not text in the encoding {encoding!r}. Save it as CSV UTF-8, or name "
            "its encoding: encoding='cp1252' for Excel's plain CSV in western Europe and the "
            "Americas, or 'utf-16' for its Unicode text. A file that is no text needs the "
            "extension of its format, such as .xlsx or .gz."
        ) from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise DataError(
            f"{path.name} cannot be read as a table ({str(error).strip()}). Give every line the "
            "header's columns, and put quotes around values that contain the separator."
        ) from error

    # pandas makes an index of what it has no names for.
    surplus = frame.pop(len(header)).notna().to_numpy() | (
        not isinstance(frame.index, pd.RangeIndex)
    )
    if surplus.any():
        raise DataError(
            f"Line {skipped + 1 + surplus.argmax()} of {path.name} has more values than the "
            "header. Name every column, and put quotes around values that contain the separator."
        )
    frame = frame.astype("str").set_axis(frame.index + skipped + 1)
    _refuse_open_quote(path, frame, separator, skipped)
    return frame.set_axis(header, axis=1), separator


def _dialect(lines: list[str], wanted: Wanted) -> tuple[str, int, list[str]]:
    """Find the separator, the number of the header's line, and the header."""

    def split(separator: str) -> list[list[str]]:
        return [next(csv.reader([s], delimiter=separator, skipinitialspace=True)) for s in lines]

    def merit(separator: str) -> tuple[int, bool]:
        rows = [row for row in split(separator) if row] or [[separator]]
        return find_header(rows, wanted)[1], np.median([len(row) for row in rows]) > 1

    used = [separator for separator in _SEPARATORS if any(separator in s.strip() for s in lines)]
    separator = max(used, key=merit, default=",")
    rows = split(separator)
    line = find_header(rows, wanted)[0]
    header, below = rows[line], [row for row in rows[line + 1 :] if any(row)]
    # R's write.table leaves out the header's cell above the row names. Decimal commas among
    # commas would look the same.
    if (
        separator != ","
        and all(len(row) == len(header) + 1 for row in below)
        and any(row[-1] for row in below)
        and (all(s.startswith('"') for s in lines[line + 1 :]) or below[0][0] == "1")
        and len({row[0] for row in below}) == len(below)
    ):
        header = ["", *header]
    return separator, line + 1, header


def _refuse_open_quote(path: Path, frame: pd.DataFrame, separator: str, skipped: int) -> None:
    with path.open("rb") as file:
        breaks = sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
        file.seek(-1, 2)
        if breaks + (file.read() != b"\n") == skipped + len(frame):
            return
    full_line = rf"\n(?:[^\n]*{re.escape(separator)}){{{frame.shape[1] - 1}}}"
    for _, cells in frame.items():
        if (swallowed := cells.str.contains(full_line)).any():
            raise DataError(
                f"In {path.name}, a quote that opens in line {swallowed.idxmax()} takes in the "
                "lines below it. Close it, or take it out."
            )
