"""Expected totals of the persons' responses, at given traits."""

import numpy as np

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import kernel
from bayes_srt.marginal.log_concave.normalisers import mean_at, new_packed, pack
from bayes_srt.marginal.log_concave.quadrature import same_rows


@kernel
def expected_totals(
    terms: Floats, kinds: Indices, rows: Indices, order: Indices, weights: Floats, traits: Floats
) -> Floats:
    """Compute Σ_r Σ_s weights[s] ∂A_r/∂η_s over each person's rows.

    The derivative is the expectation of what multiplies the predictor η_s: the probability of a
    score, or the time left on an answer of that accuracy.

    Parameters
    ----------
    terms, kinds, rows, order
        As for `bayes_srt.marginal.log_concave.quadrature.integrate`.
    weights : (term,)
    traits : (case, person, 2)

    Returns
    -------
    totals : (case, person)
    """
    packed, totals = new_packed(rows.shape[1], terms.shape[1]), np.empty(traits.shape[:2])
    for i, p in enumerate(order):
        if i == 0 or not same_rows(rows[p], rows[order[i - 1]]):
            pack(packed, terms, kinds, rows[p])
        for case in range(len(traits)):
            totals[case, p] = mean_at(packed, (traits[case, p, 0], traits[case, p, 1]), weights)
    return totals
