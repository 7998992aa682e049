"""What a model explains of a response: its score, its time, both, or its time bin.

An outcome turns the distributions of a definition into densities and draws. So censoring and
bins are written here once, for every family.
"""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.bins import TimeBins
from bayes_srt.data.errors import PACKAGE, name_labels
from bayes_srt.data.odd_items import Estimate, odd_scores, odd_times
from bayes_srt.data.times import check_same_unit, positive_times, refuse_constant
from bayes_srt.models.distributions import Categorical, log_add

# Distributions by measure. One may be a function of the other's value.
type Response = Mapping[str, Any]
DISTRIBUTIONS = "correct", "rt", "score", "guess"

_ENOUGH = 50  # responses for an unused bin to be no accident
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)


class InWords(NamedTuple):
    """An outcome in words. Comparable models agree in all of it."""

    what: str
    bins: str = ""
    timeouts: str = "ordinary responses"


class Outcome(ABC):
    """What is observed. The defaults suit a score alone."""

    measures: tuple[str, ...] = ()  # the names of a response's values, if it has several
    bins: TimeBins | None = None
    in_shares = False  # whether times count as shares of the deadline

    @property
    def explains(self) -> tuple[str, ...]:
        """Which of scores and times it holds."""
        return ("scores",)

    @abstractmethod
    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Take it from each response."""

    @abstractmethod
    def restore(self, observed: Any, deadline: Any = None, position: Any = None) -> tuple[Any, Any]:
        """Undo `observe`: return scores and times, at a position from 0 to 1 in any time bin."""

    @abstractmethod
    def in_words(self, data: ResponseData) -> InWords:
        """Describe it. How timeouts are treated matters only if the data has some."""

    def case(self, observed: TensorVariable, deadline: Any) -> TensorVariable:
        """Say which of the `log_densities` applies."""
        return pt.zeros_like(observed[..., 0] if self.measures else observed, dtype="int8")

    @abstractmethod
    def log_densities(self, response: Response, observed: Any, deadline: Any) -> list[Any]:
        """Give the log probability or density by response, in each case."""

    @abstractmethod
    def draw(self, response: Response, rng: Any, size: Any, deadline: Any) -> tuple[Any, Any]:
        """Return the next rng, and draws by response."""

    @abstractmethod
    def nodes(self, n: int, deadline: Any, draws: Callable[[], Any]) -> tuple[Any, Floats]:
        """List responses (n, node, ...) and weights (n, node) for n sums over all that can happen.

        ``draws`` gives some responses (n, draw, ...), which show where they lie.
        """

    def check(self, data: ResponseData) -> None:  # noqa: B027
        """Object to data that cannot be fitted."""

    def check_new(self, fitted: ResponseData, new: ResponseData) -> None:
        """Refuse new data, with the fitted items, for which the estimates do not hold."""
        if len(differ := fitted.items[~np.isclose(fitted.limits, new.limits, atol=0)]):
            raise DataError(
                f"The deadline of item {name_labels(differ)} is not that of the fitted data, "
                "and the item parameters hold for that one only. Read both alike, in one unit."
            )

    def odd_items(self, data: ResponseData, estimate: Estimate) -> dict[int, str]:
        """Say by position which items measure nothing, or the reverse of the others."""
        return odd_scores(data, estimate)

    def spiked_items(self, data: ResponseData) -> NDArray[np.bool_]:
        """Find the items whose likelihood has no upper bound."""
        return np.zeros(data.n_items, bool)

    def empty_scores(self, data: ResponseData) -> list[int]:
        """List the scores that have a parameter of their own, and that nobody got."""
        return []


def _all_of(n_scores: int, n: int) -> tuple[Any, Floats]:
    scores = np.tile(np.arange(n_scores, dtype=np.int8), (n, 1))
    return scores, np.ones(scores.shape)


class Scores(Outcome):
    """Whether an answer is right. A timeout is wrong."""

    def observe(self, data: ResponseData) -> NDArray[Any]:
        return data.scores

    def restore(self, observed: Any, deadline: Any = None, position: Any = None) -> tuple[Any, Any]:
        return observed, None

    def in_words(self, data: ResponseData) -> InWords:
        return InWords("scores alone")

    def log_densities(self, response: Response, observed: Any, deadline: Any) -> list[Any]:
        return [response["correct"].logp(observed)]

    def draw(self, response: Response, rng: Any, size: Any, deadline: Any) -> tuple[Any, Any]:
        rng, drawn = response["correct"].draw(rng, size)
        return rng, drawn.astype("int8")

    def nodes(self, n: int, deadline: Any, draws: Callable[[], Any]) -> tuple[Any, Floats]:
        return _all_of(2, n)

    def check_new(self, fitted: ResponseData, new: ResponseData) -> None:
        """Refuse another rule for which right answers came too late."""
        if fitted.rt is None or new.rt is None:
            return
        if (fitted.deadline is None) != (new.deadline is None):
            raise DataError(
                "Only one of the fitted and the new data has a deadline, past which a right "
                "answer counts as wrong. Read both alike."
            )
        if fitted.deadline is not None:
            super().check_new(fitted, new)


@dataclass(frozen=True)
class BinnedScores(Outcome):
    """A score that combines accuracy with a time bin.

    A definition gives it as a "score", or else gives "correct" and a continuous "rt".
    """

    bins: TimeBins = None  # type: ignore[assignment]
    in_shares = True
    explains = "scores", "times"

    def observe(self, data: ResponseData) -> NDArray[Any]:
        return self.bins.score(data)

    def restore(self, observed: Any, deadline: Any = None, position: Any = None) -> tuple[Any, Any]:
        return self.bins.correct[observed], self.bins.share(observed, position) * deadline

    def in_words(self, data: ResponseData) -> InWords:
        words = InWords("scores and time bins", str(TimeBins(self.bins.cuts)))
        apart = self.bins.late and data.n_timeouts
        return words._replace(timeouts="a score of their own") if apart else words

    def _log_probability(self, response: Response, deadline: Any, score: int) -> TensorVariable:
        """Add up a continuous definition over a bin. A timeout is a slowest wrong answer."""
        x, own = int(self.bins.correct[score]), self.bins.bin[score]
        start, end = [0.0, *self.bins.cuts, 1.0, 1.0][own : own + 2]
        log_share, time = _given_score(response, x, deadline)
        beyond = time.log_survival(start * deadline) if start else 0.0
        if own < self.bins.bin.max() or x:
            return log_share + beyond + pt.log1mexp(time.log_survival(end * deadline) - beyond)
        log_right, time_if_right = _given_score(response, 1, deadline)
        return log_add(log_share + beyond, log_right + time_if_right.log_survival(deadline))

    def _scores(self, response: Response, deadline: Any) -> list[TensorVariable]:
        return [self._log_probability(response, deadline, s) for s in range(self.bins.n_scores)]

    def as_score(self, response: Response, deadline: Any) -> Categorical:
        """Give the distribution of the score."""
        return response.get("score") or Categorical(pt.stack(self._scores(response, deadline)))

    def case(self, observed: TensorVariable, deadline: Any) -> TensorVariable:
        return observed

    def log_densities(self, response: Response, observed: Any, deadline: Any) -> list[Any]:
        if "score" in response:
            return [response["score"].logp(observed)]
        return self._scores(response, deadline)

    def draw(self, response: Response, rng: Any, size: Any, deadline: Any) -> tuple[Any, Any]:
        return self.as_score(response, deadline).draw(rng, size)

    def nodes(self, n: int, deadline: Any, draws: Callable[[], Any]) -> tuple[Any, Floats]:
        return _all_of(self.bins.n_scores, n)

    def check(self, data: ResponseData) -> None:
        """Warn of a deadline or cuts that leave the times no say."""
        if data.n_responses >= _ENOUGH and np.ptp(self.bins.bin[self.observe(data)]) == 0:
            warnings.warn(
                "All responses fall in one time bin, so the model learns nothing from their "
                "times. Check the deadline and its unit, or use other `bins` or `cuts`.",
                skip_file_prefixes=(PACKAGE,),
            )

    def empty_scores(self, data: ResponseData) -> list[int]:
        return np.setdiff1d(np.arange(self.bins.n_scores), self.observe(data)).tolist()


def _given(distribution: Any, value: Any) -> Any:
    return distribution(value) if callable(distribution) else distribution


def _given_score(response: Response, x: int, like: TensorVariable) -> tuple[Any, Any]:
    """Return a score's log probability, which may not depend on the time, and the time given it."""
    score = pt.full_like(like, x)
    return response["correct"].logp(score), _given(response["rt"], score)


