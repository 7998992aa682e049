"""The persons of a fit that has too many to keep their draws."""

from functools import cached_property

import numpy as np
import xarray as xr
from scipy.special import ndtr, ndtri

from bayes_srt.arrays import Floats
from bayes_srt.marginal.general.placing import Survey
from bayes_srt.marginal.lattice import ROUGH, Lattice
from bayes_srt.models.likelihood import Likelihood, Point
from bayes_srt.posterior.parallel import count_cores, serial_blas
from bayes_srt.results.persons import moments_over
from bayes_srt.results.saddlepoint import Shape, interpolate

# With so many persons, the draws of the items move a person's exact moments very little.
_POINTS = 100


class DrawnShape:
    """Like `Shape`, from many nodes: it needs no log-concavity."""

    _SHARES = ndtr(np.linspace(-3.2, 3.2, 65))

    def __init__(self, likelihood: Likelihood, point: Point, trait: int) -> None:
        tables, n_draws, rng = [], 2000, np.random.default_rng(0)
        for piece in likelihood.pieces(4 * n_draws):
            mixture = piece(point)
            nodes = Survey.of([mixture]).nodes(2048)
            drawn = [group.draws(nodes, n_draws)[1][..., trait].T for group in mixture.groups]
            below = mixture.membership(nodes)[:-1].cumsum(axis=0)[..., None]
            x = np.choose((below < rng.random(drawn[0].shape)).sum(axis=0), drawn)
            z = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
            tables.append(np.quantile(z, self._SHARES, axis=1))
        self._table = np.concatenate(tables, axis=1)

    def below(self, z: Floats) -> Floats:
        """Compute by person the probability of lying below z."""
        shares = np.broadcast_to(ndtri(self._SHARES)[:, None], self._table.shape)
        strictly = self._table + 1e-9 * shares
        return ndtr(interpolate(z.clip(-100, 100), strictly, shares))

    def quantile(self, share: float) -> Floats:
        """Invert `below`."""
        shares = np.broadcast_to(ndtri(self._SHARES)[:, None], self._table.shape)
        return interpolate(np.full(shares.shape[1], ndtri(share)), shares, self._table)


class PersonSummaries:
    """Summaries of the traits, from the lattice."""

    def __init__(self, likelihood: Likelihood, posterior: xr.Dataset) -> None:
        self.likelihood, self._posterior = likelihood, posterior
        self._shapes: dict[str, Shape | DrawnShape] = {}

    @cached_property
    def _moments(self) -> Floats:
        points = self.likelihood.points(self._posterior, _POINTS)
        lattice = ROUGH if self.likelihood.general else Lattice()
        with serial_blas():
            return np.array(moments_over(self.likelihood, points, lattice, count_cores(None))[1:])

    def _shape(self, trait: str) -> Shape | DrawnShape:
        if trait not in self._shapes:
            center = {n: self._posterior[n].mean(("chain", "draw")) for n in self.likelihood.names}
            k = self.likelihood.family.traits.index(trait)
            self._shapes[trait] = (
                DrawnShape(self.likelihood, center, k)
                if self.likelihood.general
                else Shape(self.likelihood(center), k, count_cores(None))
            )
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
