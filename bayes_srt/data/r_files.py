"""The tables in an R file, with what R's classes say about their columns."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import rdata
import xarray as xr
from rdata.conversion import DEFAULT_CLASS_MAP, dataframe_constructor

from bayes_srt.data.column import DECLARED_MISSING
from bayes_srt.data.table import Table, numbered

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


class _Labelled(NamedTuple):
    values: Any
    labels: Mapping[Any, str]


def read_r(path: Path, _: Any, encoding: str) -> dict[Hashable, Table]:
    """Collect a file's data frames and matrices by name."""
    classes = {
        **DEFAULT_CLASS_MAP,
        "data.frame": _data_frame,
        "difftime": lambda values, attrs: values * _SECONDS[attrs["units"][0]],
        "haven_labelled": _labelled,
        "integer64": _integer64,
    }
    read = rdata.read_rds if path.suffix.lower() == ".rds" else rdata.read_rda
    try:
        return _tables(path.stem, read(path, default_encoding=encoding, constructor_dict=classes))
    except (AssertionError, NotImplementedError) as error:
        raise ValueError(
            "it may hold more than data; write the table alone with saveRDS"
        ) from error


def _integer64(values: Any, _: Any) -> Any:
    """Read the long identifiers that bit64 keeps in the bits of doubles."""
    whole = np.asarray(values, float).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)


def _labelled(values: Any, attrs: Mapping[str, Any]) -> Any:
    """Apply the missing codes that haven brought from SPSS, and keep the value labels."""
    if values.dtype.kind not in "iuf":
        return values
    numbers, (low, high) = np.ma.filled(values.astype(float), np.nan), attrs.get("na_range", (1, 0))
    coded = np.isin(numbers, attrs.get("na_values", [])) | ((low <= numbers) & (numbers <= high))
    named = attrs["labels"].to_series() if "labels" in attrs else pd.Series()
    return _Labelled(
        np.where(coded, DECLARED_MISSING, numbers),
        {code: str(name) for name, code in named.items()},
    )


def _data_frame(columns: Mapping[str, Any], attrs: Mapping[str, Any]) -> pd.DataFrame:
    plain, labels = {}, {}
    for name, values in columns.items():
        if isinstance(values, _Labelled):
            plain[name], labels[name] = values
        elif getattr(values, "ndim", 1) == 2:  # a matrix as one column, named as R prints it
            plain |= {f"{name}.{k}": v.to_numpy() for k, v in _matrix(values).items()}
        else:
            plain[name] = values
    frame = dataframe_constructor(plain, attrs)
    frame.attrs["value_labels"] = labels
    return frame


def _matrix(values: Any) -> pd.DataFrame:
    frame = values.to_pandas() if isinstance(values, xr.DataArray) else pd.DataFrame(values)
    return numbered(numbered(frame.rename_axis(index=None, columns=None)), axis=1)


def _tables(name: Hashable, value: Any) -> dict[Hashable, Table]:
    if isinstance(value, dict):
        return {k: t for key, v in value.items() for k, t in _tables(str(key), v).items()}
    if isinstance(value, pd.DataFrame):
        return {name: Table(value, value_labels=value.attrs.pop("value_labels"))}
    return {name: Table(_matrix(value))} if getattr(value, "ndim", 0) == 2 else {}
