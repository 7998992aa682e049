"""One person's nodes: a shifted lattice around their posterior, and its weights.

The traits are mean + root @ z, for standard normal z. A person's nodes are z = center + scale @ ε,
where each element of ε is the logit of a coordinate of a rank-1 lattice in the unit cube. The first
2^m points of its sequence are a lattice too, so doubling the nodes wastes none. Under a uniform
shift the average is unbiased for any integrand, and errors are independent between persons.
"""

from typing import NamedTuple

import numpy as np
from numba import types

from bayes_srt.arrays import Floats, Indices
from bayes_srt.marginal.jit import at_address, helper, routine
from bayes_srt.marginal.simd import (
    LANES,
    Vector,
    exp,
    full,
    largest,
    load,
    log,
    store,
    total,
    where,
)

MAX_TRAITS, MAX_NODES = 8, 2**15
# Chosen one after another, for the least worst error on normal densities from 16 to 2^15 nodes.
_GENERATOR = np.array([1, 14487, 16057, 3251, 9405, 4357, 11425, 9117])
_RADICAL_INVERSE = np.array([int(f"{k:015b}"[::-1], 2) / MAX_NODES for k in range(MAX_NODES)])
_IN_BLOCK = np.outer(_GENERATOR, _RADICAL_INVERSE[:LANES]) % 1
_OF_BLOCK = _RADICAL_INVERSE[::LANES].copy()
_IMPOSSIBLE = -1e300

_MATRIX, _CUBE = types.float64[:, ::1], types.float64[:, :, ::1]
# sweep(table, item, data, person, traits, gradient, out, lanes) evaluates a person at 16 nodes.
SWEEP = (_MATRIX, types.int32[:, ::1], _CUBE, types.int64, _MATRIX, types.bool_, _MATRIX, _MATRIX)
_sweep = at_address(SWEEP)


class Work(NamedTuple):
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
    out: Floats  # (block, row, lane), with room for the slopes of a few blocks
    lanes: Floats
    z: Floats  # (block × axis, lane)
    log_weight: Floats  # (block, lane)
    neutral: Floats  # the log weights, were the posterior the normal one that the nodes assume
    weight: Floats
    first: Floats  # the mean of z
    second: Floats  # and its covariance


@helper
def logistic_width(n_axes: int) -> float:
    """Give the scale of the logistic. Wider tails converge sooner, but waste nodes on many axes."""
    return max(min(0.95, 1.2 - 0.08 * n_axes), 0.7)


@helper
def evaluate_here(w: Work, p: int, block: int, gradient: bool) -> None:
    """Make a block of nodes, and weigh them."""
    n, width = len(w.shift), logistic_width(len(w.shift))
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
    out = w.out[block % len(w.out) if gradient else 0]
    _sweep(w.address, (w.table, w.item, w.data, np.int64(p), w.traits, gradient, out, w.lanes))
    log_jacobian = log(jacobian * (1 / volume))
    log_weight = load(out, 0) - 0.5 * prior - log_jacobian
    store(w.log_weight, block, max(log_weight, _IMPOSSIBLE))  # NaN is an overflow, far out
    store(w.neutral, block, -0.5 * normal - log_jacobian)


@helper
def _tempered(w: Work, block: int, power: float) -> Vector:
    return power * load(w.log_weight, block) + (1 - power) * load(w.neutral, block)


@helper
def weigh_here(w: Work, n_blocks: int, power: float) -> tuple[float, float]:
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
evaluate, weigh = routine(evaluate_here.py_func), routine(weigh_here.py_func)


@routine
def moments(w: Work, n_blocks: int) -> None:
    """Measure the weighted mean and covariance of z."""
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
