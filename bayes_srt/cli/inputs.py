"""From options to data and models."""

import inspect
import re
from argparse import Namespace
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import pymc as pm

from bayes_srt import models
from bayes_srt.cli.parser import BINNED, READING, VARIANTS
from bayes_srt.data import ResponseData
from bayes_srt.data.labels import spelling
from bayes_srt.evidence.observations import observations_of, refuse_unlike
from bayes_srt.reading.read import read_responses
from bayes_srt.reading.rows import MAX_ITEMS


def labels(words: list[str], known: Collection[str] = ()) -> Iterator[str]:
    """Expand lists such as 9,10 and ranges such as 01-12, unless they are labels as they stand."""
    for word in words:
        for part in [word] if word in known else filter(None, map(str.strip, word.split(","))):
            ends = None if part in known else re.fullmatch(r"(\d+)-(\d+)", part)
            if ends and 0 <= int(ends[2]) - int(ends[1]) < MAX_ITEMS:
                yield from (
                    str(k).zfill(len(ends[1])) for k in range(int(ends[1]), int(ends[2]) + 1)
                )
            else:
                yield part


def read_data(arguments: Namespace) -> ResponseData:
    """Read the file as the options say."""
    options = {name: value for name, value in vars(arguments).items() if name in READING}
    options |= {name: None for name in ("correct", "rt") if options.get(name, "").lower() == "none"}
    if "items" in options:
        options["items"] = list(labels(options["items"]))
    if "table" in options:
        if len(options["table"]) > 1 + bool(arguments.times):
            raise ValueError("--table takes one name, or two with --times.")
        options["table"] = options["table"][0] if len(options["table"]) == 1 else options["table"]
    if "where" in options:
        options["where"] = _grouped(options["where"])
    if "recode" in options:
        options["recode"] = {value: {"0": 0, "1": 1}.get(x) for value, x in options["recode"]}
    if key := options.get("key"):
        by_item = key[1:] or "=" in key[0]
        options["key"] = _grouped(word.partition("=")[::2] for word in key) if by_item else key[0]
    for option in "missing", "timeout":
        codes = {role: vars(arguments)[f"{option}_{role}"] for role in ("correct", "rt")}
        options[option] = {role: own for role, own in codes.items() if own is not None}
    source = (arguments.file, arguments.times) if arguments.times else arguments.file
    return read_responses(source, **options)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, value in pairs:
        groups.setdefault(name, []).append(value)
    return groups


def suspect_items(arguments: Namespace, data: ResponseData) -> list[str]:
    """List the suspect items, each once."""
    words = arguments.suspect or arguments.suspect_file.read_text(encoding="utf-8-sig").splitlines()
    return list(
        dict.fromkeys(labels([word.strip() for word in words], {*map(spelling, data.items)}))
    )


def build_models(arguments: Namespace, data: ResponseData) -> dict[str, pm.Model]:
    """Build every model, and refuse a set that cannot be compared, before any is fitted."""
    known = [name for name in [*models.__all__, *VARIANTS] if name not in ("custom", "speed_shift")]
    built, binned = {}, False
    for name in labels(arguments.models or _usual_models(data)):
        if name not in known:
            raise ValueError(f"There is no model {name!r}. --models takes {', '.join(known)}.")
        factory_name, fixed = VARIANTS.get(name, (name, {}))
        factory, options = getattr(models, factory_name), dict[str, Any](fixed)
        if "bins" in inspect.signature(factory).parameters and data.deadline is not None:
            options["bins"], binned = arguments.bins, True
        built[name] = factory(data, covariates=data.covariates, **options)
    if arguments.bins and not binned:
        raise ValueError("--bins is for the binned models, which need --deadline. Leave it out.")
    refuse_unlike({name: observations_of(model, False) for name, model in built.items()})
    return built


def _usual_models(data: ResponseData) -> list[str]:
    if data.rt is None or data.correct is None:
        return ["two_pl" if data.rt is None else "lognormal"]
    return ["lognormal_hierarchical", "lognormal_independent"] if data.deadline is None else BINNED
