"""A change in a person's speed at an unknown point of their test."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import logsumexp

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.order import in_order
from bayes_srt.data.responses import check_data
from bayes_srt.detection.contrast import verdict_table
from bayes_srt.detection.crossing import p_of_maximum
from bayes_srt.detection.items import Items, known_items
from bayes_srt.detection.shift import Prior
from bayes_srt.detection.speeds import Speeds, Sums, standardised, without_any
from bayes_srt.display import Described
from bayes_srt.posterior.parallel import count_cores, thread_map

_SIGNS = {"either": 0, "faster": 1, "slower": -1}


@dataclass(frozen=True, eq=False, repr=False)
class ChangePoints(Described):
    """The result of `change_point`.

    Attributes
    ----------
    onset : Series
        By person and then item, in the person's order: the posterior probability that the item
        was the first at the new speed, if there was a change.
    """

    onset: pd.Series
    _persons: pd.DataFrame
    _order: str
    _direction: str

    def persons(self) -> pd.DataFrame:
        """Tabulate the evidence by person.

        Returns
        -------
        DataFrame
            By person:

            - ``log_bf`` of a change against none; the most probable ``onset_item``, its
              ``onset_probability``, and the posterior mean ``shift`` in speed there.
            - ``either_z``, ``faster_z`` and ``slower_z``: the largest standardised change of
              each kind, each with its ``_p_value`` and the number of responses it came ``_after``.
            - ``n_responses``, and the ``reason`` for any missing verdict.
        """
        return self._persons.copy()

    def _lines(self) -> list[str]:
        p = self._persons[f"{self._direction}_p_value"].dropna()
        change = (
            "a change either way" if self._direction == "either" else f"getting {self._direction}"
        )
        return [
            f"Change points in speed, in {self._order}",
            f"{np.sum(p < 0.05):,} of {len(p):,} persons have p < 0.05 for {change}; "
            f"chance alone would give {0.05 * len(p):,.0f}. Tiring, warming up and running out of "
            "time all change speed.",
        ]


def change_point(
    data: ResponseData,
    *,
    items: Items = None,
    order: Literal["rows", "items"] | None = None,
    direction: Literal["either", "faster", "slower"] = "either",
    prior: Mapping[str, float] | None = None,
) -> ChangePoints:
    """Test whether each person changed speed partway through, without a list of items.

    Parameters
    ----------
    data : ResponseData
        If it was read with an ``order``, each person's own is followed.
    items : DataFrame, Fit or MaximumLikelihood, optional
        As for `speed_shift_test`.
    order : {"rows", "items"}, optional
        For data read without one: whether persons took the items in the order of the table's
        rows, or in that of ``data.items``. It is needed only where those differ.
    direction : {"either", "faster", "slower"}
        The change that the Bayes factor and the onset are about.
    prior : dict, optional
        As for `speed_shift_test`, of the speed at the start and of its shift. All onsets are
        equally probable.

    Returns
    -------
    ChangePoints
    """
    if direction not in list(_SIGNS):
        raise ValueError(f"`direction` must be one of {list(_SIGNS)}; got {direction!r}.")
    known = known_items(check_data(data), items)
    rows, source = in_order(data := known.data, order)
    speeds, counts, sign = Speeds(known), data.responses_per_person, _SIGNS[direction]
    speeds.warn_of_misfit()
    belief = Prior.of(prior, known.population, speeds.informative(speeds.overall))
    judged = without_any(speeds.reasons)

    # From here on, arrays go by person and by the number of responses before the change, less 1.
    filled = np.arange(counts.max(initial=2)) < counts[:, None]
    weight, value, item = (
        _by_person(v[rows], filled) for v in (speeds.weight, speeds.value, data.item_index)
    )
    parts = weight, weight * value
    before = Sums(*(v.cumsum(axis=1)[:, :-1] for v in parts))
    after = Sums(*(v[:, ::-1].cumsum(axis=1)[:, -2::-1] for v in parts))
    possible = filled[:, 1:] | (np.arange(filled.shape[1] - 1) == 0)

    shift = belief.update(before, after)
    by_onset = np.where(possible, shift.log_odds(sign) - belief.shift.log_odds(sign), -np.inf)
    total, best = logsumexp(by_onset, axis=1), by_onset.argmax(axis=1)
    onset, at_best = np.exp(by_onset - total[:, None]), (np.arange(data.n_persons), best)
    verdicts = {
        "log_bf": total - np.log(possible.sum(axis=1)),
        "onset_item": data.items[item[:, 1:][at_best]],
        "onset_probability": onset[at_best],
        "shift": shift.z[at_best] * shift.sd[at_best],
    }
    verdicts |= _maxima(standardised(after, before), weight, counts * judged)

    kept = filled[:, 1:] & judged[:, None]
    index = pd.MultiIndex(
        [data.persons, data.items], [kept.nonzero()[0], item[:, 1:][kept]], names=["person", "item"]
    )
    return ChangePoints(
        pd.Series(onset[kept], index, name="probability"),
        verdict_table(data.persons, verdicts, {"n_responses": counts}, speeds.reasons),
        source,
        direction,
    )


def _by_person(values: NDArray[Any], filled: NDArray[np.bool_]) -> NDArray[Any]:
    table = np.zeros(filled.shape, values.dtype)
    table[filled] = values
    return table


def _maxima(z: Floats, weight: Floats, counts: NDArray[np.intp]) -> dict[str, Any]:
    """Find each person's largest changes, and their p-values."""
    signed = np.fmax([abs(z), z, -z], -np.inf)  # past a person's last item, z is NaN
    largest, p = signed.max(axis=2), np.full((3, len(z)), np.nan)
    designs: dict[bytes, list[int]] = {}
    for person in np.flatnonzero(counts).tolist():
        designs.setdefault(weight[person].tobytes(), []).append(person)

    def fill(persons: list[int]) -> None:
        own = weight[persons[0], : counts[persons[0]]]
        p[0, persons] = p_of_maximum(own, largest[0, persons], both=True)
        p[1:, persons] = p_of_maximum(own, largest[1:, persons].ravel(), both=False).reshape(2, -1)

    thread_map(fill, designs.values(), count_cores(None))
    columns = {"z": largest, "p_value": p, "after": signed.argmax(axis=2) + 1}
    return {f"{kind}_{name}": v[k] for k, kind in enumerate(_SIGNS) for name, v in columns.items()}