@dataclass(frozen=True)
class Times(Outcome):
    """The time, with or without the score.

    A timeout has the probability of not finishing: what the answer would have been is unseen.
    """

    scored: bool

    @property
    def measures(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("correct", "rt") * self.scored

    @property
    def explains(self) -> tuple[str, ...]:
        return ("scores",) * self.scored + ("times",)

    def observe(self, data: ResponseData) -> NDArray[Any]:
        t = positive_times(data)
        return np.column_stack([data.scores, t]) if self.scored else t

    def restore(self, observed: Any, deadline: Any = None, position: Any = None) -> tuple[Any, Any]:
        return (observed[..., 0], observed[..., 1]) if self.scored else (None, observed)

    def in_words(self, data: ResponseData) -> InWords:
        words = InWords("scores and continuous times" if self.scored else "times alone")
        return words._replace(timeouts="censored") if data.n_timeouts else words

    def case(self, observed: TensorVariable, deadline: Any) -> TensorVariable:
        return self.restore(observed)[1] >= (np.inf if deadline is None else deadline)

    def log_densities(self, response: Response, observed: Any, deadline: Any) -> list[Any]:
        x, t = self.restore(observed)
        finished = _given(response["rt"], x).logp(t)
        if self.scored:
            finished += _given(response["correct"], t).logp(x)
        if deadline is None or self.in_shares:
            return [finished]
        if not callable(response["rt"]):
            return [finished, response["rt"].log_survival(deadline)]
        both = (_given_score(response, x, deadline) for x in (0, 1))
        return [finished, pt.logaddexp(*(own + time.log_survival(deadline) for own, time in both))]

    def draw(self, response: Response, rng: Any, size: Any, deadline: Any) -> tuple[Any, Any]:
        """Give a timeout as a wrong answer at the deadline."""
        x = None
        if callable(response["rt"]):
            rng, x = response["correct"].draw(rng, size)
        rng, t = _given(response["rt"], x).draw(rng, size)
        limit = np.inf if deadline is None else deadline
        t = pt.clip(t, 1e-300, limit)  # an ex-Gaussian, say, has some mass below zero
        if not self.scored:
            return rng, t
        if x is None:
            rng, x = _given(response["correct"], t).draw(rng, size)
        return rng, pt.stack([(x * (t < limit)).astype("float64"), t], axis=-1)

    def nodes(self, n: int, deadline: Any, draws: Callable[[], Any]) -> tuple[Any, Floats]:
        """Cover the log times far into their tails, up to the deadline, and then the timeout."""
        y, limit = np.log(self.restore(draws())[1]), np.inf if deadline is None else deadline
        low, middle, high = np.quantile(y, [0.02, 0.5, 0.98], axis=1)[..., None]
        unit = np.maximum(high - low, 0.05) / 2
        end = np.arcsinh(np.minimum((np.log(np.c_[limit]) - middle) / unit, 12))
        # Draws that are nearly all timeouts show no width, so the start does not rest on it alone.
        half = (end + np.arcsinh(np.maximum(12, 6 / unit))) / 2
        u = end + half * (_NODES - 1)
        t = np.exp(middle + unit * np.sinh(u))
        weight = t * unit * np.cosh(u) * half * _WEIGHTS
        if deadline is not None:
            t, weight = np.c_[t, limit], np.c_[weight, np.ones(n)]
        if not self.scored:
            return t, weight
        right = np.where(t < np.c_[limit], weight, 0)  # a timeout is never right
        return _with_both_scores(t), np.c_[weight, right]

    def check(self, data: ResponseData) -> None:
        refuse_constant(data)

    def check_new(self, fitted: ResponseData, new: ResponseData) -> None:
        """Refuse times in another unit. The deadline may differ."""
        check_same_unit(new, fitted.mean_by_item(np.log(fitted.times)), "the fitted times")

    def odd_items(self, data: ResponseData, estimate: Estimate) -> dict[int, str]:
        return (odd_scores(data, estimate) if self.scored else {}) | odd_times(data, estimate)


def _with_both_scores(t: Floats) -> Floats:
    return np.concatenate([np.stack([np.full_like(t, x), t], axis=-1) for x in (0, 1)], axis=1)


@dataclass(frozen=True)
class TimesWithinDeadline(Times):
    """The score and a time from 0 to the deadline. A timeout has a density, like any other time."""

    scored: bool = True
    peaks_at_deadline: bool = False  # whether the density can
    in_shares = True

    check, check_new, odd_items = Outcome.check, Outcome.check_new, Outcome.odd_items

    def observe(self, data: ResponseData) -> NDArray[Any]:
        return np.column_stack([data.scores, np.minimum(data.times, data.limits[data.item_index])])

    def in_words(self, data: ResponseData) -> InWords:
        return InWords("scores and continuous times")

    def nodes(self, n: int, deadline: Any, draws: Callable[[], Any]) -> tuple[Any, Floats]:
        half = deadline[:, None] / 2
        return _with_both_scores(half * (_NODES + 1)), np.tile(half * _WEIGHTS, 2)

    def spiked_items(self, data: ResponseData) -> NDArray[np.bool_]:
        ends = [data.times == 0] + [data.timeout] * self.peaks_at_deadline
        return np.any([data.mean_by_item(at_end) == 1 for at_end in ends], axis=0)
