"""Data for the tests."""

import os
from pathlib import Path

import numpy as np
import pytest

import bayes_srt as bs

REFERENCE = Path(__file__).parent / "reference"
SHARED = Path(os.environ.get("BAYES_SRT_TEST_DATA", Path(__file__).parents[2] / "shared"))

# The design of the SRT paper's simulation.
INTERCEPTS = np.array([[0, 0, 0], [1.5, 1.5, 0], [-1.5, -1.5, 0], [0, 1.5, 1.5], [0, -1.5, -1.5]])


def real_file(name):
    if not (SHARED / name).exists():
        pytest.skip(
            f"{name} is real data, which is not in the repository; see docs/contributing.md"
        )
    return SHARED / name


def chess():
    return bs.read_responses(real_file("reference/data/chess.csv"), deadline=30)


def mars():
    path = real_file("data/mars_calibration.csv")
    return bs.read_responses(
        path, person="subject", correct="accuracy", deadline=30, blank="timeout"
    )


def simulated(n_persons, n_items, seed=0, items_per_person=None, **changes):
    intercept = np.resize(INTERCEPTS, (n_items, 3))
    truth = {"ability_slope": 0.5, "speed_slope": 1.0, "intercept": intercept, "rho": 0.5}
    return bs.simulate(
        bs.models.srt_2d,
        truth | changes,
        n_persons=n_persons,
        deadline=20,
        items_per_person=items_per_person,
        random_seed=seed,
    )[0]


def from_scores(scores):
    """Make data from two-bin scores by person and item, with -1 for missing."""
    scores = np.asarray(scores)
    correct = np.array([0, 0, 1, 1, np.nan])[scores]
    return bs.ResponseData.from_arrays(
        correct, np.array([5, 15, 15, 5, np.nan])[scores], deadline=20
    )


def to_scores(data):
    scores = np.full((data.n_persons, data.n_items), -1)
    fast = data.rt < data.deadline[data.item_index] / 2
    scores[data.person_index, data.item_index] = np.where(data.correct == 1, 2 + fast, 1 - fast)
    return scores
