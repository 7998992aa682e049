"""The arguments that the factories have in common, declared and documented once."""

import inspect
from collections.abc import Callable, Iterator, KeysView, ValuesView
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, Literal, TypedDict, cast

import pandas as pd
import pymc as pm

from bayes_srt.data.responses import check_data
from bayes_srt.graphs import in_double
from bayes_srt.models.build import build_model
from bayes_srt.models.priors import Priors


class Options(TypedDict, total=False):
    """The keywords of `build_model`, for type checkers and editors."""

    persons: Literal["marginal", "explicit"]
    covariates: pd.DataFrame | pd.Series | None
    fixed: pd.DataFrame | pd.Series | None
    priors: Priors | None


_ARGUMENTS = {
    "bins": """int, optional
    Into how many equal parts the time up to the deadline is cut. By default two.""",
    "cuts": """sequence of float, optional
    In place of `bins`: where to cut, as shares of each item's deadline.""",
    "late": """bool
    Give timeouts a score of their own, between the wrong and the right answers.""",
    "ability_scoring": """sequence of float, optional
    Your own c1, from the fastest wrong score to the fastest right one.""",
    "speed_scoring": """sequence of float, optional
    Your own c2.""",
    "suspect": """sequence of labels, or boolean mask over ``data.items``
    The items that may have leaked.""",
    "groups": """bool
    With False, there is no affected group: all shifts come from one normal distribution.""",
    "scores": """bool
    Explain the scores too, by a 2PL whose ability may be higher on the suspect items.""",
    "persons": """{"marginal", "explicit"}
    Integrate the persons out, or keep their traits as variables of the model.""",
    "covariates": """DataFrame, optional
    Indexed by person. The traits are regressed on all its columns, numeric or categorical.""",
    "fixed": """DataFrame, optional
    Known item parameters, indexed by item and named as in ``fit.items()``. The
    population's means and SDs are then estimated.""",
    "priors": """mapping, optional
    Replacements by name, such as ``{"intercept": pm.Normal.dist(0, 2)}``.""",
}
_RETURNS = """
Returns
-------
pymc.Model
    Its observed variable is ``responses``."""


def factory[**P](function: Callable[P, pm.Model]) -> Callable[P, pm.Model]:
    """Spell a factory's ``**options`` out in its signature and docstring, and check its calls."""
    own = inspect.signature(function)
    shared = inspect.signature(build_model).parameters
    arguments = {name: p for name, p in own.parameters.items() if name != "options"}
    arguments |= {name: shared[name] for name in Options.__annotations__}

    @in_double
    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> pm.Model:
        if unknown := [name for name in kwargs if name not in arguments]:
            raise TypeError(f"{function.__name__} takes no {unknown}. It takes {list(arguments)}.")
        given = own.bind(*args, **kwargs).arguments
        data = check_data(given.pop("data"))
        options = {name: _kept(v) for name, v in (given.pop("options", {}) | given).items()}
        model = cast(Any, function)(data, **options)
        op = model["responses"].owner.op
        op.description = replace(op.description, options=options)
        return model

    described = [f"{name} : {_ARGUMENTS[name]}" for name in arguments if name in _ARGUMENTS]
    checked.__doc__ = "\n".join([inspect.getdoc(function) or "", *described, _RETURNS])
    vars(checked)["__signature__"] = own.replace(parameters=list(arguments.values()))
    return checked


def _kept(argument: Any) -> Any:
    """Copy an argument, so that a saved fit has it as it was at the call."""
    return (
        list(argument) if isinstance(argument, Iterator | KeysView | ValuesView) else copy(argument)
    )


def choose(variant: str, **choices: Any) -> Any:
    """Look up what a factory's ``variant`` stands for."""
    if variant not in list(choices):
        raise ValueError(f"`variant` must be one of {list(choices)}; got {variant!r}.")
    return choices[variant]
