import copy
import pickle
import subprocess
import sys
import threading
import warnings

import cloudpickle
import joblib
import pandas as pd
import pymc as pm
import pytest

import bayes_srt as bs
from tests.storage.support import assert_same, custom, rough_fit, with_addition, with_function
from tests.support import simulated

pytestmark = pytest.mark.filterwarnings(
    "ignore::bayes_srt.ConvergenceWarning", "ignore::bayes_srt.ItemWarning"
)
ELSEWHERE = """
import pickle, sys, warnings
import bayes_srt.results.loading, bayes_srt.detection.screening
with open(sys.argv[1], "rb") as file, warnings.catch_warnings(action="error"):
    screen, *results = pickle.load(file)
tables = [screen.persons(), screen.items(), *(r.score(r.data, random_seed=1) for r in results)]
with open(sys.argv[1], "wb") as file:
    pickle.dump((tables, results), file)
"""


def sampled(seed):
    with warnings.catch_warnings(action="ignore"):
        model = bs.models.two_pl(simulated(40, 4))
        return bs.sample(model, draws=30, random_seed=seed, cores=1, progressbar=False)


def test_results_work_in_another_process(tmp_path):
    data, path = simulated(40, 4), tmp_path / "results.pickle"
    screen = bs.Screen(rough_fit(bs.models.speed_shift(simulated(40, 8), [0, 1, 2])))
    results = [sampled(1), bs.maximize(bs.models.two_pl(data), cores=1)]
    results += [rough_fit(make(data)) for make in (custom, with_function, with_addition)]
    assert not results[0].diagnostics.converged  # so there is a warning to repeat
    evidence = results[0].evidence(random_seed=5)
    expected = [screen.persons(), screen.items(), *(r.score(data, random_seed=1) for r in results)]
    path.write_bytes(pickle.dumps([screen, *results]))
    subprocess.run([sys.executable, "-c", ELSEWHERE, path], check=True)
    tables, returned = pickle.loads(path.read_bytes())
    for pair in zip(expected, tables, strict=True):
        pd.testing.assert_frame_equal(*pair)
    for pair in zip(results, returned, strict=True):
        assert_same(*pair)
    assert returned[0].evidence().log_evidence == evidence.log_evidence
    assert "shared" in returned[-1].model


def test_a_joblib_worker_returns_a_fit(path):
    [fit] = joblib.Parallel(n_jobs=2)([joblib.delayed(sampled)(1)])
    here = sampled(1)
    assert_same(here, fit)
    assert fit.evidence().log_evidence == pytest.approx(here.evidence().log_evidence)
    fit.save(path)
    assert_same(here, bs.load(path))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(cloudpickle.dumps(x))])
def test_a_copy_is_silent_and_shares_nothing(clone):
    data = simulated(30, 4)
    for result in bs.maximize(bs.models.two_pl(data), cores=1), rough_fit(custom(data)):
        with warnings.catch_warnings(action="error"):
            other = clone(result)
        assert_same(result, other)
        with other.model:
            pm.Normal("extra")
        assert "extra" not in result.model
    other.idata["posterior"]["easiness"].values[:] = 0
    assert result.items()["easiness"].all()


def test_a_fit_without_person_draws_is_pickled_after_use(monkeypatch):
    monkeypatch.setattr("bayes_srt.results.fit._KEPT", 0)
    fit = rough_fit(bs.models.two_pl(simulated(30, 4)))
    fit.persons()
    assert_same(fit, pickle.loads(pickle.dumps(fit)))


def test_what_cannot_be_pickled_is_named():
    lock = threading.Lock()

    def prior(name, dims):
        with lock:
            return pm.Normal(name, dims=dims)

    fit = rough_fit(bs.models.two_pl(simulated(30, 4), priors={"intercept": prior}))
    with pytest.raises(pickle.PicklingError, match="model of this Fit.*lock.*save"):
        pickle.dumps(fit)
