"""Opening a file by its extension, with the library for its format."""

import json
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.labels import header_key
from bayes_srt.reading.archives import PACKED, check_bytes, unpacked
from bayes_srt.reading.delimited import read_delimited
from bayes_srt.reading.header import TITLE_LINES, Wanted, find_header
from bayes_srt.reading.r_files import read_r
from bayes_srt.reading.table import Table, Tables, numbered

type Source = str | PathLike[str] | pd.DataFrame


def open_table(source: Source, wanted: Wanted, name: str | None, encoding: str) -> Table:
    """Read a source's one table, or the sheet, R object or archived file of some name."""
    if isinstance(source, pd.DataFrame):
        return _tidy(Table(source), wanted)
    if not isinstance(source, str | PathLike):
        raise TypeError(
            "`source` must be a path, a pandas DataFrame or a pair of those; got "
            f"{type(source).__name__}. For arrays, use ResponseData.from_arrays."
        )
    path = Path(source).expanduser()
    check_bytes(path, path.stat().st_size)
    if (suffix := path.suffix.lower()) in (".mat", ".pkl", ".pickle", ".h5", ".tar", ".tgz", ".7z"):
        raise DataError(f"{suffix} files are not read. Load the table, and pass it as a DataFrame.")
    if suffix in PACKED:
        with _blaming(path), unpacked(path, name) as inner:
            own = None if name is None else name.split(inner.name)[-1].removeprefix("$")
            return open_table(inner, wanted, own or None, encoding)
    if suffix not in _READERS:
        frame, separator = read_delimited(path, wanted, encoding)
        table = Table(frame, from_text=True, row_word="line", decimal_comma=separator == ";")
        return _tidy(table, wanted)
    # pandas warns of its own use of calamine, and rdata of classes such as tibble.
    with _blaming(path), warnings.catch_warnings(action="ignore"):
        tables = _READERS[suffix](path, wanted, encoding)
    return _tidy(_choose(tables, name, wanted, path), wanted)


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except (DataError, ImportError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library has errors of its own
        raise DataError(
            f"{path.name} cannot be read as a {path.suffix} file ({error}). Check that it is "
            "whole, and that its extension is the right one."
        ) from error


def _tidy(table: Table, wanted: Wanted) -> Table:
    """Make columns of any wanted levels of the index, and drop a header's further rows."""
    frame = table.frame
    columns = set(map(header_key, frame.columns))
    named = [n for n in frame.index.names if n and wanted(n) and header_key(n) not in columns]
    return (replace(table, frame=frame.reset_index(named)) if named else table).below_header()


def _choose(tables: Tables, name: str | None, wanted: Wanted, path: Path) -> Table:
    if not tables:
        raise DataError(f"{path.name} holds no table. Save the responses as a sheet or data frame.")
    if name is None:
        fitting = [key for key, t in tables.items() if sum(map(wanted, t.frame.columns)) > 1]
        fitting = fitting or list(tables)
    else:
        fitting = [name] if name in tables else [k for k in tables if k.endswith(f"${name}")]
    if len(fitting) == 1:
        return tables[fitting[0]]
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
        path, None, header=None, dtype=object, keep_default_na=False, engine="calamine"
    )
    tables: Tables = {}
    for name, cells in sheets.items():
        if len(cells) > 1:
            cells = cells.map(_as_text).astype("str")
            line = find_header(cells[:TITLE_LINES].to_numpy().tolist(), wanted)[0]
            frame = cells.set_axis(cells.iloc[line].tolist(), axis=1)[line + 1 :]
            tables[name] = Table(frame.mask(frame == "").set_axis(frame.index + 1), from_text=True)
    return tables


def _as_text(cell: Any) -> str:
    """Write a cell. Excel keeps 15 digits, so a longer number must not pass for a whole label."""
    if type(cell) is int and cell >= 1e15:
        return f"{cell:.14e}"
    return "" if pd.isna(cell) else str(cell).removesuffix(" 00:00:00")


def _arrow(path: Path, *_: Any) -> Tables:
    parquet = path.suffix.lower() in (".parquet", ".pq")
    table = pyarrow.parquet.read_table(path) if parquet else pa.ipc.open_file(path).read_all()
    # Beside a null, long whole numbers would become floats, and lose their last digits.
    exact = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    return {path.stem: Table(numbered(table.to_pandas(types_mapper=exact.get)))}


def _json(path: Path, _: Wanted, encoding: str) -> Tables:
    text = path.read_text(encoding).lstrip("\ufeff")
    if path.suffix.lower() != ".json":
        text = f"[{','.join(line for line in text.split('\n') if line.strip())}]"
    return _json_tables(path.stem, json.loads(text))


def _json_tables(name: str, value: Any) -> Tables:
    """Find the arrays of objects, or else take the value as columns by name."""
    if isinstance(value, list) and all(isinstance(row, dict) for row in value):
        return {name: Table(numbered(pd.DataFrame(value, dtype=object)))} if value else {}
    if not isinstance(value, dict):
        return {}
    inner = {k: t for key, v in value.items() for k, t in _json_tables(f"{name}${key}", v).items()}
    if inner or not all(isinstance(column, list | dict) for column in value.values()):
        return inner
    return {name: Table(numbered(pd.DataFrame(value, dtype=object)))}


def _readstat(path: Path, *_: Any) -> Tables:
    """Read a file of SPSS, Stata or SAS."""
    kind = {".zsav": "sav", ".xpt": "xport"}.get(suffix := path.suffix.lower(), suffix[1:])
    options = {} if kind in ("xport", "por") else {"user_missing": True}
    frame, about = getattr(_extra("pyreadstat", "spss"), f"read_{kind}")(path, **options)
    labels, declared = about.variable_value_labels, dict[Hashable, Any]()
    for name, letters in about.missing_user_values.items():  # Stata and SAS show them as .a
        dotted = {letter: f".{letter}" for letter in letters}
        frame[name], declared[name] = frame[name].replace(dotted), list(dotted.values())
        labels[name] = {dotted.get(code, code): text for code, text in labels.get(name, {}).items()}
    for name, ranges in about.missing_ranges.items():
        values = frame[name].dropna().drop_duplicates()
        declared[name] = [v for r in ranges for v in values[values.between(r["lo"], r["hi"])]]
    single = [name for name, stored in about.readstat_variable_types.items() if stored == "float"]
    frame = frame.astype({name: "float32" for name in single if name not in declared})
    return {path.stem: Table(numbered(frame), value_labels=labels, declared=declared)}


_READERS: dict[str, Callable[[Path, Wanted, str], Tables]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _excel),
    **dict.fromkeys([".parquet", ".pq", ".feather", ".arrow", ".ipc"], _arrow),
    **dict.fromkeys([".json", ".jsonl", ".ndjson"], _json),
    **dict.fromkeys([".sav", ".zsav", ".por", ".dta", ".sas7bdat", ".xpt"], _readstat),
    **dict.fromkeys([".rds", ".rda", ".rdata"], read_r),
}
