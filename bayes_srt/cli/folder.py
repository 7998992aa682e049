"""The folder of a run's results."""

from itertools import count
from pathlib import Path

from bayes_srt import models
from bayes_srt.cli.parser import SEARCHED, VARIANTS

_TABLES = "comparison", "search", "checks", "persons", "items"


def results_in(folder: Path) -> list[Path]:
    """List the files that have a name which the commands write."""
    names = ["report.html", *(f"{table}.csv" for table in _TABLES)]
    for model in [*models.__all__, *VARIANTS, SEARCHED]:
        names += [f"fit_{model}.nc", f"persons_{model}.csv", f"items_{model}.csv"]
    return [folder / name for name in names if (folder / name).exists()]


def choose_folder(named: Path | None, command: str, may_replace: bool, inputs: list[Path]) -> Path:
    """Return a folder in which nothing will be lost. It may not exist yet."""
    if named is None:
        if may_replace:
            raise ValueError("--overwrite and --resume need --output, to say which results.")
        names = (Path(f"bayes-srt-{command}" + f"-{k}" * (k > 1)) for k in count(1))
        return next(name for name in names if not name.exists())
    if named.exists() and not named.is_dir():
        raise ValueError(f"{named} is a file, and --output names a folder.")
    earlier = results_in(named) + list(named.glob("responses.csv")) * (command == "demo")
    if own := [path for path in earlier if any(p.exists() and path.samefile(p) for p in inputs)]:
        raise ValueError(f"{own[0]} is your data, under a result's name. Use another --output.")
    if earlier and not may_replace:
        raise ValueError(
            f"{named} already has results, such as {earlier[0].name}. Use another --output, or "
            "pass --overwrite to replace them, or --resume to reuse their fits."
        )
    return named
