"""The lattice sum that integrates persons out, with its gradient.

For z standard normal in one or two dimensions,

    log I_p = log E exp(T_p · z - z' Q_p z / 2 - Σ_{r in rows_p} A_r(z)).

The integrand is log-concave, so spreading from cell to cell while it stays near its highest
value so far finds a person's mode and all of their mass. A cell becomes a tile, on which the
A_r are tabled, when someone first reaches it.
"""

from typing import Any, NamedTuple

import numpy as np

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import helper, kernel
from bayes_srt.marginal.log_concave.grid import BORDER, UNSEEN, Grid, center, new_grid
from bayes_srt.marginal.log_concave.normalisers import (
    Tables,
    curvature_of,
    least_sd,
    new_tables,
    pull_back,
    step_in_range,
    tabulate,
)
from bayes_srt.marginal.simd import (
    LANES,
    exp,
    full,
    lanes_above,
    largest,
    load,
    store,
    total,
    vectors,
)

DONE, OUT_OF_ROOM, AT_BORDER = range(3)
# In population SDs. The grid doubles while someone's mass lies at its border.
FIRST_REACH, LAST_REACH = 12.0, 96.0
# A posterior SD of 0.003. Stopping there bounds the work at absurd parameters.
MOST_CURVATURE = 1e5


class Tiles(NamedTuple):
    """What is stored for the cells that someone has reached."""

    center: Floats  # (tile, axis)
    points: Floats  # (tile, axis, lane)
    normaliser: Floats  # (tile, row, lane): A_r
    row_mass: Floats  # (tile, row, lane): posterior mass of the persons with that row
    # Consecutive persons with the same rows form a group, and share these:
    group: Indices  # (tile,): the last group to reach it
    shared: Floats  # (tile, lane): log prior - Σ A_r
    group_mass: Floats  # (tile, lane)
    reached: Indices  # the tiles of the current group
    sizes: Indices  # tiles in all, and tiles in `reached`


class Posterior(NamedTuple):
    """The current person's unnormalised posterior."""

    cell: Indices
    tile: Indices
    value: Floats  # (position, lane): its log at first, then itself


@helper
def _add_tile(grid: Grid, tiles: Tiles, tables: Tables, cell: np.int64) -> np.int64:
    t = np.int64(tiles.sizes[0])
    tiles.sizes[0] += 1
    grid.tile[cell] = t
    tiles.group[t] = UNSEEN
    middle = center(grid, cell)
    for axis in range(2):
        tiles.center[t, axis] = middle[axis]
        store(tiles.points, (t, axis), middle[axis] + load(grid.offset, axis))
    tabulate(tables, t, middle, tiles.normaliser)
    for r in range(tiles.row_mass.shape[1]):
        store(tiles.row_mass, (t, r), full(0.0))
    return t


@helper
def _join_group(tiles: Tiles, t: Any, rows: Indices, group: int) -> None:
    z1, z2 = load(tiles.points, (t, 0)), load(tiles.points, (t, 1))
    shared = -0.5 * (z1 * z1 + z2 * z2)
    for k in range(len(rows)):
        shared -= load(tiles.normaliser, (t, np.int64(rows[k])))
    store(tiles.shared, t, shared)
    store(tiles.group_mass, t, full(0.0))
    tiles.group[t] = group
    tiles.reached[tiles.sizes[1]] = t
    tiles.sizes[1] += 1


@helper
def _pass_mass_to_rows(tiles: Tiles, rows: Indices) -> None:
    for i in range(tiles.sizes[1]):
        t = np.int64(tiles.reached[i])
        mass = load(tiles.group_mass, t)
        for k in range(len(rows)):
            where = (t, np.int64(rows[k]))
            store(tiles.row_mass, where, load(tiles.row_mass, where) + mass)


@helper
def same_rows(a: Indices, b: Indices) -> bool:
    """Say whether two persons have the same rows."""
    differ = False
    for k in range(len(a)):
        differ |= a[k] != b[k]
    return not differ


