"""What a person's speed gains or costs them under the SRT scoring rule."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.marginal.log_concave.expectation import expected_totals
from bayes_srt.models.family import Family
from bayes_srt.models.likelihood import Likelihood, Point, spread
from bayes_srt.results.columns import described


def check_family(family: Family) -> None:
    """Refuse a model that has no speed, or no SRT score."""
    if family.srt_weights is None or "speed" not in family.traits:
        raise ValueError(
            f"Feedback needs an SRT model with speed, and this is {family.title}. "
            "Fit srt_2d or continuous_srt_2d."
        )
    if family.fast_path is None:
        raise ValueError(
            f"Feedback rests on the plain SRT model, and this is {family.title}. "
            "Fit srt_2d without parts, or continuous_srt_2d without parts and bins."
        )


def expected_scores(likelihood: Likelihood, points: Sequence[Point], traits: Floats) -> Floats:
    """Total the persons' expected SRT scores at each point and its traits (trait, point, person).

    The result is (2, point, person): at the persons' own speeds, and at speed 0.
    """
    family, graph = likelihood.family, likelihood.graph
    own = graph.description.response_values(graph.values)
    form = cast(Any, family.fast_path)(family, own, graph.observed)
    design = interpret([], [form.kinds, form.rows, graph.values["order"]])()
    terms_at = interpret(likelihood.model.free_RVs, [form.terms])
    scores = np.empty(traits.shape)
    for k, point in enumerate(points):
        terms = np.ascontiguousarray(*terms_at(*likelihood.arguments(point)))
        cases = np.ascontiguousarray([traits[:, k].T, traits[:, k].T * [1, 0]])
        scores[:, k] = expected_totals(terms, *design, family.srt_weights, cases)
    return scores


def feedback_table(
    likelihood: Likelihood, points: Sequence[Point], traits: Floats, count: int, shares: list[float]
) -> pd.DataFrame:
    """Tabulate draws (trait, point, person). The scores are averaged over ``count`` of them."""
    data, speed, kept = likelihood.data, traits[-1], spread(len(points), count)
    scores = expected_scores(likelihood, [points[k] for k in kept], traits[:, kept])
    own, change = scores[0], scores[1] - scores[0]
    summary = change.mean(axis=0), change.std(axis=0), np.quantile(change, shares, axis=0)
    columns = {
        "faster_probability": (speed > 0).mean(axis=0),
        "expected_score": own.mean(axis=0),
        **described("score_change", *summary),
        "n_responses": data.responses_per_person,
    }
    return pd.DataFrame(columns, data.persons)
