"""The tables in an R file, with what R's classes say about their columns."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import rdata
import xarray as xr
from rdata.conversion import DEFAULT_CLASS_MAP, SimpleConverter, dataframe_constructor
from rdata.parser import RObject, RObjectType

from bayes_srt.reading.table import Table, Tables, numbered

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}


class _Labelled(NamedTuple):
    values: Any
    labels: Mapping[Any, str]
    declared: list[Any]


def read_r(path: Path, _: Any, encoding: str) -> Tables:
    """Collect a file's data frames and matrices by their names in R, such as ``pilot$trials``."""
    classes = {
        **DEFAULT_CLASS_MAP,
        "data.frame": _data_frame,
        "difftime": lambda values, attrs: values * _SECONDS[attrs["units"][0]],
        "factor": _factor,
        "ordered": _factor,
        "haven_labelled": _labelled,
        "integer64": _integer64,
    }
    try:
        parsed = rdata.parser.parse_file(path, extension=path.suffix.lower())
        _keep_every_element(parsed.object)
        content = SimpleConverter(classes, default_encoding=encoding).convert(parsed)
    except (AssertionError, NotImplementedError) as error:
        raise ValueError(
            "it may hold more than data; write the table alone with saveRDS"
        ) from error
    return {name or path.stem: table for name, table in _tables("", content)}


def _keep_every_element(node: Any) -> None:
    """End each name in a list with its position, or rdata keeps one element of a name."""
    if not (isinstance(node, RObject) and node.info.type in (RObjectType.VEC, RObjectType.LIST)):
        return
    attribute = node.attributes if node.info.type is RObjectType.VEC else None
    while attribute is not None and (tag := attribute.tag) is not None:
        if (tag.referenced_object or tag).value.value == b"names":
            for k, name in enumerate(attribute.value[0].value, start=1):
                name.value = b"%s#%d" % (name.value or b"", k)
        attribute = attribute.value[1]
    for element in node.value:
        _keep_every_element(element)


def _name(key: str) -> str:
    """Undo that."""
    return str(key).rsplit("#", 1)[0]


def _integer64(values: Any, _: Any) -> Any:
    """Read the long identifiers that bit64 keeps in the bits of doubles."""
    whole = np.asarray(values, float).view(np.int64)
    return pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min)


def _factor(values: Any, attrs: Mapping[str, Any]) -> pd.Categorical:
    """Read a level NA as a blank."""
    codes, levels = pd.factorize(pd.Series([None, *attrs["levels"]], dtype="str"))
    return pd.Categorical.from_codes(codes[np.ma.filled(values, 0)], levels)


def _labelled(values: Any, attrs: Mapping[str, Any]) -> _Labelled:
    """Keep the missing codes and value labels that haven brought from SPSS."""
    declared, labels = list(attrs.get("na_values", [])), attrs.get("labels")
    if values.dtype.kind in "iuf":
        values = np.ma.filled(values.astype(float), np.nan)
        low, high = attrs.get("na_range", (1, 0))
        declared += np.unique(values[(low <= values) & (values <= high)]).tolist()
    named = labels.to_series() if isinstance(labels, xr.DataArray) else pd.Series()
    return _Labelled(values, {code: str(name) for name, code in named.items()}, declared)


def _data_frame(columns: Mapping[str, Any], attrs: Mapping[str, Any]) -> Table:
    plain, labels, declared = list[tuple[str, Any]](), {}, {}
    for name, values in zip(map(_name, columns), columns.values(), strict=True):
        if isinstance(values, _Labelled):
            values, labels[name], declared[name] = values
        if isinstance(values, Table) or getattr(values, "ndim", 1) == 2:  # named as R prints it
            inner = values.frame if isinstance(values, Table) else _matrix(values)
            plain += [(f"{name}.{k}", v.to_numpy()) for k, v in inner.items()]
        else:
            plain.append((name, values))
    frame = dataframe_constructor({str(k): v for k, (_, v) in enumerate(plain)}, attrs)
    frame = frame.set_axis([name for name, _ in plain], axis=1)
    return Table(frame, value_labels=labels, declared=declared)


def _matrix(values: Any) -> pd.DataFrame:
    frame = values.to_pandas() if isinstance(values, xr.DataArray) else pd.DataFrame(values)
    return numbered(numbered(frame.rename_axis(index=None, columns=None)), axis=1)


def _tables(name: str, value: Any) -> Iterator[tuple[str, Table]]:
    if isinstance(value, Table):
        yield name, value
    elif getattr(value, "ndim", 0) == 2:
        yield name, Table(_matrix(value))
    elif isinstance(value, dict | list):
        keys = list(map(_name, value)) if isinstance(value, dict) else [""] * len(value)
        elements = value.values() if isinstance(value, dict) else value
        for k, (key, element) in enumerate(zip(keys, elements, strict=True), start=1):
            own = f"${key}" if key and keys.count(key) == 1 else f"[[{k}]]"
            yield from _tables((name + own).removeprefix("$"), element)
