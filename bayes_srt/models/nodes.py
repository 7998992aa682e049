"""Nodes and weights for an integral over a response's time."""

from typing import Any

import numpy as np

from bayes_srt.arrays import Floats

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(32)


def legendre(low: Any, high: Floats) -> tuple[Floats, Floats]:
    """Return Gauss-Legendre nodes and weights between each case's limits, as (case, node)."""
    half = (high - low)[:, None] / 2
    return high[:, None] + half * (_NODES - 1), half * _WEIGHTS


def with_both_scores(t: Floats) -> Floats:
    """Pair times with a wrong answer, and again with a right one, as (case, node, measure)."""
    return np.concatenate([np.stack([np.full_like(t, x), t], axis=-1) for x in (0, 1)], axis=1)
