"""The discretized signed residual time models of Tijmstra and Bolsinova."""

from typing import Any, Literal, Unpack

import numpy as np
import pymc as pm
from numpy.typing import ArrayLike

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import Cuts, time_bins
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, choose, factory
from bayes_srt.models.families.categorical import Binned, first_is_zero
from bayes_srt.models.families.scoring import scoring_functions
from bayes_srt.models.family import Linear
from bayes_srt.models.parameters import common_slope, location, slope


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
) -> pm.Model:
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

    def free_intercepts(ability_slope: Any, intercept: Any) -> Linear:
        return Linear(first_is_zero(intercept), ability=c1 * ability_slope[..., None])

    def one_difficulty(ability_slope: Any, difficulty: Any) -> Linear:
        return Linear(-c1 * ability_slope * difficulty[:, None], ability=c1 * ability_slope)

    own, common = slope("ability", c1), common_slope("ability", c1)
    intercept = location("intercept", "ability", by=("score",))
    logits, parameters = choose(
        variant,
        generalized=(free_intercepts, [own, intercept]),
        partial_credit=(free_intercepts, [common, intercept]),
        coomans=(one_difficulty, [common, location("difficulty", "ability")]),
    )
    family = Binned(
        name="srt_1d",
        settings=f" with {times}, c1 = {c1.tolist()}",
        variant=variant,
        traits=("ability",),
        equation=logits,
        item_parameters=parameters,
        coords={"score": np.arange(1, times.n_scores)},
        bins=times,
        srt_weights=(2 * times.correct - 1) * times.time_left,
    )
    return build_model(family, data, **options)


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
) -> pm.Model:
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

    def logits(ability_slope: Any, speed_slope: Any, intercept: Any) -> Linear:
        return Linear(
            first_is_zero(intercept),
            ability=c1 * ability_slope[:, None],
            speed=c2 * speed_slope[:, None],
        )

    intercept = location("intercept", "ability", "speed", by=("score",))
    family = Binned(
        name="srt_2d",
        settings=f" with {times}, c1 = {c1.tolist()}, c2 = {c2.tolist()}",
        traits=("ability", "speed"),
        equation=logits,
        item_parameters=[slope("ability", c1), slope("speed", c2), intercept],
        coords={"score": np.arange(1, times.n_scores)},
        bins=times,
        srt_weights=(2 * times.correct - 1) * times.time_left,
    )
    return build_model(family, data, **options)
