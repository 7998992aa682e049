import json
import os
import signal
import uuid
from dataclasses import replace
from pathlib import Path

import arviz as az
import h5py
import numpy as np
import pandas as pd
import pymc as pm
import pytest
import xarray as xr

import bayes_srt as bs
from bayes_srt.models.likelihood import Likelihood
from bayes_srt.models.parameters import Prior
from bayes_srt.storage import priors
from bayes_srt.storage.recipe import build
from bayes_srt.storage.values import Encoder, decode
from tests.cases import CASES
from tests.storage.support import assert_same, rough_fit, with_addition, with_function
from tests.support import each, simulated

FORMAT_1 = Path(__file__).with_name("format_1.nc")
# Most fits here are a few draws from the prior: saving does not care, and they take no time.
pytestmark = pytest.mark.filterwarnings(
    "ignore::bayes_srt.ConvergenceWarning", "ignore::bayes_srt.ItemWarning"
)


def again(value):
    return json.loads(json.dumps(Encoder()(value)), object_hook=decode)


def test_a_reloaded_fit_does_all_that_the_fresh_one_does(fit, path):
    fresh = bs.Fit(fit.model, fit.idata, random_seed=1)
    fresh.save(path)
    loaded = bs.load(path)
    assert_same(fresh, loaded)
    new = fit.data.select(persons=fit.data.persons[:5])
    assert loaded.score(new, random_seed=1).equals(fresh.score(new, random_seed=1))
    assert loaded.feedback().equals(fresh.feedback())
    assert loaded.evidence().log_evidence == fresh.evidence().log_evidence

    chosen = loaded.evidence(method="warp3", random_seed=3)
    loaded.save(path)
    assert repr(bs.load(path).evidence()) == repr(chosen)
    table = bs.compare({"fresh": fresh, "loaded": bs.load(path)})
    assert table["elpd"].nunique() == 1


def test_arviz_opens_the_file_by_itself(fit, path):
    fit.save(path)
    with az.from_netcdf(path) as idata:
        pd.testing.assert_frame_equal(
            az.summary(idata, var_names="ability_slope"),
            az.summary(fit.idata, var_names="ability_slope"),
        )


def test_a_file_that_arviz_has_open_can_be_saved_over(fit, path):
    fit.save(path)
    with az.from_netcdf(path) as idata:
        half = bs.Fit(fit.model, idata.isel(draw=slice(500)))
        half.save(path)
        assert bs.load(path).idata["posterior"].sizes["draw"] == 500


@each("name", {name: name for name in CASES}, quick=["srt_2d cuts", "lognormal", "speed_shift"])
def test_every_model_comes_back_with_its_options(name, path):
    case = CASES[name]
    fit = rough_fit(case.model(case.simulate(30)[0]))
    fit.save(path)
    loaded = bs.load(path)
    assert_same(fit, loaded)
    scored = (f.score(fit.data, random_seed=1) for f in (fit, loaded))
    pd.testing.assert_frame_equal(*scored)


LABELS = [
    lambda n: pd.Index([f"{k:03}é/<b>" for k in range(n)]),
    lambda n: pd.Index(np.arange(n) + 2**60),
    lambda n: pd.Index(np.arange(n) + 0.5),
    lambda n: pd.Index([k if k % 2 else f"x{k}" for k in range(n)]),
    lambda n: pd.Index(list(pd.date_range("2020-01-01", periods=n))),
]


@pytest.mark.parametrize("seed", range(len(LABELS)))
def test_labels_covariates_anchors_and_priors_come_back(seed, path):
    rng, labels = np.random.default_rng(seed), LABELS[seed]
    data = simulated(40, 6, seed, items_per_person=4)
    data = replace(data, persons=labels(40).rename("person"), items=labels(6).rename("item"))
    table = pd.DataFrame(
        {
            "age": rng.normal(size=41),
            "group": pd.Categorical(rng.choice(["b", "a"], 41), ["b", "a"]),
        },
        labels(41),
    )
    model = bs.models.srt_2d(
        data,
        covariates=table,
        fixed=pd.Series(rng.uniform(0.5, 1, 2), data.items[:2], name="ability_slope"),
        priors={"intercept": pm.StudentT.dist(4, mu=rng.normal(size=3), sigma=2), "rho": 0.2},
        persons="explicit" if seed == 0 else "marginal",
    )
    fit, known = rough_fit(model), table.copy()
    table["age"] = 0.0
    fit.save(path)
    loaded = bs.load(path)
    assert_same(fit, loaded)
    scored = (f.score(data, covariates=known, random_seed=1) for f in (fit, loaded))
    pd.testing.assert_frame_equal(*scored)


