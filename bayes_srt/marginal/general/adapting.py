"""Moving one person's nodes to their posterior, and adding to them until they suffice."""

import numpy as np

from bayes_srt.arrays import Floats
from bayes_srt.marginal.general.weighing import (
    MAX_NODES,
    Work,
    evaluate,
    logistic_width,
    moments,
    weigh,
)
from bayes_srt.marginal.jit import routine
from bayes_srt.marginal.simd import (
    LANES,
    load,
    store,
)

_ROUNDS = 200


@routine
def rescale(w: Work, own: float, new: float, toward: Floats, along: float) -> None:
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
def place(w: Work, p: int, n_scan: int, scan: Floats, step: Floats) -> float:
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
            evaluate(w, p, block, np.bool_(False))
            if turn == 0:
                for a in range(n):
                    store(scan, block * (n + 1) + a, load(w.z, block * n + a))
                store(scan, block * (n + 1) + n, load(w.log_weight, block))
        power = 1.0
        estimate, ess = weigh(w, n_blocks, power)
        if ess == 0:
            return estimate
        while ess < 3 * n + 5 and power > 1e-60:
            power = power / 2 if power > 1e-3 else power / 10
            ess = weigh(w, n_blocks, power)[1]
        moments(w, n_blocks)
        for a in range(n):
            step[a], w.center[a] = w.first[a] - w.center[a], w.first[a]
        # Stretching along the way keeps the nodes from shrinking before they have arrived.
        rescale(w, 0.5 / ess**1.5, 1.0, step, 0.3 * (power < 1))
        if power == 1 and (arrived or ess > n_blocks * LANES / 4):
            break
        arrived = power == 1
        n_blocks = usual * 2 ** min(turn // 4, 5)  # several modes take more nodes
    return estimate


@routine
def cover(
    w: Work, n_scan: int, scan: Floats, log_integral: float, least: float, step: Floats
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
            there, here = (
                abs(scan[row + a, lane]) / logistic_width(n),
                abs(step[a]) / logistic_width(n),
            )
            ratio = w.scale[a, a] * ((1 + np.exp(-here)) / (1 + np.exp(-there))) ** 2
            log_share += here - there + np.log(ratio)
        if log_share > 1.5 + n:
            for a in range(n):
                step[a] = scan[row + a, lane] - w.center[a]
            rescale(w, 1.0, 0.0, step, 1 / 9)
            widened = True
    return widened


@routine
def refine(w: Work, p: int, tolerance: float) -> int:
    """Double the nodes until the estimate settles, and return the number of blocks."""
    evaluate(w, p, np.int64(0), np.bool_(False))
    n_blocks, estimate, square = 1, weigh(w, np.int64(1), 1.0)[0], 1e-4
    rate = 8 if len(w.shift) < 4 else 4  # on many axes, twice the nodes only halve the error
    while (square > tolerance**2 or n_blocks < 2 * len(w.shift)) and n_blocks * LANES < MAX_NODES:
        for block in range(n_blocks, 2 * n_blocks):
            evaluate(w, p, block, np.bool_(False))
        n_blocks, before = 2 * n_blocks, estimate
        estimate = weigh(w, n_blocks, 1.0)[0]
        # Two estimates can agree by chance, so earlier changes count too, at the rate they fall.
        square = (estimate - before) ** 2 + square / rate
    return n_blocks
