"""Observed against replicated values, in memory that does not grow with the replicates."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats

LEVEL = 0.05
_KEPT, _LEAST_KEPT, _ROOM = 500, 100, 10**7  # replicates, and values of them


class Verdict(NamedTuple):
    """A check as one number."""

    observed: float
    lower: float
    upper: float
    p_value: float


class Tally:
    """Counts over all replicates. The first ones are kept, and give intervals and a scale.

    A ``realised`` statistic depends on the parameters, so that its observed value changes from
    draw to draw. Only large values of one are a misfit. No SD counts as smaller than the ``grain``,
    or one rare response would make a larger gap than any real misfit. Nor does that of a
    ``relative`` value, such as a quantile that the deadline holds still, count as less than half of
    the share that is typical of the others.
    """

    def __init__(
        self, size: int, count: int, realised: bool = False, grain: Any = 0, relative: bool = False
    ) -> None:
        room = min(count, int(np.clip(_ROOM // max(size, 1), _LEAST_KEPT, _KEPT)))
        self._realised, self._grain, self._n = realised, grain, 0
        self._relative = relative
        self._kept = np.empty((room, size))
        self._kept_observed = np.empty((room if realised else 1, size))
        self._above, self._below, self._sum = np.zeros((3, size))
        self._later = 0  # replicates past the kept ones whose largest gap is at least the data's

    def add(self, observed: Floats, replicated: Floats) -> None:
        """Take a replicate."""
        rounding = 1e-9 * abs(observed) + 1e-14
        self._above += replicated >= observed - rounding
        self._below += replicated <= observed + rounding
        self._sum += observed
        if self._n < len(self._kept):
            self._kept[self._n] = replicated
            self._kept_observed[self._n * self._realised] = observed
        else:
            self._later += bool(self._largest(self._gaps(replicated)) >= self._worst(observed))
        self._n += 1

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return self._kept.mean(axis=0), self._kept.var(axis=0)

    @cached_property
    def _least_sd(self) -> Any:
        mean, variance = self._moments
        if not (self._relative and (free := ~self.constant).any()):
            return self._grain
        return mean * np.median(np.sqrt(variance[free]) / mean[free]) / 2

    def _gaps(self, values: Floats, moments: tuple[Floats, Floats] | None = None) -> Floats:
        """Standardise. Where nothing varies and there is no grain, a gap is zero or infinite."""
        mean, variance = moments or self._moments
        rounding = 1e-9 * abs(mean) + 1e-14
        sd = np.maximum(np.sqrt(variance.clip(0)), self._least_sd)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(abs(values - mean) > rounding, (values - mean) / sd, 0)

    def _largest(self, gaps: Floats) -> Floats:
        return (gaps if self._realised else abs(gaps)).max(axis=-1, initial=-np.inf)

    def _worst(self, observed: Floats) -> Floats:
        """Give the data's largest gap, less a margin for rounding."""
        return self._largest(self._gaps(observed)) - 1e-6

    def _own_gaps(self) -> Floats:
        """Set each kept replicate against the others and the data, as the data is against them."""
        if self._realised:
            return self._gaps(self._kept)
        (mean, variance), n = self._moments, len(self._kept)
        own, data = self._kept - mean, self._kept_observed - mean
        shift = (data - own) / n
        return self._gaps(self._kept, (mean + shift, variance + (data**2 - own**2) / n - shift**2))

    @property
    def varies(self) -> bool:
        """Whether any replicate differs from the data. If none does, the check cannot fail."""
        return bool((np.minimum(self._above, self._below) < self._n).any())

    @property
    def draws(self) -> Floats:
        """The kept values of a single number."""
        return self._kept[:, 0].copy()

    def parts(self) -> pd.DataFrame:
        """Tabulate each value with its central interval, and its gap from the mean in SDs."""
        above, below = ((1 + count) / (1 + self._n) for count in (self._above, self._below))
        observed = self._sum / self._n if self._realised else self._kept_observed[0]
        lower, upper = np.quantile(self._kept, [LEVEL / 2, 1 - LEVEL / 2], axis=0)
        return pd.DataFrame(
            {
                "observed": observed,
                "replicated": self._kept.mean(axis=0),
                "lower": lower,
                "upper": upper,
                "gap": self._gaps(observed),
                "p_value": above if self._realised else (2 * np.minimum(above, below)).clip(max=1),
            }
        )

    @property
    def constant(self) -> Any:
        """Mark the values that are the same in every kept replicate."""
        return np.ptp(self._kept, axis=0) <= 1e-9 * abs(self._kept[0])

    def overall(self) -> Verdict:
        """Judge several values by their largest gap, which allows for their number."""
        observed, replicated = self._worst(self._kept_observed), self._largest(self._own_gaps())
        p_value = (1 + np.sum(replicated >= observed) + self._later) / (1 + self._n)
        limit = np.quantile(replicated, 1 - LEVEL, method="higher")
        return Verdict(
            self._largest(self._gaps(self._kept_observed)).mean(), np.nan, limit, p_value
        )