PRIORS = [
    *(
        getattr(pm, name).dist(**dict(zip(keys, (0.3, 0.6, 0.9), strict=False)))
        for name, arguments in priors._ARGUMENTS.items()
        if name not in ("MvNormal", "TruncatedNormal")
        for keys in [[key.removeprefix("1/") for key in arguments.split() if key != "_"]]
    ),
    pm.Gamma.dist(mu=1, sigma=0.4),
    pm.Normal.dist([0, 1], tau=3),
    pm.MvNormal.dist([0, 1], chol=np.array([[1, 0], [0.5, 2]])),
    pm.TruncatedNormal.dist(1, 2, lower=0),
    pm.Truncated.dist(pm.Gamma.dist(2, 4), upper=3),
    pm.Mixture.dist([0.3, 0.7], [pm.Normal.dist(0, 1), pm.Laplace.dist(1, 2)]),
    pm.NormalMixture.dist([0.3, 0.7], [0, 1], [1, 2]),
]


@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: type(prior.owner.op).__name__)
def test_priors_keep_their_density(prior):
    at = np.array([0.4, 0.7]) + isinstance(prior.owner.op, pm.Pareto.rv_type | pm.Wald.rv_type)
    before, after = (pm.logp(d, at).eval(mode="FAST_COMPILE") for d in (prior, again(prior)))
    assert np.isfinite(before).any()
    np.testing.assert_allclose(after, before, rtol=1e-6)


def test_a_file_can_name_only_factories_and_distributions(model):
    with pytest.raises(ValueError, match="unknown distribution"):
        priors.make_prior(["CustomDist", {}])
    with pytest.raises(ValueError, match="unknown distribution"):
        again(Prior("CustomDist", {}))
    with pytest.raises(bs.DataError, match="the factory 'build'.*Upgrade"):
        build({"factory": "build", "options": {}}, None)
    with pytest.raises(bs.DataError, match="the part 'exec'.*Upgrade"):
        build({"factory": "lognormal", "options": {"parts": ["exec"]}}, None)


@pytest.mark.parametrize(
    ("make", "lost"),
    [
        (with_function, "the prior of 'intercept', which is a function"),
        (with_addition, r"the variables \['shared'\]"),
        (lambda data: pm.do(bs.models.srt_2d(data), {"rho": 0.5}), "the changes made"),
    ],
)
def test_what_cannot_be_saved_is_said_and_asked_for(make, lost, path):
    fit = rough_fit(make(simulated(30, 4)))
    with pytest.warns(UserWarning, match=f"cannot hold {lost}"):
        fit.save(path)
    with pytest.raises(bs.DataError, match=f"but not {lost}.*model="):
        bs.load(path)
    assert_same(fit, bs.load(path, model=make))
    with pytest.raises(ValueError, match="other variables or priors|lack the model's"):
        bs.load(path, model=bs.models.srt_2d)


def test_another_model_is_refused(path):
    fit = rough_fit(with_function(simulated(30, 4)))
    with pytest.warns(UserWarning, match="cannot hold"):
        fit.save(path)
    for other in with_function(fit.data, sd=3), with_function(simulated(30, 4, seed=1)):
        with pytest.raises(ValueError, match="other variables or priors|other data"):
            bs.load(path, model=other)


def test_a_model_with_the_same_priors_and_another_equation_is_refused(path):
    fit = rough_fit(bs.models.srt_2d(simulated(30, 4)))
    fit.save(path)
    assert bs.load(path, model=fit.model).model is fit.model
    with pytest.raises(ValueError, match="another distribution of the responses"):
        bs.load(path, model=bs.models.srt_2d(fit.data, ability_scoring=(0, 1, 2, 4)))


