"""Families whose response is one of a few scores."""

import warnings
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.data.bins import TimeBins
from bayes_srt.data.errors import PACKAGE
from bayes_srt.marginal import Form, PersonSums
from bayes_srt.marginal.log_concave.curves import CATEGORICAL
from bayes_srt.marginal.log_concave.form import predictors
from bayes_srt.models.family import Family, Outcome, Values, entries

_ENOUGH = 50  # responses for an unused bin to be no accident


def first_is_zero(values: TensorVariable) -> TensorVariable:
    """Put a zero before each item's values."""
    return pt.concatenate([pt.zeros((values.shape[0], 1)), values], axis=1)


@dataclass(frozen=True, eq=False, kw_only=True)
class Categorical(Family):
    """P(s) ∝ exp(logit_s), where the equation returns the logits as a `Linear` (item, score).

    In a tree, the logits are (item, branch, score), and a score's probability is read from
    the branch on which it lies.
    """

    tree: NDArray[np.int64] | None = None  # the branch of each score

    @property
    @abstractmethod
    def n_scores(self) -> int:
        """The number of scores."""

    @property
    def _n_branches(self) -> int:
        return 1 if self.tree is None else int(self.tree.max()) + 1

    def _terms(self, values: Values) -> TensorVariable:
        return self.evaluate(values).stack().reshape((-1, self.n_scores, 1 + len(self.traits)))

    def form(self, values: Values, observed: TensorVariable) -> Form:
        """Express the likelihood of scores by (person, slot)."""
        terms, rows = self._terms(values), values["item"]
        if self.tree is not None:
            rows = entries(rows, pt.take(self.tree, observed, mode="clip"), self._n_branches)
        table = terms.reshape((-1, 1, 1 + len(self.traits)))
        sums = PersonSums()(table, entries(rows, observed, self.n_scores), np.empty((0, 0)))
        return Form(sums, terms, rows, ((CATEGORICAL, values["n_items"] * self._n_branches),))

    def _probabilities(self, values: Values, traits: TensorVariable) -> TensorVariable:
        """Return P(s) as (score, person, slot)."""
        terms, first_row = self._terms(values), values["item"] * self._n_branches
        by_branch = [
            pt.special.softmax(predictors(terms, first_row + branch, traits), axis=0)
            for branch in range(self._n_branches)
        ]
        if self.tree is None:
            return by_branch[0]
        return pt.stack([by_branch[branch][score] for score, branch in enumerate(self.tree)])

    def draw(self, values: Values, traits: TensorVariable, rng: Any) -> tuple[Any, TensorVariable]:
        """Draw scores by inverting their distribution function."""
        rng, u = rng.uniform(size=values["item"].shape)  # rng.categorical is slow outside Numba
        p = self._probabilities(values, traits)
        cumulative = accumulate(p[s] for s in range(self.n_scores - 1))  # and so is cumsum
        return rng, sum((share < u).astype("int8") for share in cumulative)

    def outcomes(self, items: Mapping[str, Any], traits: Floats) -> tuple[NDArray[Any], Floats]:
        """List the scores."""
        scores = np.tile(np.arange(self.n_scores, dtype=np.int8), (len(traits), 1))
        return scores, np.ones(scores.shape)


@dataclass(frozen=True, eq=False, kw_only=True)
class Binned(Categorical):
    """A family whose scores combine accuracy with a time bin."""

    bins: TimeBins

    @property
    def n_scores(self) -> int:
        """The number of scores."""
        return self.bins.n_scores

    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Score each response."""
        return self.bins.score(data)

    def outcome(self, data: ResponseData) -> Outcome:
        """Name the bins."""
        outcome = Outcome("scores and time bins", str(TimeBins(self.bins.cuts)))
        apart = self.bins.late and data.n_timeouts
        return outcome._replace(timeouts="a score of their own") if apart else outcome

    def restore(self, observed: NDArray[Any], deadline: Any, position: Any) -> tuple[Any, Floats]:
        """Return accuracy, and a time within each score's bin."""
        return self.bins.correct[observed], self.bins.share(observed, position) * deadline

    def check(self, data: ResponseData, known: Mapping[str, Floats]) -> None:
        """Warn of a deadline or cuts that leave the times no say."""
        if data.n_responses >= _ENOUGH and np.ptp(self.bins.bin[self.observe(data)]) == 0:
            warnings.warn(
                "All responses fall in one time bin, so the model learns nothing from their "
                "times. Check the deadline and its unit, or use other `bins` or `cuts`.",
                skip_file_prefixes=(PACKAGE,),
            )

    def empty_outcomes(self, data: ResponseData) -> list[int]:
        """List the scores that nobody got."""
        return np.setdiff1d(np.arange(self.n_scores), self.observe(data)).tolist()
