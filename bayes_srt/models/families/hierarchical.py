"""Models in which speed explains the time bin, and ability explains accuracy."""

from typing import Any, Unpack

import numpy as np
import pymc as pm

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, TimeBins, time_bins
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.categorical import Binned
from bayes_srt.models.families.scoring import scoring_functions
from bayes_srt.models.family import Linear
from bayes_srt.models.parameters import location, slope


def _bin_then_accuracy(name: str, times: TimeBins, accuracy_by: tuple[str, ...]) -> Binned:
    """Declare P(bin) P(x), where P(x) has parameters by item, or by item and bin."""
    x, (_, c2) = times.correct, scoring_functions(times)
    faster_bins = np.arange(times.count - 1)  # the slowest has no intercept
    in_bin = (faster_bins[:, None] == times.bin).astype(float)

    # A product of two softmaxes is the softmax of the sums of their logits.
    def logits(
        ability_slope: Any, intercept: Any, speed_slope: Any, speed_intercept: Any
    ) -> Linear:
        by_bin, speed = speed_intercept @ in_bin, c2 * speed_slope[:, None]
        if accuracy_by:
            by_bin, speed = by_bin[:, None], speed[:, None]
        return Linear(by_bin + x * intercept[..., None], x * ability_slope[..., None], speed)

    return Binned(
        name=name,
        settings=f" with {times}",
        traits=("ability", "speed"),
        equation=logits,
        item_parameters=[
            slope("ability", by=accuracy_by),
            location("intercept", "ability", by=accuracy_by),
            slope("speed", c2),
            location("speed_intercept", "speed", by=("faster_bin",)),
        ],
        coords={"faster_bin": faster_bins, "bin": np.arange(times.count)},
        bins=times,
        tree=times.bin if accuracy_by else None,
    )


@factory
def hierarchical(
    data: ResponseData, *, bins: int | None = None, cuts: Cuts = None, **options: Unpack[Options]
) -> pm.Model:
    """Build the hierarchical model, in which accuracy and time bin are independent given traits.

    With c2 = 1, 0 for a fast and a slow bin b, and no intercept for the slowest::

        P(b) ∝ exp(c2[b] speed_slope[i] speed + speed_intercept[i, b])
        logit P(right) = ability_slope[i] ability + intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs a deadline. For continuous times, see `lognormal_hierarchical`.
    """
    family = _bin_then_accuracy("hierarchical", time_bins(bins, cuts), accuracy_by=())
    return build_model(family, data, **options)


@factory
def irtree(
    data: ResponseData, *, bins: int | None = None, cuts: Cuts = None, **options: Unpack[Options]
) -> pm.Model:
    """Build the IRTree model, in which accuracy has a 2PL of its own in each time bin.

    The bin b is as in `hierarchical`, and::

        logit P(right | b) = ability_slope[i, b] ability + intercept[i, b]

    Parameters
    ----------
    data : ResponseData
        It needs a deadline.
    """
    family = _bin_then_accuracy("irtree", time_bins(bins, cuts), accuracy_by=("bin",))
    return build_model(family, data, **options)
