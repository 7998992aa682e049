"""The package as a user gets it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_from_an_install_that_cannot_be_written_to(source, tmp_path):
    def run(*command, **options):
        return subprocess.run(command, check=True, cwd=tmp_path, stdout=subprocess.PIPE, **options)

    run(sys.executable, "-m", "venv", "venv")
    pip, target = [tmp_path / "venv/bin/python", "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(*pip, "wheel", "--no-deps", ROOT)
        [target] = tmp_path.glob("*.whl")
    run(*pip, "install", "--constraint", ROOT / "constraints.txt", target)

    # Root may write anywhere, unless it gives that up.
    drop = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    run("chmod", "-R", "a-w", "venv")
    try:
        [package] = tmp_path.glob("venv/lib/*/site-packages/bayes_srt")
        assert subprocess.run([*drop, "touch", package / "x"], capture_output=True).returncode
        (home := tmp_path / "home").mkdir()
        clean = {"HOME": home, "PATH": os.environ["PATH"]}
        done = run(*drop, tmp_path / "venv/bin/bayes-srt", "demo", env=clean)
    finally:
        run("chmod", "-R", "u+w", "venv")
    assert b"the data favour srt_2d" in done.stdout
    assert (tmp_path / "bayes-srt-demo/report.html").stat().st_size > 100_000
