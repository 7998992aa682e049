"""Observed against replicated values, in memory that does not grow with the replicates."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayes_srt.marginal.lattice import Floats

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
    or one rare response would make a larger gap than any real misfit.
    """

    def __init__(self, size: int, count: int, realised: bool = False, grain: Any = 0) -> None:
        room = min(count, int(np.clip(_ROOM // max(size, 1), _LEAST_KEPT, _KEPT)))
        self._realised, self._grain, self._n = realised, grain, 0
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
            self._later += bool(self._largest(replicated) >= self._largest(observed) - 1e-9)
        self._n += 1

    @cached_property
    def _scale(self) -> tuple[Floats, Floats]:
        # With the data among them, it and the replicates are treated alike.
        values = np.vstack([self._kept, self._kept_observed[:1]])
        mean, sd = values.mean(axis=0), np.maximum(values.std(axis=0), self._grain)
        return mean, np.where(sd > 1e-12 * abs(mean), sd, np.inf)

    def _largest(self, values: Floats) -> Floats:
        z = (values - self._scale[0]) / self._scale[1]
        return (z if self._realised else abs(z)).max(axis=-1, initial=-np.inf)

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
                "gap": (observed - self._scale[0]) / self._scale[1],
                "p_value": above if self._realised else (2 * np.minimum(above, below)).clip(max=1),
            }
        )

    def overall(self) -> Verdict:
        """Judge several values by their largest gap, which allows for their number."""
        observed, replicated = self._largest(self._kept_observed), self._largest(self._kept)
        p_value = (1 + np.sum(replicated >= observed - 1e-9) + self._later) / (1 + self._n)
        return Verdict(observed.mean(), np.nan, np.quantile(replicated, 1 - LEVEL), p_value)
