"""Items that measure nothing, or the reverse of the others, as the raw responses show."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data.responses import ResponseData

_ENOUGH = 10  # responses to judge an item by
_STANDARD_ERRORS = 2.0


def odd_scores(data: ResponseData) -> dict[int, str]:
    """Describe, by position, the items whose scores never vary or go against the rest."""
    reverse = _reversed(data, data.scores, "its scores fall as those on the other items rise")
    return (
        reverse
        | _always(data, data.scores == 1, "all answers are right")
        | _always(data, data.scores == 0, "all answers are wrong")
    )


def odd_times(data: ResponseData) -> dict[int, str]:
    """Do likewise for times, which must be positive."""
    reverse = _reversed(data, np.log(data.times), "its times fall as those on the other items rise")
    return reverse | _always(data, data.timeout, "all responses are timeouts")


def _by_item(data: ResponseData, values: NDArray[Any]) -> NDArray[np.float64]:
    return np.bincount(data.item_index, values, data.n_items) / data.responses_per_item.clip(1)


def _always(data: ResponseData, holds: NDArray[np.bool_], reason: str) -> dict[int, str]:
    found = (_by_item(data, holds) == 1) & (data.responses_per_item >= _ENOUGH)
    return dict.fromkeys(np.flatnonzero(found).tolist(), reason)


def _reversed(data: ResponseData, values: NDArray[Any], reason: str) -> dict[int, str]:
    """Find item-rest correlations that are clearly below zero."""
    person, item, n = data.person_index, data.item_index, data.responses_per_item
    # Centring by item makes the rest comparable between persons who had different items.
    own = values - _by_item(data, values)[item]
    rest = (np.bincount(person, own)[person] - own) / (data.responses_per_person - 1).clip(1)[
        person
    ]
    rest -= _by_item(data, rest)[item]
    scale = np.sqrt(_by_item(data, own**2) * _by_item(data, rest**2))
    r = _by_item(data, own * rest) / np.where(scale > 1e-12, scale, np.inf)
    found = np.flatnonzero((r * np.sqrt(n) < -_STANDARD_ERRORS) & (n >= _ENOUGH))
    return {int(i): f"it works in reverse: {reason}, r = {r[i]:.2f}" for i in found}
