"""Seconds of every public feature, through Python and through the command line."""

import os
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import bayes_srt as bs
from benchmarks.timing import HERE, QUIET, python, reference_set, responses, show, timed

SIZES = (300, 10), (2000, 25)
_START = """
import sys, bayes_srt as bs
data = bs.read_responses(sys.argv[1], deadline=20)
bs.sample(bs.models.srt_2d(data), random_seed=1, progressbar=False).persons()
"""


def _python_calls(size: tuple[int, int], folder: Path) -> dict[str, float]:
    row = {}

    def call(name: str, function: Any, *arguments: Any, **options: Any) -> Any:
        result, row[name] = timed(function, *arguments, **options)
        return result

    data, suspect = call("simulate", responses, *size), range(size[1] // 3)
    frame = data.to_frame().drop(columns="timeout")
    frame.loc[frame["item"].isin(suspect) & (frame["person"] % 10 == 0), "rt"] /= 3
    frame.to_csv(folder / "responses.csv")
    data = call("read_responses", bs.read_responses, folder / "responses.csv", deadline=33)
    model = call("srt_2d", bs.models.srt_2d, data)
    fit = call("sample", bs.sample, model, **QUIET)
    call("maximize", bs.maximize, model)
    call("Fit", bs.Fit, model, fit.idata)
    call("persons, items", lambda: (fit.persons(), fit.items()))
    call("score", fit.score, data)
    call("feedback", fit.feedback)
    call("save", fit.save, folder / "fit.nc")
    call("load", bs.load, folder / "fit.nc")
    call("evidence", fit.evidence)
    checks = call("check", bs.check, fit)
    other = call("sample srt_1d", bs.sample, bs.models.srt_1d(data), **QUIET)
    call("the same by Laplace", bs.sample, other.model, method="laplace", **QUIET)
    call("bayes_factor", bs.bayes_factor, fit, other)
    table = call("compare", bs.compare, {"2D": fit, "1D": other})
    call("prior_sensitivity, one width", bs.prior_sensitivity, fit, other, widths=[2], **QUIET)
    call("report", bs.report, fit, checks=checks)
    tests = call("speed_shift_test", bs.speed_shift_test, data, suspect)
    call("change_point", bs.change_point, data)
    call("person_fit", bs.person_fit, data)
    screen = call("screen", bs.screen, data, suspect, **QUIET)
    given = {
        "scoring_rule": [],
        "abilities": [{"2D": fit, "1D": other}],
        "comparison": [table],
        "check": [checks, "dependence of times"],
        "person_times": [screen, 0],
        "speeds": [screen],
        "p_against_pp": [tests],
    }
    row["slowest plot"] = max(
        timed(
            lambda name=name: getattr(bs.plots, name)(*given.get(name, [fit])).savefig(
                os.devnull, format="png"
            )
        )[1]
        for name in bs.plots.__all__
    )
    plt.close("all")
    return row


def _command(*words: Any) -> float:
    return python("-m", "bayes_srt", *words, "--quiet", "--overwrite")[1]


def features(folder: Path) -> None:
    """Every feature on a small and a larger test."""
    _python_calls((120, 6), folder)  # compiles
    columns = {}
    for size in SIZES:
        row = columns["{} x {}".format(*size)] = _python_calls(size, folder)
        common = folder / "responses.csv", "--deadline", 33, "--output", folder / "results"
        row["bayes-srt report"] = _command("report", *common, "--models", "srt_1d", "srt_2d")
        row["bayes-srt screen"] = _command("screen", *common, "--suspect", f"0-{size[1] // 3 - 1}")
    show({name: {size: own[name] for size, own in columns.items()} for name in row})


def commands(folder: Path) -> None:
    """Whole processes: a fit on first use and later, the demo, and five models on MaRs-IB."""
    fit = "-c", _START, HERE.parent / "tests/reference/sim_complete.csv.gz"
    cold = {
        "NUMBA_CACHE_DIR": f"{folder}/numba",
        "PYTENSOR_FLAGS": f"base_compiledir={folder}/pytensor",
    }
    reference_set("mars").to_frame().to_csv(mars := folder / "mars.csv")
    output = "--output", folder / "results"
    seconds = {
        "first fit": python(*fit, **cold)[1],
        "later fit": python(*fit, **cold)[1],
        "--help": python("-m", "bayes_srt", "--help")[1],
        "demo": _command("demo", *output),
        "report on MaRs-IB": _command("report", mars, "--deadline", 30, *output),
    }
    show({name: {"s": value} for name, value in seconds.items()})
