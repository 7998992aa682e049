"""The arguments that the factories have in common, declared and documented once."""

import inspect
from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping, Sequence, ValuesView
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, Literal, TypedDict, cast

import pandas as pd
import pymc as pm

from bayes_srt.data import ResponseData
from bayes_srt.data.order import likeliest_choice
from bayes_srt.data.responses import check_data
from bayes_srt.graphs import in_double
from bayes_srt.marginal.general.weighing import MAX_TRAITS
from bayes_srt.models import parts as known_parts
from bayes_srt.models.build import build_model, describe
from bayes_srt.models.description import Description
from bayes_srt.models.family import Family, Part
from bayes_srt.models.layout import RESERVED
from bayes_srt.models.priors import Priors


class Options(TypedDict, total=False):
    """The keywords that every factory takes."""

    parts: Sequence[str | Part] | None
    persons: Literal["marginal", "explicit"]
    covariates: pd.DataFrame | pd.Series | None
    fixed: pd.DataFrame | pd.Series | None
    priors: Priors | None


_ARGUMENTS = {
    "bins": """int, optional
    Into how many equal parts the time up to the deadline is cut. By default two, and in a
    model of continuous times none. With bins, such a model explains only the binned scores.""",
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
    "parts": """sequence of str or Part, optional
    Additions to the model from `bayes_srt.parts`, such as ``["speed_slopes", "skew"]``.""",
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
_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_RETURNS = """
Returns
-------
pymc.Model
    Its observed variable is ``responses``."""


def factory[**P](function: Callable[P, Family]) -> Callable[P, pm.Model]:
    """Turn a function that declares a family into one that builds its model.

    Its ``**options`` are spelt out in the signature and the docstring. Its attribute ``declare``
    takes the same arguments, and stops at the family.
    """
    own = inspect.signature(function)
    arguments = {name: p for name, p in own.parameters.items() if name != "options"}
    for name, kind in Options.__annotations__.items():
        usual = "marginal" if name == "persons" else None
        arguments[name] = inspect.Parameter(name, _KEYWORD, default=usual, annotation=kind)

    @in_double
    def declare(*args: Any, **kwargs: Any) -> tuple[Family, ResponseData, dict[str, Any]]:
        if unknown := [name for name in kwargs if name not in arguments]:
            raise TypeError(f"{function.__name__} takes no {unknown}. It takes {list(arguments)}.")
        given = own.bind(*args, **kwargs).arguments
        data = check_data(given.pop("data"))
        options = {name: _kept(v) for name, v in (given.pop("options", {}) | given).items()}
        if "parts" in options:
            options["parts"] = read_parts(options["parts"])
        family = _with_parts(cast(Any, function)(data, **options), options.get("parts", ()), data)
        return family, data, options

    @in_double
    @wraps(function)
    def build(*args: P.args, **kwargs: P.kwargs) -> pm.Model:
        return build_model(*declare(*args, **kwargs))

    described = [f"{name} : {_ARGUMENTS[name]}" for name in arguments if name in _ARGUMENTS]
    build.__doc__ = "\n".join([inspect.getdoc(function) or "", *described, _RETURNS])
    signature = own.replace(parameters=list(arguments.values()), return_annotation=pm.Model)
    vars(build).update(__signature__=signature, declare=declare)
    return build


def read_parts(listed: Any) -> list[Part]:
    """Check a list of parts or their names, and put it in the order in which they are added."""
    kinds, found = known_parts.__all__, list[Part]()
    if isinstance(listed, Mapping):
        raise TypeError(f"`parts` takes a list of the parts to add, among {kinds}, and no dict.")
    if not pd.api.types.is_list_like(listed):
        listed = [] if listed is None else [listed]
    for given in listed:
        named = isinstance(given, str) and not isinstance(given, Part) and given in kinds
        part = getattr(known_parts, given) if named else given
        if part is known_parts.factor:
            raise ValueError("A factor needs a name and items: bs.parts.factor('text', [1, 2, 3]).")
        if any(part is getattr(known_parts, kind) for kind in kinds):
            part = part()
        if not isinstance(part, Part):
            raise ValueError(f"There is no part {given!r}. `parts` takes a list among {kinds}.")
        if part in found:
            raise ValueError(f"`parts` has {str(part)!r} twice. List it once.")
        found.append(part)
    return sorted(found, key=lambda part: ([*kinds, part.kind].index(part.kind), part))


def usual_parts(data: ResponseData) -> list[Part]:
    """List the parts that need no choice of the user's."""
    plain = [kind for kind in known_parts.__all__ if kind not in ("drift", "factor")]
    return read_parts([*plain, known_parts.drift(likeliest_choice(data))])


def with_other_parts(description: Description, parts: Iterable[Part]) -> Description:
    """Describe the model that the factory would have built with these parts."""
    data, own = description.data, read_parts(list(parts))
    family = _with_parts(description.family.plain or description.family, own, data)
    family.constants(data.items)  # which checks the factors' items
    return describe(family, data, {**description.options, "parts": own})


def _with_parts(plain: Family, parts: Sequence[Part], data: ResponseData) -> Family:
    """Add parts to a family that has none."""
    family = plain
    for part in parts:
        family = part.add_to(family, data)
        calibration = f"{family.calibration} + {part}"
        family = replace(family, parts=(*family.parts, part), calibration=calibration, plain=plain)
        if len(family.traits) > MAX_TRAITS:
            raise ValueError(
                f"With {part} the model has {len(family.traits)} traits, and the limit is "
                f"{MAX_TRAITS}. Leave out a part, such as the factor that matters least."
            )
        own = [*family.item_parameters, *family.parameters, *family.population.parameters]
        names = [*family.traits, *{*RESERVED, *family.coords}, *(p.name for p in own)]
        if twice := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"With {part}, the model has the names {twice} twice. Use others.")
    return family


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
