"""The factors that a model's residuals point to."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pytensor
import pytensor.tensor as pt

from bayes_srt.arrays import Floats
from bayes_srt.checks.blocks import cost_of_choice, factor_name, strongest_block
from bayes_srt.checks.design import Design, Sample, products
from bayes_srt.graphs import interpret
from bayes_srt.models.description import Description
from bayes_srt.models.family import Part
from bayes_srt.models.layout import lay_out
from bayes_srt.models.parts import factor

_REPLICATES = 30


def proposed_factors(
    description: Description, parameters: Mapping[str, Floats], taken: Collection[str]
) -> dict[Part, float]:
    """Give any for the scores and for the times, each with the cost of choosing its items.

    They get none of the names that are ``taken``.
    """
    family, data, rng = description.family, description.data, pt.random.rng()
    layout, observed = lay_out(family, data, description.covariates)
    values = layout.variables() | {name: pytensor.shared(v) for name, v in parameters.items()}
    draw, design = interpret([rng], [description.draw(values, rng)[2]]), Design(family, data)
    measures: list[Any] = [on for on in ("score", "time") if f"{on}s" in family.outcome.explains]

    def sums(responses: Floats) -> Floats:
        sample = Sample(design, responses[layout.item >= 0])
        own = (sample.score_residual if on == "score" else sample.log_residual for on in measures)
        return np.array([products(z, z) for z in map(design.matrix, own)])

    streams = np.random.default_rng(0).spawn(_REPLICATES)
    expected = sum(sums(*draw(stream)) for stream in streams) / _REPLICATES
    found = {}
    for on, excess in zip(measures, sums(observed) - expected, strict=True):
        if (block := strongest_block(excess, design.together)).merit > 0:
            part = factor(factor_name(on, taken), data.items[block.items], on=on)
            found[part] = float(cost_of_choice(int(block.items.sum()), data.n_items))
    return found
