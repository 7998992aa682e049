"""The kinds of option that say what responses mean, and those that are given by item."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, name_labels, quote
from bayes_srt.data.labels import locate

type Unit = Literal["s", "ms", "min", "log", "log s", "log ms", "log min"] | None
type Deadline = float | Mapping[Any, float] | pd.Series | None
type Codes = Mapping[Hashable, Any] | None  # by column, a value or a list of them
type Recode = Mapping[Any, int] | None
type Key = Mapping[Any, Any] | pd.Series | None
type Blank = Literal["missing", "timeout"]
type Zero = Literal["keep", "missing"]
type Incomplete = Literal["error", "missing"]


def by_item(given: Any, items: pd.Index, option: str) -> list[Any]:
    """List the value of each item in a mapping."""
    if not isinstance(given, Mapping | pd.Series):
        raise DataError(f"`{option}` must be a mapping from item to value; got {given!r:.80}.")
    labels, values = pd.Index(list(given.keys()), dtype=object), [v for _, v in given.items()]
    try:
        return [values[k] for k in locate(labels, items, "item")]
    except DataError:
        raise DataError(
            f"`{option}` must cover every item ({name_labels(items)}), "
            f"but names only {name_labels(labels)}."
        ) from None


def deadline_by_item(deadline: Deadline, items: pd.Index) -> NDArray[np.float64] | None:
    """Expand one deadline, or a mapping from item to deadline, to an array over items."""
    if deadline is None:
        return None
    several = isinstance(deadline, Mapping | pd.Series)
    values: list[Any] = by_item(deadline, items, "deadline") if several else [deadline] * len(items)
    for value in values:
        is_number = isinstance(value, int | float | np.number) and not isinstance(value, bool)
        if not (is_number and 0 < value < np.inf):
            raise DataError(
                "`deadline` must be a positive number, "
                f"or a mapping from item to such a number; got {quote(value)}."
            )
    return np.array(values, dtype=float)
