"""Finding a table's header, and the columns that the user named."""

import re
from collections.abc import Hashable, Mapping, Sequence

import pandas as pd

from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.labels import header_key

TITLE_LINES = 50
PLACEHOLDER = "{item}"
# What the Item Response Warehouse calls the columns.
WAREHOUSE: dict[Hashable, str] = {"person": "id", "correct": "resp"}


def is_pattern(name: Hashable) -> bool:
    """Say whether a name stands for a column per item."""
    return isinstance(name, str) and PLACEHOLDER in name


def is_unnamed(name: Hashable) -> bool:
    """Say whether a column had no name, as R's row names, or was given one for that reason."""
    return re.fullmatch(r"|unnamed:_\d+|\.\.\.\d+", header_key(name)) is not None


def label_in(pattern: str, name: Hashable) -> str | None:
    """Return the item's label as typed, if a column's name follows a pattern."""
    before, after = (
        r"[\s_]+".join(map(re.escape, re.split(r"[\s_]+", part)))
        for part in pattern.strip().split(PLACEHOLDER, 1)
    )
    found = re.fullmatch(rf"{before}\s*(.+?)\s*{after}", str(name).strip(), re.IGNORECASE)
    return found[1] if found else None


class Wanted:
    """The names that the user gave, by which a header is known among other lines."""

    def __init__(self, roles: Mapping[str, Hashable], others: Sequence[Hashable]) -> None:
        names = [*roles.values(), *WAREHOUSE.values(), *others]
        self._keys = {header_key(name) for name in names}
        self._patterns = [str(name) for name in names if is_pattern(name) and name != PLACEHOLDER]

    def __call__(self, cell: Hashable) -> bool:
        """Say whether a cell is one of the names, or follows one of the patterns."""
        return header_key(cell) in self._keys or any(label_in(p, cell) for p in self._patterns)


def find_header(rows: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, int]:
    """Return the position of the row that is most like the header, and its known names' count."""
    known = [sum(map(wanted, row)) for row in rows]
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise DataError("The file is empty. It needs a header, and below it the responses.")
    full = max(max(filled) - 1, min(max(filled), 2))  # row names have no name above them
    best = max(range(len(rows)), key=lambda k: (known[k], filled[k] >= full))
    return best, known[best]


def find_column(header: Sequence[Hashable], *names: Hashable) -> int | None:
    """Find the first of some names that a header has."""
    for name in names:
        found = [k for k, column in enumerate(header) if column == name] or [
            k for k, column in enumerate(header) if header_key(column) == header_key(name)
        ]
        if len(found) > 1:
            raise DataError(f"{len(found)} columns are called {name!r}. Rename all but one.")
        if found:
            return found[0]
    return None


def no_column(header: pd.Index, role: str, name: Hashable) -> DataError:
    """Make the error for a name or pattern that no column has."""
    hint = f" If the data has none, pass {role}=None." * (role in ("correct", "rt"))
    if role in ("person", "item"):
        hint = " For a row per person, give patterns, as in correct='Y{item}', rt='RT{item}'."
    return DataError(
        f"There is no column {name!r}. The columns are {name_labels(header, shown=20)}; "
        f"name the right one with {role}=...{hint}"
    )
