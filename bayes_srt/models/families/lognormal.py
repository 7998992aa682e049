"""The lognormal model for times, alone and with a 2PL for accuracy (van der Linden)."""

from functools import partial
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, TimeBins, any_bins
from bayes_srt.data.times import check_same_unit, positive_times
from bayes_srt.models.distributions import (
    LogTime,
)
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.two_pl import TWO_PL, UNTIMED, two_pl_response
from bayes_srt.models.family import Family, call_by_name
from bayes_srt.models.fast_paths import lognormal as fast
from bayes_srt.models.outcomes import BinnedScores, Response, Times
from bayes_srt.models.parameters import (
    POSITIVE,
    FromData,
    Parameter,
    normal,
    pooled,
    standard_deviation,
)
from bayes_srt.models.population import Population


def _times(speed: Any, time_intensity: Any, time_precision: Any) -> Response:
    return {"rt": LogTime(time_intensity - speed, time_precision)}


def _scores_and_times(**values: Any) -> Response:
    return call_by_name(two_pl_response, values) | call_by_name(_times, values)


def lognormal_family(
    name: str, data: ResponseData, scored: bool, bins: TimeBins | None = None
) -> Family:
    """Declare lognormal times, with or without a 2PL."""
    if bins:
        y = np.log(bins.share(bins.score(data), 0.5) * data.limits[data.item_index])
    else:
        y = np.log(positive_times(data))
    intensity = Parameter(
        "time_intensity",
        ("item",),
        normal(FromData("mean_log_time", fmean(y)), 2),  # only the data can say what the unit is
        locates=("speed",),
        check=partial(check_same_unit, source="the fixed time intensities"),
        start=data.mean_by_item(y),
    )
    precision = pooled("time_precision", ("item",), 0.5, bounds=POSITIVE, ceiling=50)
    sd = standard_deviation("speed_sd", np.exp(-1))
    return Family(
        name=name,
        variant="binned" if bins else None,
        outcome=BinnedScores(bins) if bins else Times(scored),
        response=_scores_and_times if scored else _times,
        item_parameters=[*TWO_PL * scored, intensity, precision],
        population=Population(("ability",) * scored + ("speed",), {"speed": sd}),
        features=("lognormal times",) + ("a 2PL",) * scored,
        calibration=UNTIMED,
        fast_path=None if bins else fast.lognormal,
    )


@factory
def lognormal(data: ResponseData, **options: Unpack[Options]) -> Family:
    """Build the lognormal model, which explains the times alone.

    ::

        ln t ~ Normal(time_intensity[i] - speed, SD 1 / time_precision[i])
        speed ~ Normal(0, SD speed_sd)

    Parameters
    ----------
    data : ResponseData
        It needs no scores and no deadline. With a deadline, timeouts are right-censored.
    """
    return lognormal_family("lognormal", data, scored=False)


@factory
def lognormal_hierarchical(
    data: ResponseData,
    *,
    bins: int | None = None,
    cuts: Cuts = None,
    late: bool = False,
    **options: Unpack[Options],
) -> Family:
    """Build van der Linden's hierarchical model: `lognormal` and `two_pl`, correlated by ρ.

    ::

        ln t ~ Normal(time_intensity[i] - speed, SD 1 / time_precision[i])
        logit P(right) = ability_slope[i] ability + intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs no deadline. With one, timeouts are right-censored, and say nothing directly
        about accuracy.
    """
    return lognormal_family("lognormal_hierarchical", data, True, any_bins(bins, cuts, late))
