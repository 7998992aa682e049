import re
from pathlib import Path

from tests.support import simulated


def test_the_readme_example_runs(tmp_path, monkeypatch):
    readme = (Path(__file__).parents[1] / "README.md").read_text(encoding="utf-8")
    [example] = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    simulated(300, 8).to_frame().to_csv("responses.csv", index=False)
    names = {}
    exec(example, names)
    assert names["fit"].diagnostics.converged
    assert list(names["table"].index) == ["2D", "1D"]
    assert len(names["ml"].persons()) == 300
