"""The nominal response model, which lets the data order the binned scores."""

from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, helmert

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, time_bins
from bayes_srt.marginal.log_concave.normalisers import STEEPEST
from bayes_srt.models.distributions import (
    Categorical,
    first_is_zero,
)
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.family import Family
from bayes_srt.models.fast_paths import linear
from bayes_srt.models.outcomes import BinnedScores, Response
from bayes_srt.models.parameters import (
    POSITIVE,
    Parameter,
    location,
    lognormal,
    normal,
    spread_over_items,
)
from bayes_srt.models.population import Population


def _response(ability: Any, ability_slope: Any, intercept: Any) -> Response:
    return {"score": Categorical(first_is_zero(ability_slope * ability + intercept))}


def _slopes(right: NDArray[np.int64]) -> Parameter:
    """Pool each score's slopes over items, around levels that favour the right answers.

    The gap between the right and the wrong scores' mean levels is positive, which gives
    ability its direction. Its prior is that which two bins of `srt_1d` imply for it.
    """
    n_wrong, n_right = np.bincount(right)
    within = block_diag(helmert(n_wrong), helmert(n_right))  # contrasts that leave the gap alone
    level = Parameter(
        "ability_slope_level",
        ("score",),
        hyperparameters=(
            Parameter("ability_slope_gap", (), lognormal(0.2, 1), bounds=POSITIVE),
            Parameter("ability_slope_contrast", ("contrast",), normal(0, 1)),
        ),
        formula=lambda gap, own: gap * right[1:] + own @ (within[:, 1:] - within[:, :1]),
    )
    sd = spread_over_items("ability_slope_sd", 0.6)
    return Parameter(
        "ability_slope",
        ("item", "score"),
        normal(level.name, sd.name),
        (level, sd),
        ceiling=STEEPEST / 2,
        scales="ability",
        towards=np.where(right, 1 / n_right, -1 / n_wrong)[1:],
    )


@factory
def nominal(
    data: ResponseData,
    *,
    bins: int | None = None,
    cuts: Cuts = None,
    late: bool = False,
    **options: Unpack[Options],
) -> Family:
    """Build the nominal response model, in which every score has a slope of its own.

    With both parameters zero for score 0, the score s has the probability::

        P(s) ∝ exp(ability_slope[i, s] ability + intercept[i, s])

    Slopes may have either sign. Ability points towards the right answers.

    Parameters
    ----------
    data : ResponseData
        It needs a deadline.
    """
    times = time_bins(bins, cuts, late)
    scores = np.arange(1, times.n_scores)
    return Family(
        name="nominal",
        outcome=BinnedScores(times),
        response=_response,
        item_parameters=[_slopes(times.correct), location("intercept", "ability", by=("score",))],
        population=Population(("ability",)),
        coords={"score": scores, "contrast": scores[:-1]},
        calibration=f"nominal with {times}",
        fast_path=linear.categorical,
    )
