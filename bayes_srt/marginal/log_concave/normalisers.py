"""The rows' log normalisers A_r(z), which are functions of the predictors terms[r, s] · (1, z).

The lattice sum and the person draws need just that each A_r is convex; `curves` lists the kinds.

For a categorical row and a point d away from a tile's centre c,
A_r(c + d) = A_r(c) + log Σ_s P_r(s | c) exp(u_rs · d). The exponentials are the same for all
tiles, so a tile costs little more than a logarithm a row.
"""

from typing import Any, NamedTuple

import numpy as np

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import helper, kernel
from bayes_srt.marginal.log_concave.curves import CATEGORICAL, CENSORED, N_KINDS, Derivatives, curve
from bayes_srt.marginal.simd import LANES, exp, full, load, log, softmax, store, total

type Pair = tuple[float, float]

# The range of a row's loadings up to which the lattice resolves it: a step 0.03 SD wide.
# Stopping there bounds the work at absurd parameters.
STEEPEST = 30.0
_LARGEST_EXPONENT = 60.0  # of u · d, beyond which `simd.exp` would level off too early


class Packed(NamedTuple):
    """Some rows' terms, with a row in each lane and one kind in each block."""

    terms: Floats  # (block, term, 3, lane)
    used: Floats  # (block, lane): 0 in the padding
    kind: Indices  # (block,)
    n_blocks: Indices
    logits: Floats  # (term, lane): scratch


class Tables(NamedTuple):
    """What the normalisers of all rows have in common between tiles."""

    terms: Floats
    kinds: Indices
    packed: Packed
    offset: Floats  # (axis, lane): d
    factor: Floats  # (row, term, lane): exp(u · d)
    at_center: Floats  # (tile, block, term + 1, lane): P(s | c) for each s, then A(c)
    in_range: bool


@helper
def curvature_of(curvature: Floats, p: int) -> tuple[float, float, float]:
    """Return a person's q11, q12 and q22."""
    if curvature.shape[1] == 1:
        return curvature[p, 0, 0], 0.0, 0.0
    return curvature[p, 0, 0], (curvature[p, 0, 1] + curvature[p, 1, 0]) / 2, curvature[p, 1, 1]


@kernel
def least_sd(curvature: Floats, terms: Floats, kinds: Indices, rows: Indices) -> Floats:
    """Bound from below, on each axis, the scale on which any person's posterior varies.

    A row's information is the variance of its loadings, so at most a quarter of their
    squared range. The steepest row counts again, in full: alone it leaves the posterior
    wide, yet gives it an edge that the lattice has to resolve. What is normal, like the prior,
    counts three times, to be overstated as much as the rest: one spacing then suits weak and
    strong tests alike.
    """
    n_rows, n_terms, width = terms.shape
    squared_range = np.zeros((2, n_rows + 1))  # padding in `rows` reads the last column
    for axis in range(width - 1):
        for r in range(n_rows):
            low = high = terms[r, 0, 1 + axis] if kinds[r] == CATEGORICAL else 0.0
            for s in range(n_terms):
                low, high = min(low, terms[r, s, 1 + axis]), max(high, terms[r, s, 1 + axis])
            if kinds[r] == CENSORED:  # its information reaches the loading's square
                low, high = 2 * low, 2 * high
            squared_range[axis, r] = min(high - low, STEEPEST) ** 2
    most = np.zeros(2)
    for p in range(len(rows)):
        q11, _, q22 = curvature_of(curvature, p)
        first, second = 12 * q11, 12 * q22
        for k in range(rows.shape[1]):
            first += squared_range[0, rows[p, k]]
            second += squared_range[1, rows[p, k]]
        most[0], most[1] = max(most[0], first), max(most[1], second)
    for axis in range(2):
        most[axis] = 1 / np.sqrt(3 + most[axis] / 4 + squared_range[axis].max())
    return most[: width - 1]


@helper
def step_in_range(terms: Floats, step: float) -> float:
    """Shorten a step on a single axis, up to 64 times, until the steepest row can be tabled.

    A slope that few responses bound can reach the hundreds, where a sampler must meet no wall.
    """
    steepest = 1.0
    for r in range(terms.shape[0]):
        for s in range(terms.shape[1]):
            steepest = max(steepest, abs(terms[r, s, 1]))
    longest = _LARGEST_EXPONENT / (steepest * LANES / 2)
    return longest if step / 64 < longest < step else step


@kernel
def new_packed(most_rows: int, n_terms: int) -> Packed:
    """Allocate room for `pack`."""
    n_blocks = most_rows // LANES + N_KINDS
    return Packed(
        np.zeros((n_blocks, n_terms, 3, LANES)),
        np.zeros((n_blocks, LANES)),
        np.zeros(n_blocks, np.int32),
        np.zeros(1, np.int32),
        np.empty((n_terms, LANES)),
    )


