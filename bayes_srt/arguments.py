"""Kinds of argument that several public functions take."""

from numbers import Integral
from typing import Any

import numpy as np

type Seed = int | np.random.Generator | None


def check_count(name: str, value: Any, least: int = 1) -> int:
    """Refuse an argument that is not a whole number of at least ``least``."""
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"`{name}` must be a whole number of at least {least}; got {value!r}.")
    return int(value)
