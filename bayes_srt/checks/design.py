"""Who answered what, and sums over that design for any one set of responses."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.order import likeliest_choice, serial_position
from bayes_srt.models.family import Family

ENOUGH = 10  # persons, for a correlation or a quantile
_SPARSE = 0.06  # the share of cells in use below which sparse products are the quicker


class Design:
    """The pairs of a person and an item, by person and then by item, as a model lays them out."""

    def __init__(self, family: Family, data: ResponseData) -> None:
        rows = np.lexsort((data.item_index, data.person_index))
        self.family, self.data = family, data.keep_responses(rows)
        own = family.serial_position  # the order in which the model takes the items, if any
        self.position = (own(data) if own else serial_position(data, likeliest_choice(data)))[rows]
        self.person, self.item = (
            index.astype(np.intp) for index in (self.data.person_index, self.data.item_index)
        )
        self.per_person, self.per_item = data.responses_per_person, data.responses_per_item
        self.deadline = None if data.deadline is None else data.deadline[self.item]
        self.complete = data.n_responses == np.count_nonzero(self.per_person) * data.n_items
        self.given = self.matrix(np.ones(data.n_responses))
        self.together = products(self.given, self.given)
        # Two items' residuals are each other's mirror image.
        self.pairs = np.nonzero(np.triu(self.together >= ENOUGH, 1) & (data.n_items > 2))

    def matrix(self, values: Floats) -> Any:
        """Arrange values by person and item, with zeros elsewhere."""
        shape = self.data.n_persons, self.data.n_items
        if self.complete:
            return values.reshape(-1, shape[1])
        if len(values) < _SPARSE * shape[0] * shape[1]:
            return csr_array((values, self.item, np.r_[0, self.per_person.cumsum()]), shape)
        cells = np.zeros(shape)
        cells[self.person, self.item] = values
        return cells

    def by_item(self, values: NDArray[Any]) -> Floats:
        """Average over each item's responses."""
        return np.bincount(self.item, values, len(self.per_item)) / self.per_item.clip(1)

    def by_person(self, values: NDArray[Any]) -> Floats:
        """Average over each person's responses."""
        return np.bincount(self.person, values, len(self.per_person)) / self.per_person.clip(1)

    def standardised(self, values: NDArray[Any]) -> Floats:
        """Give every item's values mean 0 and SD 1, or zeros if they do not vary."""
        centred = values - self.by_item(values)[self.item]
        sd = np.sqrt(self.by_item(centred**2))
        return centred * (1 / np.where(sd > 1e-12, sd, np.inf))[self.item]

    def rest(self, values: Floats) -> Floats:
        """Standardise the mean of each person's other values."""
        count = self.per_person[self.person]
        others = self.by_person(values)[self.person] * count - values
        return self.standardised(others / (count - 1).clip(1))

    def residuals(self, standard: Floats) -> Floats:
        """Take each person's own level out of standardised values."""
        return self.standardised(standard - self.by_person(standard)[self.person])


def products(first: Any, second: Any) -> Floats:
    """Sum the products of two matrices' columns over persons, as (item, item)."""
    result = first.T @ second
    return result if isinstance(result, np.ndarray) else result.toarray()


class Sample:
    """Observed or replicated responses, as far as the model explains them.

    A time that the model knows only by its bin is at the middle of that bin.
    """

    def __init__(self, design: Design, observed: NDArray[Any]) -> None:
        self.design, self.observed = design, observed
        self.correct: Any
        self.time: Any
        self.correct, self.time = design.family.outcome.restore(observed, design.deadline, 0.5)

    @cached_property
    def standard_time(self) -> Floats:
        """The times, standardised by item."""
        return self.design.standardised(self.time)

    @cached_property
    def time_residual(self) -> Floats:
        """Those, less the person's mean."""
        return self.design.residuals(self.standard_time)

    @cached_property
    def log_time(self) -> Floats:
        """The log times. A time of zero counts as a very short one."""
        return np.log(np.maximum(self.time, 1e-4 * self.time.mean()))

    @cached_property
    def standard_log_time(self) -> Floats:
        """Those, standardised by item."""
        return self.design.standardised(self.log_time)

    @cached_property
    def log_residual(self) -> Floats:
        """Those, less the person's mean."""
        return self.design.residuals(self.standard_log_time)

    @cached_property
    def standard_score(self) -> Floats:
        """The scores, standardised by item."""
        return self.design.standardised(self.correct)

    @cached_property
    def score_residual(self) -> Floats:
        """Those, less the person's mean."""
        return self.design.residuals(self.standard_score)

    @cached_property
    def rest_score(self) -> Floats:
        """The person's mean of them on the other items."""
        return self.design.rest(self.standard_score)

    @cached_property
    def _sorted_times(self) -> Floats:
        # One sort serves all items, as each gets a stretch of the number line to itself.
        stretch = 2.0 ** np.ceil(np.log2(self.time.max() + 1))
        return np.sort(self.time + stretch * self.design.item) % stretch

    def time_quantiles(self, shares: list[float]) -> Floats:
        """Compute quantiles of each item's times, as (item, share)."""
        counts = self.design.per_item
        rank = np.outer((counts - 1).clip(0), shares).round().astype(int)
        return self._sorted_times.take((counts.cumsum() - counts)[:, None] + rank, mode="clip")

    def as_data(self) -> ResponseData:
        """Wrap the responses for a statistic of the user's."""
        data = self.design.data
        return replace(
            data,
            correct=None if self.correct is None else self.correct.astype(np.int8),
            rt=None if self.time is None else self.time.copy(),
            deadline=None if self.time is None else data.deadline,
            notes={},
        )
