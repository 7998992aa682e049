"""Sums of table entries over each person's responses, which give the sufficient statistics."""

import numpy as np

from bayes_srt.marginal.jit import kernel
from bayes_srt.marginal.lattice import Floats, Indices


@kernel
def gather_sums(table: Floats, entries: Indices) -> Floats:
    """Compute Σ_k table[entries[p, k]] for every person, leaving out negative entries."""
    if entries.max() >= len(table):
        raise IndexError("A response refers to an item or category that the model lacks.")
    out = np.empty((len(entries), table.shape[1]))
    for p in range(len(entries)):
        for c in range(table.shape[1]):
            total = 0.0
            for k in range(entries.shape[1]):
                if entries[p, k] >= 0:
                    total += table[np.uint32(entries[p, k]), c]
            out[p, c] = total
    return out


@kernel
def scatter_sums(table: Floats, entries: Indices, cotangent: Floats) -> Floats:
    """Pull a gradient back through `gather_sums`."""
    out = np.zeros(table.shape)
    for p in range(len(entries)):
        for c in range(table.shape[1]):
            value = cotangent[p, c]
            for k in range(entries.shape[1]):
                if 0 <= entries[p, k] < len(table):
                    out[np.uint32(entries[p, k]), c] += value
    return out
