"""The examples of the README and the manual, the manual's build, and the notebooks' outputs."""

import json
import linecache
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bayes_srt as bs
from bayes_srt.fitting import planning, sampling
from tests.support import dataset, each, simulated

ROOT = Path(__file__).parents[1]
PAGES = [
    path.name for path in sorted(ROOT.glob("docs/*.md")) if "```python" in path.read_text("utf-8")
]


def run_examples(path, names):
    for k, code in enumerate(
        re.findall(r"```python\n(.*?)```", path.read_text("utf-8"), re.DOTALL)
    ):
        name = f"{path.name}, example {k + 1}"
        linecache.cache[name] = len(code), None, code.splitlines(True), name  # as a notebook does
        exec(compile(code, name, "exec"), names)
    plt.close("all")
    return names


def test_the_readme(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulated(300, 8).to_frame().to_csv("responses.csv", index=False)
    names = run_examples(ROOT / "README.md", {})
    assert names["fit"].diagnostics.converged
    assert list(names["table"].index) == ["2D", "1D"]
    assert len(names["ml"].persons()) == 300
    assert "the data favour 2D" in Path("report.html").read_text("utf-8")


def write_files(data):
    long, wide = data.to_frame(), data.to_wide()
    scores, times = wide.filter(like="correct"), wide.filter(like="rt_")
    long.to_csv("responses.csv")
    long.assign(rt=1000 * long["rt"], screen="response", wave=1).to_csv("export.csv")
    long.rename(columns={"person": "subject", "correct": "accuracy"}).to_csv("mars.csv")
    long.assign(position=long["item"], person=long["person"].replace(0, "ann")).to_csv("log.csv")
    pyreadstat.write_sav(
        wide.rename(columns=lambda c: c.replace("correct_", "Y").replace("rt_", "RT")), "test.sav"
    )
    timss = wide.rename(columns=lambda c: re.sub(r"rt_(.*)", r"\1_S", c).removeprefix("correct_"))
    timss.rename_axis("IDSTUD").to_csv("timss.csv")
    with pd.ExcelWriter("test.xlsx") as book:
        for name, table in ("scores", scores), ("times", times):
            table.to_csv(f"{name}.csv")
            table.to_excel(book, sheet_name=name)
    people = {"age": np.arange(data.n_persons) % 9, "group": np.resize(["a", "b"], data.n_persons)}
    pd.DataFrame(people, data.persons).to_csv("people.csv")


class Given(dict):
    """What the pages take as given, made when one first asks for it."""

    def __missing__(self, name):
        data = self["data"]
        makers = {
            "fit": lambda: bs.sample(bs.models.srt_2d(data)),
            "fit_2d": lambda: self["fit"],
            "first_fit": lambda: self["fit"],
            "fit_1d": lambda: bs.sample(bs.models.srt_1d(data)),
            "new_data": lambda: data.select(persons=range(40)),
            "grades": lambda: np.arange(data.n_persons) % 3,
            "correct": lambda: np.ones((5, 10)),
            "rt": lambda: np.full((5, 10), 7.5),
            "bank": lambda: pd.DataFrame({"time_intensity": 2, "time_precision": 1}, data.items),
            "screen": lambda: bs.screen(data, [1, 2, 3]),
            "pooled": lambda: self["pm"].Normal.dist(0, 3),
        }
        return self.setdefault(name, makers[name]())


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
@each(
    "page",
    {page: page for page in PAGES},
    quick=["checks.md", "data.md", "detection.md", "fitting.md", "models.md", "saving.md"],
)
def test_the_manual_s_examples_run(page, tmp_path, monkeypatch):
    """Runs are cut short, and warn of it. Other tests judge the results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(planning, "_DRAWS", 60)
    monkeypatch.setattr(sampling, "_MAX_RETRIES", 0)
    monkeypatch.setattr(bs, "check", partial(bs.check, replicates=100))
    monkeypatch.setattr(bs, "search", partial(bs.search, cores=1))
    if page == "data.md":
        monkeypatch.setattr(bs.datasets, "load", {"credential": dataset("credential")}.get)
        monkeypatch.setattr(bs, "screen", bs.models.speed_shift)  # that screen takes a minute
    names = Given(data=simulated(60, 21 if page in ("data.md", "detection.md") else 6))
    write_files(names["data"])
    run_examples(ROOT / "docs" / page, run_examples(ROOT / "docs/index.md", names))


def test_the_manual_builds_without_warnings(tmp_path):
    command = [
        sys.executable,
        "-m",
        "sphinx",
        "--fail-on-warning",
        "--quiet",
        ROOT / "docs",
        tmp_path,
    ]
    subprocess.run(command, check=True)
    page = (tmp_path / "api.html").read_text("utf-8")
    public = [f"bayes_srt.{name}" for name in bs.__all__ if callable(getattr(bs, name))]
    public += [
        f"{module.__name__}.{name}" for module in (bs.models, bs.plots) for name in module.__all__
    ]
    assert [name for name in public if f'id="{name}"' not in page] == []


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_were_run_in_order_and_name_no_folder(path):
    cells = [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]
    assert [cell["execution_count"] for cell in cells] == list(range(1, len(cells) + 1))
    assert not re.search(
        r"site-packages|ipykernel_|/tmp/|/home/|\"error\"", path.read_text("utf-8")
    )
