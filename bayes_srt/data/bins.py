"""Time bins, and the score that combines a bin with accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data.responses import ResponseData

MAX_BINS = 50

type Cuts = Sequence[float] | NDArray[np.float64] | None


@dataclass(frozen=True)
class TimeBins:
    """Parts of the time up to the deadline, of which bin 0 is the fastest.

    Scores run from the fastest wrong answer, over the slow ones, to the fastest right one.
    With ``late``, timeouts have the score in the middle, and are in a bin of no width.
    """

    cuts: tuple[float, ...]  # shares of the deadline
    late: bool = False

    def __str__(self) -> str:
        return f"cuts {np.round(self.cuts, 6).tolist()}" + self.late * " and a late score"

    @property
    def count(self) -> int:
        """The number of bins before the deadline."""
        return len(self.cuts) + 1

    @property
    def bin(self) -> NDArray[np.int64]:
        """The bin of each score."""
        return np.r_[np.arange(self.count + self.late), np.arange(self.count)[::-1]]

    @property
    def n_scores(self) -> int:
        """The number of scores."""
        return len(self.bin)

    @property
    def correct(self) -> NDArray[np.int64]:
        """The accuracy of each score."""
        return np.repeat([0, 1], [self.count + self.late, self.count])

    @property
    def bin_names(self) -> list[str]:
        """Words for the bins before the deadline."""
        words = {2: ["fast", "slow"], 3: ["fast", "middle", "slow"]}
        return words.get(self.count, [f"bin {b}" for b in range(self.count)])

    @property
    def score_names(self) -> list[str]:
        """Words for the scores."""
        wrong, right = ([f"{name} {x}" for name in self.bin_names] for x in ("wrong", "right"))
        return wrong + ["timeout"] * self.late + right[::-1]

    @property
    def time_left(self) -> NDArray[np.float64]:
        """The share of time left in the middle of each score's bin."""
        return 1 - self.share(np.arange(self.n_scores), 0.5)

    def score(self, data: ResponseData) -> NDArray[np.int8]:
        """Score every response."""
        share = data.times / data.limits[data.item_index]
        # A time on a boundary goes to the slower bin, however its unit rounds it.
        b = np.searchsorted(self.cuts, share + 1e-12, side="right") + (self.late & data.timeout)
        return np.where(data.scores == 1, self.n_scores - 1 - b, b).astype(np.int8)

    def share(self, score: NDArray[Any], position: Any) -> NDArray[np.float64]:
        """Return the share of the deadline at a position, from 0 to 1, in each score's bin."""
        edges = np.array([0, *self.cuts, 1, 1])
        return edges[self.bin[score]] + position * np.diff(edges)[self.bin[score]]


def time_bins(bins: int | None, cuts: Cuts, late: bool = False) -> TimeBins:
    """Check a factory's arguments, and make the bins that they describe."""
    if not isinstance(late, bool | np.bool_):
        raise ValueError(f"`late` must be True or False; got {late!r}.")
    if cuts is None:
        count = 2 if bins is None else bins
        if not (isinstance(count, Integral) and 2 <= count <= MAX_BINS):
            raise ValueError(
                f"`bins` must be a whole number from 2 to {MAX_BINS}; got {bins!r}. "
                "For bins of unequal width, pass `cuts`."
            )
        return TimeBins(tuple(np.arange(1, count) / count), bool(late))

    shares = np.atleast_1d(cuts)
    if not (
        shares.dtype.kind in "iuf"
        and shares.ndim == 1
        and 1 <= len(shares) < MAX_BINS
        and (np.diff(np.r_[0, shares, 1]) > 0).all()
    ):
        raise ValueError(
            f"`cuts` must be 1 to {MAX_BINS - 1} rising shares of the deadline, between 0 and 1; "
            f"got {cuts!r}. To cut at 5 and 10 of 20 seconds, pass [0.25, 0.5]."
        )
    if bins not in (None, len(shares) + 1):
        raise ValueError(f"These `cuts` make {len(shares) + 1} bins, not {bins}. Leave `bins` out.")
    return TimeBins(tuple(shares), bool(late))


def any_bins(bins: int | None, cuts: Cuts, late: bool = False) -> TimeBins | None:
    """Do likewise for a model whose times are continuous unless it is given bins."""
    if bins is not None or cuts is not None:
        return time_bins(bins, cuts, late)
    if late:
        raise ValueError("`late` gives timeouts a bin of their own, and so needs `bins` or `cuts`.")
    return None
