"""A person's traits as they would be estimated without one of their responses."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pytensor
import pytensor.tensor as pt
from numpy.typing import NDArray

from bayes_srt.arrays import Floats
from bayes_srt.graphs import interpret
from bayes_srt.models.description import Description
from bayes_srt.models.layout import lay_out


def rest_estimates(
    description: Description,
    parameters: Mapping[str, Floats],
    mean: Floats,
    sd: Floats,
    chosen: NDArray[np.intp],
) -> dict[str, Floats]:
    """Take each chosen response's pull, to first order, out of the means (person, trait)."""
    family, data = description.family, description.data
    person = data.person_index[chosen]
    apart = replace(  # each response as a person of its own
        data.keep_responses(chosen),
        persons=pd.RangeIndex(len(chosen)),
        person_index=np.arange(len(chosen), dtype=np.int32),
    )
    layout, observed = lay_out(family, apart, None)
    if family.serial_position:
        layout = layout._replace(serial_position=family.serial_position(data)[chosen, None])
    values = layout.variables() | {name: pytensor.shared(v) for name, v in parameters.items()}
    traits = pt.dmatrix()
    given = replace(description, explicit=True)
    log_likelihood = given.log_likelihood(values | {"traits": traits}, pytensor.shared(observed))
    [pull] = interpret([traits], [pt.grad(log_likelihood.sum(), traits)])(mean[person])
    return dict(zip(family.traits, (mean[person] - sd[person] ** 2 * pull).T, strict=True))
