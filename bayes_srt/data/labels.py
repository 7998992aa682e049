"""The user's labels of persons and items: numbering them, and finding them again."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from string import digits
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from bayes_srt.data.errors import DataError, name_labels

_WHOLE_NUMBER = r"0|-?[1-9][0-9]{0,17}"
_WITH_POINT = rf"^({_WHOLE_NUMBER})\.0*$"


def number_labels(column: pd.Series, from_text: bool) -> tuple[NDArray[np.int32], pd.Index]:
    """Return each row's position among the sorted labels (-1 if blank), and the labels.

    Sorting makes results independent of the order of rows. "item2" comes before "item10",
    and a categorical column keeps the order of its categories. Text from a file becomes
    integers only if that loses nothing, such as the zeros of "007".
    """
    keep_order = isinstance(column.dtype, pd.CategoricalDtype)
    codes, found = pd.factorize(column, sort=keep_order)
    labels = found if found.dtype == "str" else pd.Index(np.asarray(found)).infer_objects()
    position = np.arange(len(labels))
    _refuse_rounded(labels, column.name)
    if labels.inferred_type == "string":
        stripped = labels.str.strip()
        if from_text and not stripped.str.isascii().all():  # an accent can be coded in two ways
            stripped = stripped.str.normalize("NFC")
        if (stripped != labels).any() or (stripped == "").any():
            position, labels = pd.factorize(
                (stripped if from_text else labels).where(stripped != "")
            )
        labels = _as_integers(labels) if from_text else labels
    elif labels.dtype.kind == "f" and (labels % 1 == 0).all():
        labels = labels.astype("int64")  # R and SPSS keep whole numbers as floats
    if labels.dtype.kind == "O":
        _refuse_two_spellings(labels, column.name)
    if not keep_order:
        order = _natural_order(labels.astype(str)) if labels.dtype.kind == "O" else labels.argsort()
        position, labels = np.append(order.argsort(), -1)[position], labels[order]
    return np.append(position, -1).astype(np.int32).take(codes), labels


def _as_integers(text: pd.Index) -> pd.Index:
    """Convert whole numbers, if all are written as 9 or all as 9.0."""
    with suppress(pa.ArrowInvalid):
        numbers = pd.Index(pa.array(text.str.removesuffix(".0")).cast(pa.int64()).to_numpy())
        if any((numbers.astype("str") + end).equals(text) for end in ("", ".0")):
            return numbers
    return text


def _refuse_rounded(labels: pd.Index, name: Any) -> None:
    """Stop at long identifiers that have lost their last digits, and so may have merged."""
    if labels.dtype.kind == "f":
        rounded = abs(labels) >= 2.0 ** (np.finfo(labels.dtype).nmant + 1)
    else:
        rounded = labels.dtype == "str" and labels.str.fullmatch(r"\d[.,]\d{4,}[eE]\+\d\d")
    if np.any(rounded):
        raise DataError(
            f"Column {name!r} has labels too long for a floating-point number, so different ones "
            f"may have become the same: {name_labels(labels[rounded])}. Export or load them as "
            "text."
        )


def _refuse_two_spellings(labels: pd.Index, name: Any) -> None:
    spelled = labels.astype(str)
    if labels.dtype == "str" and not spelled.str.contains(".", regex=False).any():
        return
    spelled = spelled.str.replace(_WITH_POINT, r"\1", regex=True)
    if not spelled.is_unique:
        raise DataError(
            f"Column {name!r} has labels that are one number in different forms: "
            f"{name_labels(labels[spelled.duplicated(keep=False)])}. Write each in one way."
        )


def _natural_order(text: pd.Index) -> NDArray[np.intp]:
    """Sort the numbers within labels by size. Two common cases need no slow padding."""
    lengths = text.str.len().to_numpy()
    if len(text) == 0 or np.ptp(lengths) == 0:
        return text.argsort()
    stem = text[0].rstrip(digits)
    if text.str.startswith(stem).all() and lengths.max() - len(stem) < 19:
        with suppress(pa.ArrowInvalid):
            numbers = pa.array(text.str.slice(len(stem))).cast(pa.uint64()).to_numpy()
            return np.lexsort((-lengths, numbers))
    padded = text.str.replace(r"\d+", lambda m: m[0].zfill(20), regex=True)
    return (padded + " " + text).argsort()


def refuse_repeats(labels: pd.Index, kind: str) -> None:
    """Raise an error if a label occurs twice."""
    if not labels.is_unique:
        repeated = name_labels(labels[labels.duplicated()].unique())
        raise DataError(f"These {kind} labels occur more than once: {repeated}. Give each once.")


def spelling(label: Any) -> str:
    """Write a label so that 9, "9" and 9.0 come out alike."""
    return re.sub(_WITH_POINT, r"\1", str(label))


def header_key(name: Hashable) -> str:
    """Reduce a column name to what matters: not its case, nor a space for an underscore."""
    return re.sub(r"\s+", "_", str(name).strip()).casefold()


def locate(labels: pd.Index, wanted: Any, kind: str, owner: str = "The data") -> NDArray[np.intp]:
    """Find the positions of one label or several. 9, "9" and 9.0 find each other; "009" not."""
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    asked = pd.Index(list(wanted) if several else [wanted], dtype=object)
    positions = labels.astype(object).get_indexer(asked)
    if (positions < 0).any():
        spelled = {spelling(label): i for i, label in enumerate(labels)}
        alike = [spelled.get(spelling(label), -1) for label in asked]
        positions = np.where(positions < 0, alike, positions)
    if (positions < 0).any():
        raise DataError(
            f"{owner} has no {kind} {name_labels(asked[positions < 0])}. "
            f"Its own labels are {name_labels(labels)}."
        )
    return positions


def positions_of(labels: pd.Index, wanted: Any, kind: str) -> NDArray[np.intp]:
    """Find what a user chose by labels or by a boolean mask. A Series as mask goes by its index."""
    if pd.api.types.infer_dtype(np.ravel(wanted)) != "boolean":
        positions = locate(labels, wanted, kind)
        refuse_repeats(labels[positions], kind)
        return positions
    if np.shape(wanted) != labels.shape:
        raise DataError(f"A mask over {kind}s needs {len(labels)} values; got {np.size(wanted)}.")
    if not isinstance(wanted, pd.Series):
        return np.flatnonzero(wanted)
    try:  # with every label looked up, row numbers cannot pass for labels that count from 1
        return locate(labels, wanted.index, kind)[wanted.to_numpy(bool, na_value=False)]
    except DataError as error:
        raise DataError(f"{error} A Series as mask must be indexed by those.") from None


def labelled(table: Any, labels: pd.Index, kind: str, argument: str) -> pd.DataFrame:
    """Index a user's table of persons or items by label, never by mere position."""
    if not isinstance(table, pd.DataFrame | pd.Series):
        raise TypeError(
            f"`{argument}` must be a DataFrame with a row per {kind}, indexed by the {kind}s' "
            f"labels; got {type(table).__name__}."
        )
    frame = pd.DataFrame(table)
    refuse_repeats(frame.columns, f"`{argument}` column")
    if named := [column for column in frame if header_key(column) == kind]:
        frame = frame.set_index(named[0])
    index = frame.index
    # Row numbers would pass for labels that count from 1, each off by one.
    # Sorting or filtering a table leaves them in its index, but no longer as a range.
    numbered = index.name is None and index.dtype.kind == "i"
    from_zero = numbered and isinstance(index, pd.RangeIndex) and index.start == 0
    if (from_zero and "0" not in labels.map(spelling)) or (
        numbered and _lists_labels(frame, labels)
    ):
        raise DataError(
            f"`{argument}` has only row numbers for an index. Index it by the {kind}s' labels "
            f"({name_labels(labels)}) with .set_index(...), or give it a column {kind!r}. "
            f"If its index does hold them, say so with .rename_axis({kind!r})."
        )
    refuse_repeats(index, f"`{argument}` {kind}")
    return frame


