"""Each person's integral, as an average over a shifted lattice of nodes around their posterior.

The traits are mean + root @ z, for standard normal z. A person's nodes are z = center + scale @ ε,
where each element of ε is the logit of a coordinate of a rank-1 lattice in the unit cube. The first
2^m points of its sequence are a lattice too, so doubling the nodes wastes none. Under a uniform
shift the average is unbiased for any integrand, and errors are independent between persons.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import at_address, helper, kernel, routine
from bayes_srt.marginal.simd import (
    LANES,
    Vector,
    exp,
    full,
    lanes_above,
    largest,
    load,
    log,
    store,
    total,
    vectors,
    where,
)

MAX_TRAITS, MAX_NODES = 8, 2**15
# Chosen one after another, for the least worst error on normal densities from 16 to 2^15 nodes.
_GENERATOR = np.array([1, 14487, 16057, 3251, 9405, 4357, 11425, 9117])
_RADICAL_INVERSE = np.array([int(f"{k:015b}"[::-1], 2) / MAX_NODES for k in range(MAX_NODES)])
_IN_BLOCK = np.outer(_GENERATOR, _RADICAL_INVERSE[:LANES]) % 1
_OF_BLOCK = _RADICAL_INVERSE[::LANES].copy()
_ROUNDS = 200
_IMPOSSIBLE = -1e300

_MATRIX, _CUBE = types.float64[:, ::1], types.float64[:, :, ::1]
# sweep(table, item, data, person, traits, gradient, out, lanes) evaluates a person at 16 nodes.
SWEEP = (_MATRIX, types.int32[:, ::1], _CUBE, types.int64, _MATRIX, types.bool_, _MATRIX, _MATRIX)
_sweep = at_address(SWEEP)


class _Work(NamedTuple):
    """A problem, one person's nodes, and room for vectors."""

    address: int
    table: Floats
    mean: Floats
    root: Floats
    item: Indices
    data: Floats
    shift: Floats  # (axis,)
    center: Floats
    scale: Floats  # lower triangular
    traits: Floats  # (trait, lane)
    out: Floats
    lanes: Floats
    z: Floats  # (block × axis, lane)
    log_weight: Floats  # (block, lane)
    neutral: Floats  # the log weights, were the posterior the normal one that the nodes assume
    weight: Floats
    first: Floats  # the mean of z
    second: Floats  # and its covariance


@helper
def _width(n_axes: int) -> float:
    """Give the scale of the logistic. Wider tails converge sooner, but waste nodes on many axes."""
    return max(min(0.95, 1.2 - 0.08 * n_axes), 0.7)


@helper
def _evaluate_here(w: _Work, p: int, block: int, gradient: bool) -> None:
    """Make a block of nodes, and weigh them."""
    n, width = len(w.shift), _width(len(w.shift))
    jacobian, normal, prior, volume = full(1.0), full(0.0), full(0.0), 1.0
    for a in range(n):
        start = _OF_BLOCK[block] * _GENERATOR[a] + w.shift[a]
        u = load(_IN_BLOCK, a) + (start - np.floor(start))
        u = max(where(u - 1.0, u - 1.0, u), 1e-15)
        rest = max(1.0 - u, 1e-15)
        epsilon = width * log(u / rest)
        store(w.lanes, a, epsilon)
        z = full(w.center[a])
        for b in range(a + 1):
            z += w.scale[a, b] * load(w.lanes, b)
        store(w.z, block * n + a, z)
        jacobian, normal, prior = jacobian * u * rest, normal + epsilon * epsilon, prior + z * z
        volume *= width * w.scale[a, a] / np.sqrt(2 * np.pi)
    for t in range(n):
        trait = full(w.mean[p, t])
        for a in range(n):
            trait += w.root[t, a] * load(w.z, block * n + a)
        store(w.traits, t, trait)
    _sweep(w.address, (w.table, w.item, w.data, np.int64(p), w.traits, gradient, w.out, w.lanes))
    log_jacobian = log(jacobian * (1 / volume))
    log_weight = load(w.out, 0) - 0.5 * prior - log_jacobian
    store(w.log_weight, block, max(log_weight, _IMPOSSIBLE))  # NaN is an overflow, far out
    store(w.neutral, block, -0.5 * normal - log_jacobian)


@helper
def _tempered(w: _Work, block: int, power: float) -> Vector:
    return power * load(w.log_weight, block) + (1 - power) * load(w.neutral, block)


