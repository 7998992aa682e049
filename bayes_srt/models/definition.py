"""What follows from a family's definition: its density, its draws and its general integral."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import NullTypeGradError
from pytensor.graph import ancestors
from pytensor.tensor import TensorVariable

from bayes_srt.marginal import GeneralIntegrand, Normal
from bayes_srt.marginal.general.program import Translation, translate
from bayes_srt.models.distributions import Bernoulli, log_add
from bayes_srt.models.family import Family
from bayes_srt.models.layout import BY_PERSON, BY_RESPONSE
from bayes_srt.models.outcomes import Outcome, Response
from bayes_srt.models.parameters import Values


def by_item(family: Family, values: Values) -> dict[str, TensorVariable]:
    """Pick what a definition takes beside the traits, as (item,), (category, item) or (1,)."""
    declared = {p.name: p.dims for p in (*family.item_parameters, *family.parameters)}
    own = {}
    for name, value in values.items():
        if len(dims := declared.get(name, ())) == 2:
            # With None for the items, a rewrite of PyTensor's fails, and logs a traceback.
            own[name] = pt.specify_shape(value.T, (len(family.coords[dims[1]]), value.shape[0]))
        elif name not in BY_PERSON:
            own[name] = pt.atleast_1d(value)
    return own


def _at_responses(family: Family, values: Values, traits: TensorVariable) -> tuple[Response, Any]:
    """Apply the definition to every slot, in one vector. Return the deadlines too."""
    item = values["item"]
    flat, own = pt.maximum(item.ravel(), 0), {}
    for name, value in by_item(family, values).items():
        if value.ndim == 2:  # under NumPy, only a flat index leaves the short axis outermost
            rows = np.arange(value.type.shape[0])[:, None] * value.shape[1]
            own[name] = value.ravel()[rows + flat]
        else:
            own[name] = value[0 * flat if value.type.shape == (1,) else flat]
    for k, name in enumerate(family.traits):
        own[name] = pt.broadcast_to(traits[:, k, None], item.shape).ravel()
    own |= {name: values[name].ravel() for name in BY_RESPONSE if name in values}
    return family.distributions(own), own.get("deadline")


def _by_kind(outcome: Outcome, response: Response, observed: Any, deadline: Any) -> list[Any]:
    """Give in each case the log densities of a usual response and of a guess, times their odds."""
    guess = response["guess"]
    guesses = cycle(outcome.log_densities(guess.response, observed, deadline))
    usual = outcome.log_densities(response, observed, deadline)
    return [(own, next(guesses) + guess.log_odds) for own in usual]


def _log_densities(outcome: Outcome, response: Response, observed: Any, deadline: Any) -> list[Any]:
    if "guess" not in response:
        return outcome.log_densities(response, observed, deadline)
    log_total = pt.softplus(response["guess"].log_odds)
    return [log_add(*both) - log_total for both in _by_kind(outcome, response, observed, deadline)]


def log_likelihood(family: Family, values: Values, traits: Any, observed: Any) -> TensorVariable:
    """Build each person's log-likelihood, given traits (person, trait)."""
    return _by_slot(_log_densities, family, values, traits, observed).sum(axis=1)


def guess_probability(family: Family, values: Values, traits: Any, observed: Any) -> Any:
    """Build the probability that each response (person, slot) is a guess, given the traits."""

    def probabilities(*arguments: Any) -> list[Any]:
        return [pt.sigmoid(guess - usual) for usual, guess in _by_kind(*arguments)]

    return _by_slot(probabilities, family, values, traits, observed)


def _by_slot(by_case: Any, family: Family, values: Values, traits: Any, observed: Any) -> Any:
    """Evaluate a function like `_log_densities` in the case that applies, or 0 if unused."""
    item, outcome = values["item"], family.outcome
    response, deadline = _at_responses(family, values, traits)
    # An unused slot gets a response that can happen, so that its gradient is 0 and not NaN.
    used, flat = (
        item.ravel() >= 0,
        observed.reshape((-1, 2)) if outcome.measures else observed.ravel(),
    )
    flat = pt.where(pt.shape_padright(used, flat.ndim - 1), flat, flat[pt.argmax(used)])
    total, *others = by_case(outcome, response, flat, deadline)
    for case, other in enumerate(others, start=1):
        total = pt.where(pt.eq(outcome.case(flat, deadline), case), other, total)
    return pt.where(used, total, 0).reshape(item.shape)


