"""Data for the tests."""

import os
from pathlib import Path
from unittest.mock import patch

import arviz as az
import numpy as np
import pandas as pd
import pytest

import bayes_srt as bs

REFERENCE = Path(__file__).parent / "reference"
SHARED = Path(os.environ.get("BAYES_SRT_TEST_DATA", Path(__file__).parents[2] / "shared"))

# The design of the SRT paper's simulation.
INTERCEPTS = np.array([[0, 0, 0], [1.5, 1.5, 0], [-1.5, -1.5, 0], [0, 1.5, 1.5], [0, -1.5, -1.5]])


def each(argument, values, quick):
    """Parametrise a test by named values, and leave all but the quick ones to the thorough run."""
    marks = {name: () if name in quick else pytest.mark.thorough for name in values}
    given = [pytest.param(value, id=name, marks=marks[name]) for name, value in values.items()]
    return pytest.mark.parametrize(argument, given)


def real_file(name):
    if not (SHARED / name).exists():
        pytest.skip(
            f"{name} is real data, which is not in the repository; see docs/contributing.md"
        )
    return SHARED / name


def dataset(name):
    with patch.dict(os.environ, BAYES_SRT_DATA=str(real_file("data"))):
        return bs.datasets.load(name)


def chess():
    return bs.read_responses(real_file("reference/data/chess.csv"), deadline=30)


def mars():
    return dataset("mars")


def pisa():
    return bs.read_responses(real_file("reference/data/pisa.csv"))


def timss():
    path = real_file("data/timss2019_math.csv")
    return bs.read_responses(path, person="IDSTUD", correct="{item}", rt="{item}_S")


def credential():
    """The 1,624 examinees who have no time of zero."""
    table = pd.read_csv(real_file("reference/data/credential.csv.gz"), index_col="person")
    table = table[(table.filter(like="rt_") > 0).all(axis=1)]
    return bs.ResponseData.from_arrays(table.filter(like="correct_"), table.filter(like="rt_"))


def compromised():
    return dataset("credential").item_info["compromised"].to_numpy()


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


def sample(model, **options):
    return bs.sample(model, **{"random_seed": 1, "progressbar": False} | options)


def assert_clean(fit):
    """Judge a fit by ArviZ itself, and compare with its own report."""
    names = [variable.name for variable in fit.model.free_RVs]
    rhat = max(float(v.max()) for v in az.rhat(fit.idata, var_names=names).data_vars.values())
    ess = min(float(v.min()) for v in az.ess(fit.idata, var_names=names).data_vars.values())
    assert rhat <= 1.01
    assert ess >= 400
    assert not fit.idata.sample_stats["diverging"].any()
    assert fit.diagnostics.converged
    assert (fit.diagnostics.max_rhat, fit.diagnostics.min_ess_bulk) == pytest.approx((rhat, ess))
    assert np.isfinite(fit.persons()).all(axis=None)


def as_draws(chains=4, **values):
    """Arrange independent draws as a sampler would return them."""
    posterior = {name: v.reshape(chains, -1, *v.shape[1:]) for name, v in values.items()}
    return az.from_dict({"posterior": posterior})


def assert_near(evidence, exact):
    assert evidence.reliable
    assert abs(evidence.log_evidence - exact) <= 3 * evidence.se