@helper
def _weigh_here(w: _Work, n_blocks: int, power: float) -> tuple[float, float]:
    """Make tempered weights that add up to 1. Return their log mean before that, and their ESS."""
    peak, mass, square = full(-np.inf), full(0.0), full(0.0)
    for block in range(n_blocks):
        peak = max(peak, _tempered(w, block, power))
    top = largest(peak)
    for block in range(n_blocks):
        weight = exp(_tempered(w, block, power) - top)
        store(w.weight, block, weight)
        mass, square = mass + weight, square + weight * weight
    whole = total(mass)
    for block in range(n_blocks):
        store(w.weight, block, load(w.weight, block) * (1 / whole))
    if top <= power * _IMPOSSIBLE / 2:
        return -np.inf, 0.0
    return top + np.log(whole / (n_blocks * LANES)), whole**2 / total(square)


# Passing the arrays costs as much as a few responses, so the sampler's path has its own copies.
_evaluate, _weigh = routine(_evaluate_here.py_func), routine(_weigh_here.py_func)


@routine
def _moments(w: _Work, n_blocks: int) -> None:
    n = len(w.shift)
    for a in range(n):
        running = full(0.0)
        for block in range(n_blocks):
            running += load(w.weight, block) * load(w.z, block * n + a)
        w.first[a] = total(running)
        for b in range(a + 1):
            running = full(0.0)
            for block in range(n_blocks):
                first = load(w.z, block * n + a) - w.first[a]
                running += load(w.weight, block) * first * (load(w.z, block * n + b) - w.first[b])
            w.second[a, b] = w.second[b, a] = total(running)


@routine
def _rescale(w: _Work, own: float, new: float, toward: Floats, along: float) -> None:
    """Factor own × the present covariance + new × the measured one + along × toward toward'."""
    n, covariance = len(w.shift), w.second
    for a in range(n):
        for b in range(a + 1):
            covariance[a, b] = new * covariance[a, b] + along * toward[a] * toward[b]
            for c in range(b + 1):
                covariance[a, b] += own * w.scale[a, c] * w.scale[b, c]
    for a in range(n):
        for b in range(a + 1):
            left = covariance[a, b]
            for c in range(b):
                left -= w.scale[a, c] * w.scale[b, c]
            w.scale[a, b] = np.sqrt(max(left, 1e-20)) if a == b else left / w.scale[b, b]


