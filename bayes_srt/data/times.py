"""What times must be like for their logarithms to be modelled."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.responses import ResponseData

# No cohort is 20 times as fast or slow, as minutes against seconds are. A lone guesser can be.
_COHORT_GAP, _PERSON_GAP = 20, 300
_ENOUGH = 5  # persons for a cohort, or equal times to be no accident


def positive_times(data: ResponseData) -> NDArray[np.float64]:
    """Return the times, if none is zero."""
    if (zero := data.times == 0).any():
        raise DataError(
            f"A time of zero has no logarithm, and the data has {zero.sum():,}: of person "
            f"{name_labels(data.persons[np.unique(data.person_index[zero])])}. If they are no real "
            "responses, read the data with zero='missing'. If they were rounded down, give them "
            "half of the clock's unit."
        )
    return data.times


def refuse_constant(data: ResponseData) -> None:
    """Raise an error for an item that took everyone the same time, short of its deadline."""
    finished = ~data.timeout
    times = pd.Series(data.times[finished]).groupby(data.item_index[finished])
    constant = (times.min() == times.max()) & (times.size() >= _ENOUGH)
    if len(items := data.items[constant.index[constant]]):
        raise DataError(
            f"All times are equal for item {name_labels(items)}, so its precision would be "
            "infinite. Leave it out with data.select(items=...)."
        )


def check_same_unit(data: ResponseData, expected: NDArray[np.float64], source: str) -> None:
    """Raise an error if the log times are far from those expected by item, where not NaN."""
    gaps = np.log(positive_times(data)) - expected[data.item_index]
    refuse_other_unit(data, pd.Series(gaps).mean(), source)


def refuse_other_unit(data: ResponseData, gap: float, source: str) -> None:
    """Raise an error if the log times exceed those expected by too much, or fall too far short."""
    most = _COHORT_GAP if data.n_persons >= _ENOUGH else _PERSON_GAP
    if abs(gap) > np.log(most):
        raise DataError(
            f"The times are {np.exp(gap):.3g} times what {source} suggest, so the units must "
            "differ. Convert the times; a time intensity is the logarithm of a typical time."
        )
