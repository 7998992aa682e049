"""The shape of each person's posterior, without draws, by the saddlepoint method.

Multiplying a likelihood by exp(t θ) leaves it in the form that the lattice sums. That gives
the trait's cumulant function K(t), with the mean x = K' and variance K'' under the tilt. Then

    P(θ < x) = Φ(w + log(v / w) / w),  for w = ±√(2 (t x - K)) and v = t √K'',

which is exact for a normal posterior, and close for any that is log-concave.
"""

import numpy as np
from scipy.special import ndtr

from bayes_srt.arrays import Floats
from bayes_srt.marginal import Integrand, Lattice, Mixture
from bayes_srt.posterior.parallel import thread_map

_STEP, _N_STEPS = 0.5, 8  # in SDs, on each side
_REACH = 12.0


class Shape:
    """Each person's distribution of one trait, standardised to mean 0 and SD 1."""

    def __init__(self, mixture: Mixture, trait: int, cores: int) -> None:
        _, mean, sd = mixture.moments(Lattice())
        self._mean, self._sd = mean[:, trait], sd[:, trait]
        self._shares = mixture.membership(Lattice())
        self._tables = [_table(group, trait, cores) for group in mixture.groups]

    def below(self, z: Floats) -> Floats:
        """Compute by person the probability of lying below z."""
        x = self._mean + self._sd * z.clip(-100, 100)
        by_group = [ndtr(interpolate(x, *table)) for table in self._tables]
        return (self._shares * by_group).sum(axis=0)

    def quantile(self, share: float) -> Floats:
        """Invert `below`."""
        z = np.zeros_like(self._mean)
        for step in _REACH / 2 ** np.arange(1, 18):
            z -= step * np.sign(self.below(z) - share)
        return z


def _table(integrand: Integrand, trait: int, cores: int) -> Floats:
    """Return ascending values of the trait, and the probits of P(θ < x), as (2, step, person)."""
    untilted, _, spread = integrand.moments(Lattice())

    def side(sign: int) -> list[tuple[Floats, Floats]]:
        rows, t = [], sign * _STEP / 2 / spread[:, trait]
        for _ in range(_N_STEPS):
            log_integral, mean, sd = integrand.tilted(trait, t).moments(Lattice())
            x, sd = mean[:, trait], sd[:, trait]
            w = sign * np.sqrt(2 * (t * x - (log_integral - untilted)))
            rows.append((x, w + np.log(t * sd / w) / w))
            t = t + sign * _STEP / sd
        return rows[::sign]

    return np.concatenate(thread_map(side, (-1, 1), cores)).swapaxes(0, 1)


def interpolate(x: Floats, known: Floats, values: Floats) -> Floats:
    """Draw a line through the two nearest rows of each person's column."""
    upper = (known < x).sum(axis=0).clip(1, len(known) - 1)
    (x0, x1), (y0, y1) = (np.take_along_axis(v, upper - [[1], [0]], 0) for v in (known, values))
    return y0 + (x - x0) * (y1 - y0) / (x1 - x0)
