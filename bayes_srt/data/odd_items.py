"""Items that measure nothing, or the reverse of the others."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data.responses import ResponseData

_ENOUGH = 10  # responses to judge an item by
_STANDARD_ERRORS = 2.0

# For some responses, the persons' traits by name as their other responses show them.
type Estimate = Callable[[NDArray[np.intp]], Mapping[str, NDArray[np.float64]]]


def odd_scores(data: ResponseData, estimate: Estimate) -> dict[int, str]:
    """Describe, by position, the items whose scores never vary or go against the rest."""
    return (
        _reversed(data, data.scores, "scores", lambda chosen: estimate(chosen).get("ability", 0))
        | _always(data, data.scores == 1, "all answers are right")
        | _always(data, data.scores == 0, "all answers are wrong")
        | _always(data, data.timeout, "all responses are timeouts")
    )


def odd_times(data: ResponseData, estimate: Estimate) -> dict[int, str]:
    """Do likewise for times, which must be positive."""
    reverse = _reversed(
        data, -np.log(data.times), "times", lambda chosen: estimate(chosen).get("speed", 0)
    )
    return reverse | _always(data, data.timeout, "all responses are timeouts")


def _always(data: ResponseData, holds: NDArray[np.bool_], reason: str) -> dict[int, str]:
    found = (data.mean_by_item(holds) == 1) & (data.responses_per_item >= _ENOUGH)
    return dict.fromkeys(np.flatnonzero(found).tolist(), reason)


def _reversed(
    data: ResponseData, values: NDArray[Any], what: str, trait: Callable[..., Any]
) -> dict[int, str]:
    """Find item-rest correlations that are clearly below zero."""
    person, item, n = data.person_index, data.item_index, data.responses_per_item
    # Centring by item makes the rest comparable between persons who had different items.
    own = values - data.mean_by_item(values)[item]
    others = (data.responses_per_person - 1).clip(1)
    rest = (np.bincount(person, own)[person] - own) / others[person]
    rest -= data.mean_by_item(rest)[item]
    scale = np.sqrt(data.mean_by_item(own**2) * data.mean_by_item(rest**2))
    r = data.mean_by_item(own * rest) / np.where(scale > 1e-12, scale, np.inf)
    found = np.flatnonzero((r * np.sqrt(n) < -_STANDARD_ERRORS) & (n >= _ENOUGH))
    if len(found):
        # An adaptive test follows success with harder items, and so makes every r negative.
        chosen = np.flatnonzero(np.isin(item, found))
        found = found[np.bincount(item[chosen], own[chosen] * trait(chosen))[found] < 0]
    reason = f"it works in reverse: its {what} fall as those on the other items rise"
    return {int(i): f"{reason}, r = {r[i]:.2f}" for i in found}