@routine
def _place(w: _Work, p: int, n_scan: int, scan: Floats, step: Floats) -> float:
    """Move the nodes from the population to the posterior, by matching tempered moments.

    The first round's nodes are kept in ``scan``, with their log weights and log integrand.
    Returns a rough log integral.
    """
    n = len(w.shift)
    for a in range(n):
        w.center[a] = 0.0
        for b in range(n):
            w.scale[a, b] = a == b
    n_blocks, usual, arrived, estimate = n_scan, max(2 ** (n - 1), 2), False, -np.inf
    for turn in range(_ROUNDS):
        for block in range(n_blocks):
            _evaluate(w, p, block, np.bool_(False))
            if turn == 0:
                for a in range(n):
                    store(scan, block * (n + 1) + a, load(w.z, block * n + a))
                store(scan, block * (n + 1) + n, load(w.log_weight, block))
        power = 1.0
        estimate, ess = _weigh(w, n_blocks, power)
        if ess == 0:
            return estimate
        while ess < 3 * n + 5 and power > 1e-60:
            power = power / 2 if power > 1e-3 else power / 10
            ess = _weigh(w, n_blocks, power)[1]
        _moments(w, n_blocks)
        for a in range(n):
            step[a], w.center[a] = w.first[a] - w.center[a], w.first[a]
        # Stretching along the way keeps the nodes from shrinking before they have arrived.
        _rescale(w, 0.5 / ess**1.5, 1.0, step, 0.3 * (power < 1))
        if power == 1 and (arrived or ess > n_blocks * LANES / 4):
            break
        arrived = power == 1
        n_blocks = usual * 2 ** min(turn // 4, 5)  # several modes take more nodes
    return estimate


@routine
def _cover(
    w: _Work, n_scan: int, scan: Floats, log_integral: float, least: float, step: Floats
) -> bool:
    """Widen the nodes towards any mass that the scan found and they would miss. Say if so."""
    n, widened, count = len(w.shift), False, n_scan * LANES
    for k in range(count):
        row, lane = k // LANES * (n + 1), k % LANES
        log_share = scan[row + n, lane] - log_integral
        if log_share < np.log(least * count):
            continue
        # From the weight under the scan's density to that under the present one.
        for a in range(n):
            own = scan[row + a, lane] - w.center[a]
            for b in range(a):
                own -= w.scale[a, b] * step[b]
            step[a] = own / w.scale[a, a]
            there, here = abs(scan[row + a, lane]) / _width(n), abs(step[a]) / _width(n)
            ratio = w.scale[a, a] * ((1 + np.exp(-here)) / (1 + np.exp(-there))) ** 2
            log_share += here - there + np.log(ratio)
        if log_share > 1.5 + n:
            for a in range(n):
                step[a] = scan[row + a, lane] - w.center[a]
            _rescale(w, 1.0, 0.0, step, 1 / 9)
            widened = True
    return widened


@routine
def _refine(w: _Work, p: int, tolerance: float) -> int:
    """Double the nodes until the estimate settles, and return the number of blocks."""
    _evaluate(w, p, np.int64(0), np.bool_(False))
    n_blocks, estimate, square = 1, _weigh(w, np.int64(1), 1.0)[0], 1e-4
    rate = 8 if len(w.shift) < 4 else 4  # on many axes, twice the nodes only halve the error
    while (square > tolerance**2 or n_blocks < 2 * len(w.shift)) and n_blocks * LANES < MAX_NODES:
        for block in range(n_blocks, 2 * n_blocks):
            _evaluate(w, p, block, np.bool_(False))
        n_blocks, before = 2 * n_blocks, estimate
        estimate = _weigh(w, n_blocks, 1.0)[0]
        # Two estimates can agree by chance, so earlier changes count too, at the rate they fall.
        square = (estimate - before) ** 2 + square / rate
    return n_blocks


@helper
def _pull_back(w: _Work, p: int, block: int, factor: float, slopes: Any) -> None:
    """Add a block's part of the gradient to the table's, the mean's and the root's."""
    (by_table, by_mean, by_root), n, n_columns = slopes, len(w.shift), w.table.shape[1]
    share, zero = load(w.weight, block), full(0.0)
    counts, weight = share - 1e-30, factor * share  # a node without weight may have any slope
    all_count = lanes_above(counts, 0.0) == 2**LANES - 1
    for t in range(n):
        slope = where(counts, weight * load(w.out, 1 + t), zero)
        by_mean[p, t] += total(slope)
        for a in range(n):
            store(by_root, t * n + a, load(by_root, t * n + a) + slope * load(w.z, block * n + a))
    for k in range(w.item.shape[1]):
        if w.item[p, k] < 0:
            break
        to, source = np.int64(w.item[p, k]) * n_columns, 1 + n + k * n_columns
        if not all_count:
            for c in range(n_columns):
                store(w.out, source + c, where(counts, load(w.out, source + c), zero))
        for c in range(n_columns):
            store(by_table, to + c, load(by_table, to + c) + weight * load(w.out, source + c))


@helper
def _scramble(count: int) -> float:
    """Turn a count into a number that looks uniform (SplitMix64)."""
    x = np.uint64(count + 1) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return (x >> np.uint64(11)) / 2.0**53


class _Task(NamedTuple):
    rows: Floats
    placed: bool
    n_scan: int
    tolerance: float
    scan: Floats
    step: Floats
    weight: Floats
    n_draws: int


@helper
def _draw(w: _Work, n_blocks: int, uniform: float, n_draws: int, found: Floats) -> None:
    n, chosen, below = len(w.shift), 0, w.weight[0, 0]
    for k in range(n_draws):  # systematically, if there are several
        while below < (k + uniform) / n_draws and chosen < n_blocks * LANES - 1:
            chosen += 1
            below += w.weight[chosen // LANES, chosen % LANES]
        for a in range(n):
            found[k, a] = w.z[chosen // LANES * n + a, chosen % LANES]


@routine
def _summarise(w: _Work, n_blocks: int, widened: bool, found: Floats) -> None:
    n = len(w.shift)
    _moments(w, n_blocks)
    for a in range(n):
        found[0, a], found[1, a] = w.first[a], w.center[a] if widened else w.first[a]
        for b in range(n):
            found[2 + a, b] = w.second[a, b]
    if not widened:
        _rescale(w, 1e-6, 1.0, w.first, 0.0)
    for a in range(n):
        for b in range(a + 1):
            found[2 + n + a, b] = w.scale[a, b]


@routine
def _all_persons(w: _Work, task: _Task, log_integral: Floats, slopes: Any, found: Floats) -> None:
    rows, placed, n_scan, tolerance, scan, step, weight, n_draws = task
    n, gradient, given = len(w.shift), len(weight) > 0, len(rows) > 0
    for p in range(len(log_integral)):
        for a in range(n):
            w.shift[a] = rows[p, 3 + a] if given else _scramble(p * MAX_TRAITS + a)
        if placed:
            n_blocks, widened = int(rows[p, 0]) // LANES, False
            for a in range(n):
                w.center[a] = rows[p, 3 + n + a]
                for b in range(n):
                    w.scale[a, b] = rows[p, 3 + 2 * n + a * n + b]
            for block in range(n_blocks):
                _evaluate_here(w, p, block, gradient and n_blocks == 1)
        else:
            rough = _place(w, p, n_scan, scan, step)
            widened = np.isfinite(rough) and _cover(w, n_scan, scan, rough, tolerance / 10, step)
            n_blocks = _refine(w, p, tolerance)
        log_integral[p] = _weigh_here(w, n_blocks, 1.0)[0] + (rows[p, 1] if given else 0.0)

        if gradient:
            for block in range(n_blocks):
                if n_blocks > 1 or not placed:
                    _evaluate(w, p, block, gradient)
                _pull_back(w, p, block, weight[p], slopes)
        else:
            _draw(w, n_blocks, rows[p, 2] if given else 0.5, n_draws, found[p])
            if found.shape[1] > n_draws:
                _summarise(w, n_blocks, widened, found[p, n_draws:])


@kernel
def integrate(
    address: Any,
    table: Floats,
    mean: Floats,
    root: Floats,
    item: Indices,
    data: Floats,
    request: Indices,
    rule: Floats,
    weight: Floats,
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """Integrate every person's likelihood over z.

    Parameters
    ----------
    address : (1,)
        That of a `SWEEP`, which reads ``table`` (item, column), ``item`` and ``data``.
    table, mean, root, item, data
    request : (3,)
        Which of the rule's groups this is, how many draws to make, and whether to summarise.
    rule
        A `Lattice`, and then any rows by (group, person). A row has a number of nodes, a term to
        add, a uniform number for the draw, the shift, the center and the scale. For 0 nodes, or
        no rows, the nodes are placed here, and as many as the lattice asks for. Under an
        infinite spacing there are none, and every log integral is 0.
    weight : (person,)
        The cotangent of the log integrals. If it is empty, there is no gradient.

    Returns
    -------
    log_integral : (person,)
    by_table, by_mean, by_root
        The gradient.
    found : (person, row, axis)
        Without a gradient: draws of z, and then any summary. That is z's mean, a good center,
        z's covariance and a good scale.
    """
    (n_persons, n), n_columns, gradient = mean.shape, table.shape[1], len(weight) > 0
    if item.size and item.max() >= len(table):
        raise IndexError("A response refers to an item that the model lacks.")
    rows = rule[2:].reshape((-1, 3 + n * (2 + n)))[request[0] * n_persons :][:n_persons]
    placed, summed = len(rows) > 0 and rows[:, 0].min() > 0, np.isfinite(rule[0])
    most = int(rows[:, 0].max()) // LANES if placed else MAX_NODES // LANES * summed
    if most * LANES > MAX_NODES or len(rows) not in (0, n_persons):
        raise ValueError("The nodes are too many, or of other persons.")
    n_scan = min(
        2 ** max(int(np.ceil(1 + n * np.log2(2.2 / min(rule[0], 9.0)) - 1e-9)), 1), most // 4
    )
    tolerance = 0.015 * np.exp((18 - rule[1]) / 2.5) / np.sqrt(max(n_persons, 100))
    w = _Work(
        address[0],
        table,
        mean,
        root,
        item,
        data,
        np.empty(n),
        np.empty(n),
        np.empty((n, n)),
        vectors(n),
        vectors(1 + n + item.shape[1] * n_columns),
        vectors(64),
        vectors(most * n),
        vectors(most),
        vectors(most),
        vectors(most),
        np.empty(n),
        np.zeros((n, n)),
    )
    scan, step = vectors(n_scan * (n + 1)), np.empty(n)
    slopes = vectors(table.size * gradient), np.zeros(mean.shape), vectors(n * n)
    slopes[0].fill(0.0)
    slopes[2].fill(0.0)
    log_integral, n_draws = np.zeros(n_persons), int(request[1])
    found = np.zeros((n_persons * (not gradient), n_draws + (2 + 2 * n) * request[2], n))
    task = _Task(rows, placed, n_scan, tolerance, scan, step, weight, n_draws)
    if summed:
        _all_persons(w, task, log_integral, slopes, found)

    by_table, by_root = np.zeros(table.shape), np.zeros(root.shape)
    for k in range(table.size * gradient):
        by_table[k // n_columns, k % n_columns] = total(load(slopes[0], k))
    for k in range(n * n):
        by_root[k // n, k % n] = total(load(slopes[2], k))
    return log_integral, by_table, slopes[1], by_root, found