def draw(family: Family, values: Values, traits: TensorVariable, rng: Any) -> tuple[Any, Any]:
    """Return the next rng, and a response for every slot, or -1 if it is unused."""
    item, pairs = values["item"], bool(family.outcome.measures)
    response, deadline = _at_responses(family, values, traits)
    rng, drawn = family.outcome.draw(response, rng, item.size, deadline)
    if guess := response.get("guess"):
        rng, guessed = family.outcome.draw(guess.response, rng, item.size, deadline)
        rng, is_guess = Bernoulli(guess.log_odds).draw(rng, item.size)
        drawn = pt.where(pt.shape_padright(is_guess, pairs), guessed, drawn)
    drawn = drawn.reshape((*item.shape, *[2] * pairs))
    return rng, pt.where(pt.shape_padright(item < 0, pairs), np.int8(-1), drawn)


class _Translated(NamedTuple):
    translation: Translation
    n_cases: int
    order: list[int]  # of the traits, with those that are likely to be measured best first


_translations: WeakKeyDictionary[Family, dict[Any, _Translated]] = WeakKeyDictionary()


def _best_measured_first(traits: Values, response: Response) -> list[int]:
    """Order the traits so that a narrow posterior stays on its axis as the correlations vary."""
    time, of_time = response.get("rt"), []
    if time is not None:
        time = time(pt.ones(1)) if callable(time) else time
        of_time = list(ancestors([time.logp(pt.ones(1))]))
    keys = [(name != "speed", trait not in of_time) for name, trait in traits.items()]
    return sorted(range(len(keys)), key=keys.__getitem__)


def _translation(family: Family, own: Values, by_response: Values, observed: Any) -> _Translated:
    """Translate the definition of one response, once."""
    known = _translations.setdefault(family, {})
    if (key := tuple(own)) not in known:
        traits = {name: pt.tensor(name, shape=(1,)) for name in family.traits}
        of_item = {
            name: pt.tensor(name, shape=(*value.type.shape[:-1], 1)) for name, value in own.items()
        }
        one = pt.tensor(dtype=observed.dtype, shape=(1, 2)[: observed.ndim - 1])
        given = {name: pt.tensor(name, shape=(1,)) for name in by_response}
        response = family.distributions(traits | of_item | given)
        cases = _log_densities(family.outcome, response, one, of_item.get("deadline"))
        of_response = [one, *given.values()]
        try:
            translation = translate(cases, [*traits.values()], [*of_item.values()], of_response)
        except (NotImplementedError, NullTypeGradError) as error:
            raise ValueError(
                f"The persons cannot be integrated out of a density that uses {error}. Write the "
                "response with differentiable functions that work element by element."
            ) from error
        known[key] = _Translated(translation, len(cases), _best_measured_first(traits, response))
    return known[key]


def general_integrands(
    family: Family, values: Values, observed: TensorVariable, groups: Sequence[Normal]
) -> list[GeneralIntegrand]:
    """Build the integral over persons for each group of the population."""
    item, own = values["item"], by_item(family, values)
    by_response = {name: values[name] for name in BY_RESPONSE if name in values}
    translation, n_cases, order = _translation(family, own, by_response, observed)
    rows = [
        pt.cast(row, "float64")
        for value in own.values()
        for row in (
            [value] if value.ndim == 1 else map(value.__getitem__, range(value.type.shape[0]))
        )
    ]
    table = translation.table(rows, values["n_items"])
    case = family.outcome.case(observed, own["deadline"][item] if "deadline" in own else None)
    measures = [observed[..., k] for k in range(len(family.outcome.measures))] or [observed]
    measures += by_response.values()
    data = translation.data(measures, case if n_cases > 1 else pt.zeros_like(item))
    zeros, program = pt.zeros(item.shape[:1]), translation.program
    return [
        GeneralIntegrand(
            zeros,
            table,
            *normal.affine(zeros, order),
            item,
            data,
            k,
            program,
        )
        for k, normal in enumerate(groups)
    ]
