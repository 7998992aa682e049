"""A model whose response distribution the user writes, in PyMC's distributions."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Unpack

import numpy as np
import pytensor.tensor as pt
from pymc.pytensorf import rvs_in_graph
from pytensor.graph import ancestors

from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.bins import Cuts, any_bins
from bayes_srt.graphs import interpret, unchecked
from bayes_srt.marginal.general.weighing import MAX_TRAITS
from bayes_srt.models.anchors import COMPANIONS
from bayes_srt.models.distributions import FromPyMC
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.family import Family, call_by_name
from bayes_srt.models.layout import RESERVED
from bayes_srt.models.outcomes import BinnedScores, Outcome, Response, Scores, Times
from bayes_srt.models.parameters import Parameter
from bayes_srt.models.population import Population

_EXAMPLE = "{'correct': pm.Bernoulli.dist(logit_p=...), 'rt': pm.LogNormal.dist(...)}"

_SYMBOLIC = (
    "Its arguments are symbolic vectors by response. In it, call a distribution's .dist(), use "
    "pm.math in place of math, NumPy and SciPy, and pm.math.switch in place of `if`. Known values "
    "by item are item parameters that `fixed` gives. A mixture's weights go on the last axis."
)


@factory
def custom(
    data: ResponseData,
    response: Callable[..., Mapping[str, Any]],
    *,
    traits: Sequence[str],
    item_parameters: Mapping[str, Any],
    parameters: Mapping[str, Any] | None = None,
    bins: int | None = None,
    cuts: Cuts = None,
    **options: Unpack[Options],
) -> Family:
    """Build a model from your own distribution of one response.

    Parameters
    ----------
    data : ResponseData
        If it has a deadline, timeouts are right-censored.
    response : callable
        It takes traits, parameters and any ``deadline`` by name, each as a vector by response.
        It returns a dict with a PyMC ``.dist()`` for ``"correct"``, for ``"rt"``, or for both.
        One of the two may instead be a function from the other's value to a ``.dist()``.
    traits : sequence of str
        Up to 8. They are standard normal, and correlated.
    item_parameters : mapping from name to prior
        Those that have a value per item. A prior is a ``.dist()``, or a function as in `priors`.
    parameters : mapping from name to prior, optional
        Those that all items share. A number fixes one.
    """
    shared = {} if parameters is None else parameters
    if not (
        isinstance(item_parameters, Mapping) and item_parameters and isinstance(shared, Mapping)
    ):
        raise TypeError(
            "`item_parameters` and `parameters` must be dicts from name to prior, such as "
            "{'intercept': pm.Normal.dist(0, 3)}, with at least one item parameter."
        )
    population = Population(_ordered(traits))
    names = [*population.traits, *item_parameters, *shared]
    _check_names(response, names, population, data)
    for own in population.traits, list(item_parameters):
        if twice := [name + end for name in own for end in COMPANIONS if name + end in own]:
            raise ValueError(
                f"Tables of results need the names {twice} for errors and intervals. Rename them."
            )

    def wrapped(**values: Any) -> Response:
        with _symbolic():
            returned = call_by_name(response, values)
        returned = _checked(returned)
        return {name: _wrap(own, list(values.values())) for name, own in returned.items()}

    given = {name: pt.dvector(name) for name in names + ["deadline"] * (data.deadline is not None)}
    distributions = wrapped(**given)
    outcome: Outcome = Times("correct" in distributions) if "rt" in distributions else Scores()
    _check_density(outcome, distributions, given, population.traits)
    if times := any_bins(bins, cuts):
        if len(distributions) < 2 or callable(distributions["correct"]):
            raise ValueError(
                "Time bins need a `response` with both 'correct' and 'rt', in which 'correct' is "
                "no function of the time."
            )
        outcome = BinnedScores(times)
    return Family(
        name="custom",
        outcome=outcome,
        response=wrapped,
        item_parameters=[Parameter(name, ("item",)) for name in item_parameters],
        parameters=[Parameter(name, ()) for name in shared],
        priors={**item_parameters, **shared},
        population=population,
        calibration="a custom model",
    )


@contextmanager
def _symbolic() -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise TypeError(f"`response` failed: {str(error).rstrip('.')}. {_SYMBOLIC}") from error


def _ordered(traits: Any) -> tuple[str, ...]:
    """Put ability and speed first, so that the prior of ρ is as in the other models."""
    listed = [traits] if isinstance(traits, str) else traits
    if not (isinstance(listed, Sequence) and 1 <= len(listed) <= MAX_TRAITS):
        raise ValueError(
            f"`traits` must list 1 to {MAX_TRAITS} names, such as ['ability', 'speed']; "
            f"got {traits!r}."
        )
    return tuple(sorted(listed, key=lambda name: (name != "ability", name != "speed")))


def _check_names(
    response: Any, names: list[str], population: Population, data: ResponseData
) -> None:
    if not callable(response):
        raise TypeError(f"`response` must be a function that returns a dict, like {_EXAMPLE}.")
    if odd := [name for name in names if not (isinstance(name, str) and name.isidentifier())]:
        raise ValueError(f"{odd} cannot be the name of an argument. Use letters, digits and _.")
    taken = RESERVED | {f"{trait}_effect" for trait in population.traits}
    taken |= {f"{kind}{p.name}" for p in population.parameters for kind in ("", "partial_")}
    if twice := sorted({name for name in names if names.count(name) > 1 or name in taken}):
        raise ValueError(f"The names {twice} are used twice, or by the model itself. Rename them.")
    needed = [
        name
        for name, argument in inspect.signature(response).parameters.items()
        if argument.default is argument.empty and argument.kind is not argument.VAR_KEYWORD
    ]
    if "deadline" in needed and data.deadline is None:
        raise DataError("`response` takes a `deadline`, and the data has none. Read it with one.")
    if observed := [name for name in needed if name in ("correct", "rt") and name not in names]:
        raise ValueError(
            f"`response` cannot take {observed}. To make one measure depend on the other, return "
            "a function for it, as in {'correct': lambda rt: pm.Bernoulli.dist(...), 'rt': ...}."
        )
    if unknown := [name for name in needed if name not in (*names, "deadline")]:
        raise ValueError(
            f"`response` takes {unknown}, which are not among {names}. Add them to `traits`, "
            "`item_parameters` or `parameters`."
        )


def _checked(returned: Any) -> Mapping[str, Any]:
    if not (isinstance(returned, Mapping) and returned and {*returned} <= {"correct", "rt"}):
        got = list(returned) if isinstance(returned, Mapping) else type(returned).__name__
        raise TypeError(f"`response` must return a dict like {_EXAMPLE}, or half of it; got {got}.")
    if all(map(callable, returned.values())):
        raise TypeError("Only one of 'correct' and 'rt' can be a function, of the other's value.")
    return returned


def _wrap(own: Any, given: list[Any]) -> Any:
    if callable(own):
        return lambda value: _wrap(_symbolic()(own)(value), [*given, value])
    if not (isinstance(own, pt.TensorVariable) and rvs_in_graph([own])):
        raise TypeError(
            f"`response` must return distributions of PyMC's, like {_EXAMPLE}; got {own!r}."
        )
    if own.ndim > 1:
        raise TypeError(
            "A distribution in `response` must have one value per response. Stack a mixture's "
            "weights and components on the last axis."
        )
    return FromPyMC(own, given)


def _check_density(outcome: Outcome, response: Response, given: Any, traits: Sequence[str]) -> None:
    """Refuse a function that does not define each response by itself, with all that it takes."""
    observed = pt.tensor(shape=(None, 2)[: 1 + bool(outcome.measures)])
    x, t = outcome.restore(observed)
    try:
        density, *_ = outcome.log_densities(response, observed, given.get("deadline"))
    except (NotImplementedError, RuntimeError) as error:
        raise ValueError(
            f"PyMC cannot derive what the model needs from `response`: {error}. Use distributions "
            "that have a density, and under a deadline a distribution function."
        ) from error
    if rvs_in_graph([density]):
        raise ValueError(
            "A distribution in `response` has a random parameter. Make that a trait or a "
            "parameter, or use pm.Mixture."
        )
    used = set(ancestors([density]))
    if idle := [name for name, v in given.items() if name != "deadline" and v not in used]:
        raise ValueError(f"{idle} has no effect in `response`. Use it there, or leave it out.")
    own = {
        name: response[name](other) if callable(response[name]) else response[name]
        for name, other in (("correct", t), ("rt", x))
        if name in response
    }
    if "rt" in own and not own["rt"].variable.dtype.startswith("float"):
        raise TypeError("'rt' must have a continuous distribution, such as pm.LogNormal.dist(...).")

    total = pt.ones(())
    if "correct" in own:
        total = sum(pt.exp(own["correct"].logp(pt.full_like(x, k))) for k in (0, 1))
    function = interpret([*given.values(), observed], unchecked([density, total]))
    values = np.random.default_rng(0).uniform(0.3, 0.7, (len(given), 3))
    seen = np.array([[1, 0.2], [0, 0.1], [1, 0.25]])
    seen = seen if outcome.measures else seen[:, int(t is not None)]
    together, totals = function(*values, seen)
    apart = [function(*values[:, [k]], seen[[k]])[0] for k in range(3)]
    if together.shape != (3,) or not np.allclose(together, np.ravel(apart), equal_nan=True):
        raise ValueError(
            "In `response`, one response's distribution depends on the others. Its arguments are "
            "vectors by response, so work element by element, with no sum or mean over them."
        )
    if np.any((abs(totals - 1) > 1e-6) & np.isfinite(together)):
        raise TypeError("'correct' must be 0 or 1, as under pm.Bernoulli.dist(logit_p=...).")
    sweep = np.linspace(-4, 4, 33)
    along = [
        sweep if name in traits else 0 * sweep + v[0] for name, v in zip(given, values, strict=True)
    ]
    proper = np.isclose(function(*along, seen[[0] * len(sweep)])[1], 1)
    if proper.any() and not proper.all():
        raise ValueError(
            "The probability of 'correct' leaves 0 to 1 for some values of the traits. If it is a "
            "logit, name it so: pm.Bernoulli.dist(logit_p=...)."
        )
