"""Responses as (person, slot) arrays, which give PyMC one likelihood term per person."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pytensor
from numpy.typing import NDArray
from pytensor.tensor import TensorVariable

from bayes_srt.arrays import Floats
from bayes_srt.data import ResponseData
from bayes_srt.models.family import Family


class Layout(NamedTuple):
    """What a model takes as given. A slot is a person's k-th item, or -1 if they had fewer."""

    item: NDArray[np.int32]  # (person, slot)
    order: NDArray[np.int32]  # of persons, such that the lattice sum is quick
    n_items: NDArray[np.int64]
    deadline: Floats | None  # (item,)
    covariates: Floats | None  # (person, covariate)
    constants: Mapping[str, NDArray[Any]]  # (item,)
    serial_position: Floats | None  # (person, slot)

    def variables(self) -> dict[str, TensorVariable]:
        """Make shared variables, so that compiled code serves data of any shape."""
        given = self._asdict()
        given |= given.pop("constants")
        return {name: pytensor.shared(v, name=name) for name, v in given.items() if v is not None}


# The values that do not go by item, with the dimensions that they have for one person.
BY_PERSON = {
    "item": ("slot",),
    "order": (),
    "n_items": (),
    "covariates": ("covariate",),
    "traits": ("trait",),
    "serial_position": ("slot",),
}
BY_RESPONSE = ("serial_position",)  # a definition takes these all the same
RESERVED = {*BY_PERSON, "deadline", "responses", "observed", "item_index", "effect_unit"}
RESERVED |= {"person", "slot", "measure", "covariate", "chain", "draw", "n_responses"}


def lay_out(
    family: Family, data: ResponseData, covariates: Floats | None
) -> tuple[Layout, NDArray[Any]]:
    """Arrange the data by person; return the layout and the observed responses."""
    responses, counts = family.outcome.observe(data), data.responses_per_person
    filled = np.arange(counts.max()) < counts[:, None]
    by_person = np.argsort(data.person_index.astype(np.int64) * data.n_items + data.item_index)
    item = np.full(filled.shape, -1, np.int32)
    observed = np.full(filled.shape + responses.shape[1:], -1, responses.dtype)
    item[filled], observed[filled] = data.item_index[by_person], responses[by_person]

    accuracy, slowness = (
        np.bincount(data.person_index, 0 * data.item_index if values is None else values, len(item))
        / counts.clip(1)
        for values in family.outcome.restore(responses, 1.0, 0.5)
    )
    order = _order(item, accuracy, slowness)
    n_items, constants = np.array(data.n_items), family.constants(data.items)
    position = None
    if family.serial_position:
        position = np.zeros(filled.shape)
        position[filled] = family.serial_position(data)[by_person]
    return Layout(item, order, n_items, data.deadline, covariates, constants, position), observed


def _order(item: NDArray[np.int32], accuracy: Floats, slowness: Floats) -> NDArray[np.int32]:
    """Group persons by test form, and snake through each group by accuracy and time."""
    fingerprint = np.sqrt(item + np.pi).sum(axis=1)
    _, form, size = np.unique(fingerprint, return_inverse=True, return_counts=True)
    form = np.where(size[form] >= 4, form, -1)
    band = np.floor(accuracy * 10)
    # Rounding keeps the order of the data's rows, which decides the last digits, out of it.
    return np.lexsort((slowness.round(9) * (-1) ** band, band, form)).astype(np.int32)
