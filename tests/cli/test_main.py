import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

import bayes_srt as bs
from bayes_srt.cli.inputs import labels
from bayes_srt.cli.main import main
from tests.cases import MAIN
from tests.labelled import relabelled
from tests.part_cases import with_parts
from tests.support import simulated

REPORT = "report data.csv --deadline 20 --models srt_1d,srt_2d --output out"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(bs, "check", partial(bs.check, replicates=100))
    relabelled(simulated(200, 8)).to_frame().to_csv("data.csv", index=False)

    def run(command):
        try:
            status = main(command.split())
        except SystemExit as error:
            status = error.code
        return status, *capsys.readouterr()

    return run


def fail_on_srt_2d(monkeypatch, error):
    def sample(model, real=bs.sample, **options):
        if "rho" in model.named_vars:
            raise error
        return real(model, **options)

    monkeypatch.setattr(bs, "sample", sample)


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "bayes_srt", "report", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--deadline" in done.stdout
    assert "numpy" not in done.stderr


def test_an_interrupted_run_keeps_its_fits_and_is_resumed(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fail_on_srt_2d(patch, KeyboardInterrupt)
        status, _, err = run(REPORT)
    assert status == 130
    assert "The fits of srt_1d are kept" in err
    first = (tmp_path / "out/fit_srt_1d.nc").read_bytes()

    for again, message in (
        ("", "already has results"),
        (" --resume --bins 3", "cannot be reused. The draws"),
    ):
        status, _, err = run(REPORT + again)
        assert (status, message in err) == (2, True)
    status, out, err = run(REPORT.replace("data.csv", str(tmp_path / "data.csv")) + " --resume")
    assert status == 0
    assert "the data favour srt_2d" in out
    assert "Fitting srt_2d (2 of 2)" in err
    assert (tmp_path / "out/fit_srt_1d.nc").read_bytes() == first
    assert str(tmp_path) not in (tmp_path / "out/report.html").read_text(encoding="utf-8")

    persons = pd.read_csv("out/persons_srt_2d.csv", index_col="person")
    expected = bs.load("out/fit_srt_2d.nc").persons()
    assert persons.loc["'=1+1", "ability"] == pytest.approx(expected.loc["=1+1", "ability"])
    assert list(pd.read_csv("out/comparison.csv")["model"]) == ["srt_2d", "srt_1d"]


def test_overwriting_leaves_nothing_of_the_earlier_run(run, tmp_path, monkeypatch):
    (out := tmp_path / "out").mkdir()
    for name in "comparison.csv", "fit_srt_2d.nc", "items_irtree.csv", "persons_at_school.csv":
        (out / name).write_text("old")
    assert run("screen data.csv --suspect 7 --output out --resume")[0] == 2
    assert run(f"{REPORT} --overwrite --deadline 0.1")[0] == 2
    assert run(f"{REPORT} --overwrite --target-accept 95")[0] == 2
    assert len(list(out.iterdir())) == 4
    fail_on_srt_2d(monkeypatch, KeyboardInterrupt)
    assert run(f"{REPORT} --overwrite")[0] == 130
    assert {path.name for path in out.iterdir()} == {"fit_srt_1d.nc", "persons_at_school.csv"}


def test_a_model_that_fails_is_named_beside_the_conclusion(run, tmp_path, monkeypatch):
    fail_on_srt_2d(monkeypatch, FloatingPointError("Too steep."))
    status, out, _ = run(REPORT.replace("srt_1d,srt_2d", "srt_2d srt_1d"))
    assert status == 1
    assert "srt_2d could not be fitted, and is left out: Too steep." in out
    assert {"fit_srt_1d.nc", "report.html"} <= {path.name for path in tmp_path.glob("out/*")}


def test_a_screen_of_a_wide_file(run, tmp_path):
    data, truth = MAIN["speed_shift"].simulate(200)
    data.to_wide().to_csv("wide.csv")
    (tmp_path / "bayes-srt-screen").mkdir()
    status, out, err = run("screen wide.csv --correct none --rt rt_{item} --suspect 1-2 4 --quiet")
    assert (status, err) == (0, "")
    flagged = pd.read_csv("bayes-srt-screen-2/persons.csv")["flagged"]
    assert f"Flagged: {flagged.sum()}," in out
    assert (flagged == truth["affected"]).mean() > 0.9


@pytest.mark.thorough
def test_the_demo(run):
    status, out, _ = run("demo --output out")
    assert status == 0
    assert "the data favour srt_2d" in out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report nothing.csv", "No such file or directory: nothing.csv"),
        ("report data.csv --person subject", "no column 'subject'.*with --person"),
        ("report data.csv --deadline 0.02", "--unit ms"),
        ("report data.csv --deadline soon", "invalid float value"),
        ("report data.csv --models srt_2d", "--deadline 30"),
        ("report data.csv --models rasch", "no model 'rasch'"),
        ("report data.csv --deadline 20 --models srt_2d two_pl", "explain different things"),
        ("report data.csv --bins 3", "--bins is for the binned models"),
        ("report data.csv --encoding latin-99", "unknown encoding"),
        ("report data.csv --output data.csv", "is a file"),
        ("screen data.csv", "--suspect"),
        ("screen data.csv --suspect 99", "no item '99'"),
        ("screen data.csv --suspect 7 --fdr 5", "--fdr must be"),
    ],
)
def test_bad_input_gives_one_paragraph_and_writes_nothing(run, tmp_path, command, message):
    status, out, err = run(f"{command} --quiet")
    assert (status, out, len(err.splitlines())) == (2, "", 1)
    assert pd.Series([err]).str.contains(message).all()
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_the_data_is_never_overwritten(run, tmp_path):
    (tmp_path / "data.csv").rename("persons.csv")
    status, _, err = run("screen persons.csv --suspect 7 --output . --overwrite")
    assert (status, "is your data" in err) == (2, True)


def test_lists_and_ranges_of_labels():
    words = ["1-3,7", "08-10", "4-5", "a,b", "x-1"]
    assert " ".join(labels(words, {"4-5", "a,b"})) == "1 2 3 7 08 09 10 4-5 a,b x-1"


def test_without_a_deadline_the_report_has_a_searched_model(run, tmp_path, monkeypatch):
    monkeypatch.setattr(bs, "search", partial(bs.search, parts=["speed_slopes"], factors=0))
    with_parts("lognormal_hierarchical", "speed_slopes").simulate(400)[0].to_frame().to_csv("a.csv")
    status, out, _ = run("report a.csv --output out --cores 1")
    assert (status, "the data favour searched" in out, "selected among 2" in out) == (0, True, True)
    last = pd.read_csv("out/search.csv").query("chosen").iloc[-1]
    assert last["part"] == last["parts"] == "speed_slopes"
    assert "speed_slope" in pd.read_csv("out/items_searched.csv")
    assert "Reusing out/fit_searched.nc" in run("report a.csv --output out --cores 1 --resume")[2]
