"""Small fits whose labels would do harm as markup, mathematics or formulas."""

import warnings
from dataclasses import replace
from functools import cache

import pandas as pd

import bayes_srt as bs
from tests.cases import MAIN
from tests.support import sample, simulated

HARMFUL = ["<script>alert(1)</script>", "$x$", "=1+1", r"$\no$", "_a\x01&", "名前"]


def relabelled(data):
    persons, items = (
        pd.Index([*HARMFUL, *map(str, labels[len(HARMFUL) :])], name=labels.name)
        for labels in (data.persons, data.items)
    )
    return replace(data, persons=persons, items=items)


@cache
def fits():
    data = relabelled(simulated(200, 8))
    with warnings.catch_warnings(action="ignore", category=bs.ItemWarning):
        return {"$2$<i>": sample(bs.models.srt_2d(data)), "=1D": sample(bs.models.srt_1d(data))}


@cache
def screen():
    data, truth = MAIN["speed_shift"].simulate(200)
    data = relabelled(data.select(persons=truth["shift"].sort_values().index[::-1]))
    return bs.screen(data, data.items[[1, 2, 4]], random_seed=1, progressbar=False)
