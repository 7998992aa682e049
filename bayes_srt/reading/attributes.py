"""Columns that describe persons, read from the same table as their responses."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayes_srt.data.labels import header_key
from bayes_srt.reading.column import BLANK_TEXT, DECLARED_MISSING, Column
from bayes_srt.reading.header import no_column
from bayes_srt.reading.rules import Rules
from bayes_srt.reading.table import Table

_NO_NUMBER = (
    r"\d{16,}|.*[^-−+\d.,eE].*|[^\d]*|.*\d[-+].*|[eE].*|\d+[eE]\d+"  # such as 4+, E1 or a date
)


class Owners(NamedTuple):
    """A table, and the position of each row's person."""

    table: Table
    p: NDArray[np.int32]
    persons: pd.Index


def matching(table: Table, name: Hashable) -> list[int]:
    """Find the columns for one of `covariates`, in which * stands for any text."""
    if (position := table.find("covariates", name)) is not None:
        return [position]
    pattern = ".*".join(map(re.escape, header_key(name).split("*")))
    found = [own for own in table.frame if re.fullmatch(pattern, header_key(own))]
    return [table.require("covariates", own) for own in found]


def read_attributes(
    sources: Sequence[Owners], names: Sequence[Hashable], rules: Rules
) -> pd.DataFrame:
    """Return a row per person, with each name from the first table that has it."""
    columns = {}
    for name in names:
        owners = next((own for own in sources if matching(own.table, name)), None)
        if owners is None:
            raise no_column(sources[0].table.frame.columns, "covariates", name)
        for position in matching(owners.table, name):
            own = owners.table.frame.columns[position]
            key = name if header_key(name) == header_key(own) else own
            columns[key] = _by_person(owners, position, rules.codes(key))
    return pd.DataFrame(columns).set_axis(sources[0].persons.rename("person"))


def _by_person(owners: Owners, position: int, codes: list[Any]) -> pd.Series:
    table, p, persons = owners
    column = table.column(position, codes)
    # Typing each distinct value once is quick for a long table.
    rank, _ = pd.factorize(column.values, use_na_sentinel=False)
    first = np.flatnonzero(~pd.Index(rank).duplicated())
    typed = _typed(column.take(first), table.from_text, codes).reset_index(drop=True)
    if (named := table.value_labels.get(column.values.name)) and typed.dropna().isin(named).all():
        typed = typed.map(named).astype(pd.CategoricalDtype(list(dict.fromkeys(named.values()))))

    kind, values = pd.factorize(typed)
    kind, own = kind[rank], np.full(len(persons), -1)
    own[p[kind >= 0]] = kind[kind >= 0]
    column.refuse(
        np.isin(p, p[(kind >= 0) & (kind != own[p])]),
        "several values for one person",
        "A covariate describes a person. Give each one value, or leave it out of `covariates`.",
    )
    return pd.Series(values).reindex(own).reset_index(drop=True)


def _typed(column: Column, from_text: bool, codes: list[Any]) -> pd.Series:
    """Blank the codes, and make numbers of text that can be nothing else."""
    values = column.without(column.among([*codes, DECLARED_MISSING])).values.infer_objects()
    if values.dtype.kind in "iu" and not isinstance(values.dtype, np.dtype):
        return values.astype(float if values.hasnans else values.dtype.numpy_dtype)
    if pd.api.types.infer_dtype(values) != "string":
        return values
    text = values.astype("str").str.strip().str.normalize("NFC")
    if from_text:
        text = text.mask(text.isin(["", "NA", "#N/A", "NaN", "nan", "NULL", "."]))
    filled = text[~text.str.lower().isin(BLANK_TEXT)].dropna()
    # A leading zero marks a code such as 007, and a format with types would have used numbers.
    whole = filled.str.fullmatch(r"\d+").all()
    if filled.str.fullmatch(_NO_NUMBER).any() or (
        whole and (filled.str.match(r"0\d").any() or not from_text)
    ):
        return text
    remedy = "Write numbers plainly, and name any codes for a missing value in `missing`."
    numbers = pd.Series(column.decode("values that are not numbers", remedy, codes)[0])
    return numbers.astype("int64") if (numbers % 1 == 0).all() else numbers
