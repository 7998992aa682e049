"""Sums of table entries over each person's responses, which give the sufficient statistics."""

import numpy as np

from bayes_srt.marginal.jit import kernel
from bayes_srt.marginal.lattice import Floats, Indices


@kernel
def gather_sums(table: Floats, entries: Indices) -> Floats:
    """Compute Σ_k table[entries[p, k]] for every person, leaving out negative entries.

    The table's columns are the coefficients of (1, z), for one axis or two.
    """
    if not 2 <= table.shape[1] <= 3:
        raise ValueError("The table must have 2 or 3 columns.")
    if entries.max() >= len(table):
        raise IndexError("A response refers to an item or score that the model lacks.")
    out = np.empty((len(entries), 3))
    for p in range(len(entries)):
        base = first = second = 0.0
        for k in range(entries.shape[1]):
            if entries[p, k] >= 0:
                e = np.uint32(entries[p, k])
                base, first, second = base + table[e, 0], first + table[e, 1], second + table[e, -1]
        out[p, 0], out[p, 1], out[p, 2] = base, first, second
    return out if table.shape[1] == 3 else out[:, :2].copy()


@kernel
def scatter_sums(table: Floats, entries: Indices, cotangent: Floats) -> Floats:
    """Pull a gradient back through `gather_sums`."""
    out = np.zeros(table.shape)
    for p in range(len(entries)):
        base, first = cotangent[p, 0], cotangent[p, 1]
        second = cotangent[p, 2] if table.shape[1] == 3 else 0.0
        for k in range(entries.shape[1]):
            if 0 <= entries[p, k] < len(table):
                e = np.uint32(entries[p, k])
                out[e, 0] += base
                out[e, 1] += first
                out[e, -1] += second
    return out
