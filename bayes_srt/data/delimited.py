"""A delimited text file to a DataFrame, with labels as typed and rows numbered by line."""

import csv
import lzma
import mmap
import re
import zlib
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from bayes_srt.data.errors import DataError
from bayes_srt.data.header import TITLE_LINES, Wanted, find_header, header_key

_SEPARATORS = "\t;|, "  # a comma may be a decimal mark, and a space may be anything
_AS_TYPED = {"header": None, "skip_blank_lines": False, "keep_default_na": False, "dtype": str}
_PLAIN = (".csv", ".tsv", ".txt", ".dat")


class Dialect(NamedTuple):
    """How a file is laid out."""

    separator: str
    skipped: int  # lines, of which the header is the last
    header: list[str]
    width: int  # of the first lines below it, with any separator that ends them


def read_delimited(path: Path, wanted: Wanted, encoding: str) -> tuple[pd.DataFrame, str]:
    """Return the table below the header, with nothing but empty cells as NaN, and its separator."""
    try:
        top = pd.read_csv(
            path,
            sep="\x1f",
            names=["line"],
            nrows=TITLE_LINES,
            quoting=csv.QUOTE_NONE,
            encoding=encoding,
            **_AS_TYPED,
        )
        dialect = _dialect(top["line"].tolist(), wanted)
        frame = _read_regular(path, dialect, encoding, wanted.numeric)
        if frame is None:
            frame = _read_irregular(path, dialect, encoding)
    except UnicodeError as error:
        raise DataError(
            f"{path.name} is not text in the encoding {encoding!r}. Save it as CSV UTF-8, or name "
            "its encoding: encoding='cp1252' for Excel's plain CSV in western Europe and the "
            "Americas, or 'utf-16' for its Unicode text."
        ) from error
    except (pd.errors.ParserError, csv.Error) as error:
        raise DataError(
            f"{path.name} cannot be read as a table ({str(error).strip()}). Give every line the "
            "header's columns, and put quotes around values that contain the separator."
        ) from error
    except DataError:
        raise
    except (EOFError, OSError, ValueError, BadZipFile, lzma.LZMAError, zlib.error) as error:
        raise DataError(
            f"{path.name} cannot be read ({error}). Check that it is whole, and that an archive "
            "holds one table."
        ) from error

    width = len(dialect.header)
    # pandas makes an index of what it has no names for.
    surplus = frame.index != pd.RangeIndex(len(frame))
    for _, beyond in frame.iloc[:, width:].items():
        surplus |= beyond.notna().to_numpy()
    if surplus.any():
        raise DataError(
            f"Line {dialect.skipped + 1 + surplus.argmax()} of {path.name} has more values than "
            "the header. Name every column, and put quotes around values that contain the "
            "separator."
        )
    frame.index = pd.RangeIndex(len(frame)) + dialect.skipped + 1
    return frame.iloc[:, :width].set_axis(dialect.header, axis=1), dialect.separator


def _dialect(lines: list[str], wanted: Wanted) -> Dialect:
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
    return Dialect(separator, line + 1, header, max(map(len, [header, *below[:1]])))


def _read_regular(
    path: Path, dialect: Dialect, encoding: str, numeric: set[str]
) -> pd.DataFrame | None:
    """Read a file in which each line is a full row, several times as fast as pandas keeps text."""
    if path.suffix.lower() not in _PLAIN:
        return None
    names = [str(k) for k in range(dialect.width)]
    floats = {
        str(k): pa.float64()
        for k, name in enumerate(dialect.header)
        if header_key(name) in numeric and dialect.separator != ";"
    }
    try:
        table = pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(
                skip_rows=dialect.skipped, column_names=names, encoding=encoding, block_size=2**22
            ),
            pyarrow.csv.ParseOptions(delimiter=dialect.separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()) | floats,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid:  # a ragged line, or words among the numbers
        return _read_regular(path, dialect, encoding, set()) if floats else None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if content.find(b'"') >= 0:
            # Arrow lets an unclosed quote swallow lines, and takes one after a space as text.
            breaks = sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
            n_lines = breaks + (content[-1:] != b"\n")
            spaced = content.find(f'{dialect.separator} "'.encode(), 0, 2**20) >= 0
            if spaced or n_lines != dialect.skipped + table.num_rows:
                return None
    return table.to_pandas()


def _read_irregular(path: Path, dialect: Dialect, encoding: str) -> pd.DataFrame:
    frame = pd.read_csv(
        path,
        sep=dialect.separator,
        skiprows=dialect.skipped,
        names=range(len(dialect.header) + 1),  # the last is for a separator that ends the line
        na_values=[""],
        skipinitialspace=True,
        encoding=encoding,
        **_AS_TYPED,
    )
    full_line = rf"\n(?:[^\n]*{re.escape(dialect.separator)}){{{len(dialect.header) - 1}}}"
    for _, cells in frame.items():
        if (swallowed := cells.str.contains(full_line).to_numpy()).any():
            line = dialect.skipped + 1 + swallowed.argmax()
            raise csv.Error(f"a quote that opens in line {line} takes in the lines below it")
    return frame
