"""The reader's options that say which rows count and what their values mean, checked."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

import pandas as pd

from bayes_srt.data.errors import DataError, name_labels
from bayes_srt.data.rules import Blank, Codes, Deadline, Incomplete, Key, Recode, Unit, Zero
from bayes_srt.reading.column import canonical
from bayes_srt.reading.units import SECONDS

type Repeated = Literal["error", "first", "last"]

MEASURES = "correct", "rt"


@dataclass(frozen=True, kw_only=True)
class Rules:
    """The keywords of `read_responses` of the same names."""

    deadline: Deadline
    unit: Unit
    missing: Codes
    timeout: Codes
    recode: Recode
    key: Key  # None if a column holds it
    blank: Blank
    zero: Zero
    incomplete: Incomplete
    repeated: Repeated = "error"
    where: Mapping[Hashable, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        kinds = {"blank": Blank, "zero": Zero, "incomplete": Incomplete, "repeated": Repeated}
        allowed = {name: get_args(kind.__value__) for name, kind in kinds.items()}
        for name, choices in (allowed | {"unit": (*SECONDS, None)}).items():
            if (value := getattr(self, name)) not in choices:
                listed = " or ".join(map(repr, choices))
                raise DataError(f"`{name}` must be {listed}; got {value!r}.")
        for name in "missing", "timeout":
            if not isinstance(getattr(self, name), Mapping | None):
                raise DataError(
                    f"Give `{name}` by column, since a code for scores can be a real time: "
                    f"{name}={{'correct': [9], 'rt': [9999]}}."
                )
        if (self.timeout or self.blank == "timeout") and self.deadline is None:
            option = "`timeout`" if self.timeout else "blank='timeout'"
            raise DataError(f"{option} needs the time limit: pass `deadline` too.")
        recode = {} if self.recode is None else self.recode
        if not (isinstance(recode, Mapping) and all(v in (0, 1) for v in recode.values())):
            raise DataError(
                "`recode` must give values the score 0 or 1, as in recode={8: 0}. "
                "Codes for a missing response go in `missing`."
            )
        for role in MEASURES:
            lists = [self.codes(role), self.timeouts(role), list(recode) * (role == "correct")]
            named = Counter(code for own in lists if own for code in {*canonical(own)})
            if twice := [code for code, count in named.items() if count > 1]:
                raise DataError(
                    f"The code {name_labels(twice)} is in more than one of `missing`, `timeout` "
                    "and `recode`. Keep it in the one that says what it means."
                )

    def codes(self, name: Hashable) -> list[Any]:
        """List the missing codes of a column."""
        return as_list((self.missing or {}).get(name, []))

    def timeouts(self, role: str) -> list[Any]:
        """List the codes for a timeout among the scores or times."""
        return as_list((self.timeout or {}).get(role, []))

    @property
    def omitted(self) -> int | None:
        """The score that `recode` gives to a blank with a time."""
        recode = self.recode or {}
        return dict(zip(canonical(recode), recode.values(), strict=True)).get("")

    def named(self, role: str) -> list[Any]:
        """List the values of a column whose meaning the user has given."""
        return (
            self.codes(role) + self.timeouts(role) + list(self.recode or {}) * (role == "correct")
        )

    def check_columns(self, roles: list[str], covariates: list[Hashable]) -> None:
        """Refuse options for columns that are not read."""
        measures = [role for role in MEASURES if role in roles]
        for option, names in ("missing", [*MEASURES, *covariates]), ("timeout", measures):
            if unknown := [name for name in getattr(self, option) or {} if name not in names]:
                raise DataError(f"`{option}` names {name_labels(unknown)}. It may name {names}.")
        if "correct" not in roles and (self.recode or self.key is not None or "key" in roles):
            raise DataError("`recode` and `key` are for scores. Name their column in `correct`.")
        if "rt" not in roles and self.omitted is not None:
            raise DataError("Without times, an omitted answer needs a code other than a blank.")


def as_list(given: Any) -> list[Any]:
    """Take one value or several."""
    return list(given) if pd.api.types.is_list_like(given) else [given]
