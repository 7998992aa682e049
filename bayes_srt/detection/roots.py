"""Every person's maximum likelihood estimate of one trait, found for all at once."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root

from bayes_srt.arrays import Floats


def maxima(slope: Callable[[Floats], Floats], count: int, bound: float) -> Floats:
    """Maximise ``count`` concave functions within ±bound, given their slopes as one function."""

    def some(x: Floats, which: NDArray[np.intp]) -> Floats:
        everyone = np.zeros(count)
        everyone[which] = x
        return slope(everyone)[which]

    found = find_root(some, (-bound, bound), args=(np.arange(count),), tolerances={"xatol": 1e-9})
    return np.where(found.success, found.x, bound * np.sign(found.f_bracket[0]))
