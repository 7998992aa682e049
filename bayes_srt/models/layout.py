"""Responses as (person, slot) arrays, which give PyMC one likelihood term per person."""

import warnings
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayes_srt.data import ResponseData
from bayes_srt.data.bins import TimeBins

_ENOUGH = 50  # responses for an unused bin to be no accident


class Layout(NamedTuple):
    """Each person's responses in the order of the items, padded at the end with -1."""

    item: NDArray[np.int32]
    score: NDArray[np.int8]
    order: NDArray[np.int32]  # of persons, such that the lattice sum is quick


def lay_out(data: ResponseData, bins: TimeBins) -> Layout:
    """Score the responses and arrange them by person."""
    scores = bins.score(data)
    if data.n_responses >= _ENOUGH and np.ptp(bins.bin[scores]) == 0:
        warnings.warn(
            "All responses fall in one time bin, so the model learns nothing from their times. "
            "Check the deadline and its unit, or use more `bins`.",
            stacklevel=4,
        )
    counts = data.responses_per_person
    filled = np.arange(counts.max()) < counts[:, None]
    by_person = np.argsort(data.person_index.astype(np.int64) * data.n_items + data.item_index)
    item, score = np.full(filled.shape, -1, np.int32), np.full(filled.shape, -1, np.int8)
    item[filled], score[filled] = data.item_index[by_person], scores[by_person]

    def mean(by_score: NDArray[np.generic]) -> NDArray[np.float64]:
        return np.where(filled, by_score[score], 0).sum(axis=1) / np.maximum(counts, 1)

    return Layout(item, score, _order(item, mean(bins.correct), mean(bins.bin)))


def _order(
    item: NDArray[np.int32], accuracy: NDArray[np.float64], slowness: NDArray[np.float64]
) -> NDArray[np.int32]:
    """Group persons by test form, and snake through each group by accuracy and time."""
    fingerprint = np.sqrt(item + np.pi).sum(axis=1)
    _, form, size = np.unique(fingerprint, return_inverse=True, return_counts=True)
    form = np.where(size[form] >= 4, form, -1)
    band = np.floor(accuracy * 10)
    return np.lexsort((slowness * (-1) ** band, band, form)).astype(np.int32)
