"""Sums of table entries over each person's responses, which give the sufficient statistics."""

import numpy as np

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import helper, kernel
from bayes_srt.marginal.simd import Vector, full, load_four, store_four

_COLUMNS = 4  # tables are padded to fill a vector register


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
    padded, sums = np.zeros((n_entries, 3, _COLUMNS)), np.empty((len(entries), _COLUMNS))
    for e, j, c in np.ndindex(table.shape):
        padded[e, j, c] = table[e, j, c]

    out = np.empty((len(entries), n_columns))
    for p in range(len(entries)):
        running = full(0.0)
        for k in range(entries.shape[1]):
            entry = np.int64(entries[p, k])
            if entry >= 0:
                added = load_four(padded, (entry, 0))
                if n_powers > 1:
                    slope = load_four(padded, (entry, 1)) + x[p, k] * load_four(padded, (entry, 2))
                    added += x[p, k] * slope
                running += added
        store_four(sums, p, running)
        for c in range(n_columns):
            out[p, c] = sums[p, c]
    return out


@helper
def _add(padded: Floats, entry: np.int64, power: int, value: Vector) -> None:
    store_four(padded, (entry, power), load_four(padded, (entry, power)) + value)


@kernel
def scatter_sums(table: Floats, entries: Indices, x: Floats, cotangent: Floats) -> Floats:
    """Pull a gradient back through `gather_sums`, to the table."""
    n_entries, n_powers, n_columns = table.shape
    padded, wide = np.zeros((n_entries, 3, _COLUMNS)), np.zeros((len(entries), _COLUMNS))
    for p, c in np.ndindex(cotangent.shape):
        wide[p, c] = cotangent[p, c]

    for p in range(len(entries)):
        own = load_four(wide, p)
        for k in range(entries.shape[1]):
            entry = np.int64(entries[p, k])
            if 0 <= entry < n_entries:
                _add(padded, entry, 0, own)
                if n_powers > 1:
                    value = x[p, k]
                    _add(padded, entry, 1, own * value)
                    _add(padded, entry, 2, own * value * value)
    return padded[:, :n_powers, :n_columns].copy()
