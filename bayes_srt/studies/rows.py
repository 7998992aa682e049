"""A study's conditions, and what a replication returns, as rows of its table."""

import json
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

type Conditions = Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Any]] | pd.DataFrame


def cells_of(conditions: Conditions | None) -> dict[str, dict[str, Any]]:
    """Return the conditions by their JSON, in which 1 and 1.0 are the same."""
    listed: Any = [{}] if conditions is None else conditions
    if isinstance(conditions, pd.DataFrame):
        listed = conditions.to_dict("records")
    elif isinstance(conditions, Mapping):
        levels = [v if pd.api.types.is_list_like(v) else [v] for v in conditions.values()]
        listed = [dict(zip(conditions, values, strict=True)) for values in product(*levels)]
    cells = {}
    for condition in listed:
        plain = _plain(condition)
        if odd := [k for k, v in plain.items() if not isinstance(v, int | float | str | None)]:
            raise TypeError(
                f"The condition {odd[0]!r} must be a number, text, a boolean or None. Pass a "
                "name, and look the rest up in your function."
            )
        if "replication" in plain:
            raise ValueError("The table has a column 'replication'. Rename that condition.")
        whole = {k: int(v) for k, v in plain.items() if isinstance(v, float) and v.is_integer()}
        cells[json.dumps(plain | whole, sort_keys=True)] = plain
    if not 0 < len(cells) == len(listed):
        raise ValueError("`conditions` must have at least one condition, and each only once.")
    return cells


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    return {k: v.item() if getattr(v, "shape", None) == () else v for k, v in values.items()}


def rows_of(result: Any, condition: Mapping[str, Any]) -> pd.DataFrame:
    """Make a flat table of a result, with any labels of its rows as columns."""
    if isinstance(result, Mapping | pd.Series):
        result = pd.DataFrame([_plain(dict(result))])
    if not isinstance(result, pd.DataFrame):
        raise TypeError(f"Return a dict, Series or DataFrame, not {type(result).__name__}.")
    if result.empty:
        raise ValueError(
            "The result is empty, and leaving it out would bias the study. "
            "Return a row that says what happened, such as {'failed': True}."
        )
    names = ("_".join(map(str, np.atleast_1d(name))) for name in result.columns)
    numbered = result.index.name is None and pd.api.types.is_integer_dtype(result.index)
    frame = result.set_axis(list(names), axis=1).reset_index(drop=numbered)
    if taken := {*frame} & {*condition, "replication"}:
        raise ValueError(f"The result's {sorted(taken)} would hide a condition. Rename it.")
    return frame
