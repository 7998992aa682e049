"""The folder of a run's results."""

from itertools import count
from pathlib import Path

_RESULTS = "report.html", "comparison.csv", "checks.csv", "persons*.csv", "items*.csv", "fit_*.nc"


def choose_folder(named: Path | None, command: str, may_replace: bool, inputs: list[Path]) -> Path:
    """Return a folder in which nothing will be lost. It may not exist yet."""
    if named is None:
        if may_replace:
            raise ValueError("--overwrite and --resume need --output, to say which results.")
        names = (Path(f"bayes-srt-{command}" + f"-{k}" * (k > 1)) for k in count(1))
        return next(name for name in names if not name.exists())
    if named.exists() and not named.is_dir():
        raise ValueError(f"{named} is a file, and --output names a folder.")
    patterns = [*_RESULTS, *["responses.csv"] * (command == "demo")]
    earlier = sorted(path for pattern in patterns for path in named.glob(pattern))
    if own := [path for path in earlier if any(p.exists() and path.samefile(p) for p in inputs)]:
        raise ValueError(
            f"{own[0]} is your data, and has a name of the results. Use another --output."
        )
    if earlier and not may_replace:
        raise ValueError(
            f"{named} already has results, such as {earlier[0].name}. Use another --output, or "
            "pass --overwrite to replace them, or --resume to reuse their fits."
        )
    return named
