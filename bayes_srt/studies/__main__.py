"""``python -m bayes_srt.studies NAME``: run a validation study, and write its results."""

from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

from bayes_srt.studies import run


def main() -> None:
    """Run or resume a study."""
    parser = ArgumentParser("python -m bayes_srt.studies", description="Run a validation study.")
    parser.add_argument("name", choices=["srt_paper", "anomaly_paper", "calibration"])
    parser.add_argument("--replications", type=int, help="default: those of the full study")
    parser.add_argument("--workers", type=int, help="default: one per core")
    parser.add_argument("--output", type=Path, default=Path("bayes-srt-studies"), metavar="FOLDER")
    given = parser.parse_args()
    study, stem = import_module(f"bayes_srt.studies.{given.name}"), given.output / given.name
    results = run(
        study.replicate,
        study.CONDITIONS,
        replications=given.replications or study.REPLICATIONS,
        path=f"{stem}.sqlite",
        workers=given.workers,
    )
    for name, table in study.tables(results).items():
        table.to_csv(f"{stem}_{name}.csv", float_format="%.4g")
        print(table.to_string(float_format="{:.3f}".format), end="\n\n")
    for name, figure in study.figures(results).items():
        figure.savefig(f"{stem}_{name}.png")


if __name__ == "__main__":
    main()
