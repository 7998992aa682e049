"""Files and frames, long or wide, to `ResponseData`."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from bayes_srt.data.attributes import Owners, read_attributes
from bayes_srt.data.errors import DataError
from bayes_srt.data.formats import Source, open_table
from bayes_srt.data.header import Wanted, is_pattern
from bayes_srt.data.long import long_rows
from bayes_srt.data.responses import ResponseData
from bayes_srt.data.rows import Rows, clean_rows
from bayes_srt.data.rules import Blank, Deadline, Incomplete, Missing, Repeated, Rules, Zero
from bayes_srt.data.units import Unit
from bayes_srt.data.wide import wide_rows


def read_responses(
    source: Source | tuple[Source, Source],
    *,
    person: Hashable = "person",
    item: Hashable = "item",
    correct: Hashable | None = "correct",
    rt: Hashable | None = "rt",
    order: Hashable | None = None,
    covariates: str | Iterable[Hashable] = (),
    items: Iterable[Any] | None = None,
    deadline: Deadline = None,
    unit: Unit = None,
    missing: Missing = None,
    blank: Blank = "missing",
    zero: Zero = "keep",
    incomplete: Incomplete = "error",
    repeated: Repeated = "error",
    table: str | tuple[str, str] | None = None,
    encoding: str = "utf-8",
) -> ResponseData:
    """Read responses from a table with a row per response or per person, or from a pair of tables.

    Parameters
    ----------
    source : path, DataFrame, or a pair of those
        A CSV or TSV file, compressed or not, or an Excel, Parquet, SPSS or R file. A pair is a
        table of scores and one of times, each with a row per person.
    person, item, correct, rt : str
        The columns with the two labels, the score (0 or 1) and the time. "id" and "resp" stand in
        for "person" and "correct". With a row per person, `correct` and `rt` are patterns such
        as "Y{item}". For times or scores alone, pass None as the other.
    order : str, optional
        A column or pattern, of numbers that rise as each person went through their items.
    covariates : str or sequence of str
        Columns that describe persons, for ``data.covariates``. A * stands for any text.
    items : range or sequence of labels, optional
        The items to read. By default, all.
    deadline : float or mapping from item to float, optional
        The time limit. A response at or past it is a timeout: a wrong answer at the deadline.
    unit : {"s", "ms", "log"}, optional
        The times are converted from it to seconds, in which `deadline` then is. "log" is the
        natural log of seconds. By default they stay as they are, in the unit of `deadline`.
    missing : mapping, optional
        Codes for a missing value, by "correct", "rt" or a covariate's name.
    blank : {"missing", "timeout"}
        What a row or cell with no score and no time means.
    zero : {"keep", "missing"}
        Whether a time of zero is a response.
    incomplete : {"error", "missing"}
        What to do with a score without a time, or a time without a score.
    repeated : {"error", "first", "last"}
        Which to keep of a person's responses to one item: by `order`, or else by row.
    table : str or pair of str, optional
        The sheet or R object, if the file has several that could be meant.
    encoding : str
        That of a text file.

    Returns
    -------
    ResponseData
        With persons and items sorted by label. Its summary counts what each rule did.

    Raises
    ------
    DataError
        For a missing column, a bad value, or anything that could be read in two ways.

    Examples
    --------
    >>> frame = pd.DataFrame({"person": ["a", "a", "b"], "item": [1, 2, 1],
    ...                       "correct": [1, None, 0], "rt": [4.2, None, 11.0]})
    >>> data = read_responses(frame, deadline=20, blank="timeout")
    >>> data.n_responses, data.n_timeouts, data.n_missing
    (3, 1, 1)
    >>> wide = pd.DataFrame({"Y1": [1, 0], "Y2": [9, 1], "RT1": [9, 4.5], "RT2": [999, 7]})
    >>> codes = {"correct": [9], "rt": [999]}
    >>> read_responses(wide, correct="Y{item}", rt="RT{item}", missing=codes).rt.tolist()
    [9.0, 4.5, 7.0]
    """
    if isinstance(missing, Mapping):  # a column's own name serves as well as its role
        roles = {"resp": "correct", correct: "correct", rt: "rt"}
        missing = {roles.get(name, name): codes for name, codes in missing.items()}
    rules = Rules(deadline, blank, missing, unit, zero, incomplete, repeated)
    attributes: list[Any] = (
        list(covariates) if pd.api.types.is_list_like(covariates) else [covariates]
    )
    given = {"correct": correct, "rt": rt, "order": order}
    measures = {role: name for role, name in given.items() if name is not None}
    if person is None or item is None or (correct is None and rt is None):
        raise DataError("Name the columns for person and item, and for correct or rt or both.")
    names: dict[str, Hashable] = {"person": person, "item": item, **measures}
    rows, owners = _rows(source, table, encoding, names, items, attributes, rules)
    described = read_attributes(owners, attributes, rules) if attributes else None
    rules.check_codes(["correct", "rt", *([] if described is None else described)])
    data = ResponseData(**clean_rows(rows, rules), covariates=described)
    if data.n_responses > 10**7:  # Arrow would keep a gigabyte or more, for a next file
        del rows, owners
        pa.default_memory_pool().release_unused()
    return data


def _rows(
    source: Any,
    table: Any,
    encoding: str,
    names: dict[str, Hashable],
    items: Any,
    attributes: list[Any],
    rules: Rules,
) -> tuple[Rows, list[Owners]]:
    """Open the source, and take its rows in the way that its layout asks for."""
    measures = {role: name for role, name in names.items() if role not in ("person", "item")}
    wanted = Wanted(names, attributes)
    patterns = [is_pattern(name) for name in measures.values()]

    if isinstance(source, tuple | list):
        if (
            len(source) != 2
            or not {"correct", "rt"} <= {*names}
            or ("order" in names and not patterns[-1])
        ):
            raise DataError("A pair of tables is (scores, times). Any `order` must be a pattern.")
        sheets = table if isinstance(table, tuple | list) else (table, table)
        scores, times = (
            open_table(own, wanted, sheet, encoding)
            for own, sheet in zip(source, sheets, strict=True)
        )
        tables = {role: times if role == "rt" else scores for role in measures}
        rows, owners = wide_rows(tables, names, items, attributes, rules)
    elif any(patterns) and not all(patterns):
        raise DataError(
            f"With a row per person, each of {measures} must be a pattern with {{item}} in it, "
            "such as rt='RT{item}', or None."
        )
    else:
        one = open_table(source, wanted, None if table is None else str(table), encoding)
        if any(patterns):
            rows, owners = wide_rows(dict.fromkeys(measures, one), names, items, attributes, rules)
        else:
            rows, *owners = long_rows(one, names, items)

    return rows, owners