@helper
def _sweep(
    grid: Grid,
    tiles: Tiles,
    posterior: Posterior,
    tables: Tables,
    statistic: Floats,
    curvature: Floats,
    rows: Indices,
    order: Indices,
    weight: Floats,
    depth: float,
    log_sum: Floats,
    mean: Floats,
    square: Floats,
) -> int:
    """Sum over the lattice for every person, and say whether the grid and tiles sufficed."""
    outcome = DONE
    two_axes = statistic.shape[1] == 2
    start, group, own = len(grid.tile) // 2, 0, rows[0, :0]
    for i in range(len(order)):
        p = order[i]
        if i == 0 or not same_rows(rows[p], rows[order[i - 1]]):
            if len(weight):
                _pass_mass_to_rows(tiles, own)
            n_own = 0
            while n_own < rows.shape[1] and rows[p, n_own] >= 0:
                n_own += 1
            group, own = i, rows[p, :n_own]
            tiles.sizes[1] = 0

        # Spread out from the previous person's mode.
        t1, t2 = statistic[p, 0], statistic[p, 1] if two_axes else 0.0
        q11, q12, q22 = curvature_of(curvature, p)
        half_q11, half_q22 = q11 / 2, q22 / 2
        peak, n, n_queued = -np.inf, 0, 1
        posterior.cell[0] = start
        grid.visitor[start] = i
        while n < n_queued:
            cell = np.int64(posterior.cell[n])
            t = np.int64(grid.tile[cell])
            if t == UNSEEN:
                if tiles.sizes[0] == len(tiles.group):
                    return OUT_OF_ROOM
                t = _add_tile(grid, tiles, tables, cell)
            if tiles.group[t] != group:
                _join_group(tiles, t, own, group)
            z1, z2 = load(tiles.points, (t, 0)), load(tiles.points, (t, 1))
            value = load(tiles.shared, t) + (t1 - half_q11 * z1) * z1 + t2 * z2
            if curvature.shape[1] == 2:
                value -= (q12 * z1 + half_q22 * z2) * z2
            store(posterior.value, n, value)
            posterior.tile[n] = t
            n += 1
            if lanes_above(value, peak):
                start, peak = int(cell), largest(value)
            high = lanes_above(value, peak - depth)
            for side in range(4):
                beside = np.uint64(cell + grid.neighbour[side])
                if not high & grid.edge[side]:
                    continue
                if grid.visitor[beside] == BORDER:
                    outcome = AT_BORDER
                elif grid.visitor[beside] < i:
                    grid.visitor[beside] = i
                    posterior.cell[np.uint64(n_queued)] = beside
                    n_queued += 1

        mass = first = second = first_squared = full(0.0)
        for j in range(n):
            t = np.int64(posterior.tile[j])
            value = exp(load(posterior.value, j) - peak)
            store(posterior.value, j, value)
            mass += value
            z1 = load(tiles.points, (t, 0))
            first += value * z1
            first_squared += value * z1 * z1
            second += value * load(tiles.points, (t, 1))
        norm = total(mass)
        log_sum[p] = peak + np.log(norm)
        mean[p, 0], square[p, 0, 0] = total(first) / norm, total(first_squared) / norm
        if two_axes:
            mean[p, 1] = total(second) / norm

        if len(weight):
            share = weight[p] / norm
            for j in range(n):
                t = np.int64(posterior.tile[j])
                mass = load(tiles.group_mass, t) + share * load(posterior.value, j)
                store(tiles.group_mass, t, mass)
        if not len(weight) or curvature.shape[1] == 2:
            _second_moments(tiles, posterior, n, norm, square[p])
    if len(weight):
        _pass_mass_to_rows(tiles, own)
    return outcome


@helper
def _second_moments(tiles: Tiles, posterior: Posterior, n: int, norm: float, out: Floats) -> None:
    for a in range(len(out)):
        for b in range(len(out)):
            moment = full(0.0)
            for j in range(n):
                t = np.int64(posterior.tile[j])
                product = load(tiles.points, (t, a)) * load(tiles.points, (t, b))
                moment += product * load(posterior.value, j)
            out[a, b] = total(moment) / norm


