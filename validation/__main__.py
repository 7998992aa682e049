"""``python -m validation NAME``: run a validation study, and write its results."""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from bayes_srt.arguments import check_count
from bayes_srt.studies import run

_ABOUT = """Run a validation study: the simulation of Tijmstra and Bolsinova (srt_paper), that of
Xin et al. (anomaly_paper), simulation-based calibration, the coverage of slopes, or the search for
parts in simulated and in real data. In full, each takes an hour or more on two cores. The same
command resumes it."""
_NAMES = "srt_paper", "anomaly_paper", "calibration", "slopes", "search", "real_data"


def main() -> None:
    """Run or resume a study."""
    parser = ArgumentParser("python -m validation", description=_ABOUT)
    parser.add_argument("name", choices=_NAMES)
    parser.add_argument("--only", nargs="+", metavar="LEVEL", help="some of its models or designs")
    parser.add_argument("--replications", type=int, help="default: those of the full study")
    parser.add_argument("--workers", type=int, help="default: one per core")
    parser.add_argument(
        "--output",
        type=Path,
        default="bayes-srt-studies",
        metavar="FOLDER",
        help="default: %(default)s",
    )
    given = parser.parse_args()
    study, stem = import_module(f"validation.{given.name}"), given.output / given.name
    count = study.REPLICATIONS if given.replications is None else given.replications
    conditions = study.CONDITIONS
    if given.only:
        if not isinstance(conditions, dict) or len(conditions) > 1:
            parser.error("--only is for a study with one factor")
        conditions = dict.fromkeys(conditions, given.only)
    try:
        results = run(
            study.replicate,
            conditions,
            replications=check_count("--replications", count, least=min(2, study.REPLICATIONS)),
            path=f"{stem}.sqlite",
            workers=given.workers,
        )
    except (ValueError, OSError, KeyboardInterrupt) as error:
        parser.exit(1, " ".join([str(error), *getattr(error, "__notes__", ())]).strip() + "\n")
    for name, table in study.tables(results).items():
        table.to_csv(f"{stem}_{name}.csv", float_format="%.7g")
        print(table.to_string(float_format="{:.3f}".format), end="\n\n")
    for name, figure in study.figures(results).items():
        figure.savefig(f"{stem}_{name}.png")


if __name__ == "__main__":
    main()
