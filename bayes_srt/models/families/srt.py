"""The discretized signed residual time models of Tijmstra and Bolsinova."""

from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, TimeBins, time_bins
from bayes_srt.models.distributions import (
    Categorical,
    by_category,
    first_is_zero,
)
from bayes_srt.models.factory import Options, choose, factory
from bayes_srt.models.families.scoring import scoring_functions
from bayes_srt.models.family import Family
from bayes_srt.models.fast_paths import linear
from bayes_srt.models.outcomes import BinnedScores, Response
from bayes_srt.models.parameters import (
    common_slope,
    location,
    slope,
)
from bayes_srt.models.population import Population


def _srt_family(times: TimeBins, **fields: Any) -> Family:
    return Family(
        outcome=BinnedScores(times),
        coords={"score": np.arange(1, times.n_scores)},
        fast_path=linear.categorical,
        srt_weights=(2 * times.correct - 1) * times.time_left,
        **fields,
    )


@factory
def srt_1d(
    data: ResponseData,
    *,
    variant: Literal["generalized", "partial_credit", "coomans"] = "generalized",
    bins: int | None = None,
    cuts: Cuts = None,
    late: bool = False,
    ability_scoring: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Family:
    """Build the SRT model in which ability alone explains accuracy and time.

    The score s of a response has, with c1 = 0, 1, 2, 3 for two bins, the probability

    - ``"generalized"``: P(s) ∝ exp(c1[s] ability_slope[i] ability + intercept[i, s])
    - ``"partial_credit"``: the same, with one slope for all items
    - ``"coomans"``: P(s) ∝ exp(c1[s] ability_slope (ability - difficulty[i]))

    Parameters
    ----------
    data : ResponseData
        It needs a deadline.
    variant : {"generalized", "partial_credit", "coomans"}
    """
    times = time_bins(bins, cuts, late)
    c1, _ = scoring_functions(times, ability_scoring)

    def free_intercepts(ability: Any, ability_slope: Any, intercept: Any) -> Response:
        logits = by_category(c1, ability_slope * ability) + first_is_zero(intercept)
        return {"score": Categorical(logits)}

    def one_difficulty(ability: Any, ability_slope: Any, difficulty: Any) -> Response:
        return {"score": Categorical(by_category(c1, ability_slope * (ability - difficulty)))}

    own, common = slope("ability", c1), common_slope("ability", c1)
    intercept = location("intercept", "ability", by=("score",))
    response, parameters = choose(
        variant,
        generalized=(free_intercepts, [own, intercept]),
        partial_credit=(free_intercepts, [common, intercept]),
        coomans=(one_difficulty, [common, location("difficulty", "ability")]),
    )
    return _srt_family(
        times,
        name="srt_1d",
        variant=variant,
        response=response,
        item_parameters=parameters,
        population=Population(("ability",)),
        calibration=f"srt_1d with {times}, c1 = {c1.tolist()}",
    )


@factory
def srt_2d(
    data: ResponseData,
    *,
    bins: int | None = None,
    cuts: Cuts = None,
    late: bool = False,
    ability_scoring: ArrayLike | None = None,
    speed_scoring: ArrayLike | None = None,
    **options: Unpack[Options],
) -> Family:
    """Build the SRT model with an ability and a speed, correlated by ρ.

    With c1 = 0, 1, 2, 3 and c2 = 1, 0, 0, 1 for two bins, the score s has the probability::

        P(s) ∝ exp(c1[s] ability_slope[i] ability + c2[s] speed_slope[i] speed + intercept[i, s])

    Parameters
    ----------
    data : ResponseData
        It needs a deadline.
    """
    times = time_bins(bins, cuts, late)
    c1, c2 = scoring_functions(times, ability_scoring, speed_scoring)
    if abs(np.corrcoef(c1, c2)[0, 1]) > 1 - 1e-9:
        raise ValueError(
            "`ability_scoring` and `speed_scoring` differ only in unit and origin, so the two "
            "traits cannot be told apart. Change one, or use srt_1d."
        )

    def response(
        ability: Any, speed: Any, ability_slope: Any, speed_slope: Any, intercept: Any
    ) -> Response:
        logits = by_category(c1, ability_slope * ability) + by_category(c2, speed_slope * speed)
        return {"score": Categorical(logits + first_is_zero(intercept))}

    intercept = location("intercept", "ability", "speed", by=("score",))
    return _srt_family(
        times,
        name="srt_2d",
        response=response,
        item_parameters=[slope("ability", c1), slope("speed", c2), intercept],
        population=Population(("ability", "speed")),
        calibration=f"srt_2d with {times}, c1 = {c1.tolist()}, c2 = {c2.tolist()}",
    )
