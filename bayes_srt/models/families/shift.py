"""Lognormal times with another speed on suspect items, as under preknowledge (Xin et al.)."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.suspect import suspect_mask
from bayes_srt.marginal import Form
from bayes_srt.models.build import build_model
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.lognormal import (
    SPEED_SD,
    LogNormalTimes,
    time_parameters,
    times_and_scores,
)
from bayes_srt.models.families.two_pl import TWO_PL
from bayes_srt.models.family import Values
from bayes_srt.models.log_uniform import LogUniform
from bayes_srt.models.parameters import POSITIVE, Parameter


class ShiftedTimes(LogNormalTimes):
    """Each trait is followed by another, which is added to it on the suspect items."""

    def form(self, values: Values, observed: TensorVariable) -> Form:
        """Give the added traits the suspect items' part of what the plain ones have."""
        plain, item, suspect = super().form(values, observed), values["item"], values["suspect"]
        sums, on_suspect = self.sums(values, observed, pt.where(suspect[item], item, np.int32(-1)))
        terms = plain.terms
        if self.scored or "deadline" in values:  # the rows are the items' 2PLs, or their timeouts
            terms = _interleave(terms, suspect[:, None, None] * terms, 2)
        [on_all], tau = plain.precision.values(), self.traits.index("speed")
        precision = {(tau, tau): on_all, (tau, tau + 1): on_suspect, (tau + 1, tau + 1): on_suspect}
        sums = _interleave(plain.sums, sums, 2 + self.scored)
        return plain._replace(sums=sums, terms=terms, precision=precision)

    def draw(self, values: Values, traits: TensorVariable, rng: Any) -> tuple[Any, TensorVariable]:
        """Draw every response both ways, and keep the one that goes with its item."""
        rng, secure = super().draw(values, traits[:, ::2], rng)
        rng, shifted = super().draw(values, traits[:, ::2] + traits[:, 1::2], rng)
        suspect = pt.shape_padright(values["suspect"][values["item"]], secure.ndim - 2)
        return rng, pt.where(suspect, shifted, secure)

    def observe(self, data: ResponseData) -> NDArray[Any]:
        """Refuse scores under a deadline, whose integral would need four axes."""
        if self.scored and data.deadline is not None:
            raise DataError(
                "scores=True cannot take a deadline. Use the times alone, which censors timeouts, "
                "or if nobody timed out, read the data without `deadline`."
            )
        return super().observe(data)

    def located(self, parameter: Parameter, fixed: NDArray[np.bool_]) -> set[str]:
        """Free the usual shift too if both lists have fixed items, so that drift flags nobody."""
        both = len(np.unique(np.asarray(self.suspect)[fixed])) == 2
        added = {self.traits[self.traits.index(trait) + 1] for trait in parameter.locates}
        return {*parameter.locates, *(added if both else ())}


def _interleave(plain: TensorVariable, added: TensorVariable, width: int) -> TensorVariable:
    """Keep the plain constant, and alternate the other columns."""
    pairs = [part[..., k] for k in range(1, width) for part in (plain, added)]
    return pt.stack([plain[..., 0], *pairs], axis=-1)


def _spread(name: str, typical: float) -> Parameter:
    return Parameter(name, (), lambda w: pm.LogNormal.dist(np.log(typical), w), bounds=POSITIVE)


# With items estimated, a slow minority looks like a fast majority. These bounds rule that reading
# out, so no prior width moves them.
_AFFECTED = [
    Parameter("prevalence", (), lambda _: LogUniform.dist(0.0005, 0.4), bounds=(0, 1)),
    # From too large a start, nobody would be in the group to pull it down.
    Parameter("mean_shift", (), lambda _: pm.Uniform.dist(0.1, 2), bounds=POSITIVE, start=0.3),
]
_MEAN_GAIN = Parameter("mean_gain", (), lambda w: pm.HalfNormal.dist(2 * w), start=0.5)


def _from_average(intensity: Parameter) -> Parameter:
    """Put the prior on an item's mean log time over both groups, which the data pin down.

    Its own value would move with prevalence × mean shift, along a ridge too bent for NUTS.
    """
    return replace(
        intensity,
        default=lambda _, average, share, shift, suspect: average + share * shift * suspect,
        hyperparameters=(replace(intensity, name="average_time_intensity"),),
        needs=("prevalence", "mean_shift", "suspect"),
    )


@factory
def speed_shift(
    data: ResponseData,
    suspect: Any,
    *,
    groups: bool = True,
    scores: bool = False,
    **options: Unpack[Options],
) -> pm.Model:
    """Build the speed shift model, in which a few persons are faster on the suspect items.

    ::

        ln t ~ Normal(time_intensity[i] - speed - shift suspect[i], SD 1 / time_precision[i])
        shift ~ Normal(mean_shift affected, SD shift_sd),  affected ~ Bernoulli(prevalence)

    With scores, the same persons may be more accurate there::

        logit P(right) = ability_slope[i] (ability + gain suspect[i]) + intercept[i]
        gain ~ Normal(mean_gain affected, SD gain_sd)

    Parameters
    ----------
    data : ResponseData
        It needs no deadline. With one, timeouts are right-censored, and scores cannot be used.
    """
    intensity, precision = time_parameters(data)
    if groups and options.get("fixed") is None:
        intensity = _from_average(intensity)
    variant = ["no groups"] * (not groups) + ["with scores"] * scores
    family = ShiftedTimes(
        name="speed_shift",
        variant=", ".join(variant) or None,
        traits=("ability", "gain") * scores + ("speed", "shift"),
        equation=times_and_scores,
        item_parameters=[*TWO_PL * scores, intensity, precision],
        measures=("correct", "rt") * scores,
        spreads=[SPEED_SD, _spread("shift_sd", 0.05), _spread("gain_sd", 0.2)],
        groups=(_AFFECTED + [_MEAN_GAIN] * scores) * groups,
        suspect=suspect_mask(data.items, suspect),
    )
    return build_model(family, data, **options)
