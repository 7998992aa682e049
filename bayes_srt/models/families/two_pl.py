"""The two-parameter logistic model, which explains accuracy alone."""

from typing import Any, Unpack

from bayes_srt.data import ResponseData
from bayes_srt.models.distributions import (
    Bernoulli,
)
from bayes_srt.models.factory import Options, factory
from bayes_srt.models.family import Family
from bayes_srt.models.fast_paths import linear
from bayes_srt.models.outcomes import Response, Scores
from bayes_srt.models.parameters import (
    location,
    slope,
)
from bayes_srt.models.population import Population

TWO_PL = [slope("ability"), location("intercept", "ability")]
UNTIMED = "a 2PL or lognormal model"  # their parameters serve each other, under any deadline


def two_pl_response(ability: Any, ability_slope: Any, intercept: Any) -> Response:
    """Define the 2PL."""
    return {"correct": Bernoulli(ability_slope * ability + intercept)}


@factory
def two_pl(data: ResponseData, **options: Unpack[Options]) -> Family:
    """Build the 2PL model, a yardstick for what the times add to reliability.

    ::

        logit P(right) = ability_slope[i] ability + intercept[i]

    Parameters
    ----------
    data : ResponseData
        It needs no deadline and no times. A timeout is a wrong answer.
    """
    return Family(
        name="two_pl",
        outcome=Scores(),
        response=two_pl_response,
        item_parameters=TWO_PL,
        population=Population(("ability",)),
        features=("a 2PL",),
        calibration=UNTIMED,
        fast_path=linear.bernoulli,
    )
