"""Kinds of argument that several public functions take."""

from numbers import Integral, Real
from typing import Any

import numpy as np

type Seed = int | np.random.Generator | None


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Refuse an argument that is not a whole number of at least ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{name}` must be a whole number of at least {least}; got {value!r}.")
    return int(value)


def check_rate(name: str, value: Any) -> float:
    """Refuse an error rate that is not above 0 and at most a half."""
    if not (isinstance(value, Real) and 0 < float(value) <= 0.5):
        raise ValueError(f"`{name}` must be above 0 and at most 0.5, such as 0.05; got {value!r}.")
    return float(value)
