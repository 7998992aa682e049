import gc

import pytest

import bayes_srt as bs
from tests.support import simulated

# Compiling makes millions of objects that stay, which the collector would scan again and again.
gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def model():
    """A sparse design whose labels are text and not in order."""
    frame = simulated(150, 8, items_per_person=6).to_frame()
    frame["person"] = "p" + frame["person"].astype(str)
    frame["item"] = frame["item"].map(dict(enumerate(["<b>", *"gfedcba"])))
    return bs.models.srt_2d(bs.read_responses(frame, deadline=20))


@pytest.fixture(scope="session")
def fit(model):
    return bs.sample(model, random_seed=1, progressbar=False)
