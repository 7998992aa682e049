"""Files and frames, long or wide, to `ResponseData`."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import pyarrow as pa

from bayes_srt.data.errors import DataError
from bayes_srt.data.responses import ResponseData, with_caution
from bayes_srt.data.rules import Blank, Codes, Deadline, Incomplete, Key, Recode, Unit, Zero
from bayes_srt.reading.attributes import Owners, read_attributes
from bayes_srt.reading.formats import Source, open_table
from bayes_srt.reading.header import Wanted, is_pattern
from bayes_srt.reading.long import long_rows
from bayes_srt.reading.occasions import doubt_item_waves
from bayes_srt.reading.rows import Rows, clean_rows
from bayes_srt.reading.rules import Repeated, Rules, as_list
from bayes_srt.reading.wide import wide_rows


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
    where: Codes = None,
    deadline: Deadline = None,
    unit: Unit = None,
    missing: Codes = None,
    timeout: Codes = None,
    recode: Recode = None,
    key: Hashable | Key = None,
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
        A CSV, TSV, JSON, Excel, Parquet, Arrow, SPSS, Stata, SAS or R file, compressed or not. A
        pair is a table of scores and one of times, each with a row per person.
    person, item, correct, rt : str
        The columns with the two labels, the score (0 or 1) and the time. "id" and "resp" stand in
        for "person" and "correct". With a row per person, `correct` and `rt` are patterns such
        as "Y{item}". For times or scores alone, pass None as the other.
    order : str, optional
        A column or pattern, of numbers or timestamps that rise as each person went on.
    covariates : str or sequence of str
        Columns that describe persons, for ``data.covariates``. A * stands for any text.
    items : range or sequence of labels, optional
        The items to read. By default, all.
    where : mapping, optional
        The rows to read: by column, a value or a list of them, as in ``{"screen": "response"}``.
    deadline : float or mapping from item to float, optional
        The time limit. A response at or past it is a timeout: a wrong answer at the deadline.
    unit : {"s", "ms", "min", "log s", "log ms", "log min", "log"}, optional
        The times are converted from it to seconds, in which `deadline` then is. Logs are natural
        ones, and "log" is of seconds. By default times stay as they are, in the deadline's unit.
    missing : mapping, optional
        Codes for a missing value, by "correct", "rt" or a covariate's name.
    timeout : mapping, optional
        Codes that mean that the time ran out, by "correct" or "rt". It needs `deadline`.
    recode : mapping, optional
        The score, 0 or 1, of some values of `correct`, as in ``{8: 0}``. Other values stay.
    key : str or mapping, optional
        If `correct` has the options chosen: the column or pattern with the right ones, or a
        mapping from item to its right option or to a list of them.
    blank : {"missing", "timeout"}
        What a row or cell with no score and no time means.
    zero : {"keep", "missing"}
        Whether a time of zero is a response.
    incomplete : {"error", "missing"}
        What to do with a score without a time, or a time without a score.
    repeated : {"error", "first", "last"}
        Which to keep of a person's responses to one item: by `order`, or else by row.
    table : str or pair of str, optional
        The sheet, R object or archived file, if several could be meant.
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

    Warns
    -----
    DataWarning
        If forms have too little in common to share a scale, or an option looks mistaken.

    Examples
    --------
    >>> import pandas as pd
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
    if person is None or item is None or (correct is None and rt is None):
        raise DataError("Name the columns for person and item, and for correct or rt or both.")
    if not isinstance(where, Mapping | None) or not all(map(as_list, (where or {}).values())):
        raise DataError("`where` must give columns their values, as in where={'wave': 1}.")

    def by_role(codes: Codes) -> Codes:  # a column's own name serves as well as its role
        if not isinstance(codes, Mapping):
            return codes
        roles = {"resp": "correct", correct: "correct", rt: "rt"}
        return {roles.get(name, name): own for name, own in codes.items()}

    key_column = key if isinstance(key, Hashable) else None
    rules = Rules(
        deadline=deadline,
        unit=unit,
        missing=by_role(missing),
        timeout=by_role(timeout),
        recode=recode,
        key=None if isinstance(key, Hashable) else key,
        blank=blank,
        zero=zero,
        incomplete=incomplete,
        repeated=repeated,
        where={name: as_list(values) for name, values in (where or {}).items()},
    )
    given = {"correct": correct, "rt": rt, "order": order, "key": key_column}
    names: dict[str, Hashable] = {"person": person, "item": item}
    names |= {role: name for role, name in given.items() if name is not None}
    attributes = as_list(covariates)
    rows, owners = _rows(source, table, encoding, names, items, attributes, rules)
    described = read_attributes(owners, attributes, rules) if attributes else None
    rules.check_columns(list(names), [] if described is None else list(described))
    data = with_caution(ResponseData(**clean_rows(rows, rules), covariates=described))
    if items is None:
        doubt_item_waves(data.items, data.person_index, data.item_index)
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
    wanted = Wanted(names, [*attributes, *rules.where])
    patterns = [is_pattern(name) for name in measures.values()]

    if isinstance(source, tuple | list):
        if (
            len(source) != 2
            or not {"correct", "rt"} <= {*names}
            or not all(is_pattern(names[role]) for role in ("order", "key") if role in names)
        ):
            raise DataError("A pair of tables is (scores, times). `order` and `key` are patterns.")
        sheets = table if isinstance(table, tuple | list) else (table, table)
        scores, times = (
            open_table(own, wanted, sheet, encoding)
            for own, sheet in zip(source, sheets, strict=True)
        )
        tables = {role: times if role == "rt" else scores for role in measures}
        return wide_rows(tables, names, items, attributes, rules)
    if any(patterns) and not all(patterns):
        raise DataError(
            f"With a row per person, each of {measures} must be a pattern with {{item}} in it, "
            "such as rt='RT{item}', or None. A `key` may also be a mapping from item to option."
        )
    one = open_table(source, wanted, None if table is None else str(table), encoding)
    if any(patterns):
        return wide_rows(dict.fromkeys(measures, one), names, items, attributes, rules)
    rows, owners = long_rows(one, names, items, rules)
    return rows, [owners]
