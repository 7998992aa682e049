"""Time bins, and the score that combines a bin with accuracy."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError
from bayes_srt.data.responses import ResponseData

MAX_BINS = 50


@dataclass(frozen=True)
class TimeBins:
    """Equal parts of the time up to the deadline, of which bin 0 is the fastest.

    Scores run from the fastest wrong answer, over the slow ones, to the fastest right one.
    """

    count: int

    def __post_init__(self) -> None:
        if not (isinstance(self.count, Integral) and 2 <= self.count <= MAX_BINS):
            raise ValueError(
                f"`bins` must be a whole number from 2 to {MAX_BINS}; got {self.count!r}."
            )

    @property
    def edges(self) -> NDArray[np.float64]:
        """Shares of the deadline at which the bins begin and end."""
        return np.linspace(0, 1, self.count + 1)

    @property
    def bin(self) -> NDArray[np.int64]:
        """The bin of each score."""
        return np.r_[np.arange(self.count), np.arange(self.count)[::-1]]

    @property
    def correct(self) -> NDArray[np.int64]:
        """The accuracy of each score."""
        return np.repeat([0, 1], self.count)

    @property
    def time_left(self) -> NDArray[np.float64]:
        """The share of time left in the middle of each score's bin."""
        return 1 - (self.edges[self.bin] + self.edges[self.bin + 1]) / 2

    def score(self, data: ResponseData) -> NDArray[np.int8]:
        """Score every response."""
        if data.deadline is None:
            raise DataError(
                "This model cuts time into shares of the deadline, and the data has none. "
                "Pass the time limit when reading, as in read_responses(..., deadline=30)."
            )
        share = data.rt / data.deadline[data.item_index]
        # A time on a boundary goes to the slower bin, however its unit rounds it.
        b = np.searchsorted(self.edges[1:-1], share + 1e-12, side="right")
        return np.where(data.correct == 1, 2 * self.count - 1 - b, b).astype(np.int8)

    def draw_share(self, score: NDArray[np.int8], rng: np.random.Generator) -> NDArray[np.float64]:
        """Draw shares of the deadline uniformly within the bins of some scores."""
        return rng.uniform(self.edges[self.bin[score]], self.edges[self.bin[score] + 1])