@helper
def pack(packed: Packed, terms: Floats, kinds: Indices, rows: Indices) -> None:
    """Copy the terms of some rows, leaving out negative ones."""
    n = 0
    for kind in range(N_KINDS):
        for k in range(len(rows)):
            if rows[k] < 0 or kinds[np.uint64(rows[k])] != kind:
                continue
            block, lane, r = np.uint64(n // LANES), np.uint64(n % LANES), np.uint64(rows[k])
            if lane == 0:
                store(packed.used, block, full(0.0))
                packed.kind[block] = kind
            packed.used[block, lane] = 1.0
            for s in range(terms.shape[1]):
                packed.terms[block, s, 0, lane] = terms[r, s, 0]
                packed.terms[block, s, 1, lane] = terms[r, s, 1]
                packed.terms[block, s, 2, lane] = terms[r, s, 2] if terms.shape[2] == 3 else 0.0
            n += 1
        n += -n % LANES
    packed.n_blocks[0] = n // LANES


@helper
def _predictor(terms: Floats, b: int, s: int, z: Pair) -> Any:
    return load(terms, (b, s, 0)) + z[0] * load(terms, (b, s, 1)) + z[1] * load(terms, (b, s, 2))


@helper
def _evaluate(packed: Packed, b: int, z: Pair) -> Any:
    """Return A(z) for a block of categorical rows, and leave P(s | z) in ``packed.logits``."""
    for s in range(len(packed.logits)):
        store(packed.logits, s, _predictor(packed.terms, b, s, z))
    return softmax(packed.logits)


@helper
def _categorical_block(packed: Packed, b: int, z: Pair) -> Derivatives:
    a = _evaluate(packed, b, z)
    a1 = a2 = a11 = a12 = a22 = full(0.0)
    for s in range(len(packed.logits)):
        p = load(packed.logits, s)
        u, v = load(packed.terms, (b, s, 1)), load(packed.terms, (b, s, 2))
        a1, a2 = a1 + p * u, a2 + p * v
        a11, a12, a22 = a11 + p * u * u, a12 + p * u * v, a22 + p * v * v
    return a, a1, a2, a11 - a1 * a1, a12 - a1 * a2, a22 - a2 * a2


@helper
def _curved_block(packed: Packed, b: int, z: Pair) -> Derivatives:
    terms = packed.terms
    first, second = _predictor(terms, b, 0, z), _predictor(terms, b, 1, z)
    a, d0, d1, d00, d01, d11 = curve(packed.kind[b], first, second)
    u0, v0 = load(terms, (b, 0, 1)), load(terms, (b, 0, 2))
    u1, v1 = load(terms, (b, 1, 1)), load(terms, (b, 1, 2))
    du0, du1 = d00 * u0 + d01 * u1, d01 * u0 + d11 * u1
    a22 = (d00 * v0 + 2.0 * d01 * v1) * v0 + d11 * v1 * v1
    return a, d0 * u0 + d1 * u1, d0 * v0 + d1 * v1, du0 * u0 + du1 * u1, du0 * v0 + du1 * v1, a22


@helper
def sum_at(packed: Packed, z: Pair) -> tuple[float, Pair, tuple[float, float, float]]:
    """Return Σ A_r(z), its gradient and its Hessian; callers pay only for what they use."""
    a = a1 = a2 = a11 = a12 = a22 = full(0.0)
    for b in range(np.int64(packed.n_blocks[0])):
        used, categorical = load(packed.used, b), packed.kind[b] == CATEGORICAL
        own = _categorical_block(packed, b, z) if categorical else _curved_block(packed, b, z)
        a, a1, a2 = a + used * own[0], a1 + used * own[1], a2 + used * own[2]
        a11, a12, a22 = a11 + used * own[3], a12 + used * own[4], a22 + used * own[5]
    return total(a), (total(a1), total(a2)), (total(a11), total(a12), total(a22))


@helper
def mean_at(packed: Packed, z: Pair, weights: Floats) -> float:
    """Return Σ_r Σ_s weights[s] ∂A_r/∂η_s at z."""
    mean, terms = full(0.0), packed.terms
    for b in range(np.int64(packed.n_blocks[0])):
        used = load(packed.used, b)
        if packed.kind[b] == CATEGORICAL:
            _evaluate(packed, b, z)
            for s in range(len(weights)):
                mean += used * weights[s] * load(packed.logits, s)
        else:
            own = curve(packed.kind[b], _predictor(terms, b, 0, z), _predictor(terms, b, 1, z))
            mean += used * (weights[0] * own[1] + weights[1] * own[2])
    return total(mean)


@kernel
def new_tables(terms: Floats, kinds: Indices, offset: Floats, room: int) -> Tables:
    """Prepare for up to ``room`` tiles, whose points lie at ``offset`` from their centres."""
    n_rows, n_terms, width = terms.shape
    packed, every_row = new_packed(n_rows, n_terms), np.empty(n_rows, np.int32)
    factor, in_range = np.empty((n_rows, n_terms, LANES)), True
    for r in range(n_rows):
        every_row[r] = r if kinds[r] == CATEGORICAL else -1
        for s in range(n_terms):
            u, v = terms[r, s, 1], terms[r, s, 2] if width == 3 else 0.0
            in_range &= abs(u * offset[0, 0]) + abs(v * offset[1, 0]) < _LARGEST_EXPONENT
            store(factor, (r, s), exp(u * load(offset, 0) + v * load(offset, 1)))
    pack(packed, terms, kinds, every_row)
    at_center = np.empty((room, len(packed.used), n_terms + 1, LANES))
    return Tables(terms, kinds, packed, offset, factor, at_center, in_range)


@helper
def _relative_normaliser(tables: Tables, t: Any, r: int) -> Any:
    """Compute exp(A_r(c + d) - A_r(c)) on tile t."""
    ratio = full(0.0)
    for s in range(tables.factor.shape[1]):
        ratio += tables.at_center[t, r // LANES, s, r % LANES] * load(tables.factor, (r, s))
    return ratio


@helper
def _curve_on_tile(tables: Tables, r: int, z1: Any, z2: Any) -> Derivatives:
    # With one axis z2 is zero, so it does not matter that the last column is read twice.
    terms = tables.terms
    first = terms[r, 0, 0] + terms[r, 0, 1] * z1 + terms[r, 0, -1] * z2
    second = terms[r, 1, 0] + terms[r, 1, 1] * z1 + terms[r, 1, -1] * z2
    return curve(tables.kinds[r], first, second)


@helper
def tabulate(tables: Tables, t: Any, center: Pair, out: Floats) -> None:
    """Write A_r on tile t into ``out[t, r]``, for every row."""
    packed, n_terms = tables.packed, tables.factor.shape[1]
    for b in range(np.int64(packed.n_blocks[0])):
        store(tables.at_center, (t, b, n_terms), _evaluate(packed, b, center))
        for s in range(n_terms):
            store(tables.at_center, (t, b, s), load(packed.logits, s))
    z1, z2 = center[0] + load(tables.offset, 0), center[1] + load(tables.offset, 1)
    for r in range(len(tables.factor)):
        if tables.kinds[r] == CATEGORICAL:
            at_center = tables.at_center[t, r // LANES, n_terms, r % LANES]
            store(out, (t, r), at_center + log(_relative_normaliser(tables, t, r)))
        else:
            store(out, (t, r), _curve_on_tile(tables, r, z1, z2)[0])


@helper
def _pull_back_categorical(tables: Tables, r: int, centers: Floats, mass: Floats, out: Any) -> None:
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
        by_z1 = factor * (by_c1 + plain * load(tables.offset, 0))
        by_z2 = factor * (by_c2 + plain * load(tables.offset, 1))
        _write_gradient(out, r, s, (factor * plain, by_z1, by_z2))


@helper
def _pull_back_curved(tables: Tables, r: int, centers: Floats, mass: Floats, out: Any) -> None:
    first = second = (full(0.0), full(0.0), full(0.0))
    for t in range(len(centers)):
        z1, z2 = centers[t, 0] + load(tables.offset, 0), centers[t, 1] + load(tables.offset, 1)
        derivatives = _curve_on_tile(tables, r, z1, z2)
        a, b = derivatives[1] * load(mass, (t, r)), derivatives[2] * load(mass, (t, r))
        first = first[0] + a, first[1] + a * z1, first[2] + a * z2
        second = second[0] + b, second[1] + b * z1, second[2] + b * z2
    _write_gradient(out, r, 0, first)
    _write_gradient(out, r, 1, second)


@helper
def _write_gradient(out: Floats, r: int, s: int, sums: tuple[Any, Any, Any]) -> None:
    out[r, s, 0], out[r, s, 1] = -total(sums[0]), -total(sums[1])
    if out.shape[2] == 3:
        out[r, s, 2] = -total(sums[2])


@helper
def pull_back(tables: Tables, centers: Floats, mass: Floats, out: Floats) -> None:
    """Write the gradient of -Σ_z mass_r(z) A_r(z) in the terms, and use up ``mass``.

    It is -Σ_z mass_r(z) ∂A_r/∂η_s (1, z) for row r and predictor s.
    """
    for r in range(len(out)):
        if tables.kinds[r] == CATEGORICAL:
            _pull_back_categorical(tables, r, centers, mass, out)
        else:
            _pull_back_curved(tables, r, centers, mass, out)
