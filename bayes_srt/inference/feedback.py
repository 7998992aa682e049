"""What a person's speed gains or costs them under the SRT scoring rule."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayes_srt.data import ResponseData
from bayes_srt.graphs import interpret
from bayes_srt.inference.columns import described
from bayes_srt.inference.likelihood import Likelihood, Point
from bayes_srt.marginal.lattice import Floats


def expected_scores(likelihood: Likelihood) -> Callable[[Sequence[Point], Floats], Floats]:
    """Make a function from points and traits (trait, point, person) to expected total scores.

    It returns them as (2, point, person): at the persons' own speeds, and at speed 0.
    """
    family, values, traits = likelihood.family, likelihood.parts.values, pt.dmatrix()
    by_slot = family.expected_score(values, traits)
    if by_slot is None or "speed" not in family.traits:
        raise ValueError(
            f"Feedback needs an SRT model with speed, and this is {family.title}. "
            "Fit srt_2d or continuous_srt_2d."
        )
    total = pt.where(values["item"] < 0, 0, by_slot).sum(axis=1)
    function = interpret([traits, *likelihood.model.free_RVs], [total])

    def at(points: Sequence[Point], draws: Floats) -> Floats:
        scores = np.empty(draws.shape)
        for k, point in enumerate(points):
            own, arguments = draws[:, k].T, likelihood.arguments(point)
            scores[0, k], scores[1, k] = (function(t, *arguments)[0] for t in (own, own * [1, 0]))
        return scores

    return at


def feedback_table(
    data: ResponseData, speed: Floats, scores: Floats, shares: list[float]
) -> pd.DataFrame:
    """Tabulate draws (draw, person) of speed, and of the two expected scores."""
    own, change = scores[0], scores[1] - scores[0]
    summary = change.mean(axis=0), change.std(axis=0), np.quantile(change, shares, axis=0)
    columns = {
        "faster_probability": (speed > 0).mean(axis=0),
        "expected_score": own.mean(axis=0),
        **described("score_change", *summary),
        "n_responses": data.responses_per_person,
    }
    return pd.DataFrame(columns, data.persons)
