"""Telling one version of a study's function from another."""

from collections.abc import Callable
from functools import partial
from inspect import unwrap
from types import CodeType
from typing import Any

import joblib

_PLAIN = (int, float, str, type(None), tuple)


def code_of(function: Callable[..., Any]) -> str:
    """Hash the code that runs. Comments do not count, nor what it calls or looks up."""
    return joblib.hash(_instructions(_innermost(function).__code__))


def fingerprint(function: Callable[..., Any]) -> str:
    """Hash that, and the values that are bound to it."""
    if isinstance(function, partial):
        return joblib.hash([fingerprint(function.func), function.args, function.keywords])
    inner = _innermost(function)
    enclosed = [cell.cell_contents for cell in inner.__closure__ or ()]
    enclosed += getattr(getattr(function, "__self__", function), "__dict__", {}).values()
    plain = [value for value in enclosed if isinstance(value, _PLAIN)]  # others may be counters
    return joblib.hash([code_of(function), inner.__defaults__, inner.__kwdefaults__, plain])


def _innermost(function: Any) -> Any:
    if isinstance(function := unwrap(function), partial):
        return _innermost(function.func)
    return function if hasattr(function, "__code__") else type(function).__call__


def _instructions(value: Any) -> Any:
    if isinstance(value, CodeType):
        return [value.co_code.hex(), repr(value.co_names), *map(_instructions, value.co_consts)]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)