def test_the_function_of_another_factory_is_refused(path):
    rough_fit(bs.models.nominal(simulated(30, 4))).save(path)
    with pytest.raises(ValueError, match="other variables or priors"):
        bs.load(path, model=bs.models.srt_2d)
    with pytest.raises(ZeroDivisionError):
        bs.load(path, model=lambda data: 1 / 0)


def test_two_spellings_of_an_accent_stay_one_level(path):
    data = simulated(30, 4)
    town = pd.Series(np.resize(["a", "\u00e9", "e\u0301"], 30), data.persons, name="town")
    fit = rough_fit(bs.models.srt_2d(data, covariates=town))
    fit.save(path)
    for model in None, lambda data: bs.models.srt_2d(data, covariates=town):
        assert bs.load(path, model=model).model.coords["covariate"] == ("town=\u00e9",)


def test_a_later_check_of_options_locks_no_file_out(path, monkeypatch):
    def refuse(_):
        raise ValueError("refused today")

    fit = rough_fit(bs.models.srt_2d(simulated(30, 4)))
    fit.save(path)
    monkeypatch.setattr("bayes_srt.models.build.check_meaning", refuse)
    assert_same(fit, bs.load(path))


@pytest.mark.parametrize("seed", range(len(LABELS)))
def test_a_maximum_comes_back_whole_without_a_search(seed, path, monkeypatch):
    labels = LABELS[seed]
    data = simulated(40, 4, seed)
    data = replace(data, persons=labels(40).rename("person"), items=labels(4).rename("item"))
    age = pd.Series(np.arange(40.0) % 7, data.persons, name="age")
    fixed = pd.DataFrame({"ability_slope": [1.0], "intercept": [0.2]}, data.items[:1])
    options = {"covariates": age, "fixed": fixed}
    fresh = bs.maximize(bs.models.two_pl(data, **options), standard_errors=seed != 1, cores=1)
    fresh.save(path)
    with monkeypatch.context() as patch:
        patch.setattr(Likelihood, "__call__", None)  # no integral is evaluated
        bs.load(path).save(path)
        loaded = bs.load(path)
    assert_same(fresh, loaded)
    assert (loaded.log_likelihood, loaded.bic) == (fresh.log_likelihood, fresh.bic)
    assert loaded.unbounded_items.equals(fresh.unbounded_items)
    assert loaded.score(data, covariates=age).equals(fresh.score(data, covariates=age))
    with pytest.raises(ValueError, match="other data"):
        bs.load(path, model=bs.models.two_pl(data, **options | {"covariates": 6 - age}))


def test_a_maximum_without_free_parameters_comes_back(path):
    data = simulated(30, 4)
    fixed = pd.DataFrame({"ability_slope": 1.0, "intercept": 0.2}, data.items)
    held = {"ability_mean": 0, "ability_sd": 1}
    fresh = bs.maximize(bs.models.two_pl(data, fixed=fixed, priors=held))
    fresh.save(path)
    assert_same(fresh, bs.load(path))


def test_format_2_opens_whole():
    """The figures are those of the fresh fit that wrote the file. Never write it again."""
    fit = bs.load(FORMAT_1.with_name("format_2.nc"))
    assert fit.rho == pytest.approx(0.49059782)
    assert fit.summary().loc["time_precision_log_sd", "estimate"] == pytest.approx(0.24746139)
    assert fit.persons().loc[7, "speed"] == pytest.approx(-0.344966651)
    assert fit.diagnostics.max_rhat == pytest.approx(1.17505887)
    assert fit.evidence().log_evidence == pytest.approx(-340.897064)
    table = pd.DataFrame({"age": np.arange(20) % 7 + 10, "group": ["a", "b"] * 10})
    scored = fit.score(fit.data, covariates=table)
    assert scored["log_likelihood"].sum() == pytest.approx(-312.69897, abs=1e-3)


def test_labels_of_other_types_become_text(path):
    persons = pd.Index([uuid.UUID(int=k) for k in range(30)], name="person")
    fit = rough_fit(bs.models.srt_2d(replace(simulated(30, 4), persons=persons)))
    with pytest.warns(UserWarning, match="'UUID'.*saved as text"):
        fit.save(path)
    assert list(bs.load(path).persons().index) == list(map(str, persons))


