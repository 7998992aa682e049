"""Opening a file by its extension, with the library for its format."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayes_srt.data.column import DECLARED_MISSING
from bayes_srt.data.delimited import read_delimited
from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.header import TITLE_LINES, Wanted, find_header, header_key
from bayes_srt.data.r_files import read_r
from bayes_srt.data.table import Table, numbered

MAX_BYTES = 8 * 10**9

type Source = str | PathLike[str] | pd.DataFrame
type Tables = dict[Hashable, Table]


def open_table(source: Source, wanted: Wanted, name: str | None, encoding: str) -> Table:
    """Read a source's one table, or the sheet or R object of some name."""
    if isinstance(source, pd.DataFrame):
        return _with_index_as_columns(Table(source), wanted)
    if not isinstance(source, str | PathLike):
        raise TypeError(
            "`source` must be a path, a pandas DataFrame or a pair of those; got "
            f"{type(source).__name__}. For arrays, use ResponseData.from_arrays."
        )
    path = Path(source).expanduser()
    if (size := path.stat().st_size) > MAX_BYTES:
        raise DataError(
            f"{path.name} has {size / 1e9:.1f} GB, and the limit is {MAX_BYTES / 1e9:.0f}. "
            "Save the columns that you need as Parquet, or take a sample of the persons."
        )
    if (suffix := path.suffix.lower()) in (".dta", ".sas7bdat", ".json", ".feather", ".mat"):
        raise DataError(
            f"{suffix} files are not read. Open it with pandas, and pass the DataFrame."
        )
    if suffix not in _READERS:
        frame, separator = read_delimited(path, wanted, encoding)
        return Table(frame, from_text=True, row_word="line", decimal_comma=separator == ";")
    try:
        # pandas warns of its own use of calamine, and rdata of classes such as tibble.
        with warnings.catch_warnings(action="ignore"):
            tables = _READERS[suffix](path, wanted, encoding)
    except (ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has errors of its own
        raise DataError(
            f"{path.name} cannot be read as a {path.suffix} file ({error}). Check that it is "
            "whole, and that its extension is the right one."
        ) from error
    return _with_index_as_columns(_choose(tables, name, wanted, path), wanted)


def _with_index_as_columns(table: Table, wanted: Wanted) -> Table:
    frame = table.frame
    columns = set(map(header_key, frame.columns))
    named = [n for n in frame.index.names if n and wanted(n) and header_key(n) not in columns]
    return replace(table, frame=frame.reset_index(named)) if named else table


def _choose(tables: Tables, name: str | None, wanted: Wanted, path: Path) -> Table:
    if not tables:
        raise DataError(f"{path.name} holds no table. Save the responses as a sheet or data frame.")
    if name is None:
        fitting = [t for t in tables.values() if sum(map(wanted, t.frame.columns)) > 1]
        if len(fitting := fitting or list(tables.values())) == 1:
            return fitting[0]
    elif name in tables:
        return tables[name]
    raise DataError(
        f"{path.name} holds the tables {name_labels(list(tables), shown=20)}. "
        "Name the one to read with table=..."
    )


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise ImportError(
            f"This file needs the extra {extra!r}. In bayes_srt's folder, run: "
            f"pip install '.[{extra}]'"
        ) from error


def _excel(path: Path, wanted: Wanted, _: str) -> Tables:
    _extra("python_calamine", "excel")
    sheets = pd.read_excel(
        path, None, header=None, dtype=str, keep_default_na=False, engine="calamine"
    )
    tables: Tables = {}
    for name, cells in sheets.items():
        if len(cells) > 1:
            line = find_header(cells[:TITLE_LINES].fillna("").to_numpy().tolist(), wanted)[0]
            frame = cells.set_axis(cells.iloc[line].fillna("").tolist(), axis=1)[line + 1 :]
            tables[name] = Table(frame.mask(frame == "").set_axis(frame.index + 1), from_text=True)
    return tables


def _parquet(path: Path, *_: Any) -> Tables:
    return {path.stem: Table(numbered(pd.read_parquet(path)))}


def _spss(path: Path, *_: Any) -> Tables:
    frame, about = _extra("pyreadstat", "spss").read_sav(path, user_missing=True)
    for name, ranges in about.missing_ranges.items():
        coded = np.any([frame[name].between(r["lo"], r["hi"]) for r in ranges], axis=0)
        frame[name] = frame[name].mask(
            coded, DECLARED_MISSING if frame[name].dtype.kind == "f" else np.nan
        )
    return {path.stem: Table(numbered(frame), value_labels=about.variable_value_labels)}


_READERS: dict[str, Callable[[Path, Wanted, str], Tables]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _excel),
    **dict.fromkeys([".parquet", ".pq"], _parquet),
    **dict.fromkeys([".sav", ".zsav"], _spss),
    **dict.fromkeys([".rds", ".rda", ".rdata"], read_r),
}
