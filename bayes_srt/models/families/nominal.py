"""The nominal response model, which lets the data order the binned scores."""

from typing import Any, Unpack

import numpy as np
import pymc as pm
from numpy.typing import NDArray
from scipy.linalg import block_diag, helmert

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, time_bins
from bayes_srt.marginal.log_concave.normalisers import STEEPEST
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.categorical import Binned, first_is_zero
from bayes_srt.models.family import Linear
from bayes_srt.models.parameters import POSITIVE, Parameter, location


def _slopes(right: NDArray[np.int64]) -> Parameter:
    """Pool each score's slopes over items, around levels that favour the right answers.

    The gap between the right and the wrong scores' mean levels is positive, which gives
    ability its direction. Its prior is that which two bins of `srt_1d` imply for it.
    """
    n_wrong, n_right = np.bincount(right)
    within = block_diag(helmert(n_wrong), helmert(n_right))  # contrasts that leave the gap alone

    def around_levels(_: float, gap: Any, contrasts: Any, sd: Any) -> Any:
        return pm.Normal.dist(gap * right[1:] + contrasts @ (within[:, 1:] - within[:, :1]), sd)

    hyperparameters = (
        Parameter("ability_slope_gap", (), lambda w: pm.LogNormal.dist(0.2, w), bounds=POSITIVE),
        Parameter("ability_slope_contrast", ("contrast",), lambda w: pm.Normal.dist(0, w)),
        Parameter("ability_slope_sd", (), lambda w: 0.6 * w, bounds=POSITIVE),
    )
    return Parameter(
        "ability_slope",
        ("item", "score"),
        around_levels,
        hyperparameters,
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
) -> pm.Model:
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

    def logits(ability_slope: Any, intercept: Any) -> Linear:
        return Linear(first_is_zero(intercept), ability=first_is_zero(ability_slope))

    scores = np.arange(1, times.n_scores)
    intercept = location("intercept", "ability", by=("score",))
    family = Binned(
        name="nominal",
        settings=f" with {times}",
        traits=("ability",),
        equation=logits,
        item_parameters=[_slopes(times.correct), intercept],
        coords={"score": scores, "contrast": scores[:-1]},
        bins=times,
    )
    return build_model(family, data, **options)
