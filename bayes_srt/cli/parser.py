"""The command's options. Nothing slow is imported here, so that help comes at once."""

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path
from typing import Any, NoReturn

from bayes_srt import __version__

BINNED = ["srt_1d", "srt_2d", "nominal", "hierarchical", "irtree"]
# A model that the command line knows beside the factories: its factory and options.
VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "partial_credit": ("srt_1d", {"variant": "partial_credit"}),
    "coomans": ("srt_1d", {"variant": "coomans"}),
    "lognormal_independent": ("lognormal_hierarchical", {"priors": {"rho": 0}}),
}
SEARCHED = "searched"  # the name of the model that a search chose
_COLUMN = {"metavar": "COLUMN"}
_SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}


def _pair(text: str) -> tuple[str, str]:
    name, sign, value = text.partition("=")
    if not sign:
        raise ArgumentTypeError(f"needs an = between two words, unlike {text!r}")
    return name, value


_PAIRS = _SEVERAL | {"type": _pair}
_UNITS = "s", "ms", "min", "log s", "log ms", "log min", "log"
# Those that go to `read_responses` under their own names.
READING: dict[str, dict[str, Any]] = {
    "person": _COLUMN | {"help": "the column of persons (default: person, or id)"},
    "item": _COLUMN | {"help": "the column of items (default: item)"},
    "correct": _COLUMN | {"help": "the column of scores, a pattern such as 'Y{item}', or none"},
    "rt": _COLUMN | {"help": "the column of times, a pattern such as 'RT{item}', or none"},
    "items": _SEVERAL | {"metavar": "ITEM", "help": "the items to read, such as 1-170"},
    "covariates": _SEVERAL | _COLUMN | {"help": "columns to regress the traits on"},
    "where": _PAIRS | {"metavar": "COLUMN=VALUE", "help": "the rows to read; a column may recur"},
    "recode": _PAIRS | {"metavar": "VALUE=SCORE", "help": "scores of other values, such as 8=0"},
    "key": _SEVERAL | {"help": "a column or pattern of right options, or ITEM=OPTION for each"},
    "deadline": {"type": float, "help": "the time limit of an item"},
    "unit": {"choices": _UNITS, "help": "of the times; --deadline is then in seconds"},
    "blank": {"choices": ["missing", "timeout"], "help": "what no score and no time means"},
    "zero": {"choices": ["keep", "missing"], "help": "what a time of zero means"},
    "incomplete": {"choices": ["error", "missing"], "help": "for a score or a time alone"},
    "repeated": {"choices": ["error", "first", "last"], "help": "for an item answered twice"},
    "order": _COLUMN | {"help": "positions or timestamps, by which --repeated goes"},
    "table": _SEVERAL | {"metavar": "NAME", "help": "the sheet, R object or archived file"},
    "encoding": {"help": "of a text file (default: utf-8)"},
}


class _Parser(ArgumentParser):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._negative_number_matcher = re.compile(r"-\d")  # -1=0 is no option

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"bayes-srt: {message}. See {self.prog} --help.\n")


def _whole(least: int) -> Any:
    def convert(text: str) -> int:
        if not (text.isdecimal() and int(text) >= least):
            raise ArgumentTypeError(f"must be a whole number of at least {least}, not {text!r}")
        return int(text)

    return convert


def build_parser() -> ArgumentParser:
    """Declare the three commands."""
    parser = _Parser("bayes-srt", description="Bayesian models for responses with response times.")
    parser.add_argument("--version", action="version", version=f"bayes_srt {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    report, screen, demo = (
        commands.add_parser(
            name, help=words, description=f"{words[0].upper()}{words[1:]}.", allow_abbrev=False
        )
        for name, words in {
            "report": "fit, compare and check some models, and write a report",
            "screen": "find the persons who were unusually fast on some items",
            "demo": "simulate a test, and write its report",
        }.items()
    )
    report.add_argument(
        "--models",
        metavar="MODEL",
        help=f"names in bayes_srt.models, or {', '.join(VARIANTS)} (default with a deadline: "
        f"{' '.join(BINNED)}; without: the lognormal ones)",
        **_SEVERAL,
    )
    report.add_argument(
        "--bins",
        type=_whole(2),
        help="time bins of every model (default: 2, and none for continuous models)",
    )
    report.add_argument(
        "--search",
        action=BooleanOptionalAction,
        help="add the parts that the data ask for to the best model, and fit that too (default: "
        "only without --deadline and --models)",
    )
    suspect = screen.add_mutually_exclusive_group(required=True)
    suspect.add_argument("--suspect", metavar="ITEM", help="such as 3 9,10 21-25", **_SEVERAL)
    suspect.add_argument("--suspect-file", type=Path, metavar="FILE", help="an item on each line")
    screen.add_argument(
        "--fdr", type=float, default=0.05, help="false discovery rate (default: 0.05)"
    )
    screen.add_argument("--scores", action="store_true", help="use the scores too")
    for command in report, screen:
        _add_reading(command)
    for command in report, screen, demo:
        _add_running(command)
    return parser


def _add_reading(command: ArgumentParser) -> None:
    command.add_argument("file", type=Path, help="CSV, JSON, Excel, Parquet, SPSS, Stata, SAS, R")
    group = command.add_argument_group("reading the file")
    group.add_argument("--times", type=Path, metavar="FILE", help="times, if `file` has the scores")
    for name, options in READING.items():
        group.add_argument(f"--{name}", default=SUPPRESS, **options)
    for name, what in ("correct", "score"), ("rt", "time"):
        words = f"codes for a missing {what}" + "; give none to say that there are none" * (
            name == "rt"
        )
        group.add_argument(f"--missing-{name}", nargs="*", metavar="CODE", help=words)
        words = f"codes among the {what}s that mean that the time ran out"
        group.add_argument(f"--timeout-{name}", metavar="CODE", help=words, **_SEVERAL)


def _add_running(command: ArgumentParser) -> None:
    group = command.add_argument_group("running")
    group.add_argument("--output", type=Path, metavar="FOLDER", help="default: a new one, here")
    again = group.add_mutually_exclusive_group()
    again.add_argument("--overwrite", action="store_true", help="delete earlier results there")
    again.add_argument(
        "--resume", action="store_true", help="the same, but keep and reuse the fits"
    )
    group.add_argument("--title", help="of the report")
    group.add_argument("--seed", type=_whole(0), default=1, help="default: 1")
    group.add_argument(
        "--laplace",
        action="store_const",
        const="laplace",
        dest="method",
        help="quicker, given thousands of persons per item",
    )
    group.add_argument("--draws", type=_whole(10), help="per chain (default: 1000, more if needed)")
    group.add_argument("--tune", type=_whole(10), help="tuning draws per chain")
    group.add_argument(
        "--target-accept", type=float, metavar="RATE", help="higher for smaller steps"
    )
    group.add_argument("--chains", type=_whole(1), default=4, help="default: 4")
    group.add_argument("--cores", type=_whole(1), help="default: all")
    group.add_argument("--quiet", action="store_true", help="show no progress")
