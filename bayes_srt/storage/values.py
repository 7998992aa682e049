"""Labels, tables and options as JSON, and back. A dict of one key names the kind of its value."""

from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime
from typing import Any

import numpy as np
import pandas as pd
from pytensor.tensor import TensorVariable

from bayes_srt.models.parameters import FromData, Prior
from bayes_srt.storage.priors import describe_prior, make_default, make_prior


class Encoder:
    """Turns values into what JSON can hold, and lists the types that it had to write as text."""

    def __init__(self) -> None:
        self.as_text: set[str] = set()

    def __call__(self, value: Any) -> Any:
        """Encode a value."""
        if isinstance(value, np.ndarray | np.number | np.bool_):
            value = value.tolist()
        if value is None or value is pd.NA or value is pd.NaT:
            return None
        match value:
            case bool() | int() | float() | str():
                return value
            case datetime() | np.datetime64():
                return {"timestamp": pd.Timestamp(value).isoformat()}
            case date():
                return {"date": value.isoformat()}
            case Prior():
                return {"default": self(list(value))}
            case FromData():
                return {"from_data": self(list(value))}
            case tuple():
                return {"tuple": self(list(value))}
            case TensorVariable():
                return {"prior": self(describe_prior(value))}
            case pd.DataFrame():
                columns = [self._array(column) for _, column in value.items()]
                return {"frame": [self(value.index), self(list(value.columns)), columns]}
            case pd.Series():
                return {"series": [self._array(value), self(value.index), self(value.name)]}
            case pd.Index():
                return {"index": [self._array(value.to_flat_index()), self(value.name)]}
            case Mapping():
                return {"dict": [[self(key), self(entry)] for key, entry in value.items()]}
            case Iterable() if not isinstance(value, bytes):
                return [self(entry) for entry in value]
        self.as_text.add(type(value).__name__)
        return str(value)

    def _array(self, values: pd.Series | pd.Index) -> Any:
        if values.dtype == "category":
            own = values.array
            return {"categorical": [own.codes.tolist(), self(own.categories), own.ordered]}
        plain = isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"
        listed = values.tolist() if plain else self(values.tolist())
        known = values.dtype.kind in "biufM" or values.dtype in ("str", "string")
        return {"array": [listed, str(values.dtype) if known else "object"]}


_KINDS: dict[str, Callable[[Any], Any]] = {
    "timestamp": pd.Timestamp,
    "date": date.fromisoformat,
    "tuple": tuple,
    "dict": dict,
    "prior": make_prior,
    "default": make_default,
    "from_data": lambda v: FromData(v[0], np.array(v[1], float), v[2]),
    "array": lambda v: pd.Series(v[0], dtype=v[1]),
    "categorical": lambda v: pd.Series(pd.Categorical.from_codes(*v)),
    "index": lambda v: pd.Index(v[0], name=v[1], tupleize_cols=False),
    "series": lambda v: v[0].set_axis(v[1]).rename(v[2]),
    "frame": lambda v: pd.DataFrame(dict(zip(v[1], v[2], strict=True))).set_axis(v[0]),
}


def decode(tagged: dict[str, Any]) -> Any:
    """Undo `Encoder`, as the ``object_hook`` of `json.loads`."""
    [(kind, content)] = tagged.items()
    return _KINDS[kind](content)
