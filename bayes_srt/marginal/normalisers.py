"""The rows' log normalisers, A_r(z) = log Σ_s exp(terms[r, s] · (1, z)).

This is the only file that knows their form. The lattice sum and the person draws need just
that each A_r is convex.

At a point d away from a tile's centre c, A_r(c + d) = A_r(c) + log Σ_s P_r(s | c) exp(u_rs · d).
The exponentials are the same for all tiles, so a tile costs little more than a logarithm a row.
"""

from typing import Any, NamedTuple

import numpy as np

from bayes_srt.marginal.jit import helper, kernel
from bayes_srt.marginal.lattice import Floats, Indices
from bayes_srt.marginal.simd import LANES, exp, full, load, log, softmax, store, total

type Pair = tuple[float, float]

# The range of a row's loadings up to which the lattice resolves it: a step 0.03 SD wide.
# Stopping there bounds the work at absurd parameters.
STEEPEST = 30.0
_LARGEST_EXPONENT = 60.0  # of u · d, beyond which `simd.exp` would level off too early


class Packed(NamedTuple):
    """Some rows' terms, with a row in each lane."""

    terms: Floats  # (block, term, 3, lane)
    used: Floats  # (block, lane): 0 in the padding of the last block
    n_blocks: Indices
    logits: Floats  # (term, lane): scratch


class Tables(NamedTuple):
    """What the normalisers of all rows have in common between tiles."""

    packed: Packed
    offset: Floats  # (axis, lane): d
    factor: Floats  # (row, term, lane): exp(u · d)
    at_center: Floats  # (tile, block, term + 1, lane): P(s | c) for each s, then A(c)
    in_range: bool


@kernel
def least_sd(terms: Floats, rows: Indices) -> Floats:
    """Bound from below, on each axis, the scale on which any person's posterior varies.

    A row's information is the variance of its loadings, so at most a quarter of their
    squared range. The steepest row counts again, in full: alone it leaves the posterior
    wide, yet gives it an edge that the lattice has to resolve. The prior counts three times,
    to be overstated as much as the rest: one spacing then suits weak and strong tests alike.
    """
    n_rows, n_terms, width = terms.shape
    squared_range = np.zeros((2, n_rows + 1))  # padding in `rows` reads the last column
    for axis in range(width - 1):
        for r in range(n_rows):
            low = high = terms[r, 0, 1 + axis]
            for s in range(1, n_terms):
                low, high = min(low, terms[r, s, 1 + axis]), max(high, terms[r, s, 1 + axis])
            squared_range[axis, r] = min(high - low, STEEPEST) ** 2
    most = np.zeros(2)
    for p in range(len(rows)):
        first = second = 0.0
        for k in range(rows.shape[1]):
            first += squared_range[0, rows[p, k]]
            second += squared_range[1, rows[p, k]]
        most[0], most[1] = max(most[0], first), max(most[1], second)
    for axis in range(2):
        most[axis] = 1 / np.sqrt(3 + most[axis] / 4 + squared_range[axis].max())
    return most[: width - 1]


@kernel
def new_packed(most_rows: int, n_terms: int) -> Packed:
    """Allocate room for `pack`."""
    n_blocks = most_rows // LANES + 1
    return Packed(
        np.zeros((n_blocks, n_terms, 3, LANES)),
        np.zeros((n_blocks, LANES)),
        np.zeros(1, np.int32),
        np.empty((n_terms, LANES)),
    )


