"""Models in which speed explains the time bin, and ability explains accuracy."""

from functools import partial
from typing import Any, Unpack

import numpy as np
import pytensor.tensor as pt

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, TimeBins, time_bins
from bayes_srt.models.distributions import (
    Categorical,
    by_category,
    first_is_zero,
)
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.scoring import scoring_functions
from bayes_srt.models.family import Family, call_by_name
from bayes_srt.models.fast_paths import linear
from bayes_srt.models.outcomes import BinnedScores, Response
from bayes_srt.models.parameters import (
    location,
    slope,
)
from bayes_srt.models.population import Population


def _bin_then_accuracy(name: str, times: TimeBins, accuracy_by: tuple[str, ...]) -> Family:
    """Declare P(bin) P(x), where P(x) has parameters by item, or by item and bin."""
    x, (_, c2) = times.correct, scoring_functions(times)
    faster_bins = np.arange(times.count - 1)  # the slowest has no intercept

    # A product of two softmaxes is the softmax of the sums of their logits. A tree has such
    # logits for each bin, as (bin, score, response).
    def logits(
        ability: Any,
        speed: Any,
        ability_slope: Any,
        intercept: Any,
        speed_slope: Any,
        speed_intercept: Any,
    ) -> Any:
        intercepts = first_is_zero(speed_intercept)[(times.bin + 1) % times.count]
        accuracy = (ability_slope * ability + intercept)[..., None, :]
        return by_category(c2, speed_slope * speed) + intercepts + by_category(x, accuracy)

    def response(**values: Any) -> Response:
        own = call_by_name(logits, values)
        if accuracy_by:
            own = pt.special.log_softmax(own, axis=1)
            own = pt.stack([own[branch, score] for score, branch in enumerate(times.bin)])
        return {"score": Categorical(own)}

    return Family(
        name=name,
        outcome=BinnedScores(times),
        response=response,
        item_parameters=[
            slope("ability", by=accuracy_by),
            location("intercept", "ability", by=accuracy_by),
            slope("speed", c2),
            location("speed_intercept", "speed", by=("faster_bin",)),
        ],
        population=Population(("ability", "speed")),
        features=("a 2PL in each bin",) + ("a 2PL",) * (not accuracy_by),
        coords={"faster_bin": faster_bins, "bin": np.arange(times.count)},
        calibration=f"{name} with {times}",
        fast_path=partial(linear.tree, logits) if accuracy_by else linear.categorical,
    )


@factory
def hierarchical(
    data: ResponseData, *, bins: int | None = None, cuts: Cuts = None, **options: Unpack[Options]
) -> Family:
    """Build the hierarchical model, in which accuracy and time bin are independent given traits.

    With c2 = 1, 0 for a fast and a slow bin b, and no intercept for the slowest::

        P(b) ∝ exp(c2[b] speed_slope[i] speed + speed_intercept[i, b])
        logit P(right) = ability_slope[i] ability + intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs a deadline. For continuous times, see `lognormal_hierarchical`.
    """
    return _bin_then_accuracy("hierarchical", time_bins(bins, cuts), accuracy_by=())


@factory
def irtree(
    data: ResponseData, *, bins: int | None = None, cuts: Cuts = None, **options: Unpack[Options]
) -> Family:
    """Build the IRTree model, in which accuracy has a 2PL of its own in each time bin.

    The bin b is as in `hierarchical`, and::

        logit P(right | b) = ability_slope[i, b] ability + intercept[i, b]

    Parameters
    ----------
    data : ResponseData
        It needs a deadline.
    """
    return _bin_then_accuracy("irtree", time_bins(bins, cuts), accuracy_by=("bin",))
