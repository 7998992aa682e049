"""Sums of table entries over each person's responses, which give the sufficient statistics."""

import numpy as np

from bayes_srt.marginal.jit import kernel
from bayes_srt.marginal.lattice import Floats, Indices
from bayes_srt.marginal.simd import LANES, full, load, powers, store, vectors

_COLUMNS = 4  # an entry fills one vector, with its powers in the layout of `powers`


@kernel
def gather_sums(table: Floats, entries: Indices, x: Floats) -> Floats:
    """Compute Σ_k Σ_j table[entries[p, k], j] x[p, k]**j, leaving out negative entries.

    Parameters
    ----------
    table : (entry, power, column)
        With up to 3 powers and 4 columns.
    entries : (person, slot)
    x : (person, slot)
        It is not read if there is only the power 0.

    Returns
    -------
    sums : (person, column)
    """
    n_entries, n_powers, n_columns = table.shape
    if n_powers > 3 or n_columns > _COLUMNS or (n_powers > 1 and x.shape != entries.shape):
        raise ValueError("The table or the responses have the wrong shape.")
    if entries.max() >= n_entries:
        raise IndexError("A response refers to an item or score that the model lacks.")
    padded, lanes = vectors(n_entries), np.empty((1, LANES))
    for e in range(n_entries):
        store(padded, e, full(0.0))
        for j in range(n_powers):
            for c in range(n_columns):
                padded[e, j * _COLUMNS + c] = table[e, j, c]

    out = np.empty((len(entries), n_columns))
    for p in range(len(entries)):
        running = full(0.0)
        for k in range(entries.shape[1]):
            if entries[p, k] >= 0:
                entry = load(padded, np.int64(entries[p, k]))
                running += entry * powers(x[p, k]) if n_powers > 1 else entry
        store(lanes, 0, running)
        for c in range(n_columns):
            out[p, c] = lanes[0, c] + lanes[0, _COLUMNS + c] + lanes[0, 2 * _COLUMNS + c]
    return out


@kernel
def scatter_sums(table: Floats, entries: Indices, x: Floats, cotangent: Floats) -> Floats:
    """Pull a gradient back through `gather_sums`, to the table."""
    n_entries, n_powers, n_columns = table.shape
    padded, lanes = vectors(n_entries), np.zeros((1, LANES))
    for e in range(n_entries):
        store(padded, e, full(0.0))
    for p in range(len(entries)):
        for j in range(n_powers):
            for c in range(n_columns):
                lanes[0, j * _COLUMNS + c] = cotangent[p, c]
        own = load(lanes, 0)
        for k in range(entries.shape[1]):
            entry = np.int64(entries[p, k])
            if 0 <= entry < n_entries:
                added = own * powers(x[p, k]) if n_powers > 1 else own
                store(padded, entry, load(padded, entry) + added)

    out = np.empty(table.shape)
    for e in range(n_entries):
        for j in range(n_powers):
            for c in range(n_columns):
                out[e, j, c] = padded[e, j * _COLUMNS + c]
    return out
