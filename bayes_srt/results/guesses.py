"""Each response's probability of being a rapid guess."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pytensor.tensor as pt

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.models.definition import guess_probability
from bayes_srt.models.likelihood import Likelihood, Point


def guess_table(likelihood: Likelihood, points: Sequence[Point], traits: Floats) -> pd.DataFrame:
    """Average the probability given the traits over points and their (trait, point, person)."""
    graph, data, given = likelihood.graph, likelihood.data, pt.dmatrix()
    values = graph.description.response_values(graph.values)
    probability = guess_probability(likelihood.family, values, given, graph.observed)
    function = interpret([*likelihood.model.free_RVs, given], [probability[values["item"] >= 0]])
    pairs = zip(points, traits.transpose(1, 2, 0), strict=True)
    total = sum(function(*likelihood.arguments(point), own)[0] for point, own in pairs)
    by_row = np.empty(data.n_responses)
    by_row[np.lexsort((data.item_index, data.person_index))] = total / len(points)
    return data.to_frame().assign(probability=by_row)