def test_a_failed_save_leaves_the_earlier_file(fit, path, monkeypatch):
    fit.save(path)
    before = path.read_bytes()

    def fail(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        bs.load(FORMAT_1).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_replaces_no_other_kind_of_file(fit, tmp_path):
    (path := tmp_path / "responses.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="no saved fit"):
        fit.save(path)
    assert path.read_text() == "mine"


def test_bad_files(fit, path):
    fit.save(path)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for content in b"", whole[:middle], whole[:-9], whole[:middle] + bytes(9) + whole[middle + 9 :]:
        path.write_bytes(content)
        with pytest.raises(bs.DataError, match="cut short, damaged"):
            bs.load(path)
    path.write_bytes(whole)
    with h5py.File(path, "r+") as file:
        file.attrs["bayes_srt_format"] = 3
    with pytest.raises(bs.DataError, match="has format 3.*Upgrade"):
        bs.load(path)
    fit.idata.to_netcdf(path)
    with pytest.raises(bs.DataError, match="not written by fit.save"):
        bs.load(path)


def test_format_1_opens_whole():
    """The figures are those of the fresh fit that wrote the file. Never write it again."""
    fit = bs.load(FORMAT_1)
    assert fit.data.summary().to_dict() == {
        "persons": 16,
        "items": 4,
        "responses": 63,
        "missing responses": 1,
        "timeouts": 0,
        "missing codes among the scores": 1,
        "times without a score, read as missing": 1,
        "times converted from ms": 63,
    }
    assert fit.data.covariates.loc["001", "group"] == "b"
    assert fit.data.order[:4].tolist() == [2, 1, 4, 3]
    assert fit.items().loc["q0", "ability_slope"] == 0.5
    assert fit.rho == pytest.approx(0.50752121)
    assert fit.persons().loc["007", "speed"] == pytest.approx(0.93706005)
    assert fit.diagnostics.max_rhat == pytest.approx(1.13952658)
    assert fit.evidence().log_evidence == pytest.approx(-88.160488)
    scored = fit.score(fit.data, covariates=fit.data.covariates)
    assert scored["log_likelihood"].sum() == pytest.approx(-70.60826, abs=1e-3)


@pytest.mark.parametrize("own_model", [False, True])
def test_a_released_fit_opens_although_its_options_are_refused_today(tmp_path, own_model):
    """Version 0.1 wrote the file, with a level per form of an accent and numbers as levels."""
    fit = bs.load(FORMAT_1.with_name("format_1_unchecked.nc"))
    options = fit.likelihood.graph.description.options

    def model(data):
        return bs.models.lognormal_hierarchical(data, **options)

    fit.save(tmp_path / "again.nc")
    again = bs.load(tmp_path / "again.nc", model=model if own_model else None)
    for table in fit.summary(), again.summary():
        assert table.loc["rho", "estimate"] == pytest.approx(0.311892, abs=1e-6)
        assert table.filter(like="speed_effect", axis=0)["estimate"].tolist() == pytest.approx(
            [0.824314, 0.401213, -0.400666], abs=1e-6
        )
    with pytest.raises(bs.DataError, match="numbers as text"):
        model(fit.data)


def test_ctrl_c_gets_through_a_finaliser(tmp_path, monkeypatch):
    class Finalised:
        def __del__(self):
            signal.raise_signal(signal.SIGINT)

    def write(*arguments, write=xr.DataTree.to_netcdf, **options):
        Finalised()
        return write(*arguments, **options)

    fit, path = bs.load(FORMAT_1), tmp_path / "fit.nc"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(xr.DataTree, "to_netcdf", write)
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(KeyboardInterrupt):
            fit.save(path)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, usual)
    assert [own.read_bytes() for own in tmp_path.iterdir()] == [b"earlier"]


def test_a_file_that_is_open_on_windows_stays_as_it_was(tmp_path, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    fit, path = bs.load(FORMAT_1), tmp_path / "fit.nc"
    path.write_bytes(b"earlier")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(PermissionError, match="while it is open.*Close it"):
        fit.save(path)
    assert [own.read_bytes() for own in tmp_path.iterdir()] == [b"earlier"]
