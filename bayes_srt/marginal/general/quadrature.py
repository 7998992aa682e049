"""Every person's integral as an average over their nodes, with its gradient, or with draws."""

from typing import Any, NamedTuple

import numpy as np

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.general.adapting import cover, place, refine, rescale
from bayes_srt.marginal.general.weighing import (
    MAX_NODES,
    MAX_TRAITS,
    Work,
    evaluate,
    evaluate_here,
    moments,
    weigh_here,
)
from bayes_srt.marginal.jit import helper, kernel, routine
from bayes_srt.marginal.simd import (
    LANES,
    full,
    lanes_above,
    load,
    store,
    total,
    vectors,
    where,
)

_CACHE = 2**20  # bytes of slopes that are quicker to keep than to work out again


@helper
def _pull_back(w: Work, p: int, block: int, factor: float, slopes: Any) -> None:
    """Add a block's part of the gradient to the table's, the mean's and the root's."""
    (by_table, by_mean, by_root), n, n_columns = slopes, len(w.shift), w.table.shape[1]
    share, zero, out = load(w.weight, block), full(0.0), w.out[block % len(w.out)]
    counts, weight = share - 1e-30, factor * share  # a node without weight may have any slope
    all_count = lanes_above(counts, 0.0) == 2**LANES - 1
    for t in range(n):
        slope = where(counts, weight * load(out, 1 + t), zero)
        by_mean[p, t] += total(slope)
        for a in range(n):
            store(by_root, t * n + a, load(by_root, t * n + a) + slope * load(w.z, block * n + a))
    for k in range(w.item.shape[1]):
        if w.item[p, k] < 0:
            break
        to, source = np.int64(w.item[p, k]) * n_columns, 1 + n + k * n_columns
        if not all_count:
            for c in range(n_columns):
                store(out, source + c, where(counts, load(out, source + c), zero))
        for c in range(n_columns):
            store(by_table, to + c, load(by_table, to + c) + weight * load(out, source + c))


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
def _draw(w: Work, n_blocks: int, uniform: float, n_draws: int, found: Floats) -> None:
    n, chosen, below = len(w.shift), 0, w.weight[0, 0]
    for k in range(n_draws):  # systematically, if there are several
        while below < (k + uniform) / n_draws and chosen < n_blocks * LANES - 1:
            chosen += 1
            below += w.weight[chosen // LANES, chosen % LANES]
        for a in range(n):
            found[k, a] = w.z[chosen // LANES * n + a, chosen % LANES]


@routine
def _summarise(w: Work, n_blocks: int, widened: bool, found: Floats) -> None:
    n = len(w.shift)
    moments(w, n_blocks)
    for a in range(n):
        found[0, a], found[1, a] = w.first[a], w.center[a] if widened else w.first[a]
        for b in range(n):
            found[2 + a, b] = w.second[a, b]
    if not widened:
        rescale(w, 1e-6, 1.0, w.first, 0.0)
    for a in range(n):
        for b in range(a + 1):
            found[2 + n + a, b] = w.scale[a, b]


@routine
def _all_persons(w: Work, task: _Task, log_integral: Floats, slopes: Any, found: Floats) -> None:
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
                evaluate_here(w, p, block, gradient and n_blocks <= len(w.out))
        else:
            rough = place(w, p, n_scan, scan, step)
            widened = np.isfinite(rough) and cover(w, n_scan, scan, rough, tolerance / 10, step)
            n_blocks = refine(w, p, tolerance)
        log_integral[p] = weigh_here(w, n_blocks, 1.0)[0] + (rows[p, 1] if given else 0.0)

        if gradient:
            for block in range(n_blocks):
                if n_blocks > len(w.out) or not placed:
                    evaluate(w, p, block, gradient)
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
    n_rows = 1 + n + item.shape[1] * n_columns
    kept = max(min(most, _CACHE // (8 * LANES * n_rows)) * gradient, 1)
    w = Work(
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
        vectors(kept * n_rows).reshape((kept, n_rows, LANES)),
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
