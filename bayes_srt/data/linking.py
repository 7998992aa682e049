"""Whether common items and persons put all of a design on one scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import block_array, csr_array
from scipy.sparse.csgraph import connected_components

from bayes_srt.data.errors import name_labels

type Mask = NDArray[np.bool_]

_FIRM = 3  # common items or persons that make a link
_ENOUGH = 5  # persons on either side, for a split to matter
_TRIES = 20


def weak_link(
    persons: pd.Index,
    items: pd.Index,
    p: NDArray[np.int32],
    i: NDArray[np.int32],
    anchors: Mask | None = None,
) -> str:
    """Describe two groups that have at most two items or persons in common, or return "".

    Any ``anchors`` are items on a known scale, and so are linked with each other.
    """
    if len(p) == len(persons) * len(items):
        return ""
    if anchors is not None:  # as if some more persons had answered just those
        extra, own = np.nonzero(np.tile(anchors, (_FIRM, 1)))
        p, i = np.r_[p, len(persons) + extra], np.r_[i, own]
    design = csr_array((np.ones(len(p), np.float32), (p, i)), (len(persons) + _FIRM, len(items)))
    real = (design.sum(axis=1) > 0) & (np.arange(design.shape[0]) < len(persons))
    splits = []
    for inside, theirs in _groups(design, real):
        bridges = inside & (design @ ~theirs > 0)
        shared = theirs & (~inside @ design > 0)
        sides = min(np.sum(inside & real), np.sum(~inside & real)) >= _ENOUGH
        link = bridges.sum() + shared.sum()
        if sides and link < _FIRM and (theirs & ~shared).any():
            splits.append((link, inside & real, bridges[: len(persons)], shared))
    if not splits:
        return ""
    link, inside, bridges, shared = min(splits, key=lambda split: split[0])
    first, second = (persons[side[: len(persons)]] for side in (inside, real & ~inside))
    common = [f"item {name_labels(items[shared])}"] * int(shared.any())
    common += [f"person {name_labels(persons[bridges])}"] * int(bridges.any())
    groups = (
        f"{len(first):,} persons ({name_labels(first, 3)}) and the other {len(second):,} "
        f"({name_labels(second, 3)}) took different items"
    )
    if common:
        return (
            f"The forms are only weakly linked: {groups}, and only {' and '.join(common)} connects "
            "them. Every comparison across the two groups rests on that link."
        )
    return (
        f"The forms are not linked: {groups}, with no item or person in common. A model takes the "
        "two groups to be alike, which holds only if forms were assigned at random. If not, "
        "compare no persons or items across them: fit each form alone, or link them by common "
        "items, or by fixing the parameters of some items in each."
    )


def _groups(design: Any, real: Mask) -> Iterator[tuple[Mask, Mask]]:
    """Propose groups of persons, each with its items."""
    length, size, left = design.sum(axis=1), design.sum(axis=0), real.copy()
    for k in range(_TRIES):
        # A person with a typical number of responses, since one with many may be the link.
        seed = np.flatnonzero(left)[np.argsort(length[left])[(left.sum() - 1) // 2]]
        inside, theirs = _grow(design, length, size, seed)
        left &= ~inside
        if k == 0 and left.sum() < _ENOUGH:
            return
        yield inside, theirs
        if not left.any():
            break
    # In a very sparse design nothing is tied firmly, but it can still fall apart.
    graph = block_array([[None, design], [design.T, None]])
    of_person, of_item = np.split(connected_components(graph)[1], [len(real)])
    largest = np.bincount(of_person[real]).argmax()
    yield of_person == largest, of_item == largest


def _grow(design: Any, length: Any, size: Any, seed: int) -> tuple[Mask, Mask]:
    """From one person's items, take in whatever is tied firmly, or wholly, to what is there."""
    theirs = design[[seed]].sum(axis=0) > 0
    while True:
        inside = design @ theirs >= length.clip(1, _FIRM)
        grown = theirs | (inside @ design >= size.clip(1, _FIRM))
        if (grown == theirs).all():
            return inside, theirs
        theirs = grown