def _lists_labels(frame: pd.DataFrame, labels: pd.Index) -> bool:
    """Say whether a column under some other name looks like the labels, and the index differs."""
    wanted = set(labels.map(spelling))
    columns = (column for _, column in frame.items() if column.is_unique and len(column) > 2)
    return any(
        wanted <= set(column.map(spelling)) and (column != frame.index).any() for column in columns
    )


def rows_for(table: Any, labels: pd.Index, kind: str, argument: str) -> pd.DataFrame:
    """Take from a user's table the row of each label."""
    frame = labelled(table, labels, kind, argument)
    return frame.iloc[locate(frame.index, labels, kind, f"`{argument}`")]


def mask_of(items: pd.Index, given: Any, argument: str) -> NDArray[np.bool_]:
    """Mark the items that an argument names, by label or by a boolean mask."""
    if np.iterable(given) and not isinstance(given, str | pd.Series):
        given = list(given)
    values = np.asarray(given)
    if values.dtype.kind in "iuf" and values.size > 2 and np.isin(values, (0, 1)).all():
        raise DataError(
            f"`{argument}` holds zeros and ones, which would be read as labels. "
            "For a mask, convert it with .astype(bool)."
        )
    try:
        return np.isin(np.arange(len(items)), positions_of(items, given, "item"))
    except DataError as error:
        raise DataError(
            f"{error} `{argument}` takes labels from data.items, each once, or a boolean for each "
            "of them."
        ) from None
