"""The discretized signed residual time models of Tijmstra and Bolsinova."""

from typing import Any, Literal

import numpy as np
import pymc as pm
from numpy.typing import NDArray

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import TimeBins
from bayes_srt.models import priors as prior
from bayes_srt.models.build import build_model
from bayes_srt.models.family import Family, Logits, first_is_zero
from bayes_srt.models.priors import Priors


def scoring_functions(bins: TimeBins) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return c1 and c2, the weights of ability and speed in each score."""
    m, x, r = bins.count, bins.correct, bins.time_left
    return m * (2 * x - 1) * r + (2 * m - 1) / 2, m * r - 1 / 2


def srt_1d(
    data: ResponseData,
    *,
    variant: Literal["generalized", "partial_credit", "coomans"] = "generalized",
    bins: int = 2,
    priors: Priors | None = None,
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
    bins : int
        Into how many equal parts the time up to the deadline is cut.
    priors : mapping, optional
        Replacements by name, such as ``{"intercept": pm.Normal.dist(0, 2)}``.

    Returns
    -------
    pymc.Model
        With ability integrated out. Its observed variable is ``responses``.
    """
    time_bins = TimeBins(bins)
    c1, _ = scoring_functions(time_bins)

    def free_intercepts(ability_slope: Any, intercept: Any) -> Logits:
        return Logits(first_is_zero(intercept), ability=c1 * ability_slope[..., None])

    def one_difficulty(ability_slope: Any, difficulty: Any) -> Logits:
        return Logits(-c1 * ability_slope * difficulty[:, None], ability=c1 * ability_slope)

    own, common = prior.pooled_slope("ability_slope", c1), prior.common_slope("ability_slope", c1)
    variants: dict[str, Any] = {
        "generalized": (free_intercepts, [own, prior.INTERCEPT]),
        "partial_credit": (free_intercepts, [common, prior.INTERCEPT]),
        "coomans": (one_difficulty, [common, prior.DIFFICULTY]),
    }
    if variant not in variants:
        raise ValueError(f"`variant` must be one of {list(variants)}; got {variant!r}.")
    logits, parameters = variants[variant]
    family = Family("srt_1d", ("ability",), time_bins, logits, parameters, variant)
    return build_model(family, data, priors)


def srt_2d(data: ResponseData, *, bins: int = 2, priors: Priors | None = None) -> pm.Model:
    """Build the SRT model with an ability and a speed, correlated by ρ.

    With c1 = 0, 1, 2, 3 and c2 = 1, 0, 0, 1 for two bins, the score s has the probability::

        P(s) ∝ exp(c1[s] ability_slope[i] ability + c2[s] speed_slope[i] speed + intercept[i, s])

    Parameters
    ----------
    data : ResponseData
        It needs a deadline.
    bins : int
        Into how many equal parts the time up to the deadline is cut.
    priors : mapping, optional
        Replacements by name, such as ``{"intercept": pm.Normal.dist(0, 2)}``.

    Returns
    -------
    pymc.Model
        With ability and speed integrated out. Its observed variable is ``responses``.
    """
    time_bins = TimeBins(bins)
    c1, c2 = scoring_functions(time_bins)

    def logits(ability_slope: Any, speed_slope: Any, intercept: Any) -> Logits:
        return Logits(
            first_is_zero(intercept),
            ability=c1 * ability_slope[:, None],
            speed=c2 * speed_slope[:, None],
        )

    slopes = [prior.pooled_slope("ability_slope", c1), prior.pooled_slope("speed_slope", c2)]
    family = Family("srt_2d", ("ability", "speed"), time_bins, logits, [*slopes, prior.INTERCEPT])
    return build_model(family, data, priors)