@helper
def pack(packed: Packed, terms: Floats, rows: Indices) -> None:
    """Copy the terms of some rows, up to the first negative one."""
    n = 0
    while n < len(rows) and rows[n] >= 0:
        block, lane, r = np.uint64(n // LANES), np.uint64(n % LANES), np.uint64(rows[n])
        if lane == 0:
            store(packed.used, block, full(0.0))
        packed.used[block, lane] = 1.0
        for s in range(terms.shape[1]):
            packed.terms[block, s, 0, lane] = terms[r, s, 0]
            packed.terms[block, s, 1, lane] = terms[r, s, 1]
            packed.terms[block, s, 2, lane] = terms[r, s, 2] if terms.shape[2] == 3 else 0.0
        n += 1
    packed.n_blocks[0] = (n + LANES - 1) // LANES


@helper
def _evaluate(packed: Packed, b: int, z: Pair) -> Any:
    """Return A(z) for a block of rows, and leave P(s | z) in ``packed.logits``."""
    terms = packed.terms
    for s in range(len(packed.logits)):
        slopes = z[0] * load(terms, (b, s, 1)) + z[1] * load(terms, (b, s, 2))
        store(packed.logits, s, load(terms, (b, s, 0)) + slopes)
    return softmax(packed.logits)


@helper
def sum_at(packed: Packed, z: Pair) -> tuple[float, Pair, tuple[float, float, float]]:
    """Return Σ A_r(z), its gradient and its Hessian; callers pay only for what they use."""
    a = a1 = a2 = a11 = a12 = a22 = full(0.0)
    for b in range(np.int64(packed.n_blocks[0])):
        used = load(packed.used, b)
        a += used * _evaluate(packed, b, z)
        m1 = m2 = full(0.0)
        for s in range(len(packed.logits)):
            p = used * load(packed.logits, s)
            u, v = load(packed.terms, (b, s, 1)), load(packed.terms, (b, s, 2))
            m1, m2 = m1 + p * u, m2 + p * v
            a11, a12, a22 = a11 + p * u * u, a12 + p * u * v, a22 + p * v * v
        a1, a2 = a1 + m1, a2 + m2
        a11, a12, a22 = a11 - m1 * m1, a12 - m1 * m2, a22 - m2 * m2
    return total(a), (total(a1), total(a2)), (total(a11), total(a12), total(a22))


@kernel
def new_tables(terms: Floats, offset: Floats, room: int) -> Tables:
    """Prepare for up to ``room`` tiles, whose points lie at ``offset`` from their centres."""
    n_rows, n_terms, width = terms.shape
    packed, every_row = new_packed(n_rows, n_terms), np.empty(n_rows, np.int32)
    factor, in_range = np.empty((n_rows, n_terms, LANES)), True
    for r in range(n_rows):
        every_row[r] = r
        for s in range(n_terms):
            u, v = terms[r, s, 1], terms[r, s, 2] if width == 3 else 0.0
            in_range &= abs(u * offset[0, 0]) + abs(v * offset[1, 0]) < _LARGEST_EXPONENT
            store(factor, (r, s), exp(u * load(offset, 0) + v * load(offset, 1)))
    pack(packed, terms, every_row)
    at_center = np.empty((room, len(packed.used), n_terms + 1, LANES))
    return Tables(packed, offset, factor, at_center, in_range)


@helper
def _relative_normaliser(tables: Tables, t: Any, r: int) -> Any:
    """Compute exp(A_r(c + d) - A_r(c)) on tile t."""
    ratio = full(0.0)
    for s in range(tables.factor.shape[1]):
        ratio += tables.at_center[t, r // LANES, s, r % LANES] * load(tables.factor, (r, s))
    return ratio


@helper
def tabulate(tables: Tables, t: Any, center: Pair, out: Floats) -> None:
    """Write A_r on tile t into ``out[t, r]``, for every row."""
    packed, n_terms = tables.packed, tables.factor.shape[1]
    for b in range(np.int64(packed.n_blocks[0])):
        store(tables.at_center, (t, b, n_terms), _evaluate(packed, b, center))
        for s in range(n_terms):
            store(tables.at_center, (t, b, s), load(packed.logits, s))
    for r in range(len(tables.factor)):
        at_center = tables.at_center[t, r // LANES, n_terms, r % LANES]
        store(out, (t, r), at_center + log(_relative_normaliser(tables, t, r)))


@helper
def pull_back(tables: Tables, centers: Floats, mass: Floats, out: Floats) -> None:
    """Write the gradient of -Σ_z mass_r(z) A_r(z) in the terms, and use up ``mass``.

    It is -Σ_z mass_r(z) P_r(s | z) (1, z) for row r and term s.
    """
    for r in range(len(out)):
        for t in range(len(centers)):
            store(mass, (t, r), load(mass, (t, r)) / _relative_normaliser(tables, t, r))
        for s in range(out.shape[1]):
            plain = by_c1 = by_c2 = full(0.0)
            for t in range(len(centers)):
                share = tables.at_center[t, r // LANES, s, r % LANES] * load(mass, (t, r))
                plain += share
                by_c1 += centers[t, 0] * share
                by_c2 += centers[t, 1] * share
            factor = load(tables.factor, (r, s))
            out[r, s, 0] = -total(factor * plain)
            out[r, s, 1] = -total(factor * (by_c1 + plain * load(tables.offset, 0)))
            if out.shape[2] == 3:
                out[r, s, 2] = -total(factor * (by_c2 + plain * load(tables.offset, 1)))
