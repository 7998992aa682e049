"""What each response says about its person's speed, given the items."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, erfcx

from bayes_srt.arrays import Floats
from bayes_srt.data.times import positive_times, refuse_other_unit
from bayes_srt.detection.items import Known
from bayes_srt.detection.roots import maxima
from bayes_srt.posterior.chains import warn
from bayes_srt.results.diagnostics import ItemWarning

COHORT = 30  # persons, by whose median the items can be judged
_FARTHEST = 20.0  # a speed, in log time


class Sums(NamedTuple):
    """W = Σ α² and Σ α² (β - ln t) over sets of responses."""

    weight: Floats
    total: Floats

    @property
    def speed(self) -> Floats:
        """The maximum likelihood estimate, or NaN for an empty set."""
        return self.total / np.where(self.weight > 0, self.weight, np.nan)

    def plus(self, other: "Sums", times: Any = 1) -> "Sums":
        """Add other responses, or with ``times=-1`` take them out."""
        return Sums(self.weight + times * other.weight, self.total + times * other.total)


def standardised(first: Sums, second: Sums) -> Floats:
    """Give the first speed less the second, in units of its standard error."""
    both = first.weight + second.weight
    information = first.weight * second.weight / np.where(both > 0, both, np.nan)
    return (first.speed - second.speed) * np.sqrt(information)


def without_any(reasons: dict[str, NDArray[np.bool_]]) -> NDArray[np.bool_]:
    """Mark the persons to whom none of the reasons applies."""
    return ~np.any(list(reasons.values()), axis=0)


class Speeds:
    """β - ln t of every response, which is Normal(speed, 1 / α²).

    A timeout enters as its expectation at the person's overall speed. Dropping it, or taking
    the deadline for its time, would make slow persons look faster on long items. An
    expectation varies less than a time, so the tests become slightly conservative.

    Attributes
    ----------
    value, weight : ndarray of shape (response,)
        The weight is α².
    only_timeouts : ndarray of bool, shape (person,)
    """

    def __init__(self, known: Known) -> None:
        self.data = data = known.data
        self.value = known.items["time_intensity"].take(data.item_index)
        self.value -= np.log(positive_times(data))
        self.weight = (known.items["time_precision"] ** 2).take(data.item_index)
        refuse_other_unit(data, -self.value.mean(), "the time intensities of `items`")
        self._hidden, self.only_timeouts = np.zeros(data.n_persons), np.zeros(data.n_persons, bool)
        if (timeout := data.timeout).any():
            self._impute(timeout)

    def _impute(self, timeout: NDArray[np.bool_]) -> None:
        finished, _ = self.split(timeout)
        person, count = self.data.person_index[timeout], self.data.n_persons
        most, alpha = self.value[timeout], np.sqrt(self.weight[timeout])

        def beyond(speed: Floats) -> tuple[Floats, Floats]:
            """Return the deadline as a standard score, and the mean standard score past it."""
            limit = alpha * (speed[person] - most)
            return limit, np.sqrt(2 / np.pi) / erfcx(limit / np.sqrt(2))

        def slope(speed: Floats) -> Floats:
            lost = np.bincount(person, alpha * beyond(speed)[1], count)
            return finished.total - finished.weight * speed - lost

        speed = maxima(slope, count, _FARTHEST)
        limit, mean = beyond(speed)
        self.value[timeout] = speed[person] - mean / alpha
        self._hidden = np.bincount(person, 1 - mean * (mean - limit), count)
        self.only_timeouts = (finished.weight == 0) & (self.data.responses_per_person > 0)

    def split(self, marked: NDArray[np.bool_]) -> tuple[Sums, Sums]:
        """Add up by person the responses that are not marked, and those that are."""
        cell, size = 2 * self.data.person_index.astype(np.intp) + marked, 2 * self.data.n_persons
        weight, total = (
            np.bincount(cell, v, size) for v in (self.weight, self.weight * self.value)
        )
        return Sums(weight[::2], total[::2]), Sums(weight[1::2], total[1::2])

    @cached_property
    def overall(self) -> Sums:
        """Each person's sums."""
        return self.split(np.zeros(self.data.n_responses, bool))[0]

    @cached_property
    def chi_square(self) -> Floats:
        """Σ α² (ln t - β + speed)² by person, with the variance that timeouts hide."""
        squares = np.bincount(
            self.data.person_index, self.weight * self.value**2, len(self._hidden)
        )
        return (squares - self.overall.total * self.overall.speed).clip(0) + self._hidden

    @cached_property
    def reasons(self) -> dict[str, NDArray[np.bool_]]:
        """Why a person's responses cannot be compared with each other."""
        few = self.data.responses_per_person < 2
        return {"under two responses": few, "only timeouts": self.only_timeouts}

    def informative(self, sums: Sums) -> Sums:
        """Empty the sums of persons who finished nothing, whose speed has no estimate."""
        return Sums(*(part * ~self.only_timeouts for part in sums))

    def warn_of_misfit(self) -> None:
        """Say if the typical person's times scatter far more or less than the items allow."""
        df = self.data.responses_per_person - 1
        if (usable := without_any(self.reasons)).sum() < COHORT:
            return
        values, which = np.unique(df[usable], return_inverse=True)
        ratio = np.median(self.chi_square[usable] / chdtri(values, 0.5)[which])
        if abs(np.log(ratio + 1e-300)) > np.log(1.5) + 5 / np.sqrt(df[usable].sum()):
            warn(
                f"The times have {ratio:.2g} times the variance that `items` implies, so the error "
                "rates will not hold. Check that its rows match the items, and that time_precision "
                "is 1 / SD of the log times. Or leave `items` out, to calibrate on these data.",
                ItemWarning,
            )
