"""Tables as CSV files that a spreadsheet opens safely."""

from pathlib import Path
from typing import Any

import pandas as pd

from bayes_srt.storage.atomic import replacing


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table with its index, and with an apostrophe before text that could be a formula."""
    frame = table.reset_index().rename(columns=_as_text)
    for name in frame.columns[[dtype.kind == "O" for dtype in frame.dtypes]]:
        frame[name] = frame[name].map(_as_text)
    with replacing(path) as draft:
        frame.to_csv(draft, index=False, encoding="utf-8-sig")  # by the mark, Excel knows UTF-8


def _as_text(cell: Any) -> Any:
    risky = isinstance(cell, str) and cell.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{cell}" if risky else cell
