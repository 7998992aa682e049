"""Validated responses, stored one entry per response."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from bayes_srt.data.errors import DataError, caution, name_labels
from bayes_srt.data.labels import positions_of
from bayes_srt.data.linking import weak_link
from bayes_srt.data.rules import Blank, Codes, Deadline, Incomplete, Key, Recode, Unit, Zero
from bayes_srt.display import as_text


@dataclass(frozen=True, eq=False, repr=False)
class ResponseData:
    """Scores and times of persons on items.

    Make one with `read_responses` or `ResponseData.from_arrays`. Printing it gives a summary.

    Attributes
    ----------
    persons, items : pandas.Index
        The labels.
    person_index, item_index : ndarray of int, shape (response,)
        Positions in `persons` and `items`.
    correct, rt : ndarray of shape (response,), or None
        The score and the time, if the data has them. A timeout is a 0 at the deadline.
    deadline : ndarray of shape (item,), or None
    order : ndarray of shape (response,), or None
        Numbers that rise as each person went through their items, if the data has them.
    covariates, item_info : DataFrame, or None
        What else is known by person, and by item. A model uses only what it is passed.
    unit : str, or None
        The unit that the times were declared to have. They are then in seconds.
    notes : mapping from str to ndarray of int, shape (row, 2)
        By rule of the reader, the person and item positions to which it applied.
    credit, licence : str
        Those of a public data set.
    """

    persons: pd.Index
    items: pd.Index
    person_index: NDArray[np.int32]
    item_index: NDArray[np.int32]
    correct: NDArray[np.int8] | None
    rt: NDArray[np.float64] | None
    deadline: NDArray[np.float64] | None
    order: NDArray[np.float64] | None = None
    covariates: pd.DataFrame | None = None
    item_info: pd.DataFrame | None = None
    unit: Unit = None
    notes: Mapping[str, NDArray[np.int32]] = field(default_factory=dict)
    credit: str = ""
    licence: str = ""

    def __post_init__(self) -> None:
        if self.n_responses == 0:
            raise DataError("There are no responses: no row has both a score and a time.")
        # Models and fits refer back to their data.
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    @classmethod
    def from_arrays(
        cls,
        correct: ArrayLike | None = None,
        rt: ArrayLike | None = None,
        *,
        deadline: Deadline = None,
        persons: ArrayLike | None = None,
        items: ArrayLike | None = None,
        order: ArrayLike | None = None,
        unit: Unit = None,
        missing: Codes = None,
        timeout: Codes = None,
        recode: Recode = None,
        key: Key = None,
        blank: Blank = "missing",
        zero: Zero = "keep",
        incomplete: Incomplete = "error",
    ) -> "ResponseData":
        """Take responses from two tables of persons by items.

        Parameters
        ----------
        correct, rt : array-like or DataFrame, shape (person, item)
            Scores (0 or 1) and times, with NaN in both for a missing response. Two
            DataFrames are matched by label, or by position if their columns have different
            names (RT1 for Y1). Leave one out for times or scores alone.
        persons, items : sequence, optional
            Labels. By default those of the first table if it is a DataFrame, or else 0, 1, 2, ...
        order : array-like or DataFrame, shape (person, item), optional
            The position at which each person took each item, for `change_point`.
        deadline, unit, missing, timeout, recode, key, blank, zero, incomplete : optional
            As for `read_responses`. The key is a mapping.

        Returns
        -------
        ResponseData
        """
        # The reader builds on this module, so it cannot be imported before it.
        from bayes_srt.reading.arrays import array_rows
        from bayes_srt.reading.rows import clean_rows
        from bayes_srt.reading.rules import Rules

        if correct is None and rt is None:
            raise DataError("Pass the scores as `correct`, the times as `rt`, or both.")
        rules = Rules(
            deadline=deadline,
            unit=unit,
            missing=missing,
            timeout=timeout,
            recode=recode,
            key=key,
            blank=blank,
            zero=zero,
            incomplete=incomplete,
        )
        given = {"correct": correct, "rt": rt, "order": order}
        tables = {role: table for role, table in given.items() if table is not None}
        rules.check_columns(list(tables), [])
        return with_caution(cls(**clean_rows(array_rows(tables, persons, items, rules), rules)))

    @property
    def n_persons(self) -> int:
        """Number of persons, with or without responses."""
        return len(self.persons)

    @property
    def n_items(self) -> int:
        """Number of items."""
        return len(self.items)

    @property
    def n_responses(self) -> int:
        """Number of responses, timeouts included."""
        return len(self.item_index)

    @property
    def n_missing(self) -> int:
        """Number of person-item pairs without a response."""
        return self.n_persons * self.n_items - self.n_responses

    @property
    def n_timeouts(self) -> int:
        """Number of responses at or past the deadline."""
        return int(self.timeout.sum())

    @property
    def timeout(self) -> NDArray[np.bool_]:
        """Whether each response is a timeout."""
        if self.deadline is None:
            return np.zeros(self.n_responses, bool)
        return self.times >= self.deadline[self.item_index]

    @property
    def scores(self) -> NDArray[np.int8]:
        """`correct`, for a model that cannot do without it."""
        if self.correct is None:
            raise DataError(
                "This model needs scores, and the data has times alone. "
                "Read the scores too, or use models.lognormal."
            )
        return self.correct

    @property
    def times(self) -> NDArray[np.float64]:
        """`rt`, for a model that cannot do without it."""
        if self.rt is None:
            raise DataError(
                "This model needs times, and the data has scores alone. "
                "Read the times too, or use models.two_pl."
            )
        return self.rt

    @property
    def limits(self) -> NDArray[np.float64]:
        """`deadline`, for a model that cannot do without it."""
        if self.deadline is None:
            raise DataError(
                "This model takes time as a share of the deadline, and the data has none. Pass "
                "the time limit when reading, as in read_responses(..., deadline=30). For a test "
                "without one, use models.lognormal_hierarchical, with no `bins` or `cuts`."
            )
        return self.deadline

    @property
    def responses_per_person(self) -> NDArray[np.intp]:
        """How many responses each person gave."""
        return np.bincount(self.person_index, minlength=self.n_persons)

    @property
    def responses_per_item(self) -> NDArray[np.intp]:
        """How many responses each item got."""
        return np.bincount(self.item_index, minlength=self.n_items)

    @cached_property
    def linking(self) -> str:
        """A sentence on forms with at most two items or persons in common; empty if none."""
        return weak_link(self.persons, self.items, self.person_index, self.item_index)

    def mean_by_item(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Average a value per response over each item; NaN for an item without responses."""
        counts = self.responses_per_item
        sums = np.bincount(self.item_index, values, self.n_items)
        return sums / np.where(counts > 0, counts, np.nan)

    def select(self, *, persons: Any = None, items: Any = None) -> Self:
        """Keep some persons or items.

        Parameters
        ----------
        persons, items : label, sequence of labels or boolean mask, optional
            Those to keep, in the order given. 9 finds a label read as "9" or 9.0.

        Returns
        -------
        ResponseData
        """
        kept_persons, new_person = _subset(self.persons, persons, "person")
        kept_items, new_item = _subset(self.items, items, "item")
        p, i = new_person[self.person_index], new_item[self.item_index]
        notes = {
            rule: np.column_stack([new_person[pairs[:, 0]], new_item[pairs[:, 1]]])
            for rule, pairs in self.notes.items()
        }
        renumbered = replace(
            self,
            persons=self.persons[kept_persons],
            items=self.items[kept_items],
            person_index=p,
            item_index=i,
            deadline=None if self.deadline is None else self.deadline[kept_items],
            covariates=None if self.covariates is None else self.covariates.iloc[kept_persons],
            item_info=None if self.item_info is None else self.item_info.iloc[kept_items],
            notes={rule: pairs[(pairs >= 0).all(axis=1)] for rule, pairs in notes.items()},
        )
        return renumbered.keep_responses((p >= 0) & (i >= 0))

    def keep_responses(self, responses: NDArray[Any]) -> Self:
        """Keep some responses, by mask or position, and all persons and items."""
        names = "person_index", "item_index", "correct", "rt", "order"
        given = {name: v for name in names if (v := getattr(self, name)) is not None}
        return replace(self, **{name: values[responses] for name, values in given.items()})

    def to_frame(self) -> pd.DataFrame:
        """Return one row per response, with person, item, correct, rt, timeout and any order."""
        columns = {
            "person": self.persons[self.person_index],
            "item": self.items[self.item_index],
            "correct": None if self.correct is None else self.correct.astype(int),
            "rt": self.rt,
            "timeout": self.timeout,
            "order": self.order,
        }
        return pd.DataFrame({name: v for name, v in columns.items() if v is not None})

    def to_wide(self) -> pd.DataFrame:
        """Return one row per person, with ``correct_<item>``, ``rt_<item>`` and any order."""
        parts = []
        for name in "correct", "rt", "order":
            if (values := getattr(self, name)) is not None:
                cells = np.full((self.n_persons, self.n_items), np.nan)
                cells[self.person_index, self.item_index] = values
                parts.append(pd.DataFrame(cells, self.persons, [f"{name}_{i}" for i in self.items]))
        return pd.concat(parts, axis=1)

    def summary(self) -> pd.Series:
        """Count persons, items, responses, missing responses and timeouts.

        Returns
        -------
        Series of int
            What the reader's rules did, and persons or items without responses, appear
            where there are any.
        """
        counts = {
            "persons": self.n_persons,
            "items": self.n_items,
            "responses": self.n_responses,
            "missing responses": self.n_missing,
            "timeouts": self.n_timeouts,
        }
        irregular = {
            **{rule: len(pairs) for rule, pairs in self.notes.items()},
            f"times converted from {self.unit}": self.n_responses * (self.unit not in ("s", None)),
            "times of zero": np.sum(self.rt == 0),
            "persons without responses": (self.responses_per_person == 0).sum(),
            "items without responses": (self.responses_per_item == 0).sum(),
        }
        return pd.Series(counts | {name: n for name, n in irregular.items() if n}, name="count")

    def facts(self) -> pd.Series:
        """List what the printed data shows."""
        shown = self.summary().map("{:,}".format)
        limits = [] if self.deadline is None else sorted({self.deadline.min(), self.deadline.max()})
        unit = " s" * (self.unit is not None)
        if self.rt is not None:
            shown["median time"] = f"{float(f'{np.median(self.rt):.4g}'):,g}{unit}"
        shown["deadline"] = " to ".join(f"{limit:g}{unit}" for limit in limits) or "none"
        if self.covariates is not None:
            shown["covariates"] = name_labels(self.covariates.columns)
        return shown

    @property
    def remarks(self) -> list[str]:
        """Sentences on what the reader did and found."""
        source = self.credit and f"Credit: {self.credit} Licence: {self.licence}"
        return [remark for remark in (self.linking, source) if remark]

    def __repr__(self) -> str:
        return "\n".join(["ResponseData", self.facts().to_string(), *self.remarks])

    def _repr_html_(self) -> str:
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in self.remarks)
        return as_text(self.facts().to_frame("ResponseData").to_html() + remarks)


def with_caution(data: ResponseData) -> ResponseData:
    """Warn of forms that are not linked."""
    if data.linking:
        caution(data.linking)
    return data


def check_data(data: Any) -> ResponseData:
    """Refuse anything but responses."""
    if not isinstance(data, ResponseData):
        raise TypeError(
            f"`data` must be a ResponseData; got {type(data).__name__}. "
            "Make one with read_responses or ResponseData.from_arrays."
        )
    return data


def _subset(labels: pd.Index, wanted: Any, kind: str) -> tuple[NDArray[np.intp], NDArray[np.int32]]:
    """Return the kept positions, and each old position's new one (-1 if dropped)."""
    kept = np.arange(len(labels)) if wanted is None else positions_of(labels, wanted, kind)
    if len(kept) == 0:
        raise DataError(f"The selection has no {kind}s; keep at least one.")
    position = np.full(len(labels), -1, np.int32)
    position[kept] = np.arange(len(kept))
    return kept, position