@kernel
def _new_tiles(room: int, n_rows: int) -> Tiles:
    return Tiles(
        np.empty((room, 2)),
        np.empty((room, 2, LANES)),
        vectors(room * n_rows).reshape((room, n_rows, LANES)),
        vectors(room * n_rows).reshape((room, n_rows, LANES)),
        np.empty(room, np.int32),
        np.empty((room, LANES)),
        np.empty((room, LANES)),
        np.empty(room, np.int32),
        np.zeros(2, np.int32),
    )


@kernel
def integrate(
    statistic: Floats,
    curvature: Floats,
    terms: Floats,
    kinds: Indices,
    rows: Indices,
    order: Indices,
    lattice: Floats,
    weight: Floats,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Integrate every person out.

    Parameters
    ----------
    statistic : (person, axis)
    curvature : (person, axis, axis)
        Q, which is positive semidefinite. With shape (person, 1, 1), it is of the first axis.
    terms : (row, term, 1 + axis)
    kinds : (row,)
        From `curves`, with the categorical rows first.
    rows : (person, slot)
        Each person's rows of `terms`, padded at the end with -1.
    order : (person,)
        Any permutation. It is fastest with equal rows, and then near modes, adjacent.
    lattice : (2,)
        The fields of a `Lattice`.
    weight : (person,)
        The gradient is that of Σ weight log I. Pass an empty array for none.

    Returns
    -------
    log_integral : (person,)
        -inf if an input is not finite, a loading is in the thousands (hundreds, on two axes),
        Q is too large,
        or some mass lies beyond `LAST_REACH`.
    mean : (person, axis)
        The posterior mean of z, which is the gradient of log I_p in T_p.
    square : (person, axis, axis)
        The posterior mean of zz'. A pass with a gradient fills in only the shape of Q.
    terms_gradient : (row, term, 1 + axis)
    """
    n_persons, n_axes = statistic.shape
    n_rows = len(terms)
    log_sum, mean = np.full(n_persons, -np.inf), np.zeros((n_persons, n_axes))
    square = np.zeros((n_persons, n_axes, n_axes))
    gradient = np.zeros(terms.shape)
    matching = len(order) == len(rows) == len(curvature) == n_persons and len(kinds) == n_rows
    if not (matching and rows.min() >= -1 and rows.max() < n_rows):
        raise ValueError("The persons or items have changed; build a new model from the new data.")
    if not (np.isfinite(statistic.sum() + terms.sum()) and curvature.max() <= MOST_CURVATURE):
        return log_sum, mean, square, gradient

    spacing, depth, reach = lattice[0], lattice[1], FIRST_REACH
    step = least_sd(curvature, terms, kinds, rows)
    log_cell = 0.0
    for axis in range(n_axes):
        step[axis] *= spacing
        if n_axes == 1:
            step[0] = step_in_range(terms, step[0])
        log_cell += np.log(step[axis] / np.sqrt(2 * np.pi))

    room = max(64, 2**16 // n_rows)
    while True:
        grid = new_grid(step, reach)
        room = min(room, len(grid.tile))
        tiles, tables = _new_tiles(room, n_rows), new_tables(terms, kinds, grid.offset, room)
        if not tables.in_range:
            return log_sum, mean, square, gradient
        posterior = Posterior(
            np.empty(len(grid.tile), np.int32), np.empty(room, np.int32), np.empty((room, LANES))
        )
        outcome = _sweep(
            grid, tiles, posterior, tables, statistic, curvature, rows, order, weight, depth,
            log_sum, mean, square,
        )  # fmt: skip
        if outcome == OUT_OF_ROOM:
            room *= 4
        elif outcome == AT_BORDER and reach < LAST_REACH:
            reach *= 2
        elif outcome == AT_BORDER:
            log_sum[:] = -np.inf
            return log_sum, mean, square, gradient
        else:
            break

    for p in range(n_persons):
        log_sum[p] += log_cell
    if len(weight):
        pull_back(tables, tiles.center[: tiles.sizes[0]], tiles.row_mass, gradient)
    return log_sum, mean, square, gradient
