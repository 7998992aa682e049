"""Lognormal times with another speed on suspect items, as under preknowledge (Xin et al.)."""

from dataclasses import replace
from typing import Any, Unpack

from bayes_srt.data import DataError, ResponseData
from bayes_srt.data.suspect import suspect_mask
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.families.lognormal import lognormal_family
from bayes_srt.models.family import Family, call_by_name
from bayes_srt.models.fast_paths import lognormal as fast
from bayes_srt.models.outcomes import Response
from bayes_srt.models.parameters import (
    POSITIVE,
    Parameter,
    Prior,
    standard_deviation,
    uniform,
)
from bayes_srt.models.population import Contrast, LatentClass, Population

# With items estimated, a slow minority looks like a fast majority. These bounds rule that reading
# out, so no prior width moves them.
_PREVALENCE = Parameter(
    "prevalence",
    (),
    Prior("LogUniform", {"lower": 0.0005, "upper": 0.4}),
    bounds=(0, 1),
    may_be_zero=True,
)
_MEANS = {
    # From too large a start, nobody would be in the group to pull it down.
    "shift": Parameter("mean_shift", (), uniform(0.1, 2), bounds=POSITIVE, start=0.3),
    "gain": Parameter("mean_gain", (), Prior("HalfNormal", {"sigma": 2}), start=0.5),
}
_SDS = {
    "shift": standard_deviation("shift_sd", 0.05, may_be_zero=True),
    "gain": standard_deviation("gain_sd", 0.2, may_be_zero=True),
}


def _from_average(intensity: Parameter) -> Parameter:
    """Put the prior on an item's mean log time over both groups, which the data pin down.

    Its own value would move with prevalence × mean shift, along a ridge too bent for a sampler.
    """
    return replace(
        intensity,
        prior=None,
        formula=lambda average, share, shift, suspect: average + share * shift * suspect,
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
) -> Family:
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
    plain = lognormal_family("speed_shift", data, scores)
    if scores and data.deadline is not None:
        raise DataError(
            "scores=True cannot take a deadline. Use the times alone, which censors timeouts, "
            "or if nobody timed out, read the data without `deadline`."
        )
    added = {"speed": "shift"} | ({"ability": "gain"} if scores else {})

    def response(suspect: Any, **values: Any) -> Response:
        moved = {trait: values[trait] + suspect * values[own] for trait, own in added.items()}
        return call_by_name(plain.response, values | moved)

    *two_pl, intensity, precision = plain.item_parameters
    if groups and options.get("fixed") is None:
        intensity = _from_average(intensity)
    affected = LatentClass("affected", _PREVALENCE, {own: _MEANS[own] for own in added.values()})
    population = Population(
        traits=tuple(name for trait in plain.traits for name in (trait, added[trait])),
        sds={**plain.population.sds, **{own: _SDS[own] for own in added.values()}},
        contrasts=[Contrast(own, trait, "suspect") for trait, own in added.items()],
        uncorrelated=[{own} for own in added.values()],
        classes=[affected] * groups,
    )
    return replace(
        plain,
        variant=", ".join(["no groups"] * (not groups) + ["with scores"] * scores) or None,
        response=response,
        item_parameters=[*two_pl, intensity, precision],
        population=population,
        constants=lambda items: {"suspect": suspect_mask(items, suspect)},
        fast_path=fast.shifted,
    )
