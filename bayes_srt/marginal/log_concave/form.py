"""A likelihood given the persons' traits, in the exponential form that the fast path takes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.tensor import TensorVariable


class Form(NamedTuple):
    """Each person's likelihood as a function of their traits θ.

    ::

        log L_p(θ) = sums_p · (1, θ) - θ' precision_p θ / 2 - Σ_{r in rows_p} A_r(θ)

    A_r is a function of the predictors ``terms[r, s] · (1, θ)``, of a kind listed in `curves`.
    If no row depends on the last traits, `terms` may lack their columns.
    """

    sums: TensorVariable  # (person, 1 + trait)
    terms: TensorVariable  # (row, term, 1 + trait), whose last length is known in advance
    rows: TensorVariable  # (person, slot), padded at the end with -1
    blocks: tuple[tuple[int, Any], ...]  # the kind and number of the rows, in their order
    # By person, the entries (i, j) with i ≤ j that are not zero.
    precision: Mapping[tuple[int, int], TensorVariable] = {}

    @property
    def kinds(self) -> TensorVariable:
        """The kind of each row."""
        return pt.concatenate([pt.alloc(np.int32(kind), count) for kind, count in self.blocks])
