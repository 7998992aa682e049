"""The persons of a fit that has too many to keep their draws."""

from functools import cached_property

import numpy as np
import xarray as xr

from bayes_srt.arrays import Floats
from bayes_srt.marginal.lattice import Lattice
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.results.likelihood import Likelihood
from bayes_srt.results.persons import moments_over
from bayes_srt.results.saddlepoint import Shape

# With so many persons, the draws of the items move a person's exact moments very little.
_POINTS = 100


class PersonSummaries:
    """Summaries of the traits, from the lattice."""

    def __init__(self, likelihood: Likelihood, posterior: xr.Dataset) -> None:
        self.likelihood, self._posterior = likelihood, posterior
        self._shapes: dict[str, Shape] = {}

    @cached_property
    def _moments(self) -> Floats:
        points = self.likelihood.points(self._posterior, _POINTS)
        with serial_blas():
            return np.array(moments_over(self.likelihood, points, Lattice(), count_cores(None))[1:])

    def _shape(self, trait: str) -> Shape:
        if trait not in self._shapes:
            center = {n: self._posterior[n].mean(("chain", "draw")) for n in self.likelihood.names}
            k = self.likelihood.family.traits.index(trait)
            self._shapes[trait] = Shape(self.likelihood(center), k, count_cores(None))
        return self._shapes[trait]

    def moments(self, trait: str) -> tuple[Floats, Floats]:
        """Return the posterior means and SDs."""
        mean, sd = self._moments[..., self.likelihood.family.traits.index(trait)]
        return mean, sd

    def quantiles(self, trait: str, shares: list[float]) -> Floats:
        """Return quantiles, as (share, person)."""
        mean, sd = self.moments(trait)
        return mean + sd * [self._shape(trait).quantile(share) for share in shares]

    def between(self, trait: str, low: float, high: float) -> Floats:
        """Return the probabilities of lying between two values."""
        (mean, sd), below = self.moments(trait), self._shape(trait).below
        return below((high - mean) / sd) - below((low - mean) / sd)
