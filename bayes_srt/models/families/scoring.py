"""The scoring functions c1 and c2, which weigh ability and speed in each binned score."""

import numpy as np
from numpy.typing import ArrayLike

from bayes_srt.arrays import Floats
from bayes_srt.data.bins import TimeBins


def scoring_functions(
    bins: TimeBins, ability: ArrayLike | None = None, speed: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Return c1 and c2: the user's own, or those that follow from the bins."""
    m, x, r = bins.count, bins.correct, bins.time_left
    c1, c2 = m * (2 * x - 1) * r + (2 * m - 1) / 2, m * r - 1 / 2
    if bins.late:  # it ranks between the wrong and the right answers, and is as slow as any
        c1 += np.repeat([0, 1 / 2, 1], [m, 1, m])
        c2[m] = c2[m - 1]
    # Rounding keeps equal bins at whole numbers.
    return _own("ability_scoring", ability, c1.round(12)), _own(
        "speed_scoring", speed, c2.round(12)
    )


def _own(name: str, given: ArrayLike | None, default: Floats) -> Floats:
    if given is None:
        return default
    own = np.asarray(given)
    if not (
        own.dtype.kind in "biuf"
        and own.shape == default.shape
        and np.isfinite(own).all()
        and (own != own[0]).any()
    ):
        raise ValueError(
            f"`{name}` must be {len(default)} numbers that are not all equal: one for each score, "
            f"from fast wrong to fast right, like {default.round(2).tolist()}. Got {given!r}."
        )
    return own.astype(float)
